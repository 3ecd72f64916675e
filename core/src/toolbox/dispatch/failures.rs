//! The error results that the toolbox words for the model.

use std::time::Duration;

use serde_json::Value;

use crate::content::{Failure, ToolCall, ToolResult};
use crate::schema::Problems;
use crate::toolbox::entry::Entry;
use crate::util::json::{excerpt, is_deeper_than};

/// A later run knows an interrupted call by this text, so it must not change.
pub const INTERRUPTED: &str =
    "This call was interrupted before it gave a result. Its effect is unknown: check before you call it again.";
const EDIT_NOTE_START: &str = "[The approver changed this call's input to: ";
pub(crate) const NOBODY_TO_ASK: &str = "It needs a person's approval, which cannot be awaited here.";
pub(super) const STOPPED_BEFORE: &str = "a person stopped the run before it";
pub(super) const NOBODY_TO_ANSWER: &str = "its result must come from elsewhere, which cannot be awaited here";

/// The start of a sentence about the tool.
pub(super) fn subject(tool_call: &ToolCall<'_>) -> String {
    format!("Tool `{}`", excerpt(&tool_call.name, 128))
}

#[cold]
pub(super) fn unavailable(tool_call: &ToolCall<'_>, reason: &str) -> ToolResult {
    ToolResult::failed(
        tool_call,
        Failure::Unavailable,
        format!("{} did not run, because {reason}.", subject(tool_call)),
    )
}

#[cold]
pub(super) fn denied(tool_call: &ToolCall<'_>, reason: &str) -> ToolResult {
    let text = format!("{} did not run, because the call was not approved. {reason}", subject(tool_call));
    ToolResult::failed(tool_call, Failure::Denied, text.trim_end().to_owned())
}

#[cold]
pub(super) fn invalid_input(entry: &Entry, tool_call: &ToolCall<'_>, problems: &Problems) -> ToolResult {
    let mut text = format!(
        "{} did not run, because its input is invalid. Correct this and call it again:{}",
        subject(tool_call),
        problems.as_list()
    );
    if let Some(action) = &entry.action {
        text += &format!("\nThe action `{}` takes {}.", action.name, action.takes);
    }
    ToolResult::failed(tool_call, Failure::InvalidInput, text)
}

#[cold]
pub(super) fn panicked(tool_call: &ToolCall<'_>, what: &str, panic: String) -> ToolResult {
    ToolResult::failed(tool_call, Failure::Panic, format!("{} {what}: {panic}", subject(tool_call)))
        .with_error(panic.into())
}

#[cold]
pub(super) fn timed_out(tool_call: &ToolCall<'_>, limit: Duration) -> ToolResult {
    let text = format!(
        "{} timed out after {limit:?} and was stopped. Its effect is unknown: check before you call it again.",
        subject(tool_call)
    );
    ToolResult::failed(tool_call, Failure::Timeout, text)
}

#[cold]
pub(super) fn still_running(tool_call: &ToolCall<'_>, limit: Duration) -> ToolResult {
    let text = format!(
        "{} timed out after {limit:?}, and may still be running. Its effect is unknown: check before you call it again.",
        subject(tool_call)
    );
    ToolResult::failed(tool_call, Failure::Timeout, text)
}

/// What the model is told of an edit, since its own call stays in the history.
#[cold]
pub(super) fn edit_note(input: &Value) -> String {
    let shown =
        if is_deeper_than(input, 128) { "(too deep to show)".into() } else { excerpt(&input.to_string(), 2000) };
    format!("{EDIT_NOTE_START}{shown}]")
}

/// A result's text without the note on an edit, if it has one.
pub fn without_edit_note(text: &str) -> &str {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    if first.starts_with(EDIT_NOTE_START) && first.ends_with(']') { rest } else { text }
}

/// For a sub-agent that was never resumed.
#[cold]
pub(crate) fn stopped_for_approval(tool_call: &ToolCall<'_>) -> ToolResult {
    let text = format!(
        "{} stopped at a step that was not approved. Its earlier steps may have had an effect.",
        subject(tool_call)
    );
    ToolResult::failed(tool_call, Failure::Denied, text)
}

#[cold]
pub fn cancelled_before_start(tool_call: &ToolCall<'_>) -> ToolResult {
    unavailable(tool_call, STOPPED_BEFORE)
}

#[cold]
pub(crate) fn cancelled(tool_call: &ToolCall<'_>) -> ToolResult {
    cut_short(tool_call, "a person stopped the run")
}

#[cold]
pub(super) fn cut_short(tool_call: &ToolCall<'_>, reason: &str) -> ToolResult {
    let text = format!(
        "{} was cut short, because {reason}. Its effect is unknown: check before you call it again.",
        subject(tool_call)
    );
    ToolResult::failed(tool_call, Failure::Interrupted, text)
}

/// The kind of a saved error, as far as our own words tell it.
pub fn failure_in(text: &str) -> Option<Failure> {
    let text = without_edit_note(text);
    let is_ours = text.starts_with("Tool `") || text.starts_with("This call ");
    let line = if is_ours { text.lines().next()? } else { "" };
    for (words, failure) in [
        ("` did not run, because the call was not approved.", Failure::Denied),
        ("` stopped at a step that was not approved.", Failure::Denied),
        ("` did not run, because its input is invalid.", Failure::InvalidInput),
        (" did not run", Failure::Unavailable),
        (" before it gave a result", Failure::Interrupted),
        ("` was cut short, because ", Failure::Interrupted),
        ("` timed out after ", Failure::Timeout),
    ] {
        if line.contains(words) {
            return Some(failure);
        }
    }
    None
}
