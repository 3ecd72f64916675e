//! Stands in for Claude when there is no key. It goes by a few words, and keeps no state, so it survives a restart.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{CallEntry, CallStatus, Conversation, Entry, Request, Transport, TransportError};

pub struct ScriptedModel;

/// A tool's name and its input.
type Call = (&'static str, Value);

impl Transport for ScriptedModel {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let messages = request.body()["messages"].as_array().cloned().unwrap_or_default();
        let (number, tokens) = (messages.len(), request.body().to_string().len() / 4);
        let (text, calls) = answer(&Conversation::from_messages(messages).map_err(TransportError::other)?);
        for word in text.split_inclusive(' ') {
            request.emit_text(word);
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        let stop_reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
        let mut content = vec![json!({ "type": "text", "text": text })];
        for (place, (name, input)) in calls.into_iter().enumerate() {
            content.push(
                json!({ "type": "tool_use", "id": format!("toolu_{number}_{place}"), "name": name, "input": input }),
            );
        }
        let usage = json!({ "input_tokens": tokens, "output_tokens": text.len() / 4 });
        Ok(json!({ "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage }))
    }
}

/// It lists the orders first, and then tracks or refunds those that the question names.
fn answer(conversation: &Conversation) -> (&'static str, Vec<Call>) {
    let (mut question, mut made): (String, Vec<CallEntry<'_>>) = Default::default();
    for entry in conversation.entries() {
        match entry {
            Entry::User { text, .. } => (question, made) = (text.to_uppercase(), Vec::new()),
            Entry::Call(call) => made.push(call),
            _ => {}
        }
    }
    let (is_refund, is_tracking) = (question.contains("REFUND"), question.contains("WHERE"));
    match &made[..] {
        [] => ("Let me look at your orders.", vec![("orders", json!({ "action": "list" }))]),
        [list] if is_refund || is_tracking => {
            let mut orders: Vec<Value> = serde_json::from_str(&list.output().unwrap_or_default()).unwrap_or_default();
            // A question with no number is about every order.
            if is_refund || question.contains(|char: char| char.is_ascii_digit()) {
                orders.retain(|order| order["id"].as_str().is_some_and(|id| question.contains(id)));
            }
            let refund = |order: &Value| ("refund", json!({ "order": order["id"], "cents": order["total_cents"] }));
            let track = |order: &Value| ("orders", json!({ "action": "track", "order": order["id"] }));
            match (orders.is_empty(), is_refund) {
                (true, _) => ("Which of these orders do you mean? Please give me its number.", Vec::new()),
                (false, true) => ("I will ask our staff for that refund.", orders.iter().map(refund).collect()),
                (false, false) => ("I will ask the carrier.", orders.iter().map(track).collect()),
            }
        }
        _ if made.iter().all(|call| call.status() == CallStatus::Succeeded) => {
            ("There you are. Can I help with anything else?", Vec::new())
        }
        _ => ("I am sorry, not all of that went through. Can I help with anything else?", Vec::new()),
    }
}
