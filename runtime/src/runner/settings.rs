//! What a runner has been told, apart from its transport.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use toolwright_core::internal::util::BoxFuture;
use toolwright_core::internal::{ToolboxExt, TurnExt};
use toolwright_core::{BoxError, ToolChoice, Toolbox, Turn};

use super::control::Control;
use super::event::Event;
use super::memory::Memory;
use super::outcome::RunError;
use super::preamble::Preamble;
use super::target::{AsFallback, Target, USUAL_WINDOW};
use crate::conversation::Conversation;
use crate::paging::{MIN_PAGE_BYTES, Paging, READ_RESULT};
use crate::transport::{BoxTransport, Transport};
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::profile::Profile;
use crate::wire::anthropic::thinking::Thinking;

pub(super) type EventHook = Arc<dyn Fn(Event<'_>) + Send + Sync>;
pub(super) type RequestHook = Arc<dyn Fn(&mut Value) + Send + Sync>;
type CheckpointHook = Arc<dyn Fn(Conversation) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) turn: Turn,
    /// The agent's name in traces.
    pub(super) name: Option<String>,
    /// What every request starts from.
    body: Body,
    targets: Arc<OnceLock<Vec<Target>>>,
    memory: Memory,
    fallbacks: Vec<Fallback>,
    /// What the transport says of the model.
    transport_profile: Profile,
    /// What the program says, by model. The last of a model holds.
    profiles: Vec<(String, Profile)>,
    pub(super) tool_choice: Option<ToolChoice>,
    /// From the typed setter, to be checked. JSON from `field` is sent as it is.
    pub(super) thinking: Option<Thinking>,
    pub(super) max_iterations: usize,
    pub(super) max_repeated_failures: Option<usize>,
    pub(super) notes_repeated_calls: Option<bool>,
    pub(super) retry_max_tokens: Option<u32>,
    pub(super) resend_delay: Duration,
    context_window: Option<u64>,
    pub(super) token_budget: Option<u64>,
    pub(super) paging: Option<Paging>,
    pub(super) cache: Option<bool>,
    caches_by_default: bool,
    pub(super) runs_calls_on_end_turn: bool,
    pub(super) asks_again: bool,
    /// Whether the answer is checked here, so that the API need not enforce its format.
    pub(super) checks_answer: bool,
    pub(super) sends_tool_changes: bool,
    pub(super) marks_boundaries: bool,
    pub(super) control: Option<Control>,
    pub(super) cancel_grace: Duration,
    /// For a sub-agent: what the runs above it withhold, which its own sub-agents do without too.
    pub(super) withheld_above: Vec<String>,
    pub(super) on_event: Option<EventHook>,
    pub(super) checkpoint: Option<CheckpointHook>,
    pub(super) before_request: Vec<RequestHook>,
    /// Fields that only some models take.
    sampling: Vec<(&'static str, Value)>,
}

#[derive(Clone)]
struct Fallback {
    transport: BoxTransport,
    model: String,
    memory: Memory,
}

impl Settings {
    pub(super) fn new(turn: Turn, body: Body, transport: &impl Transport) -> Self {
        Self {
            transport_profile: transport.profile(body.model()),
            profiles: Vec::new(),
            name: None,
            turn,
            body,
            targets: Arc::default(),
            memory: Memory::default(),
            fallbacks: Vec::new(),
            tool_choice: None,
            thinking: None,
            max_iterations: 20,
            max_repeated_failures: None,
            notes_repeated_calls: None,
            retry_max_tokens: None,
            resend_delay: Duration::from_millis(250),
            context_window: None,
            token_budget: None,
            paging: None,
            cache: None,
            caches_by_default: transport.caches_by_default(),
            runs_calls_on_end_turn: false,
            asks_again: false,
            checks_answer: false,
            sends_tool_changes: false,
            marks_boundaries: false,
            control: None,
            cancel_grace: Duration::from_secs(1),
            withheld_above: Vec::new(),
            on_event: None,
            checkpoint: None,
            before_request: Vec::new(),
            sampling: Vec::new(),
        }
    }

    pub(super) fn body(&self) -> &Body {
        &self.body
    }

    /// What follows from the settings is worked out again when it is next needed.
    pub(super) fn reset_targets(&mut self) {
        self.targets = Arc::default();
    }

    pub(super) fn body_mut(&mut self) -> &mut Body {
        self.reset_targets();
        &mut self.body
    }

    pub(super) fn set_toolbox(&mut self, toolbox: Toolbox) {
        let body = self.body_mut();
        for beta in toolbox.betas() {
            body.add_beta(beta);
        }
        self.turn.set_toolbox(toolbox);
        if let Some(paging) = self.paging.take() {
            self.set_page_bytes(paging.page_bytes);
        }
    }

    pub(super) fn set_page_bytes(&mut self, bytes: usize) {
        let bytes = bytes.max(MIN_PAGE_BYTES);
        self.reset_targets();
        if let Some(paging) = &mut self.paging {
            paging.page_bytes = bytes;
            return;
        }
        let (paging, toolbox) = Paging::new(bytes, self.turn.toolbox().clone());
        self.paging = Some(paging);
        self.turn.set_toolbox(toolbox);
    }

    /// Asks the runner's own transport what the model can do.
    pub(super) fn ask_for_profile(&mut self, transport: &impl Transport) {
        self.targets = Arc::default();
        self.transport_profile = transport.profile(self.body.model());
    }

