//! Recognises the calls that a small model has written as text.

use serde_json::Value;

use crate::translate::tools::Tools;

const OPENINGS: [&str; 3] = ["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>"];
/// What may stand around and between the calls.
const WRAPPING: [&str; 4] = ["</tool_call>", "```json", "```", ","];

/// The text before the calls, and the name and the arguments of each.
///
/// The calls must end the text, and name tools of the request. Without a tag they must be all of it, so that an example
/// in an answer is not run.
pub(super) fn find<'a>(text: &'a str, tools: &Tools) -> Option<(&'a str, Vec<(String, Value)>)> {
    let start = OPENINGS.iter().filter_map(|opening| text.find(opening)).min().unwrap_or(0);
    let (before, mut rest) = text.split_at(start);
    let mut calls = Vec::new();
    loop {
        rest = rest.trim_start();
        if let Some(after) = OPENINGS.iter().chain(&WRAPPING).find_map(|mark| rest.strip_prefix(mark)) {
            rest = after;
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            None if calls.is_empty() => return None,
            None => return Some((before.trim_end(), calls)),
            Some(Ok(Value::Array(list))) => {
                for value in &list {
                    calls.push(as_call(value, tools)?);
                }
            }
            Some(value) => calls.push(as_call(&value.ok()?, tools)?),
        }
        rest = &rest[values.byte_offset()..];
    }
}

fn as_call(value: &Value, tools: &Tools) -> Option<(String, Value)> {
    let call = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value);
    let name = call.get("name")?.as_str().filter(|name| tools.get(name).is_some())?;
    Some((name.to_owned(), call.get("arguments").or(call.get("parameters"))?.clone()))
}
