//! What a request holds in place of a large result.
//!
//! It is derived anew in each process. New wording would cost every saved chat its cache and its thinking.

use serde_json::Value;
use toolwright_core::internal::Caller;
use toolwright_core::internal::wire::{BlockRef, Kind, text_block};

use super::json::shape;
use super::text::{fitting, whole_text};
use super::tool::READ_RESULT;
use crate::wire::anthropic::mend::valid_id;
use crate::wire::anthropic::rewrite::{text_bytes, with_content};

/// For the notice's own words.
const NOTICE_BYTES: usize = 180;

/// Whether this is a result of text and images, with more text than one page.
pub(crate) fn is_too_large(block: BlockRef<'_>, page_bytes: usize) -> bool {
    block.kind() == Kind::Result
        && text_bytes(block) > page_bytes
        && block.inner().all(|inner| matches!(inner.kind(), Kind::Text | Kind::Image))
}

/// Code that calls a tool needs all of its result, and a page is not paged again.
pub(crate) fn is_paged_call(call: BlockRef<'_>) -> bool {
    call.as_call().is_some_and(|call| call.caller != Caller::CodeExecution && call.name != READ_RESULT)
}

/// The result with both ends of its text, and all its images.
pub(crate) fn preview(result: BlockRef<'_>, page_bytes: usize) -> Value {
    let id = valid_id(result.answers().unwrap_or_default());
    let text = preview_text(&whole_text(result), &id, page_bytes);
    let mut blocks: Vec<Value> = Vec::new();
    for image in result.inner().filter(|inner| inner.kind() == Kind::Image) {
        blocks.push(image.0.clone());
    }
    if blocks.is_empty() {
        return with_content(result.0, text);
    }
    blocks.insert(0, text_block(text));
    with_content(result.0, blocks)
}

fn preview_text(text: &str, id: &str, page_bytes: usize) -> String {
    let about_json = match shape(text, page_bytes / 5) {
        Some(shape) => format!(" It is JSON, so `pointer` selects a part. Its shape: {shape}"),
        None => String::new(),
    };
    let room = page_bytes.saturating_sub(NOTICE_BYTES + id.len() + about_json.len()) / 2;
    let (head, rest) = text.split_at(fitting(text.chars(), room));
    let end = text.len() - fitting(rest.chars().rev(), room);
    format!(
        "{head}\n[Bytes {} to {end} of {} are left out. To see them, call `{READ_RESULT}` with the id `{id}`, and \
         `offset` or `find`.{about_json}]\n{}",
        head.len(),
        text.len(),
        &text[end..]
    )
}
