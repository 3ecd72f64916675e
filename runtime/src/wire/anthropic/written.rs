//! A call's input as the model wrote it, where a `Value` cannot hold that: a key came twice, or a number is too long.
//!
//! The text goes beside the reply's `content`, which stays as the API takes it back. The checker gets the text.

use std::borrow::Cow;

use serde_json::Value;

use crate::content::ToolCall;
use crate::util::json::field;

/// The texts, by the place of their block in `content`.
const WRITTEN_INPUTS: &str = "toolwright_written_inputs";

pub(super) fn with_written_input<'a>(reply: &'a Value, index: usize, mut call: ToolCall<'a>) -> ToolCall<'a> {
    if let Value::Object(texts) = field(reply, WRITTEN_INPUTS)
        && let Some(text) = texts.get(&index.to_string())
    {
        call.input = Cow::Borrowed(text);
    }
    call
}

#[cfg(feature = "client")]
pub(crate) use self::reading::{keep_written_input, keep_written_inputs, lossy_inputs};

#[cfg(feature = "client")]
mod reading {
    use serde::Deserialize;
    use serde_json::Value;
    use serde_json::value::RawValue;

    use super::WRITTEN_INPUTS;
    use crate::schema::is_lossy;
    use crate::util::json::object_at;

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
}
