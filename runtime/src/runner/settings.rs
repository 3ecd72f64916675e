//! What a runner has been told, apart from its transport.

use std::sync::Arc;

use super::event::Event;
use super::outcome::RunError;
use crate::conversation::Conversation;
use crate::toolbox::ToolChoice;
use crate::turn::Turn;
use crate::util::error::BoxError;
use crate::util::guard::BoxFuture;
use crate::wire::anthropic::body::Body;

type EventHook = Arc<dyn Fn(Event<'_>) + Send + Sync>;
type CheckpointHook = Arc<dyn Fn(Conversation) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) turn: Turn,
    /// What every request starts from.
    pub(super) body: Body,
    pub(super) tool_choice: Option<ToolChoice>,
    pub(super) max_iterations: usize,
    pub(super) retry_max_tokens: Option<u32>,
    pub(super) on_event: Option<EventHook>,
    pub(super) checkpoint: Option<CheckpointHook>,
}

impl Settings {
    /// Refuses settings that the API would, before anything is sent or run.
    pub(super) fn check(&self) -> Result<(), RunError> {
        if let Some(key) = self.body.reserved_field() {
            return Err(RunError::ReservedField(key.into()));
        }
        if let Some(choice) = &self.tool_choice {
            choice
                .check(&self.turn.toolbox, self.body.model(), Some(self.body.thinking()))
                .map_err(RunError::ToolChoice)?;
        }
        self.turn.check_disabled().map_err(RunError::Turn)
    }

    pub(super) fn emit(&self, event: Event<'_>) {
        if let Some(hook) = &self.on_event {
            hook(event);
        }
    }

    pub(super) async fn save(&self, conversation: &Conversation) -> Result<(), RunError> {
        match &self.checkpoint {
            Some(hook) => hook(conversation.clone()).await.map_err(RunError::Checkpoint),
            None => Ok(()),
        }
    }
}
