//! The next request, and all that has been decided on the way to it. It changes nothing until it is committed.

use serde_json::Value;
use toolwright_core::internal::TurnExt;
use toolwright_core::internal::wire::Citations;

use super::event::Event;
use super::memory::{Fact, ServerLimits};
use super::preamble::write_hash;
use super::probation::{GuessUse, Probation};
use super::settings::Settings;
use super::target::{Target, USUAL_WINDOW};
use super::tool_history;
use crate::conversation::{Before, Conversation, Lane, Measure, Options, Window};
use crate::window::{Draft, Limits, Trim, TrimKind};
use crate::wire::anthropic::feature::{Feature, Features};
use crate::wire::anthropic::prefix::first_release_hashes;
use crate::wire::anthropic::profile::ThinkingPolicy;
use crate::wire::anthropic::size::Size;

#[derive(Clone)]
pub(super) struct Attempt<'a> {
    pub(super) settings: &'a Settings,
    pub(super) target: &'a Target,
    pub(super) draft: Draft,
    /// What the runner knows, with `facts` added.
    pub(super) server_limits: ServerLimits,
    /// What the runner's other chats are to learn once the server has accepted.
    facts: Vec<Fact>,
    pub(super) probation: Probation,
    /// What it does without, and the program is still to be told of.
    pub(super) dropped: Features,
    pub(super) measure: Option<Measure>,
    pub(super) container: Option<String>,
    /// Whether some thinking is bound to other tools or another system prompt, and we do not know which.
    pub(super) drops_stale_thinking: bool,
    /// Whether the program is still to be told of that.
    pub(super) has_prefix_changed: bool,
    /// Whether the server has refused it for its length. The server's own trimming has not prevented that.
    pub(super) was_too_long: bool,
    /// Whether a wrapper or a hook has sent it to another model, whose answer says nothing of this one.
    pub(super) is_rerouted: bool,
    pub(super) asks_to_compact: bool,
    pub(super) has_compacted: bool,
    pub(super) may_cut: bool,
    /// Not once the server has refused a request for one.
    pub(super) may_ask_for_summary: bool,
    pub(super) is_at_start_of_turn: bool,
    pub(super) has_open_server_call: bool,
    pub(super) has_thinking: bool,
    /// Whether another model may have begun the turn.
    pub(super) has_several_models: bool,
    /// Whether the history came from elsewhere, so that its thinking may be bound to anything.
    pub(super) is_imported: bool,
    pub(super) wants_wait_tool: bool,
    citations: Citations,
    length: usize,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        target: &'a Target,
        conversation: &mut Conversation,
        guess_use: GuessUse,
    ) -> Self {
        let (mut lane, measure) = target.lane(conversation);
        let has_prefix_changed = has_prefix_changed(settings, target, &lane, conversation);
        let mut container = target.container(conversation);
        let probation = Probation::start(guess_use, target.model(), &mut lane, &mut container, conversation.messages());
        let index = conversation.index();
        let (has_thinking, has_had_background_call) = (index.has_thinking(), index.has_had_background_call());
        let has_several_models = settings.targets().len() > 1 || index.has_other_reasoning();
        let has_open_server_call = !index.history().open_server_calls().is_empty();
        let citations = target.preamble.citations.or(index.history().citations());
        // A model that never thought may refuse the `thinking` field that the escape needs.
        let drops_stale_thinking = lane.drops_stale_thinking || has_prefix_changed && has_thinking;
        let server_limits = target.memory.recall(target.model());
        let view = conversation
            .take_view(&lane.trims, options(target, &server_limits, &probation, citations, drops_stale_thinking));
        let mut attempt = Self {
            settings,
            target,
            draft: Draft::new(conversation.transcript(), view, target.preamble.size, settings.turn.toolbox().clone()),
            server_limits,
            facts: Vec::new(),
            probation,
            dropped: Features::default(),
            measure,
            container,
            drops_stale_thinking,
            has_prefix_changed,
            was_too_long: false,
            is_rerouted: false,
            asks_to_compact: false,
            has_compacted: false,
            may_cut: true,
            may_ask_for_summary: true,
            is_at_start_of_turn: conversation.is_at_start_of_turn(),
            has_open_server_call,
            has_thinking,
            has_several_models,
            is_imported: lane.prefix_hash.is_none(),
            // Once a call has gone on in the background, requests offer `wait` for good.
            wants_wait_tool: target.preamble.has_background_tools || has_had_background_call,
            citations,
            length: conversation.messages().len(),
        };
        if lane.trims.window.as_ref().is_some_and(|window| !window.is_stated) {
            attempt.draft.retrim(|trims, _| trims.window = None);
        }
        attempt.follow_toolbox(conversation.messages());
        attempt.refresh();
        attempt
    }

    fn follow_toolbox(&mut self, transcript: &[Value]) {
        let toolbox = self.settings.turn.toolbox();
        // In the middle of a turn that a server tool has paused, neither `tools` nor a message may change them.
        let must_wait = self.has_open_server_call || self.draft.ends_in_reply();
        if !self.wants_tool_changes() || must_wait && self.draft.view.trims().tools.is_some() {
            return;
        }
        if !tool_history::follow(&mut self.draft, toolbox, &self.target.body, transcript) {
            self.end_tool_history();
            tool_history::start(&mut self.draft, toolbox);
        }
    }

    fn end_tool_history(&mut self) {
        if tool_history::end(&mut self.draft, self.settings.turn.toolbox(), &self.target.body) {
            self.has_prefix_changed = true;
            self.drops_stale_thinking |= self.has_thinking;
        }
    }

    /// A change cannot leave a field out of a definition.
    pub(super) fn wants_tool_changes(&self) -> bool {
        let lacks_a_field = Feature::all().any(|feature| feature.tool_key().is_some() && self.lacks(feature));
        self.settings.sends_tool_changes
            && !self.lacks(Feature::ToolChanges)
            && !lacks_a_field
            && !self.loads_tools_itself()
            && !self.spells_out_builtins()
    }

    pub(super) fn spells_out_builtins(&self) -> bool {
        self.target.preamble.has_builtin_tools && self.lacks(Feature::BuiltinTools)
    }

    pub(super) fn loads_tools_itself(&self) -> bool {
        self.target.loads_tools_itself(&self.server_limits, self.probation.guess.lacks)
    }

    /// The request's `tools`, before what the model lacks is left out.
    pub(super) fn tools(&self) -> &[Value] {
        self.draft.view.trims().tools.as_ref().map_or(self.settings.turn.toolbox().definitions(), |tools| &tools.first)
    }

    pub(super) fn lacks(&self, feature: Feature) -> bool {
        self.target.lacks(feature, &self.server_limits, self.probation.guess.lacks)
    }

    /// Brings the draft in line with what is known now.
    pub(super) fn refresh(&mut self) {
        if !self.wants_tool_changes() {
            self.end_tool_history();
        }
        if self.draft.view.options().sends_references == self.loads_tools_itself() {
            // A refusal has changed who loads the tools, and so `tools`.
            self.drops_stale_thinking |= self.has_thinking;
        }
        let is_refused = |feature: Feature| is_refused(feature, &self.server_limits, &self.probation);
        let has_no_escape = self.target.body.is_thinking_between_tools() || is_refused(Feature::ThinkingBinding);
        if self.drops_stale_thinking && has_no_escape {
            self.draft.retrim(|trims, transcript| trims.mark_stale_from(0, transcript));
            self.drops_stale_thinking = false;
        }
        // A compaction block is about to become text.
        if is_refused(Feature::Compaction) && self.draft.view.last_compaction().is_some() {
            self.draft.retrim(|trims, transcript| trims.mark_stale_from(0, transcript));
        }
        self.draft.set_options(options(
            self.target,
            &self.server_limits,
            &self.probation,
            self.citations,
            self.drops_stale_thinking,
        ));
    }

    pub(super) fn learn(&mut self, fact: Fact) {
        self.server_limits.add(fact);
        self.facts.push(fact);
    }

    /// To be called before any change that the server has not asked for, so that it can be undone.
    pub(super) fn begin_guess(&mut self, refusal: u64) {
        let before = Before {
            length: self.length,
            trims: self.draft.view.trims().clone(),
            container: self.container.clone(),
            drops_stale_thinking: self.drops_stale_thinking,
            guess: None,
        };
        self.probation.begin(refusal, before);
    }

    pub(super) fn window(&self) -> u64 {
        // A model that we do not know holds at least what it has taken.
        let unknown = USUAL_WINDOW.max(self.measure.map_or(0, |measure| measure.tokens));
        let assumed = self.target.window.unwrap_or(unknown);
        let saved = self.draft.view.trims().window.as_ref().filter(|window| window.model == self.target.model());
        // The program's word beats a guess, until the server refuses.
        let heeds_guess = !self.settings.has_context_window() || self.was_too_long;
        let guessed = if heeds_guess { self.probation.guess.window } else { None };
        [self.server_limits.window, saved.map(|window| window.tokens), guessed]
            .into_iter()
            .flatten()
            .fold(assumed, u64::min)
    }

    /// Records a window that the server has stated with the conversation, so that it holds in another process too.
    pub(super) fn narrow_window(&mut self, tokens: u64) {
        if tokens < self.window() && !self.is_rerouted {
            let model = self.target.model().to_owned();
            self.draft.retrim(|trims, _| trims.window = Some(Window { model, tokens, is_stated: true }));
        }
    }

    /// The tokens that the server has taken of this chat, or of another.
    pub(super) fn most_taken(&self) -> u64 {
        let own = match self.measure {
            Some(measure) => measure.tokens,
            None if self.is_imported => 0,
            // The count was not saved, and an estimate may be high.
            None => self.draft.seen_size().tokens / 5 * 4,
        };
        own.max(self.server_limits.longest)
    }

    pub(super) fn limits(&self) -> Limits {
        let (window, profile, guess) = (self.window(), &self.target.profile, &self.probation.guess);
        Limits {
            window,
            tokens: window - self.target.body.max_tokens().min(window / 4),
            bytes: guess.max_bytes.unwrap_or(profile.max_request_bytes),
            files: guess.max_files.unwrap_or(profile.max_files),
            measure: self.measure,
        }
    }

    /// The server has accepted. Makes all this the conversation's, and tells the program.
    pub(super) fn commit(&mut self, conversation: &mut Conversation) {
        let (settings, target, trims) = (self.settings, self.target, self.draft.view.trims().clone());
        let facts = std::mem::take(&mut self.facts);
        if !self.is_rerouted {
            target.memory.learn(target.model(), &facts);
        }
        if self.container.is_none() && target.container(conversation).is_some() {
            self.draft.report.push(Trim::new(TrimKind::ContainerDropped, 1));
        }
        let size = Size { tokens: self.limits().predict(self.draft.size()), ..self.draft.size() };
        let mut lane = Lane {
            guess: self.probation.accept(target.model(), &trims, size, self.container.is_some()),
            prefix_hash: None,
            drops_stale_thinking: self.drops_stale_thinking,
            trims,
        };
        lane.prefix_hash = Some(target.prefix_hash(settings.turn.toolbox(), &lane, conversation));
        target.set_lane(conversation, lane, self.measure);
        target.set_container(conversation, self.container.clone());
        if std::mem::take(&mut self.has_prefix_changed) {
            settings.emit(Event::ToolsOrSystemChanged);
        }
        for feature in std::mem::take(&mut self.dropped).iter() {
            settings.emit(Event::Unsupported { model: target.model(), feature });
        }
        for trim in self.draft.report.drain(..) {
            settings.emit(Event::Trimmed(&trim));
        }
    }
}

