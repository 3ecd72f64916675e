//! The notes for the model that stand in a result beside the tool's own text.

use toolwright_core::ToolResult;
use toolwright_core::internal::wire::{BlockRef, Kind};
use toolwright_core::internal::without_edit_note;

const FAILURE_NOTE_START: &str = "\n[This same call has now failed ";
const FAILURE_NOTE_END: &str =
    " times in a row, in the same way. Change the input, try another way, or tell the user.]";
const REPEAT_NOTE: &str =
    "\n[You have just made this same call, and it succeeded. If you have what you need, answer now.]";

/// Only to a result that is all text, since no text may stand beside some other blocks.
pub(crate) fn add_repeat_note(result: &mut ToolResult) {
    if result.content().iter().all(|block| BlockRef(block).kind() == Kind::Text) {
        result.set_content(format!("{}{REPEAT_NOTE}", result.text()));
    }
}

pub(crate) fn add_failure_note(result: &mut ToolResult, count: usize) {
    result.set_content(format!("{}{FAILURE_NOTE_START}{count}{FAILURE_NOTE_END}", result.text()));
}

/// An error's own text, and how often it has come: once, unless our note says more.
pub(crate) fn split_failure_note(text: &str) -> (&str, usize) {
    if let Some(rest) = text.strip_suffix(FAILURE_NOTE_END)
        && let Some((own, count)) = rest.rsplit_once(FAILURE_NOTE_START)
        && let Ok(count) = count.parse()
    {
        return (own, count);
    }
    (text, 1)
}

pub(crate) fn without_notes(result: &ToolResult) -> &str {
    let text = result.text();
    let text =
        if result.is_error() { split_failure_note(text).0 } else { text.strip_suffix(REPEAT_NOTE).unwrap_or(text) };
    without_edit_note(text)
}
