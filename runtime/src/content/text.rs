//! The text in content blocks, and the cap on it.

use serde_json::{Value, json};

use crate::util::json::{elements, is_blank, type_of};

pub(crate) fn text_block(text: String) -> Value {
    let mut block = json!({ "type": "text" });
    block["text"] = text.into();
    block
}

pub(crate) fn is_blank_text(block: &Value) -> bool {
    type_of(block) == "text" && block["text"].as_str().is_none_or(is_blank)
}

/// Where a block of our own making keeps its body and its labels.
const BODIES: [(&str, &str); 3] =
    [("text", "/text"), ("search_result", "/content/0/text"), ("document", "/source/data")];
const LABELS: [&str; 3] = ["source", "title", "context"];

/// Visits all the text that the model will read in these blocks.
pub(super) fn for_each_text(blocks: &mut [Value], visit: &mut dyn FnMut(&mut String)) {
    for block in blocks {
        for label in LABELS {
            if let Some(Value::String(text)) = block.get_mut(label) {
                visit(text);
            }
        }
        let body = BODIES.iter().find(|(kind, _)| *kind == type_of(block) && block["source"]["type"] != "base64");
        if let Some(Value::String(text)) = body.and_then(|(_, pointer)| block.pointer_mut(pointer)) {
            visit(text);
        }
    }
}

/// Removes what the API refuses for being blank.
pub(super) fn drop_blanks(blocks: &mut Vec<Value>) {
    blocks.retain(|block| {
        let is_blank_document =
            block["source"]["type"] == "text" && block["source"]["data"].as_str().is_none_or(is_blank);
        !is_blank_text(block) && !is_blank_document && !elements(&block["content"]).iter().any(is_blank_text)
    });
    for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
        let is_search_result = block.contains_key("content");
        block.retain(|key, value| {
            let is_blank_label = LABELS.contains(&key.as_str()) && value.as_str().is_some_and(is_blank);
            // A search result cannot go without its labels.
            if is_blank_label && is_search_result {
                *value = "unknown".into();
            }
            !is_blank_label || is_search_result
        });
    }
}

/// What tells the model of a cut, and the bytes that it leaves for the text.
fn notice(total: usize, limit: usize) -> (String, usize) {
    let notice = format!("\n[Cut: the result was {total} bytes long, and the limit is {limit}.]");
    let room = limit.saturating_sub(notice.len());
    (notice, room)
}

fn truncate(text: &mut String, bytes: usize) {
    let end = (0..=bytes.min(text.len())).rfind(|end| text.is_char_boundary(*end));
    text.truncate(end.unwrap_or_default());
}

pub(super) fn cap_text(text: &mut String, limit: usize) {
    if text.len() > limit {
        let (notice, room) = notice(text.len(), limit);
        truncate(text, room);
        text.push_str(&notice);
        text.shrink_to_fit();
    }
}

pub(super) fn cap_blocks(blocks: &mut Vec<Value>, limit: usize) {
    let mut total = 0;
    for_each_text(blocks, &mut |text| total += text.len());
    if total <= limit {
        return;
    }
    let (notice, mut room) = notice(total, limit);
    for_each_text(blocks, &mut |text| {
        let length = text.len();
        truncate(text, room);
        room = room.saturating_sub(length);
    });
    drop_blanks(blocks);
    // A text block may not stand beside search results, so there the notice goes inside the last.
    match blocks.last_mut().and_then(|block| block.pointer_mut("/content/0/text")) {
        Some(Value::String(text)) => text.push_str(&notice),
        _ => blocks.push(text_block(notice.trim_start().to_owned())),
    }
}