fn is_refused(feature: Feature, server_limits: &ServerLimits, probation: &Probation) -> bool {
    server_limits.lacks.contains(feature) || probation.guess.lacks.contains(feature)
}

fn options(
    target: &Target,
    server_limits: &ServerLimits,
    probation: &Probation,
    citations: Citations,
    drops_stale_thinking: bool,
) -> Options {
    let thinking = match target.profile.thinking {
        // With thinking turned off there is no escape to ask for, and no new thinking to keep.
        _ if drops_stale_thinking && target.body.is_thinking_off() && !target.is_translated() => {
            ThinkingPolicy::DropAll
        }
        ThinkingPolicy::Keep if server_limits.binds_thinking => ThinkingPolicy::DropStale,
        policy => policy,
    };
    // The first model wrote the block, whatever its profile says.
    let lacks_compaction = target.is_stand_in() && !target.profile.has(Feature::Compaction);
    Options {
        thinking,
        origin: target.profile.origin,
        citations,
        sends_compaction: !lacks_compaction && !is_refused(Feature::Compaction, server_limits, probation),
        sends_references: !target.loads_tools_itself(server_limits, probation.guess.lacks),
        page_bytes: target.preamble.page_bytes,
    }
}

fn has_prefix_changed(settings: &Settings, target: &Target, lane: &Lane, conversation: &mut Conversation) -> bool {
    let toolbox = settings.turn.toolbox();
    let hash = target.prefix_hash(toolbox, lane, conversation);
    let Some(earlier) = lane.prefix_hash.as_ref().filter(|earlier| **earlier != hash) else { return false };
    !first_release_hashes(toolbox.definitions(), target.body.system())
        .into_iter()
        .any(|hash| write_hash(hash) == *earlier)
}
