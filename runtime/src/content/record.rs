//! One call of a turn, and how far it has come.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::result::ToolResult;
use super::tool_call::ToolCall;

#[derive(Clone, Debug)]
pub(crate) struct CallRecord<'a> {
    /// Shared with the call's future. Its input is the checked one once it has been put to the approval hook.
    pub(crate) call: Arc<ToolCall<'a>>,
    pub(crate) state: CallState,
}

#[derive(Clone, Debug)]
pub(crate) enum CallState {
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

/// A sub-agent that has paused.
#[derive(Clone, Debug)]
pub(crate) struct Nested {
    /// Its own conversation, saved.
    pub(crate) conversation: String,
    /// Its calls that wait, for deciding on. Each id has the sub-agent's call id and a `/` before it.
    pub(crate) waiting: Vec<CallRecord<'static>>,
}

/// How the tool of a sub-agent says that it has paused.
impl fmt::Display for Nested {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it waits for approval")
    }
}

impl std::error::Error for Nested {}

impl Nested {
    /// The sub-agent, if `result` only says that one has paused.
    #[inline]
    pub(crate) fn in_result(result: &ToolResult) -> Option<&Self> {
        result.error()?.downcast_ref()
    }
}

impl CallState {
    /// Whether someone has said that it is to run, or has given its result.
    pub(crate) fn is_allowed(&self) -> bool {
        match self {
            Self::Approved | Self::Edited(_) | Self::Answered(_) => true,
            Self::Nested(nested) => nested.waiting.iter().any(|record| record.state.is_allowed()),
            _ => false,
        }
    }

    /// Whether it can go no further until someone decides.
    pub(crate) fn is_waiting(&self) -> bool {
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
    pub(crate) fn queued(call: ToolCall<'a>) -> Self {
        Self { call: Arc::new(call), state: CallState::Queued }
    }

    pub(crate) fn into_static(self) -> CallRecord<'static> {
        CallRecord { call: Arc::new(self.call.to_static()), state: self.state }
    }

    /// Whether its function may have had an effect, or it has its result.
    pub(crate) fn has_started(&self) -> bool {
        matches!(self.state, CallState::Running | CallState::Done(_))
    }

    pub(crate) fn result(&self) -> Option<&ToolResult> {
        match &self.state {
            CallState::Done(result) => Some(result),
            _ => None,
        }
    }
}
