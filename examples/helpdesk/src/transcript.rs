//! A saved conversation as the events that the page shows.

use serde_json::{Value, json};
use toolwright::Conversation;

pub fn events(conversation: &Conversation) -> Vec<Value> {
    let waiting: Vec<_> = conversation.paused().into_iter().flat_map(|paused| paused.pending()).collect();
    let mut events = Vec::new();
    for message in conversation.messages() {
        if let Some(text) = message["content"].as_str() {
            events.push(json!({ "type": "user", "text": text }));
        }
        for block in message["content"].as_array().into_iter().flatten() {
            // A waiting call has a placeholder for its result.
            let is_placeholder = waiting.iter().any(|call| block["tool_use_id"] == call.id());
            events.push(match block["type"].as_str() {
                Some("text") if message["role"] == "user" => json!({ "type": "user", "text": block["text"] }),
                Some("text") => json!({ "type": "text", "text": block["text"] }),
                Some("tool_use") => json!({ "type": "call", "id": block["id"], "name": block["name"], "input": block["input"] }),
                Some("tool_result") if !is_placeholder => {
                    json!({ "type": "result", "id": block["tool_use_id"], "text": block["content"], "is_error": block["is_error"] })
                }
                _ => continue,
            });
        }
    }
    events.extend(
        waiting.iter().map(|call| json!({ "type": "awaiting_approval", "id": call.id(), "input": call.input() })),
    );
    events.extend(conversation.queued().iter().map(|message| json!({ "type": "user", "text": message["content"] })));
    events
}
