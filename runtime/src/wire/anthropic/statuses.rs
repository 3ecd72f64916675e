//! The `status` of the results that async tools leave in a history.

use std::collections::HashSet;

use serde_json::{Value, json};
use toolwright_core::ToolResult;
use toolwright_core::internal::util::{elements, field, type_of};
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, RUNNING, Role, WAIT_TOOL, write_result};

use super::rewrite::{as_blocks, remove_key};
use super::transcript::blocks_mut;

/// Whether a runner wrote this result to say that its call goes on.
pub(crate) fn is_our_running_result(block: BlockRef<'_>) -> bool {
    block.is_running() && *field(block.0, "content") == RUNNING
}

/// The result that follows a `running` one.
pub(crate) fn write_final_result(result: &ToolResult) -> Value {
    let mut block = write_result(result);
    remove_key(&mut block, "is_error");
    block["status"] = if result.is_error() { "failed" } else { "completed" }.into();
    block
}

pub(crate) fn offers_wait_tool(body: &Value) -> bool {
    elements(field(body, "tools")).iter().any(|tool| type_of(tool).starts_with("wait_"))
}

/// For a model or a server without async tools. No block moves, so the path in a refusal still holds.
///
/// A call can have only one result there, so each later one becomes the answer to a call of `wait`.
pub(crate) fn remove_statuses(body: &mut Value) {
    let Some(messages) = body.get_mut("messages").and_then(Value::as_array_mut) else { return };
    let mut running: HashSet<String> = HashSet::new();
    let mut last_reply = 0;
    for index in 0..messages.len() {
        if MessageRef(&messages[index]).role() == Some(Role::Assistant) {
            last_reply = index;
        }
        let mut calls = Vec::new();
        for (place, block) in blocks_mut(&mut messages[index]).into_iter().flatten().enumerate() {
            let (Kind::Result, Some(id)) = (BlockRef(block).kind(), BlockRef(block).answers()) else { continue };
            let id = id.to_owned();
            if running.contains(&id) {
                let own = format!("wait_{index}_{place}");
                calls.push(json!({ "type": "tool_use", "id": own, "name": WAIT_TOOL, "input": { "for_call": id } }));
                block["tool_use_id"] = own.into();
            } else if BlockRef(block).is_running() {
                running.insert(id);
            }
            if *field(block, "status") == "failed" {
                block["is_error"] = true.into();
            }
            remove_key(block, "status");
        }
        if !calls.is_empty()
            && let Some(blocks) = as_blocks(&mut messages[last_reply])
        {
            blocks.extend(calls);
        }
    }
}
