//! The API's async tools: a `running` result now, the final one later, and the `wait` tool.

use std::time::Duration;

use serde_json::{Value, json};

use crate::util::json::field;

pub const WAIT_TOOL: &str = "wait";
/// A later run knows its own calls by this text, so it must not change.
pub const RUNNING: &str = "It runs in the background. Its result comes in a later message.";
const MAX_WAIT_SECONDS: u64 = 600;

pub fn wait_entry() -> Value {
    json!({ "type": "wait_20261101", "name": WAIT_TOOL, "max_wait_seconds": MAX_WAIT_SECONDS })
}

/// How long a call of `wait` asks for.
pub(crate) fn wait_time(input: &Value) -> Duration {
    let seconds = field(input, "timeout_seconds").as_f64().unwrap_or(f64::MAX);
    Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT_SECONDS as f64))
}
