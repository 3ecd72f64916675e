//! A call's input as the model wrote it, where a `Value` cannot hold that: a key came twice, or a number is too long.
//!
//! The text goes beside the reply's `content`, which stays as the API takes it back. The checker gets the text.

use std::borrow::Cow;

use serde_json::Value;

use crate::content::ToolCall;
use crate::util::json::field;

/// The texts, by the place of their block in `content`.
pub const WRITTEN_INPUTS: &str = "toolwright_written_inputs";

pub fn with_written_input<'a>(reply: &'a Value, index: usize, mut call: ToolCall<'a>) -> ToolCall<'a> {
    if let Value::Object(texts) = field(reply, WRITTEN_INPUTS)
        && let Some(text) = texts.get(&index.to_string())
    {
        call.input = Cow::Borrowed(text);
    }
    call
}
