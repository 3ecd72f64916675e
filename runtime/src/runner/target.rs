//! A model that a runner can ask, with all that follows from the settings for it.

use std::sync::Arc;

use super::memory::Memory;
use super::preamble::Preamble;
use crate::conversation::{Change, Conversation, FallbackLane, Lane, Measure, Trims};
use crate::transport::BoxTransport;
use crate::wire::anthropic::body::Body;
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

    /// How it sees the conversation, and what it counted for its last request.
    pub(super) fn lane(&self, conversation: &Conversation) -> (Lane, Option<Measure>) {
        let first = conversation.lane();
        let Some(fallback) = &self.fallback else { return (first.clone(), conversation.measure()) };
        // What the first model has trimmed, a smaller one would too. A summary is not bought twice.
        let start = match &first.guess {
            _ if !fallback.is_smaller => {
                Arc::new(Trims { continued: first.trims.continued.clone(), ..Trims::default() })
            }
            Some(kept) => kept.undo(&first.trims, conversation.messages()),
            None => first.trims.clone(),
        };
        let summarized = |trims: &Trims| trims.summary.as_ref().map_or(0, |summary| summary.end);
        let (mut lane, measure, seen) = match conversation.fallbacks().get(&fallback.lane) {
            Some(own) if summarized(&own.lane.trims) >= summarized(&start) => (own.lane.clone(), own.measure, own.seen),
            own => {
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
        let own = FallbackLane { lane, measure, seen: conversation.messages().len() };
        conversation.apply(Change::SetFallbackLane(fallback.lane.clone(), own));
    }
}
