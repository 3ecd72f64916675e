//! The records behind a paused turn, which a conversation keeps and saves.

use crate::content::{CallRecord, CallState, ToolCall};
use crate::stored::turn as stored;
use crate::turn::{NotPending, PausedTurn};

pub trait PausedTurnExt: Sized {
    fn from_records(records: Vec<CallRecord<'static>>, has_pending_server_call: bool) -> Self;
    fn records(&self) -> &[CallRecord<'static>];
    fn records_mut(&mut self) -> &mut Vec<CallRecord<'static>>;
    fn has_pending_server_call(&self) -> bool;
    /// Gives a call that was left for approval its next state.
    fn set_state(&mut self, id: &str, state: impl FnOnce(&ToolCall<'_>) -> CallState) -> Result<(), NotPending>;
    fn save(&self) -> stored::PausedTurn;
    /// `Err` has the place and the cause of the damage.
    fn load(saved: stored::PausedTurn) -> Result<Self, String>;
}

impl PausedTurnExt for PausedTurn {
    fn from_records(records: Vec<CallRecord<'static>>, has_pending_server_call: bool) -> Self {
        Self::new(records, has_pending_server_call)
    }

    fn records(&self) -> &[CallRecord<'static>] {
        &self.records
    }

    fn records_mut(&mut self) -> &mut Vec<CallRecord<'static>> {
        &mut self.records
    }

    fn has_pending_server_call(&self) -> bool {
        self.has_pending_server_call
    }

    fn set_state(&mut self, id: &str, state: impl FnOnce(&ToolCall<'_>) -> CallState) -> Result<(), NotPending> {
        self.settle(id, state)
    }

    fn save(&self) -> stored::PausedTurn {
        self.to_stored()
    }

    fn load(saved: stored::PausedTurn) -> Result<Self, String> {
        Self::from_stored(saved)
    }
}

pub fn not_pending(id: &str) -> NotPending {
    NotPending(id.to_owned())
}
