//! One call of a turn, and how far it has come.

use std::sync::Arc;

use serde_json::Value;

use super::result::ToolResult;
use super::tool_call::ToolCall;

#[derive(Clone, Debug)]
pub struct CallRecord<'a> {
    /// Shared with the call's future. Its input is the checked one once it has been put to the approval hook.
    pub call: Arc<ToolCall<'a>>,
    pub state: CallState,
}

#[derive(Clone, Debug)]
pub enum CallState {
    Queued,
    AwaitingDecision,
    Approved,
    /// Approved, with this input in place of its own.
    Edited(Value),
    /// Someone has given its result. The hooks have still to see it.
    Answered(ToolResult),
    Nested(Box<Nested>),
    /// Someone refused it, for this reason.
    Denied(String),
    /// It may not run. The hooks have still to see this result.
    Refused(ToolResult),
    Running,
    Done(ToolResult),
}

/// A sub-agent that has begun and not ended: it has paused, or was saved as it ran.
#[derive(Clone, Debug)]
pub struct Nested {
    /// Its own conversation, saved.
    pub conversation: String,
    /// Its calls that wait, for deciding on. Each id has the sub-agent's call id and a `/` before it.
    pub waiting: Vec<CallRecord<'static>>,
}

impl CallState {
    /// Whether someone has said that it is to run, or has given its result.
    pub fn is_allowed(&self) -> bool {
        match self {
            Self::Approved | Self::Edited(_) | Self::Answered(_) => true,
            Self::Nested(nested) => nested.waiting.iter().any(|record| record.state.is_allowed()),
            _ => false,
        }
    }

    /// Whether it can go no further until someone decides.
    pub fn is_waiting(&self) -> bool {
        match self {
            Self::AwaitingDecision => true,
            Self::Nested(nested) => {
                !nested.waiting.is_empty() && nested.waiting.iter().all(|record| record.state.is_waiting())
            }
            _ => false,
        }
    }
}

impl<'a> CallRecord<'a> {
    pub fn queued(call: ToolCall<'a>) -> Self {
        Self { call: Arc::new(call), state: CallState::Queued }
    }

    pub(crate) fn into_static(self) -> CallRecord<'static> {
        CallRecord { call: Arc::new(self.call.to_static()), state: self.state }
    }

    pub fn result(&self) -> Option<&ToolResult> {
        match &self.state {
            CallState::Done(result) => Some(result),
            _ => None,
        }
    }

    /// Whether its result only says that it goes on.
    pub fn is_in_background(&self) -> bool {
        self.result().is_some_and(ToolResult::is_running)
    }
}
