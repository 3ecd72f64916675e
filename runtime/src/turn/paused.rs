//! A turn that waits for approval, as data. Its serialized form is a stored format.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::Slot;
use crate::content::{Caller, Failure, ToolCall, ToolResult};
use crate::toolbox::Decision;
use crate::util::json::quoted;

/// A turn that waits for approval: its finished results, and its calls that have not run.
///
/// It is plain data, so it can be saved and [resumed](crate::Turn::resume) in another process.
/// Whoever can write the saved form can approve calls, and resuming two copies runs a call twice:
/// keep it on the server, and take it out of the store when you resume it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PausedTurn {
    version: Version,
    calls: Vec<SavedCall>,
    server_call_pending: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedCall {
    id: String,
    name: String,
    toolset: Option<String>,
    caller: Caller,
    /// Checked and repaired, once the call has been pending.
    input: Value,
    state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Waiting,
    Pending,
    Allowed,
    Denied(String),
    Done { result: Value, failure: Option<Failure> },
}

/// A call that waits for a decision.
#[derive(Clone, Copy, Debug)]
pub struct PendingCall<'a>(&'a SavedCall);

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
        self.0.toolset.as_deref()
    }

    /// The input that the tool will get, after checks and repairs.
    pub fn input(&self) -> &'a Value {
        &self.0.input
    }
}

impl PausedTurn {
    /// The calls that wait for a decision, in order.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall<'_>> {
        self.calls.iter().filter(|call| call.state == State::Pending).map(PendingCall)
    }

    /// Records the decision on one call. It can be changed until the turn is resumed.
    ///
    /// # Errors
    ///
    /// If no call with this id was left for approval.
    pub fn decide(&mut self, id: &str, decision: Decision) -> Result<(), NotPending> {
        let is_open = |call: &&mut SavedCall| {
            call.id == id && matches!(call.state, State::Pending | State::Allowed | State::Denied(_))
        };
        self.calls.iter_mut().find(is_open).ok_or_else(|| NotPending(id.to_owned()))?.state = match decision {
            Decision::Allow => State::Allowed,
            Decision::Deny(reason) => State::Denied(reason),
            Decision::Later => State::Pending,
        };
        Ok(())
    }

    pub(super) fn new(calls: &[ToolCall<'_>], slots: Vec<Slot>, server_call_pending: bool) -> Self {
        let save = |(call, slot): (&ToolCall<'_>, Slot)| {
            let (state, input) = match slot {
                Slot::Pending(input) => (State::Pending, input),
                // Its input is no longer needed, and may be one that was refused for its size.
                Slot::Done(result) => {
                    (State::Done { result: result.to_block(), failure: result.failure() }, Value::Null)
                }
                Slot::Waiting => (State::Waiting, call.input.clone()),
                Slot::Allowed => (State::Allowed, call.input.clone()),
                Slot::Denied(reason) => (State::Denied(reason), call.input.clone()),
            };
            SavedCall {
                id: call.id.into(),
                name: call.name.into(),
                toolset: call.toolset.map(Into::into),
                caller: call.caller,
                input,
                state,
            }
        };
        Self { version: Version, calls: calls.iter().zip(slots).map(save).collect(), server_call_pending }
    }

    pub(crate) fn calls(&self) -> Vec<ToolCall<'_>> {
        self.calls.iter().map(SavedCall::as_tool_use).collect()
    }

    pub(crate) fn slots(&self) -> Vec<Slot> {
        let slot = |call: &SavedCall| match &call.state {
            State::Waiting => Slot::Waiting,
            State::Pending => Slot::Pending(call.input.clone()),
            State::Allowed => Slot::Allowed,
            State::Denied(reason) => Slot::Denied(reason.clone()),
            State::Done { result, failure } => Slot::Done(ToolResult::from_block(result, *failure)),
        };
        self.calls.iter().map(slot).collect()
    }

    pub(crate) fn has_pending_server_call(&self) -> bool {
        self.server_call_pending
    }
}

impl SavedCall {
    fn as_tool_use(&self) -> ToolCall<'_> {
        ToolCall {
            id: &self.id,
            name: &self.name,
            toolset: self.toolset.as_deref(),
            caller: self.caller,
            input: &self.input,
        }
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

/// The `version` field of the stored formats.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Version;

impl Version {
    const CURRENT: u64 = 1;
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(Self::CURRENT)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            Self::CURRENT => Ok(Self),
            other => Err(serde::de::Error::custom(format!(
                "this was saved in format {other}, and this toolwright reads format {}; upgrade toolwright",
                Self::CURRENT
            ))),
        }
    }
}
