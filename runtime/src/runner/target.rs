//! A model that a runner can ask, with all that follows from the settings for it.

use std::sync::Arc;

use serde_json::Value;
use toolwright_core::Toolbox;

use super::memory::{Memory, ServerLimits};
use super::preamble::Preamble;
use crate::conversation::{Change, Conversation, FallbackLane, Lane, Measure, Trims};
use crate::transport::BoxTransport;
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::feature::{Feature, Features};
use crate::wire::anthropic::profile::Profile;

pub(super) const USUAL_WINDOW: u64 = 200_000;

pub(super) struct Target {
    /// What every request starts from.
    pub(super) body: Body,
    pub(super) profile: Profile,
    pub(super) preamble: Preamble,
    pub(super) memory: Memory,
    pub(super) caches_by_default: bool,
    /// What the program and the profile say of it.
    pub(super) window: Option<u64>,
    /// `None` for the runner's first model.
    pub(super) fallback: Option<AsFallback>,
}

pub(super) struct AsFallback {
    pub(super) transport: BoxTransport,
    /// The name of its lane in a conversation.
    pub(super) lane: String,
    /// Whether its window is no larger than the first model's, so that it needs that model's trims too.
    pub(super) is_smaller: bool,
}

impl Target {
    pub(super) fn model(&self) -> &str {
        self.body.model()
    }

    pub(super) fn is_translated(&self) -> bool {
        self.profile.origin.is_some()
    }

    /// Whether the history and the runner's defaults may have been made for another model.
    pub(super) fn is_stand_in(&self) -> bool {
        self.fallback.is_some() || self.is_translated()
    }

    /// Whether the profile, the server's word or a guess rules this out.
    pub(super) fn lacks(&self, feature: Feature, server_limits: &ServerLimits, guessed: Features) -> bool {
        !self.profile.has(feature) || server_limits.lacks.contains(feature) || guessed.contains(feature)
    }

    /// Whether `tools` holds only what a local search has found so far, because the server cannot defer the rest.
    pub(super) fn loads_tools_itself(&self, server_limits: &ServerLimits, guessed: Features) -> bool {
        let lacks = |feature: Feature| self.lacks(feature, server_limits, guessed);
        self.preamble.has_local_search && (lacks(Feature::DeferLoading) || lacks(Feature::ToolReferences))
    }

    /// Of what the thinking of its next reply is bound to.
    pub(super) fn prefix_hash(&self, toolbox: &Toolbox, lane: &Lane, conversation: &mut Conversation) -> String {
        let guessed = lane.guess.as_ref().map(|kept| kept.guess.lacks).unwrap_or_default();
        // All chats share the memory, so it is not asked without need.
        let loads_tools_itself =
            self.preamble.has_local_search && self.loads_tools_itself(&self.memory.recall(self.model()), guessed);
        self.preamble.prefix_hash(&self.body, toolbox, &lane.trims, loads_tools_itself, conversation)
    }

    /// How it sees the conversation, and what it counted for its last request.
    pub(super) fn lane(&self, conversation: &Conversation) -> (Lane, Option<Measure>) {
        let first = conversation.lane();
        let Some(fallback) = &self.fallback else { return (first.clone(), conversation.measure()) };
        let start = first_trims(fallback, first, conversation.messages());
        let own = conversation.fallbacks().get(&fallback.lane);
        let summarized = |trims: &Trims| trims.summary.as_ref().map_or(0, |summary| summary.end);
        // It starts anew from the first model's trims if they have a later summary, so that none is bought twice.
        let (mut lane, measure, seen) = match own {
            Some(own) if summarized(&own.lane.trims) >= summarized(&start) => (own.lane.clone(), own.measure, own.seen),
            _ => {
                let window = own.and_then(|own| own.lane.trims.window.clone());
                let trims = Arc::new(Trims { window, tools: None, ..Trims::clone(&start) });
                (Lane { trims, ..Lane::default() }, None, 0)
            }
        };
        lane.omit_thinking_from(seen, conversation.messages());
        (lane, measure)
    }

    /// `lane` must have come from [`lane`](Self::lane), with no other model's reply since.
    pub(super) fn set_lane(&self, conversation: &mut Conversation, lane: Lane, measure: Option<Measure>) {
        let Some(fallback) = &self.fallback else {
            conversation.apply(Change::SetLane(lane));
            return conversation.apply(Change::SetMeasure(measure));
        };
        let measure = measure.map(|measure| Measure { matters: true, ..measure });
        let container = self.own_container(conversation);
        let own = FallbackLane { lane, measure, seen: conversation.messages().len(), container };
        conversation.apply(Change::SetFallbackLane(fallback.lane.clone(), own));
    }

    /// Adds a reply of this model, and records what its thinking is bound to.
    pub(super) fn add_reply(
        &self,
        toolbox: &Toolbox,
        conversation: &mut Conversation,
        message: Value,
        ends_turn: bool,
    ) {
        let (mut lane, measure) = self.lane(conversation);
        conversation.apply(Change::Append { message, ends_turn });
        lane.prefix_hash = Some(self.prefix_hash(toolbox, &lane, conversation));
        self.set_lane(conversation, lane, measure);
        if self.fallback.is_some() {
            let mut first = conversation.lane().clone();
            first.omit_thinking_from(conversation.messages().len() - 1, conversation.messages());
            conversation.apply(Change::SetLane(first));
        }
    }

    /// Models share the conversation's container, until a fallback refuses it.
    pub(super) fn container(&self, conversation: &Conversation) -> Option<String> {
        self.own_container(conversation).unwrap_or_else(|| conversation.container().map(str::to_owned))
    }

    /// A fallback never replaces the first model's container. Its lane must be there.
    pub(super) fn set_container(&self, conversation: &mut Conversation, id: Option<String>) {
        let lane = self.fallback.as_ref().and_then(|fallback| conversation.fallbacks().get_key_value(&fallback.lane));
        match lane {
            _ if id == self.container(conversation) => {}
            Some((name, own)) if own.container.is_some() || conversation.container().is_some() => {
                let (name, own) = (name.clone(), FallbackLane { container: Some(id), ..own.clone() });
                conversation.apply(Change::SetFallbackLane(name, own));
            }
            _ => conversation.apply(Change::SetContainer(id)),
        }
    }

    fn own_container(&self, conversation: &Conversation) -> Option<Option<String>> {
        conversation.fallbacks().get(&self.fallback.as_ref()?.lane)?.container.clone()
    }
}

/// What a fallback starts from. A smaller model needs what the first has trimmed, but not what that has guessed.
fn first_trims(fallback: &AsFallback, first: &Lane, transcript: &[Value]) -> Arc<Trims> {
    if !fallback.is_smaller {
        return Arc::new(first.trims.notes_only());
    }
    first.guess.as_ref().map_or(first.trims.clone(), |kept| kept.undo(&first.trims, transcript))
}
