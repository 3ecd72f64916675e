//! What a runner has been told, apart from its transport.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::event::Event;
use super::memory::{Known, Memory};
use super::outcome::RunError;
use super::preamble::Preamble;
use crate::conversation::{Change, Conversation};
use crate::toolbox::ToolChoice;
use crate::transport::Transport;
use crate::turn::Turn;
use crate::util::error::BoxError;
use crate::util::guard::BoxFuture;
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::profile::Profile;

type EventHook = Arc<dyn Fn(Event<'_>) + Send + Sync>;
type RequestHook = Arc<dyn Fn(&mut Value) + Send + Sync>;
type CheckpointHook = Arc<dyn Fn(Conversation) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) turn: Turn,
    /// What every request starts from.
    body: Body,
    preamble: Arc<OnceLock<Preamble>>,
    pub(super) memory: Memory,
    /// What the transport says of the model.
    pub(super) transport_profile: Profile,
    /// What the program says, by model.
    pub(super) profiles: BTreeMap<String, Profile>,
    pub(super) tool_choice: Option<ToolChoice>,
    pub(super) max_iterations: usize,
    pub(super) max_repeated_failures: Option<usize>,
    pub(super) retry_max_tokens: Option<u32>,
    pub(super) context_window: Option<u64>,
    pub(super) token_budget: Option<u64>,
    pub(super) cache: Option<bool>,
    pub(super) caches_by_default: bool,
    pub(super) runs_calls_on_end_turn: bool,
    pub(super) asks_again: bool,
    pub(super) sends_tool_changes: bool,
    pub(super) on_event: Option<EventHook>,
    pub(super) checkpoint: Option<CheckpointHook>,
    pub(super) before_request: Vec<RequestHook>,
}

impl Settings {
    pub(super) fn new(turn: Turn, body: Body, transport: &impl Transport) -> Self {
        Self {
            transport_profile: transport.profile(body.model()),
            profiles: BTreeMap::new(),
            turn,
            body,
            preamble: Arc::default(),
            memory: Memory::default(),
            tool_choice: None,
            max_iterations: 20,
            max_repeated_failures: None,
            retry_max_tokens: None,
            context_window: None,
            token_budget: None,
            cache: None,
            caches_by_default: transport.caches_by_default(),
            runs_calls_on_end_turn: false,
            asks_again: false,
            sends_tool_changes: false,
            on_event: None,
            checkpoint: None,
            before_request: Vec::new(),
        }
    }

    pub(super) fn body(&self) -> &Body {
        &self.body
    }

    pub(super) fn body_mut(&mut self) -> &mut Body {
        self.preamble = Arc::default();
        &mut self.body
    }

    pub(super) fn profile(&self) -> &Profile {
        self.profiles.get(self.body.model()).unwrap_or(&self.transport_profile)
    }

    pub(super) fn preamble(&self) -> &Preamble {
        self.preamble.get_or_init(|| Preamble::new(&self.body, &self.turn.toolbox))
    }

    pub(super) fn prefix_hash(&self, conversation: &mut Conversation) -> String {
        self.preamble().prefix_hash(&self.body, &self.turn.toolbox, conversation)
    }

    /// Records what the conversation's thinking is now bound to.
    pub(super) fn note_prefix(&self, conversation: &mut Conversation) {
        let hash = self.prefix_hash(conversation);
        if conversation.prefix_hash() != Some(&hash) {
            conversation.apply(Change::SetPrefixHash(hash));
        }
    }

    /// Whether requests offer `wait`, so that calls can go on in the background. Once a call has, they do for good.
    pub(super) fn has_wait_tool(&self, conversation: &mut Conversation, known: &Known) -> bool {
        (self.preamble().has_background_tools || conversation.index().has_had_background_call())
            && self.profile().has(Feature::AsyncTools)
            && !known.lacks(Feature::AsyncTools)
    }

    /// Refuses settings that the API would, before anything is sent or run.
    pub(super) fn check(&self) -> Result<(), RunError> {
        if let Some(key) = self.body.reserved_field() {
            return Err(RunError::ReservedField(key.into()));
        }
        if let Some(fault) = &self.preamble().fault {
            return Err(RunError::InvalidSettings(fault.clone()));
        }
        if let Some(choice) = &self.tool_choice {
            choice
                .check_with(self.profile(), &self.turn.toolbox, self.body.model(), Some(self.body.thinking()))
                .map_err(RunError::ToolChoice)?;
        }
        self.turn.check_disabled().map_err(RunError::Turn)
    }

    pub(super) fn emit(&self, event: Event<'_>) {
        if let Some(hook) = &self.on_event {
            hook(event);
        }
    }
}
