//! One call of a turn, and how far it has come.

use std::sync::Arc;

use super::result::ToolResult;
use super::tool_call::ToolCall;

#[derive(Clone, Debug)]
pub(crate) struct CallRecord<'a> {
    /// Shared with the call's future. Its input is the checked one once it has awaited a decision.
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
    /// The turn does not let it run. The model reads this text.
    Blocked(String),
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

    pub(crate) fn result(&self) -> Option<&ToolResult> {
        match &self.state {
            CallState::Done(result) => Some(result),
            _ => None,
        }
    }
}
