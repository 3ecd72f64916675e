//! The error results that the toolbox words for the model.

use std::time::Duration;

use crate::content::ToolUse;
use crate::json::excerpt;
use crate::schema::Problems;
use crate::{Failure, ToolResult};

pub(super) const NOBODY_TO_ASK: &str = "It needs a person's approval, which cannot be awaited here.";

/// The start of a sentence about the tool.
pub(super) fn subject(request: &ToolUse<'_>) -> String {
    format!("Tool `{}`", excerpt(request.name, 128))
}

#[cold]
pub(super) fn unavailable(request: &ToolUse<'_>, reason: &str) -> ToolResult {
    ToolResult::failed(request, Failure::Unavailable, format!("{} did not run, because {reason}.", subject(request)))
}

#[cold]
pub(super) fn denied(request: &ToolUse<'_>, reason: &str) -> ToolResult {
    let text = format!("{} did not run, because the call was not approved. {reason}", subject(request));
    ToolResult::failed(request, Failure::Denied, text.trim_end().to_owned())
}

#[cold]
pub(super) fn invalid_input(request: &ToolUse<'_>, problems: &Problems) -> ToolResult {
    let text = format!(
        "{} did not run, because its input is invalid. Correct this and call it again:{}",
        subject(request),
        problems.as_list()
    );
    ToolResult::failed(request, Failure::InvalidInput, text)
}

#[cold]
pub(super) fn panicked(request: &ToolUse<'_>, what: &str, panic: String) -> ToolResult {
    ToolResult::failed(request, Failure::Panic, format!("{} {what}: {panic}", subject(request)))
        .with_error(panic.into())
}

#[cold]
pub(super) fn timed_out(request: &ToolUse<'_>, limit: Duration) -> ToolResult {
    let text = format!(
        "{} timed out after {limit:?} and was stopped. Its effect is unknown: check before you call it again.",
        subject(request)
    );
    ToolResult::failed(request, Failure::Timeout, text)
}
