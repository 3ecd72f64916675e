//! Format 1 of a paused turn. It is frozen: users have stored it, so no name, order or meaning here may change.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

#[derive(Serialize)]
pub struct PausedTurn {
    pub version: Version,
    pub calls: Vec<SavedCall>,
    pub server_call_pending: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct SavedCall {
    pub id: String,
    pub name: String,
    pub toolset: Option<String>,
    pub caller: Caller,
    /// Checked and repaired once the call has been pending, and `null` once it is done.
    pub input: Value,
    pub state: State,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting,
    Pending,
    Allowed,
    Denied(String),
    /// `result` is a `tool_result` block.
    Done {
        result: Value,
        failure: Option<Failure>,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Program,
    Direct,
    CodeExecution,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    UnknownTool,
    InvalidInput,
    Unavailable,
    Denied,
    Error,
    Panic,
    Timeout,
    InvalidOutput,
}

/// The number 1.
pub struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(1)
    }
}
