//! Starts a tool's function, and turns what becomes of it into a result.

use std::time::Duration;

use serde_json::Value;

use super::failures::{cancelled, invalid_input, panicked, timed_out};
use crate::content::{Failure, Output, ToolCall, ToolResult};
use crate::tool::support::{Input, Returned, Stopped};
use crate::tool::{Call, ToolKind, TypeMap};
use crate::toolbox::entry::Entry;
use crate::toolbox::settings::Settings;
use crate::util::cancel::Cancelled;
use crate::util::error::{BoxError, error_text};
use crate::util::guard::{Caught, catch};

#[inline]
pub(super) fn input_of<'a>(entry: &'a Entry, value: &'a Value, state: &'a TypeMap, call: &'a Call) -> Input<'a> {
    let receiver = entry.tool.receiver().map(|receiver| &receiver.value);
    Input::new(value, &entry.checker, &entry.flattened, state, call, receiver)
}

/// `Err` is the result of a call that must not run.
#[inline]
pub(super) fn run_before_hooks(
    settings: &Settings,
    tool_call: &ToolCall<'_>,
    call: &Call,
    value: &Value,
) -> Result<(), Box<ToolResult>> {
    catch(|| settings.before.iter().for_each(|hook| hook(call, value)))
        .map_err(|panic| Box::new(panicked(tool_call, "did not run, because a hook panicked", panic)))
}

#[inline]
pub(super) fn start<'a>(entry: &Entry, input: &'a Input<'a>, value: &Value, call: &Call) -> Caught<'a, Returned> {
    Caught::new(|| match &entry.tool.kind {
        ToolKind::Declared { spec, .. } | ToolKind::Actions { spec, .. } => (spec.run)(input),
        ToolKind::Dynamic { handler, .. } | ToolKind::Anthropic { handler, .. } => handler(value.clone(), call.clone()),
    })
}

/// What became of a function that was started.
pub(super) enum CallEnd {
    Returned(Output),
    /// The input passed the schema, but not the parser of an argument's type.
    InvalidInput,
    Failed(BoxError),
    Panicked(String),
    TimedOut(Duration),
}

/// From what a [`Caught`] function returns.
impl From<Result<Returned, String>> for CallEnd {
    #[inline]
    fn from(caught: Result<Returned, String>) -> Self {
        match caught {
            Ok(Ok(output)) => Self::Returned(output),
            Ok(Err(Stopped::Refused)) => Self::InvalidInput,
            Ok(Err(Stopped::Failed(error))) => Self::Failed(error),
            Err(panic) => Self::Panicked(panic),
        }
    }
}

impl CallEnd {
    #[inline]
    pub(super) fn into_result(self, entry: &Entry, tool_call: &ToolCall<'_>, input: &Input<'_>) -> ToolResult {
        match self {
            Self::Returned(output) => ToolResult::new(tool_call, output),
            Self::InvalidInput => invalid_input(entry, tool_call, &input.take_problems()),
            Self::Failed(error) if error.is::<Cancelled>() => cancelled(tool_call),
            Self::Failed(error) => match catch(|| error_text(&*error)) {
                Ok(text) => ToolResult::failed(tool_call, Failure::Error, text).with_error(error),
                Err(panic) => panicked(tool_call, "panicked", panic),
            },
            Self::Panicked(panic) => panicked(tool_call, "panicked", panic),
            Self::TimedOut(limit) => timed_out(tool_call, limit),
        }
    }
}
