//! A turn that waits for approval, as data.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::format::{load_turn, save_turn};
use crate::content::{CallRecord, CallState, Failure, Output, ToolCall, ToolResult};
use crate::stored::turn as stored;
use crate::tool::input_as;
use crate::toolbox::{Decision, Toolbox, report, stopped_for_approval};
use crate::util::json::{clone_to_depth, quoted};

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

    /// The [`input`](Self::input) as a type of yours.
    ///
    /// # Errors
    ///
    /// If it does not fit that type.
    pub fn input_as<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        input_as(self.name(), self.input())
    }

    /// Whether it waits for its [result](PausedTurn::answer), and not for a decision. A saved turn does not hold that,
    /// so give the toolbox that the turn goes on with.
    #[inline] // So that only a program that asks compiles it.
    pub fn is_external(&self, toolbox: &Toolbox) -> bool {
        let tools = &toolbox.dispatcher().tools;
        if !self.id().contains('/') {
            return tools.for_call(self.0).is_some_and(|entry| entry.tool.flags.external);
        }
        // Sub-agents may have tools of the same name. If those differ, it counts as an approval.
        let (mut named, mut external) = (0, 0);
        for agent in tools.iter().filter_map(|entry| entry.tool.agent.as_ref()) {
            named += agent.tool_names.iter().filter(|name| *name == self.name()).count();
            external += agent.external_names.iter().filter(|name| *name == self.name()).count();
        }
        named > 0 && named == external
    }
}

impl PausedTurn {
    /// The calls that wait for a decision or a result, in order. Those inside a sub-agent are among them.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall<'_>> {
        let waiting = decidable(&self.records).filter(|record| matches!(record.state, CallState::AwaitingDecision));
        waiting.map(|record| PendingCall(&record.call))
    }

    /// Records the decision on one call. It can be changed until the turn is resumed.
    ///
    /// # Errors
    ///
    /// If no call with this id was left for approval.
    pub fn decide(&mut self, id: &str, decision: Decision) -> Result<(), NotPending> {
        self.settle(id, |_| state_after(decision))
    }

    /// Allows a call with `input` in place of its own. The result tells the model of the edit.
    ///
    /// The input is checked when the turn is resumed. If it is invalid, the call gets an error and does not run.
    ///
    /// # Errors
    ///
    /// As [`decide`](Self::decide).
    pub fn allow_with(&mut self, id: &str, input: impl Into<Value>) -> Result<(), NotPending> {
        // This much deeper than the checker takes, it is still refused, and can still be saved.
        self.settle(id, |_| CallState::Edited(clone_to_depth(&input.into(), 80)))
    }

    /// Supplies a call's result yourself, such as one from a person or a browser. Its tool does not run, and
    /// the `after_call` hooks and the cap apply. To report a failure, deny the call.
    ///
    /// # Errors
    ///
    /// As [`decide`](Self::decide).
    pub fn answer(&mut self, id: &str, result: impl Into<Output>) -> Result<(), NotPending> {
        self.settle(id, |call| CallState::Answered(ToolResult::new(call, result.into())))
    }

    /// Gives a call that was left for approval its next state.
    pub(crate) fn settle(
        &mut self,
        id: &str,
        state: impl FnOnce(&ToolCall<'_>) -> CallState,
    ) -> Result<(), NotPending> {
        let (call, current) = find_record(&mut self.records, id).ok_or_else(|| NotPending(id.to_owned()))?;
        *current = state(call);
        Ok(())
    }

    pub(crate) fn new(records: Vec<CallRecord<'static>>, has_pending_server_call: bool) -> Self {
        Self { records, has_pending_server_call }
    }

    pub(crate) fn to_stored(&self) -> stored::PausedTurn {
        save_turn(&self.records, self.has_pending_server_call)
    }

    /// `Err` has the place and the cause of the damage.
    pub(crate) fn from_stored(stored: stored::PausedTurn) -> Result<Self, String> {
        let has_pending_server_call = stored.server_call_pending;
        Ok(Self::new(load_turn(stored)?, has_pending_server_call))
    }
}

/// Each record or, for a sub-agent, those of its own calls.
pub fn decidable<'a>(records: &'a [CallRecord<'static>]) -> impl Iterator<Item = &'a CallRecord<'static>> {
    records.iter().flat_map(|record| match &record.state {
        CallState::Nested(nested) => nested.waiting.as_slice(),
        _ => std::slice::from_ref(record),
    })
}

pub fn state_after(decision: Decision) -> CallState {
    match decision {
        Decision::Allow => CallState::Approved,
        Decision::Deny(reason) => CallState::Denied(reason),
        Decision::Later => CallState::AwaitingDecision,
    }
}

pub(super) fn find_record<'a, 'c>(
    records: &'a mut [CallRecord<'c>],
    id: &str,
) -> Option<(&'a ToolCall<'c>, &'a mut CallState)> {
    for CallRecord { call, state } in records {
        match state {
            CallState::Nested(nested) => {
                if let Some(found) = find_record(&mut nested.waiting, id) {
                    return Some(found);
                }
            }
            CallState::Queued | CallState::Refused(_) | CallState::Running | CallState::Done(_) => {}
            _ if call.id == id => return Some((call, state)),
            _ => {}
        }
    }
    None
}

/// What stands for a call until it starts, and for good if its turn is abandoned. For a sub-agent, see `report`.
pub fn not_run(CallRecord { call, state }: &CallRecord<'_>, details: bool) -> ToolResult {
    if let CallState::Nested(nested) = state {
        let mut result = if nested.waiting.is_empty() {
            ToolResult::failed(call, Failure::Interrupted, "This call was interrupted before it gave a result.".into())
        } else {
            stopped_for_approval(call)
        };
        result.set_content(format!("{}\n{}", result.text(), report(nested, details)));
        return result;
    }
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
        let loaded = Self::from_stored(stored::PausedTurn::deserialize(deserializer)?);
        loaded.map_err(|fault| serde::de::Error::custom(format!("the saved turn is damaged: {fault}")))
    }
}

/// The id given to [`PausedTurn::decide`] is not that of a call left for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotPending(pub(crate) String);

impl fmt::Display for NotPending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "no call with the id {} waits for approval; take the id from `pending()`", quoted(&self.0))
    }
}

impl std::error::Error for NotPending {}

// A finished call's error can only be read, so a panic cannot leave it half changed.
impl UnwindSafe for PausedTurn {}
impl RefUnwindSafe for PausedTurn {}
