//! Finds the inputs in a reply's text that parsing would change, and keeps them as they were written.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolwright_core::internal::util::object_at;
use toolwright_core::internal::wire::{WRITTEN_INPUTS, is_lossy};

/// The places where a reply, or an event of a stream, can hold a whole input.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Holder<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
    content_block: Option<Box<Holder<'a>>>,
    message: Option<Box<Holder<'a>>>,
}

/// The inputs that parsing `json` changes, each with the place of its block.
pub(crate) fn lossy_inputs(json: &str) -> Vec<(usize, &str)> {
    let holder: Holder<'_> = serde_json::from_str(json).unwrap_or_default();
    let content = holder.message.map_or(holder.content, |message| message.content);
    let blocks: Vec<&RawValue> = content.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    let blocks = blocks.into_iter().map(|raw| serde_json::from_str(raw.get()).unwrap_or_default());
    let mut inputs = Vec::new();
    for (index, block) in blocks.chain(holder.content_block.map(|block| *block)).enumerate() {
        inputs.extend(block.input.map(RawValue::get).filter(|text| is_lossy(text)).map(|text| (index, text)));
    }
    inputs
}

pub(crate) fn keep_written_input(reply: &mut Value, index: usize, text: &str) {
    object_at(reply, WRITTEN_INPUTS)[index.to_string()] = text.into();
}

/// For a reply that was parsed from `json`.
pub(crate) fn keep_written_inputs(reply: &mut Value, json: &str) {
    for (index, text) in lossy_inputs(json) {
        if reply.is_object() {
            keep_written_input(reply, index, text);
        }
    }
}
