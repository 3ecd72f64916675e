//! The notes for the model that stand in a result beside the tool's own text.

use toolwright_core::ToolResult;
use toolwright_core::internal::EDIT_NOTE_START;
use toolwright_core::internal::wire::{BlockRef, Kind};

const FAILURE_NOTE_START: &str = "\n[This same call has now failed ";
const REPEAT_NOTE: &str =
    "\n[You have just made this same call, and it succeeded. If you have what you need, answer now.]";

/// Only to a result that is all text, since no text may stand beside some other blocks.
pub(crate) fn add_repeat_note(result: &mut ToolResult) {
    if result.content().iter().all(|block| BlockRef(block).kind() == Kind::Text) {
        result.set_content(format!("{}{REPEAT_NOTE}", result.text()));
    }
}

pub(crate) fn add_failure_note(result: &mut ToolResult, count: usize) {
    let text = result.text();
    result.set_content(format!(
        "{text}{FAILURE_NOTE_START}{count} times in a row, in the same way. Change the input, try another way, or tell \
         the user.]"
    ));
}

/// An error's own text, and the count in our note.
pub(crate) fn split_failure_note(text: &str) -> (&str, usize) {
    if let Some((own, note)) = text.rsplit_once(FAILURE_NOTE_START)
        && let Some((count, _)) = note.split_once(' ')
        && let Ok(count) = count.parse()
    {
        return (own, count);
    }
    (text, 1)
}

pub(super) fn without_notes(result: &ToolResult) -> &str {
    let mut text = result.text();
    if result.is_error() {
        text = split_failure_note(text).0;
    } else if let Some(own) = text.strip_suffix(REPEAT_NOTE) {
        text = own;
    }
    if text.starts_with(EDIT_NOTE_START) {
        text = text.split_once('\n').unwrap_or_default().1;
    }
    text
}
