//! The text of a result, and slices of it that split no character.

use std::borrow::Cow;

use toolwright_core::internal::wire::{BlockRef, result_text};

/// All its text blocks, joined by line breaks. Offsets count the bytes of this.
pub(super) fn whole_text(result: BlockRef<'_>) -> Cow<'_, str> {
    let mut texts = result.inner().filter_map(BlockRef::text);
    match (result.result_text().or(texts.next()), texts.next()) {
        (Some(only), None) => only.into(),
        _ => result_text(result).into(),
    }
}

/// The start of the character that holds this byte.
pub(super) fn char_start(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len())).rfind(|start| text.is_char_boundary(*start)).unwrap_or_default()
}

/// The bytes of as many of these characters as fit in `room`, once a request has escaped them.
pub(super) fn fitting(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
    let mut bytes = 0;
    for char in chars {
        let escaped = match char {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => char.len_utf8(),
        };
        let Some(rest) = room.checked_sub(escaped) else { break };
        room = rest;
        bytes += char.len_utf8();
    }
    bytes
}
