//! Format 2 of a paused turn: format 1, with `extras`. It is frozen as well. A turn without extras is written as format 1.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::turn_v1::{self, Failure, SavedCall, State};

#[derive(PartialEq, Serialize, Deserialize)]
pub struct PausedTurn {
    #[serde(deserialize_with = "known_version")]
    version: u64,
    pub calls: Vec<SavedCall>,
    pub server_call_pending: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<Extra>,
}

/// A state that format 1 lacks. In `calls`, the call of this id is `pending`.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Extra {
    pub id: String,
    pub state: ExtraState,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExtraState {
    /// Allowed, with this input in place of its own.
    Edited(Value),
    /// `result` is a `tool_result` block that was made elsewhere.
    Answered { result: Value, failure: Option<Failure> },
    /// A sub-agent waits. `conversation` is its own, saved as text, and `waiting` holds the decisions on its calls.
    Nested { conversation: String, waiting: PausedTurn },
}

impl PausedTurn {
    pub fn new(calls: Vec<SavedCall>, server_call_pending: bool, extras: Vec<Extra>) -> Self {
        Self { version: if extras.is_empty() { 1 } else { 2 }, calls, server_call_pending, extras }
    }

    /// Whether it says that it has extras, and they are gone.
    pub fn lacks_extras(&self) -> bool {
        self.version == 2 && self.extras.is_empty()
    }

    /// For a turn without extras.
    pub fn into_v1(self) -> turn_v1::PausedTurn {
        turn_v1::PausedTurn {
            version: turn_v1::Version,
            calls: self.calls,
            server_call_pending: self.server_call_pending,
        }
    }

    pub fn has_allowed_call(&self) -> bool {
        !self.extras.is_empty() || self.calls.iter().any(|call| call.state == State::Allowed)
    }
}

/// A conversation has the same two.
pub fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    match u64::deserialize(deserializer)? {
        version @ 1..=2 => Ok(version),
        other => Err(D::Error::custom(format!(
            "this was saved in format {other}, and this toolwright reads formats 1 and 2; upgrade toolwright"
        ))),
    }
}
