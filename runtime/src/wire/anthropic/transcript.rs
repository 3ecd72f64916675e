//! Finds and makes the parts of a history.

use serde_json::{Value, json};
use toolwright_core::internal::ToolCall;
use toolwright_core::internal::wire::{MessageRef, Role, message, text_block};

/// Where the messages begin that follow the model's last one, and that it has so not seen.
pub(crate) fn last_turn_start(messages: &[Value]) -> usize {
    let last = messages.iter().rposition(|message| MessageRef(message).role() == Some(Role::Assistant));
    last.map_or(0, |index| index + 1)
}

/// The blocks of a message or of a result, unless its content is a string.
pub(crate) fn blocks_mut(holder: &mut Value) -> Option<&mut Vec<Value>> {
    holder.get_mut("content")?.as_array_mut()
}

/// Whether `id` matches `^[a-zA-Z0-9_-]+$`.
pub(crate) fn is_valid_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// The user message for these calls, with an empty result in the place of each.
pub(crate) fn unanswered(calls: &[ToolCall<'_>]) -> Value {
    let results: Vec<Value> =
        calls.iter().map(|call| json!({ "type": "tool_result", "tool_use_id": call.id })).collect();
    message(Role::User, results)
}

/// A final answer, for a script.
pub(crate) fn text_reply(text: &str) -> Value {
    reply_of(vec![text_block(text.to_owned())], "end_turn")
}

/// A reply that makes these calls, for a script. Each is an id, a name and the input.
pub(crate) fn calls_reply(calls: Vec<(String, String, Value)>) -> Value {
    let mut blocks = Vec::new();
    for (id, name, input) in calls {
        let mut call = json!({ "type": "tool_use", "id": id, "name": name });
        call["input"] = input;
        blocks.push(call);
    }
    reply_of(blocks, "tool_use")
}

fn reply_of(blocks: Vec<Value>, stop_reason: &str) -> Value {
    let mut reply = message(Role::Assistant, blocks);
    reply["stop_reason"] = stop_reason.into();
    reply
}
