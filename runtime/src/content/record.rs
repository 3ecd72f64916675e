//! One call of a turn, and how far it has come.

use std::sync::Arc;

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
    /// Someone refused it, for this reason.
    Denied(String),
    /// It may not run. The hooks have still to see this result.
    Refused(ToolResult),
    Running,
    Done(ToolResult),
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
