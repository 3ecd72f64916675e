//! Brings a reply into a form that the API takes back.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Value, json};
use toolwright_core::internal::ToolCall;
use toolwright_core::internal::util::{Fnv, is_deeper_than};
use toolwright_core::internal::wire::{
    BlockRef, Kind, MessageRef, Reply, Role, is_tool_name, message, repaired_object, track_server_call,
    with_written_input,
};

use super::transcript::is_valid_id;

/// serde_json reads 128 levels, and a saved conversation puts a few around each reply.
const MAX_REPLY_DEPTH: usize = 120;

pub(crate) struct Mended {
    /// `None` if nothing is left of the reply.
    pub(crate) message: Option<Value>,
    /// Under the ids in `message`, with the names and the input that the model sent.
    pub(crate) calls: Vec<ToolCall<'static>>,
    /// Whether a server tool's call, of this reply or an earlier one, still lacks its result.
    pub(crate) leaves_server_call_open: bool,
}

/// `Err` says why the reply cannot be mended safely.
pub(crate) fn mend(
    reply: &Reply<'_>,
    open_server_calls: &HashSet<String>,
    is_id_used: &dyn Fn(&str) -> bool,
) -> Result<Mended, String> {
    if is_deeper_than(reply.wire(), MAX_REPLY_DEPTH) {
        return Err(format!("it is nested deeper than {MAX_REPLY_DEPTH} levels"));
    }
    let allows_spaces = MessageRef(reply.wire()).has_words();
    let mut open = open_server_calls.clone();
    let mut ids: HashSet<String> = HashSet::new();
    let (mut content, mut calls) = (Vec::with_capacity(reply.blocks().count()), Vec::new());
    for (index, block) in reply.standing_blocks() {
        let is_kept = match block.kind() {
            Kind::Malformed | Kind::Result => false,
            Kind::Text => !block.is_blank_text() || allows_spaces && block.text().is_some_and(|text| !text.is_empty()),
            Kind::ServerCall => block.id().is_some(),
            Kind::ServerResult => block.answers().is_some_and(|id| open.contains(id)),
            _ => !block.is_refused_from_assistant(),
        };
        if !is_kept {
            continue;
        }
        track_server_call(&mut open, block);
        let mut kept = block.0.clone();
        if let Some(fields) = kept.as_object_mut() {
            fields.retain(|key, _| key != "cache_control");
        }
        if block.kind() == Kind::Call {
            let id = unused_id(block.id().unwrap_or_default(), &|id| ids.contains(id) || is_id_used(id));
            kept["id"] = id.as_str().into();
            ids.insert(id);
            let call = BlockRef(&kept)
                .as_call()
                .ok_or_else(|| format!("the `tool_use` at `content[{index}]` lacks its `name`"))?;
            calls.push(with_written_input(reply.wire(), index, call).to_static());
            mend_call(&mut kept);
        } else if block.kind() == Kind::ServerCall && kept.get("input").is_some() {
            mend_input(&mut kept);
        }
        content.push(kept);
    }
    let message = if content.is_empty() { None } else { Some(message(Role::Assistant, content)) };
    Ok(Mended { message, calls, leaves_server_call_open: !open.is_empty() })
}

/// An id that the API accepts. The same `id` always gives the same one, so a call and its result stay paired.
pub(crate) fn valid_id(id: &str) -> Cow<'_, str> {
    if is_valid_id(id) { id.into() } else { format!("toolu_{:016x}", Fnv::of(id)).into() }
}

fn unused_id(id: &str, is_used: &dyn Fn(&str) -> bool) -> String {
    let id = valid_id(id);
    if !is_used(&id) {
        return id.into_owned();
    }
    // A gateway may send one id for ever. The numbers are used in order, so a free one is found by halving.
    let numbered = |number: u64| format!("{id}_{number}");
    let (mut used, mut free) = (1, 2);
    while is_used(&numbered(free)) {
        (used, free) = (free, free * 2);
    }
    while free - used > 1 {
        let middle = used.midpoint(free);
        if is_used(&numbered(middle)) {
            used = middle;
        } else {
            free = middle;
        }
    }
    numbered(free)
}

fn mend_call(call: &mut Value) {
    // No tool has such a name, so the call is answered with an error that quotes what was sent.
    if !call["name"].as_str().is_some_and(is_tool_name) {
        call["name"] = "invalid_tool_name".into();
    }
    mend_input(call);
}

/// The API takes back only an object as `input`, though eager streaming can send anything.
fn mend_input(call: &mut Value) {
    if !call["input"].is_object() {
        let sent = call["input"].take();
        call["input"] = repaired_object(&sent).unwrap_or_else(|| json!({ "INVALID_JSON": sent }));
    }
}
