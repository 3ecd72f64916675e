//! Format 1 of a lock file. It is frozen as well.

use serde_json::Value;

pub(crate) const VERSION: u64 = 1;

/// `version` is a number. `tools` is the request's array. `inputs` has the full schema of each strict tool under its
/// name, and of each action under `tool.action`, since the definitions do not hold all that those check.
pub(crate) const KEYS: [&str; 3] = ["version", "tools", "inputs"];

pub(crate) fn write(tools: Value, inputs: Value) -> Value {
    KEYS.into_iter().zip([VERSION.into(), tools, inputs]).collect()
}

/// There only if the toolbox has sub-agents: for each, the lock of its own toolbox, with its [`SYSTEM`] prompt.
pub(crate) const AGENTS: &str = "agents";
pub(crate) const SYSTEM: &str = "system";