    pub(super) fn set_profile(&mut self, model: String, profile: Profile) {
        self.targets = Arc::default();
        self.profiles.push((model, profile));
    }

    pub(super) fn add_fallback(&mut self, transport: BoxTransport, model: String) {
        self.targets = Arc::default();
        self.fallbacks.push(Fallback { transport, model, memory: Memory::default() });
    }

    pub(super) fn has_context_window(&self) -> bool {
        self.context_window.is_some()
    }

    pub(super) fn set_context_window(&mut self, tokens: u64) {
        self.targets = Arc::default();
        self.context_window = Some(tokens);
    }

    /// The first model, and then each fallback.
    pub(super) fn targets(&self) -> &[Target] {
        self.targets.get_or_init(|| {
            let profile = self.profile_of(self.body.model(), self.transport_profile.clone());
            let mut targets = vec![Target {
                body: self.with_sampling(self.body.clone(), &profile),
                window: self.context_window.or(profile.context_window()),
                profile,
                preamble: self.preamble(&self.body),
                memory: self.memory.clone(),
                caches_by_default: self.caches_by_default,
                fallback: None,
            }];
            for fallback in &self.fallbacks {
                targets.push(self.fallback_target(fallback, &targets));
            }
            targets
        })
    }

    pub(super) fn set_sampling(&mut self, key: &'static str, value: Value) {
        self.reset_targets();
        self.sampling.retain(|(earlier, _)| *earlier != key);
        self.sampling.push((key, value));
    }

    /// Claude's API refuses these, so a runner with Claude beside another model could not have them otherwise.
    fn with_sampling(&self, mut body: Body, profile: &Profile) -> Body {
        if !is_claude(&body, profile) {
            for (key, value) in &self.sampling {
                body.set(key, value.clone());
            }
        }
        body
    }

    fn preamble(&self, body: &Body) -> Preamble {
        Preamble::new(body, self.turn.toolbox(), self.paging.map(|paging| paging.page_bytes))
    }

    /// The program's profile, if it gave one. A cloud's transport still knows who serves the model.
    fn profile_of(&self, model: &str, of_transport: Profile) -> Profile {
        let Some((_, own)) = self.profiles.iter().rfind(|(name, _)| name == model).cloned() else {
            return of_transport;
        };
        if of_transport.origin.is_some() {
            return own.within(of_transport);
        }
        match of_transport.provider() {
            Some(provider) if own.provider() == Profile::for_model(model).provider() => own.with_provider(provider),
            _ => own,
        }
    }

    fn fallback_target(&self, Fallback { transport, model, memory }: &Fallback, earlier: &[Target]) -> Target {
        let profile = self.profile_of(model, transport.profile(model));
        let mut body = self.body.clone();
        let first = &earlier[0].profile;
        if (first.origin.is_some() || profile.origin.is_some()) && first.provider() != profile.provider() {
            body.keep_common_fields();
        }
        body.set("model", model.as_str().into());
        body.limit_max_tokens(profile.max_output_tokens());
        let window = self.context_window.into_iter().chain(profile.context_window()).min();
        let is_smaller = window.unwrap_or(USUAL_WINDOW) <= earlier[0].window.unwrap_or(USUAL_WINDOW);
        // The same model may come again, over another transport.
        let lane = match earlier[1..].iter().filter(|target| target.model() == model).count() {
            0 => model.clone(),
            count => format!("{model} ({})", count + 1),
        };
        Target {
            preamble: self.preamble(&body),
            body: self.with_sampling(body, &profile),
            profile,
            window,
            memory: memory.clone(),
            caches_by_default: transport.caches_by_default(),
            fallback: Some(AsFallback { transport: transport.clone(), lane, is_smaller }),
        }
    }

    /// Refuses settings that the API would, before anything is sent or run.
    pub(super) fn check(&self) -> Result<(), RunError> {
        if let Some(key) = self.body.reserved_field() {
            return Err(RunError::ReservedField(key.into()));
        }
        if self.paging.is_some_and(|paging| paging.is_name_taken) {
            let fault = format!("`page_results` adds the tool `{READ_RESULT}`, and the toolbox has one; rename yours");
            return Err(RunError::InvalidSettings(fault));
        }
        if let Some(fault) = &self.targets()[0].preamble.fault {
            return Err(RunError::InvalidSettings(fault.clone()));
        }
        // JSON has no number that is not finite.
        if let Some((key, _)) = self.sampling.iter().find(|(_, value)| value.is_null()) {
            return Err(RunError::InvalidSettings(format!("`{key}` is NaN or infinite; give it a number such as 0.9")));
        }
        if let Some(thinking) = self.thinking
            && is_claude(&self.body, &self.targets()[0].profile)
        {
            thinking.check(&self.body).map_err(RunError::InvalidSettings)?;
        }
        if let Some(choice) = &self.tool_choice {
            let takes_forcing = self.targets()[0].profile.has(Feature::ForcedToolChoice);
            let checked =
                self.turn.toolbox().check_choice(choice, self.body.model(), takes_forcing, self.body.thinking());
            checked.map_err(RunError::ToolChoice)?;
        }
        self.turn.check().map_err(RunError::Turn)
    }

    pub(super) fn emit(&self, event: Event<'_>) {
        if let Some(hook) = &self.on_event {
            hook(event);
        }
    }
}

fn is_claude(body: &Body, profile: &Profile) -> bool {
    profile.origin.is_none() && Profile::for_model(body.model()).provider().is_some()
}
