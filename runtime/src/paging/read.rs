//! Answers one call of `read_result`.

use serde_json::Value;
use toolwright_core::Output;
use toolwright_core::internal::util::quoted;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, read_output};

use super::find::find;
use super::json::select;
use super::text::{char_start, whole_text};
use crate::wire::anthropic::mend::valid_id;
use crate::wire::anthropic::transcript::last_turn_start;

const LISTED_CALLS: usize = 20;

/// `Err` is for the model.
pub(super) fn read(transcript: &[Value], input: &Value, page_bytes: usize) -> Result<Output, String> {
    // A model that must send every key sends an empty text for one that it does not mean.
    let given = |key: &str| input[key].as_str().filter(|text| !text.is_empty());
    let id = given("id").unwrap_or_default().trim();
    let is_wanted =
        |block: &BlockRef<'_>| block.kind() == Kind::Result && block.answers().map(valid_id) == Some(id.into());
    // The last turn has only placeholders for the calls of the reply in hand.
    let (transcript, in_hand) = transcript.split_at(last_turn_start(transcript));
    let result = latest_first(transcript).find(is_wanted);
    if result.is_none() && latest_first(in_hand).any(|block| is_wanted(&block)) {
        return Err("that call is in this same reply; wait for its result".to_owned());
    }
    let result = result.ok_or_else(|| unknown_id(transcript, id))?;

    let whole = whole_text(result);
    let pointer = given("pointer").filter(|pointer| *pointer != "/");
    let text = pointer.map_or(Ok(&*whole), |pointer| select(&whole, pointer))?;
    let offset = input["offset"].as_f64().unwrap_or_default() as usize;
    if offset > text.len() {
        return Err(format!("`offset` is past the end; there are {} bytes", text.len()));
    }
    let offset = char_start(text, offset);
    if let Some(wanted) = given("find") {
        return Ok(find(text, wanted, offset, page_bytes).into());
    }
    let page = page(text, offset, page_bytes);
    let is_attached = |inner: &BlockRef<'_>| matches!(inner.kind(), Kind::Image | Kind::Document | Kind::SearchResult);
    if offset > 0 || pointer.is_some() || !result.inner().any(|inner| is_attached(&inner)) {
        return Ok(page.into());
    }
    let attached: Output = result.inner().filter(is_attached).map(read_output).collect();
    // No text may stand beside search results.
    Ok(if text.is_empty() { attached } else { Output::from(page).and(attached) })
}

fn page(text: &str, start: usize, page_bytes: usize) -> String {
    let (end, total) = (char_start(text, start.saturating_add(page_bytes)), text.len());
    let next = if end < total { format!("Go on with `offset` {end}") } else { "That is the end".to_owned() };
    format!("{}\n[Bytes {start} to {end} of {total}. {next}.]", &text[start..end])
}

/// A summary may have taken the ids from the model.
fn unknown_id(transcript: &[Value], id: &str) -> String {
    let mut calls = Vec::new();
    for call in latest_first(transcript).filter_map(BlockRef::as_call).take(LISTED_CALLS) {
        calls.push(format!("`{}` ({})", valid_id(&call.id), call.name));
    }
    format!("no call of this chat has the id {}; the latest are {}", quoted(id), calls.join(", "))
}

/// A call that ran in the background has two results, and the later one counts.
fn latest_first(transcript: &[Value]) -> impl Iterator<Item = BlockRef<'_>> {
    transcript.iter().rev().flat_map(|message| MessageRef(message).blocks().rev())
}
