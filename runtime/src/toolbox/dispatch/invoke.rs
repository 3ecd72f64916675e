//! Starts a tool's function, and turns what becomes of it into a result.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::failures::{invalid_input, panicked, timed_out};
use crate::content::{Failure, ToolCall, ToolResult};
use crate::tool::support::{Input, Returned, Stopped};
use crate::tool::{Call, Kind, TypeMap};
use crate::toolbox::Entry;
use crate::util::error::error_text;
use crate::util::guard::{Caught, catch};

#[inline]
pub(super) fn input_of<'a>(entry: &'a Entry, value: &'a Value, state: &'a TypeMap, call: &'a Call) -> Input<'a> {
    let receiver = if let Kind::Declared { receiver, .. } = &entry.tool.kind { receiver.as_ref() } else { None };
    Input::new(value, &entry.checker, &entry.flattened, state, call, receiver)
}

#[inline]
pub(super) fn start<'a>(entry: &Entry, input: &'a Input<'a>, value: &Value, call: &Call) -> Caught<'a, Returned> {
    Caught::new(|| match &entry.tool.kind {
        Kind::Declared { spec, .. } => (spec.run)(input),
        Kind::Dynamic { handler, .. } | Kind::Anthropic { handler, .. } => handler(value.clone(), call.clone()),
    })
}

/// The outer error of `ended` is the timeout that passed, and the inner one a panic's message.
#[inline]
pub(super) fn convert(
    tool_call: &ToolCall<'_>,
    input: &Input<'_>,
    ended: Result<Result<Returned, String>, Duration>,
) -> ToolResult {
    match ended {
        Ok(Ok(Ok(output))) => ToolResult::new(tool_call, output),
        Ok(Ok(Err(Stopped::Refused))) => invalid_input(tool_call, &input.take_problems()),
        Ok(Ok(Err(Stopped::Failed(error)))) => match catch(|| error_text(&*error)) {
            Ok(text) => ToolResult::failed(tool_call, Failure::Error, text).with_error(error),
            Err(panic) => panicked(tool_call, "panicked", panic),
        },
        Ok(Err(panic)) => panicked(tool_call, "panicked", panic),
        Err(limit) => timed_out(tool_call, limit),
    }
}

/// The time, if a hook will want the duration. `wasm32-unknown-unknown` panics when asked for it.
#[inline]
pub(super) fn now_if(is_wanted: bool) -> Option<Instant> {
    (is_wanted && !cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now)
}
