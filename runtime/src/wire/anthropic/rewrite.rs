//! The changes that we make to a block on its way from the transcript to a request.

use serde_json::{Value, json};
use toolwright_core::internal::util::{field, members, truncate};
use toolwright_core::internal::wire::{BlockRef, Citations, Kind, text_block};

use super::mend::valid_id;
use super::transcript::blocks_mut;

/// A copy of a message or a result with other content, and its keys in the same order.
pub(crate) fn with_content(holder: &Value, content: impl Into<Value>) -> Value {
    let copy =
        |(key, value): (&String, &Value)| (key.clone(), if key == "content" { Value::Null } else { value.clone() });
    let mut copy = Value::Object(members(holder).map(copy).collect());
    copy["content"] = content.into();
    copy
}

/// A result that holds this note, and nothing else.
pub(crate) fn with_note(result: BlockRef<'_>, note: &str) -> Value {
    let mut noted = with_content(result.0, note);
    // A browser's tab actions can give text only as an error.
    if result.holds_only(Kind::BrowserState) {
        noted["is_error"] = true.into();
    }
    noted
}

/// Shortens the text in a block to `bytes` in all, and says so in it. Every inner block keeps its place.
pub(crate) fn cut(block: &mut Value, bytes: usize) {
    let total = text_bytes(BlockRef(block));
    if total <= bytes {
        return;
    }
    let mut notice = format!(
        "\n[Cut to fit the context window: {bytes} of {total} bytes are shown. If you need the rest, ask for less at \
         a time.]"
    );
    let mut room = bytes;
    for_each_text(block, &mut |text| {
        let length = text.len();
        if length > room {
            truncate(text, room);
            text.push_str(&std::mem::replace(&mut notice, "[Cut]".into()));
        }
        room = room.saturating_sub(length);
    });
}

/// The bytes that [`cut`] can shorten.
pub(crate) fn text_bytes(block: BlockRef<'_>) -> usize {
    let own = match block.kind() {
        _ if block.0.is_string() => block.0,
        Kind::Text => field(block.0, "text"),
        Kind::Document if !block.is_file() => &block.0["source"]["data"],
        Kind::Result => field(block.0, "content"),
        Kind::SearchResult => &Value::Null,
        _ => return 0,
    };
    own.as_str().map_or(0, str::len) + block.inner().map(text_bytes).sum::<usize>()
}

fn for_each_text(block: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    let text = match BlockRef(block).kind() {
        Kind::Text => block.get_mut("text"),
        Kind::Document if !BlockRef(block).is_file() => block.pointer_mut("/source/data"),
        Kind::Result | Kind::SearchResult => block.get_mut("content"),
        _ => None,
    };
    match text {
        Some(Value::String(text)) => visit(text),
        Some(Value::Array(blocks)) => {
            for inner in blocks {
                for_each_text(inner, visit);
            }
        }
        _ => {}
    }
}

/// Makes the documents and search results in a block agree with what is settled for the request.
pub(crate) fn set_citations(block: &mut Value, citations: Citations) {
    let setting = match BlockRef(block).kind() {
        Kind::Document => citations.documents,
        Kind::SearchResult => citations.search_results,
        Kind::Result => {
            for inner in blocks_mut(block).into_iter().flatten() {
                set_citations(inner, citations);
            }
            return;
        }
        _ => return,
    };
    if let Some(enabled) = setting
        && enabled != BlockRef(block).is_cited()
    {
        block["citations"] = json!({ "enabled": enabled });
    }
}

/// A text cites a document by its number in the request, which an edit may have changed.
pub(crate) fn drop_document_citations(block: &mut Value) {
    if BlockRef(block).cites_documents() {
        remove_key(block, "citations");
    }
}

pub(crate) fn drop_breakpoint(block: &mut Value) {
    remove_key(block, "cache_control");
}

/// An earlier release stored a call's id as it came.
pub(crate) fn mend_id(block: &mut Value) {
    let key = match BlockRef(block).kind() {
        Kind::Call => "id",
        Kind::Result => "tool_use_id",
        _ => return,
    };
    if let Some(Value::String(id)) = block.get_mut(key)
        && let std::borrow::Cow::Owned(valid) = valid_id(id)
    {
        *id = valid;
    }
}

/// Keeps the order of the other keys.
pub(crate) fn remove_key(object: &mut Value, key: &str) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|other, _| other != key);
    }
}

/// Puts a result after the others in a user's message, and returns its place.
pub(crate) fn insert_result(message: &mut Value, result: Value) -> usize {
    let Some(blocks) = as_blocks(message) else { return 0 };
    let place = blocks.iter().take_while(|block| BlockRef(block).kind() == Kind::Result).count();
    blocks.insert(place, result);
    place
}

/// The blocks of a message. Content that is a string becomes one.
pub(super) fn as_blocks(message: &mut Value) -> Option<&mut Vec<Value>> {
    let content = message.get_mut("content")?;
    if let Value::String(text) = content {
        *content = vec![text_block(std::mem::take(text))].into();
    }
    content.as_array_mut()
}

/// For a server that would refuse a result's references to tools, or pass over them.
pub(crate) fn references_to_text(block: &mut Value) {
    let names: Vec<String> = BlockRef(block).references().map(|name| format!("`{name}`")).collect();
    if BlockRef(block).kind() == Kind::Result && !names.is_empty() {
        block["content"] = format!("These tools are now loaded, and you can call them: {}.", names.join(", ")).into();
    }
}
