//! Stands in for Claude when there is no key. It goes by a few words, and keeps no state, so it survives a restart.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Request, Transport, TransportError};

pub struct ScriptedModel;

impl Transport for ScriptedModel {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let messages = request.body()["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let last = messages.last().map_or(&Value::Null, |message| &message["content"]);
        let (text, call) = match last.as_str() {
            Some(question) => answer(question),
            None => (format!("The shop says: {}", last[0]["content"].as_str().unwrap_or("nothing")), None),
        };
        for word in text.split_inclusive(' ') {
            request.emit_text(word);
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        let stop_reason = if call.is_some() { "tool_use" } else { "end_turn" };
        let mut content = vec![json!({ "type": "text", "text": text })];
        if let Some((name, input)) = call {
            content.push(
                json!({ "type": "tool_use", "id": format!("toolu_{}", messages.len()), "name": name, "input": input }),
            );
        }
        let usage = json!({ "input_tokens": request.body().to_string().len() / 4, "output_tokens": text.len() / 4 });
        Ok(json!({ "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage }))
    }
}

/// The order is the question's last word.
fn answer(question: &str) -> (String, Option<(&'static str, Value)>) {
    let order = question.split_whitespace().last().unwrap_or_default().trim_end_matches(['.', '?']);
    let question = question.to_lowercase();
    let (text, name, input) = if question.contains("refund") {
        ("I will ask for that refund.", "refund", json!({ "order": order, "cents": 8000 }))
    } else if question.contains("where") {
        ("I will ask the carrier.", "orders", json!({ "action": "track", "order": order }))
    } else {
        ("I will look at your orders.", "orders", json!({ "action": "list" }))
    };
    (text.to_owned(), Some((name, input)))
}
