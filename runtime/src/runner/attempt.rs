//! The next request, and all that has been decided on the way to it. It changes nothing until it is committed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::event::Event;
use super::memory::{Known, lowest};
use super::preamble::write_hash;
use super::settings::Settings;
use crate::content::Citations;
use crate::conversation::{Change, Conversation, Measure, Options, ToolHistory, Window};
use crate::window::{Draft, Limits, Means, Trim, TrimKind};
use crate::wire::anthropic::body::MAX_BREAKPOINTS;
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::message::last_turn_start;
use crate::wire::anthropic::prefix::{first_release_hashes, prefix_hash};
use crate::wire::anthropic::profile::ThinkingPolicy;
use crate::wire::anthropic::tool_changes::changes_to;

const USUAL_WINDOW: u64 = 200_000;

#[derive(Clone)]
pub(super) struct Attempt<'a> {
    pub(super) settings: &'a Settings,
    pub(super) draft: Draft,
    pub(super) known: Known,
    pub(super) measure: Option<Measure>,
    pub(super) container: Option<String>,
    /// Whether some thinking is bound to other tools or another system prompt, and we do not know which.
    pub(super) drops_stale_thinking: bool,
    /// Whether the program is still to be told of that.
    pub(super) has_prefix_changed: bool,
    /// Not after a refusal for length, which the server's own trimming has not prevented.
    pub(super) trusts_server: bool,
    pub(super) asks_to_compact: bool,
    pub(super) has_compacted: bool,
    pub(super) may_cut: bool,
    pub(super) is_at_start_of_turn: bool,
    pub(super) has_open_server_call: bool,
    has_thinking: bool,
    wants_wait_tool: bool,
    citations: Citations,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(settings: &'a Settings, conversation: &mut Conversation) -> Self {
        let has_prefix_changed = has_prefix_changed(settings, conversation);
        let index = conversation.index();
        // A model that never thought may refuse the `thinking` field that the escape needs.
        let has_thinking = index.has_thinking();
        let spoils_thinking = has_prefix_changed && has_thinking;
        let has_open_server_call = !index.history().open_server_calls().is_empty();
        let citations = settings.preamble().citations.or(index.history().citations());
        let drops_stale_thinking = conversation.drops_stale_thinking() || spoils_thinking;
        let known = settings.memory.recall(settings.body().model());
        let wants_wait_tool = settings.has_wait_tool(conversation, &known);
        let view = conversation.take_view(options(settings, &known, citations, drops_stale_thinking));
        let mut attempt = Self {
            settings,
            draft: Draft::new(conversation.transcript(), view, settings.preamble().size, settings.turn.toolbox.clone()),
            known,
            measure: conversation.measure(),
            container: conversation.container().map(str::to_owned),
            drops_stale_thinking,
            has_prefix_changed,
            trusts_server: true,
            asks_to_compact: false,
            has_compacted: false,
            may_cut: true,
            is_at_start_of_turn: conversation.is_at_start_of_turn(),
            has_open_server_call,
            has_thinking,
            wants_wait_tool,
            citations,
        };
        attempt.follow_toolbox(conversation.messages());
        attempt.refresh();
        attempt
    }

    /// Records how the toolbox differs from the tools that the model was last given.
    fn follow_toolbox(&mut self, transcript: &[Value]) {
        if !self.may_use(Feature::ToolChanges) {
            return;
        }
        let wanted = self.settings.turn.toolbox.definitions();
        let Some(mut tools) = self.draft.view.trims().tools.clone() else { return self.start_tool_history() };
        // In the middle of a turn that a server tool has paused, neither `tools` nor a message may change them.
        if self.has_open_server_call || self.draft.ends_in_reply() {
            return;
        }
        // No reply is bound to a change after the last one, and a user's message may have followed it since.
        let summarized = self.draft.view.trims().summary.as_ref().map_or(0, |summary| summary.end + 1);
        tools.changes.split_off(&last_turn_start(transcript).max(summarized));
        let breakpoints = |entries: &[Value]| self.settings.body().breakpoints(entries);
        match changes_to(
            &tools.first,
            tools.changes.values().flatten(),
            wanted,
            self.settings.turn.toolbox.strict_limits(),
        ) {
            Some(blocks) if breakpoints(&tools.first) == breakpoints(wanted) => {
                if !blocks.is_empty() {
                    tools.changes.entry(transcript.len()).or_default().extend(blocks);
                }
                self.draft.fixed = self.settings.body().size(&tools.first);
                self.draft.retrim(|trims, _| trims.tools = Some(tools));
            }
            _ => {
                self.end_tool_history();
                self.start_tool_history();
            }
        }
    }

    fn start_tool_history(&mut self) {
        let first = Arc::new(self.settings.turn.toolbox.definitions().to_vec());
        self.draft.retrim(|trims, _| trims.tools = Some(ToolHistory { first, changes: BTreeMap::new() }));
    }

    /// From here on `tools` is the toolbox's, which changes the prefix if it was not.
    fn end_tool_history(&mut self) {
        let Some(tools) = self.draft.view.trims().tools.clone() else { return };
        let hash = |entries: &[Value]| prefix_hash(entries, &Value::Null).finish();
        if hash(&tools.first) != hash(self.settings.turn.toolbox.definitions()) {
            self.has_prefix_changed = true;
            self.drops_stale_thinking |= self.has_thinking;
        }
        self.draft.fixed = self.settings.preamble().size;
        self.draft.retrim(|trims, transcript| {
            trims.tools = None;
            if let Some(first) = tools.changes.keys().next() {
                trims.spoil_from(*first, transcript);
            }
        });
    }

    /// The request's `tools`, before what the model lacks is left out.
    pub(super) fn tools(&self) -> &[Value] {
        self.draft.view.trims().tools.as_ref().map_or(self.settings.turn.toolbox.definitions(), |tools| &tools.first)
    }

    /// Brings the draft in line with what is known now.
    pub(super) fn refresh(&mut self) {
        if !self.may_use(Feature::ToolChanges) {
            self.end_tool_history();
        }
        let has_no_escape =
            self.settings.body().is_thinking_between_tools() || self.known.lacks(Feature::ThinkingBinding);
        if self.drops_stale_thinking && has_no_escape {
            self.draft.retrim(|trims, transcript| trims.spoil_from(0, transcript));
            self.drops_stale_thinking = false;
        }
        // A compaction block is about to become text.
        if self.known.lacks(Feature::Compaction) && self.draft.view.last_compaction().is_some() {
            self.draft.retrim(|trims, transcript| trims.spoil_from(0, transcript));
        }
        self.draft.set_options(options(self.settings, &self.known, self.citations, self.drops_stale_thinking));
    }

    pub(super) fn window(&self) -> u64 {
        let body = self.settings.body();
        // A model that we do not know holds at least what it has taken.
        let unknown = USUAL_WINDOW.max(self.measure.map_or(0, |measure| measure.tokens));
        let assumed = self.settings.context_window.or(self.settings.profile().context_window()).unwrap_or(unknown);
        let saved = self.draft.view.trims().window.as_ref().filter(|window| window.model == body.model());
        lowest([Some(assumed), self.known.window, saved.map(|window| window.tokens)]).unwrap_or(assumed)
    }

    /// Records a smaller window with the conversation, so that it holds in another process too.
    pub(super) fn narrow_window(&mut self, tokens: u64) {
        if tokens < self.window() {
            let model = self.settings.body().model().to_owned();
            self.draft.retrim(|trims, _| trims.window = Some(Window { model, tokens }));
        }
    }

    pub(super) fn limits(&self) -> Limits {
        let (body, window) = (self.settings.body(), self.window());
        Limits {
            tokens: window - body.max_tokens().min(window / 4),
            bytes: self.known.max_bytes.unwrap_or(self.settings.profile().max_request_bytes()),
            files: self.known.max_files.unwrap_or(self.settings.profile().max_files()),
            measure: self.measure,
        }
    }

    pub(super) fn means(&self) -> Means {
        Means {
            server_clears: self.trusts_server && self.may_use(Feature::Clearing),
            is_clearing_proven: self.known.is_proven(Feature::Clearing) || self.uses(Feature::Clearing),
            server_compacts: self.trusts_server
                && !self.has_compacted
                && !self.known.ignores_compaction
                && self.may_use(Feature::Compaction),
            may_cut: self.may_cut,
        }
    }

    /// Whether the request as it stands has this.
    pub(super) fn uses(&self, feature: Feature) -> bool {
        let view = &self.draft.view;
        let is_needed = match feature {
            Feature::Cache | Feature::AsyncTools => true,
            Feature::Clearing => view.calls_since_clearing().is_some(),
            Feature::Compaction => self.asks_to_compact || view.last_compaction().is_some_and(|block| !block.is_signed),
            Feature::ThinkingBinding => self.drops_stale_thinking,
            Feature::ToolChanges => view.has_tool_changes(),
            _ => false,
        };
        is_needed && self.may_use(feature)
    }

    pub(super) fn lacks(&self, feature: Feature) -> bool {
        !self.settings.profile().has(feature) || self.known.lacks(feature)
    }

    pub(super) fn may_use(&self, feature: Feature) -> bool {
        let (body, preamble, view) = (self.settings.body(), self.settings.preamble(), &self.draft.view);
        let is_allowed = match feature {
            Feature::Cache if body.has_cache_control() => false,
            Feature::Cache => {
                // A program that marks messages manages the history's cache itself.
                let is_on = self.settings.cache.unwrap_or(self.settings.caches_by_default && view.breakpoints() == 0);
                is_on && preamble.breakpoints + view.breakpoints() < MAX_BREAKPOINTS
            }
            Feature::Clearing | Feature::Compaction if body.has_context_management() => false,
            Feature::ToolChanges => self.settings.sends_tool_changes,
            Feature::AsyncTools => self.wants_wait_tool,
            Feature::Compaction => !view.last_compaction().is_some_and(|block| block.is_signed),
            Feature::ThinkingBinding => !body.is_thinking_off() && !body.is_thinking_between_tools(),
            _ => true,
        };
        is_allowed && !self.lacks(feature)
    }

    /// Makes all this the conversation's, and tells the program.
    pub(super) fn commit(&mut self, conversation: &mut Conversation) {
        let settings = self.settings;
        settings.memory.learn(settings.body().model(), &self.known);
        if self.container.is_none() && conversation.container().is_some() {
            conversation.apply(Change::SetContainer(None));
            self.draft.report.push(Trim::new(TrimKind::ContainerDropped, 1));
        }
        conversation.apply(Change::SetTrims(self.draft.view.trims().clone()));
        conversation.apply(Change::SetMeasure(self.measure));
        conversation.apply(Change::SetDropStaleThinking(self.drops_stale_thinking));
        settings.note_prefix(conversation);
        if std::mem::take(&mut self.has_prefix_changed) {
            settings.emit(Event::ToolsOrSystemChanged);
        }
        for trim in self.draft.report.drain(..) {
            settings.emit(Event::Trimmed(&trim));
        }
    }
}

fn options(settings: &Settings, known: &Known, citations: Citations, drops_stale_thinking: bool) -> Options {
    let policy = settings.profile().thinking();
    let thinking = if drops_stale_thinking && settings.body().is_thinking_off() {
        // With thinking turned off there is no escape to ask for, and no new thinking to keep.
        ThinkingPolicy::DropAll
    } else if policy == ThinkingPolicy::Keep && known.binds_thinking {
        ThinkingPolicy::DropStale
    } else {
        policy
    };
    Options { thinking, citations, sends_compaction: !known.lacks(Feature::Compaction) }
}

fn has_prefix_changed(settings: &Settings, conversation: &mut Conversation) -> bool {
    let toolbox = &settings.turn.toolbox;
    let hash = settings.prefix_hash(conversation);
    let Some(earlier) = conversation.prefix_hash().filter(|earlier| *earlier != hash) else { return false };
    !first_release_hashes(toolbox.definitions(), settings.body().system())
        .into_iter()
        .any(|hash| write_hash(hash) == earlier)
}
