//! What the clouds lack of the Messages API.

use serde_json::{Value, json};
use toolwright_core::internal::util::{elements, field, type_of};
use toolwright_core::internal::wire::{BlockRef, Kind, MAX_BREAKPOINTS, MessageRef, Role};

use super::body::messages_of;
use super::errors::invalid_request;
use super::feature::Feature;
use super::profile::Profile;
use super::rewrite::as_blocks;

const LOOKBACK_BLOCKS: usize = 20;

pub(crate) struct Platform {
    pub(crate) name: &'static str,
    /// Its name in traces.
    pub(crate) provider: &'static str,
    /// How the `type` of each tool that it lacks starts.
    pub(crate) lacks_tools: &'static [&'static str],
    pub(crate) lacks_fields: &'static [&'static str],
    /// Whether it takes a file by URL or by its id in the Files API.
    pub(crate) fetches_files: bool,
    pub(crate) max_request_bytes: u64,
}

impl Platform {
    pub(crate) fn profile(&self, model: &str) -> Profile {
        // The rest is room for the fields that a runner does not count.
        let profile = Profile::for_model(model).with_max_request_bytes(self.max_request_bytes - 100_000);
        let profile = profile.with_provider(self.provider);
        if self.lacks_tools.contains(&"wait_") { profile.without(Feature::AsyncTools) } else { profile }
    }

    /// The error that the server would give, in the API's words, so that a runner can do without the part.
    pub(crate) fn refusal(&self, body: &Value) -> Option<Value> {
        let name = self.name;
        for (index, kind) in elements(field(body, "tools")).iter().map(type_of).enumerate() {
            if self.lacks_tools.iter().any(|start| kind.starts_with(start)) {
                return Some(invalid_request(format!(
                    "tools.{index}: {name} lacks `{kind}`; leave it out of the toolbox"
                )));
            }
        }
        if let Some(key) = self.lacks_fields.iter().find(|key| !field(body, key).is_null()) {
            return Some(invalid_request(format!("{key}: {name} lacks this field; leave it out")));
        }
        let paths = if self.fetches_files { Vec::new() } else { remote_files(body) };
        let mut error =
            invalid_request(format!("{}: {name} takes no file by URL or by id; give its bytes", paths.first()?));
        error["error"]["details"] = json!({ "paths": paths });
        Some(error)
    }
}

fn remote_files(body: &Value) -> Vec<String> {
    let is_remote = |block: BlockRef<'_>| block.is_file() && block.address().is_some();
    let mut paths = Vec::new();
    for (message, holder) in messages_of(body).iter().enumerate() {
        for (index, block) in MessageRef(holder).blocks().enumerate() {
            if is_remote(block) {
                paths.push(format!("messages.{message}.content.{index}"));
            }
            for (inner, _) in block.inner().enumerate().filter(|(_, inner)| is_remote(*inner)) {
                paths.push(format!("messages.{message}.content.{index}.content.{inner}"));
            }
        }
    }
    paths
}

/// Does without what Bedrock's InvokeModel refuses, or takes only with a beta. Returns the betas to add.
#[cfg(feature = "bedrock")]
pub(crate) fn fit_invoke_model(body: &mut Value) -> Vec<&'static str> {
    use super::rewrite::remove_key;

    // A marker on the last block does what the request's own would.
    if let Some(marker) = body.get("cache_control").cloned() {
        remove_key(body, "cache_control");
        if marker.is_object() {
            let length = messages_of(body).len();
            mark_last_block(body, length, marker);
        }
    }
    let tools = elements(field(body, "tools"));
    let mut betas = Vec::new();
    if tools.iter().any(|tool| type_of(tool).starts_with("tool_search_tool")) {
        betas.push("tool-search-tool-2025-10-19");
    }
    if tools.iter().any(|tool| tool.get("input_examples").is_some()) {
        betas.push("tool-examples-2025-10-29");
    }
    betas
}

/// A marker finds a cache entry only so many blocks back, and a cloud may count each call and each result.
/// So a long turn gets a second marker, where the request before it ended.
pub(crate) fn mark_long_turn(body: &mut Value) {
    let (marker, messages) = (field(body, "cache_control").clone(), messages_of(body));
    let is_reply = |message: &Value| MessageRef(message).role() == Some(Role::Assistant);
    let Some(reply) = messages.iter().rposition(is_reply) else { return };
    if !marker.is_object() {
        return;
    }
    let new_blocks: usize = messages[reply..].iter().map(|message| MessageRef(message).blocks_or_text().count()).sum();
    let blocks = messages.iter().flat_map(|message| MessageRef(message).blocks());
    let holders = elements(field(body, "tools")).iter().chain(elements(field(body, "system"))).map(BlockRef);
    let markers = 1 + blocks.chain(holders).filter(|block| block.has_breakpoint()).count();
    if new_blocks >= LOOKBACK_BLOCKS && markers < MAX_BREAKPOINTS {
        mark_last_block(body, reply, marker);
    }
}

/// Puts a cache marker on the last block that takes one, in the messages before `end`.
fn mark_last_block(body: &mut Value, end: usize, marker: Value) {
    let Some(messages) = body.get_mut("messages").and_then(Value::as_array_mut) else { return };
    for blocks in messages.iter_mut().take(end).rev().filter_map(as_blocks) {
        let last = blocks.iter_mut().rfind(|block| BlockRef(block).kind() != Kind::Thinking);
        if let Some(Value::Object(block)) = last {
            block.entry("cache_control").or_insert(marker);
            return;
        }
    }
}
