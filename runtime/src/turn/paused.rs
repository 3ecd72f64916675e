//! A turn that waits for approval, as data.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::format::{check_call, load_call, save_call};
use crate::content::{CallRecord, CallState, Failure, ToolCall, ToolResult};
use crate::stored::v1;
use crate::toolbox::Decision;
use crate::util::json::quoted;
use crate::wire::anthropic::message::BlockRef;
use crate::wire::anthropic::results::read_result;

/// A turn that waits for approval: its finished results, and its calls that have not run.
///
/// It is plain data, so it can be saved and [resumed](crate::Turn::resume) in another process.
/// Whoever can write the saved form can approve calls, and resuming two copies runs a call twice:
/// keep it on the server, and take it out of the store when you resume it.
#[derive(Clone, Debug)]
pub struct PausedTurn {
    pub(crate) records: Vec<CallRecord<'static>>,
    pub(crate) has_pending_server_call: bool,
}

/// A call that waits for a decision.
#[derive(Clone, Copy, Debug)]
pub struct PendingCall<'a>(&'a ToolCall<'static>);

impl<'a> PendingCall<'a> {
    /// The id to give to [`PausedTurn::decide`].
    pub fn id(&self) -> &'a str {
        &self.0.id
    }

    /// The name of the tool, or of the member of a toolset.
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// The toolset, if the call is to a member of one.
    pub fn toolset(&self) -> Option<&'a str> {
        self.0.toolset()
    }

    /// The input that the tool will get: checked, repaired, and with the defaults that the schema shows.
    pub fn input(&self) -> &'a Value {
        &self.0.input
    }
}

impl PausedTurn {
    /// The calls that wait for a decision, in order.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall<'_>> {
        let waiting = self.records.iter().filter(|record| matches!(record.state, CallState::AwaitingDecision));
        waiting.map(|record| PendingCall(&record.call))
    }

    /// Records the decision on one call. It can be changed until the turn is resumed.
    ///
    /// # Errors
    ///
    /// If no call with this id was left for approval.
    pub fn decide(&mut self, id: &str, decision: Decision) -> Result<(), NotPending> {
        let record = self.records.iter_mut().find(|record| record.call.id == id);
        let Some(CallRecord {
            state: state @ (CallState::AwaitingDecision | CallState::Approved | CallState::Denied(_)),
            ..
        }) = record
        else {
            return Err(NotPending(id.to_owned()));
        };
        *state = match decision {
            Decision::Allow => CallState::Approved,
            Decision::Deny(reason) => CallState::Denied(reason),
            Decision::Later => CallState::AwaitingDecision,
        };
        Ok(())
    }

    pub(crate) fn is_over(&self) -> bool {
        self.records.iter().all(|record| record.result().is_some())
    }

    pub(crate) fn has_allowed_call(&self) -> bool {
        self.records.iter().any(|record| matches!(record.state, CallState::Approved))
    }

    /// Answers every call that nobody has decided on as not run.
    pub(crate) fn abandon_undecided(&mut self) {
        for record in &mut self.records {
            if matches!(record.state, CallState::Queued | CallState::AwaitingDecision) {
                record.state = CallState::Done(not_run(&record.call));
            }
        }
    }

    pub(crate) fn new(records: Vec<CallRecord<'static>>, has_pending_server_call: bool) -> Self {
        Self { records, has_pending_server_call }
    }

    pub(crate) fn to_stored(&self) -> v1::PausedTurn {
        v1::PausedTurn {
            version: v1::Version,
            calls: self.records.iter().map(save_call).collect(),
            server_call_pending: self.has_pending_server_call,
        }
    }

    /// `Err` gives the place and the cause of the damage.
    pub(crate) fn from_stored(stored: v1::PausedTurn) -> Result<Self, String> {
        let mut records = Vec::with_capacity(stored.calls.len());
        for (index, call) in stored.calls.into_iter().enumerate() {
            check_call(&call).map_err(|fault| format!("calls[{index}].{fault}"))?;
            records.push(load_call(call));
        }
        Ok(Self::new(records, stored.server_call_pending))
    }

    /// Takes over what the program has changed in the calls and their results, so that no old copy stays here.
    pub(crate) fn follow_edit(&mut self, old_calls: &[BlockRef<'_>], calls: &[BlockRef<'_>], results: &[BlockRef<'_>]) {
        self.records.retain(|record| calls.iter().any(|call| call.id() == Some(&record.call.id)));
        for record in &mut self.records {
            let id = Some(&*record.call.id);
            if let CallState::Done(done) = &mut record.state {
                if let Some(result) = results.iter().find(|result| result.answers() == id) {
                    let failure = if result.is_error() { done.failure().or(Some(Failure::Error)) } else { None };
                    *done = read_result(&record.call, result.0, failure);
                }
            } else if let Some(block) = calls.iter().find(|call| call.id() == id)
                && !old_calls.iter().any(|old| old.0 == block.0)
                && let Some(call) = block.as_call()
            {
                *record = CallRecord::queued(call.to_static());
            }
        }
    }
}

/// What stands for a call until it starts, and for good if its turn is abandoned.
pub(crate) fn not_run(call: &ToolCall<'_>) -> ToolResult {
    let text = "This call did not run: the turn was paused before it, and not resumed.";
    ToolResult::failed(call, Failure::Unavailable, text.into())
}

/// Two turns are equal if they would be saved alike.
impl PartialEq for PausedTurn {
    fn eq(&self, other: &Self) -> bool {
        self.to_stored() == other.to_stored()
    }
}

impl Serialize for PausedTurn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_stored().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PausedTurn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let loaded = Self::from_stored(v1::PausedTurn::deserialize(deserializer)?);
        loaded.map_err(|fault| serde::de::Error::custom(format!("the saved turn is damaged: {fault}")))
    }
}

/// The id given to [`PausedTurn::decide`] is not that of a call left for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotPending(String);

impl fmt::Display for NotPending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "no call with the id {} waits for approval; take the id from `pending()`", quoted(&self.0))
    }
}

impl std::error::Error for NotPending {}

// A finished call's error can only be read, so a panic cannot leave it half changed.
impl UnwindSafe for PausedTurn {}
impl RefUnwindSafe for PausedTurn {}
