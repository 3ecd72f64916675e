//! The body and the betas of the next request.

use serde_json::{Value, json};

use super::settings::Settings;
use super::{Event, RunError};
use crate::conversation::Conversation;
use crate::util::json::{elements, object_at, type_of};

const THINKING_BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

impl Settings {
    /// Refuses settings that the API would, before anything is sent or run.
    pub(super) fn check(&self) -> Result<(), RunError> {
        if let Some(key) = ["messages", "tools"].into_iter().find(|key| self.fields.contains_key(*key)) {
            return Err(RunError::ReservedField(key.into()));
        }
        if let Some(choice) = &self.tool_choice {
            let model = self.fields.get("model").and_then(Value::as_str).unwrap_or_default();
            choice.check(&self.turn.toolbox, model, self.fields.get("thinking")).map_err(RunError::ToolChoice)?;
        }
        self.turn.check_disabled().map_err(RunError::Turn)
    }

    /// Notes in the conversation whether `tools` or `system` has changed since its last request.
    pub(super) fn track_prefix(&self, conversation: &mut Conversation) {
        let hash = prefix_hash(self.turn.toolbox.definitions(), self.fields.get("system"));
        if conversation.prefix_hash.replace(hash.clone()).is_some_and(|earlier| earlier != hash) {
            // A model that never thought may refuse the `thinking` field that the escape needs.
            let has_thinking = conversation.blocks().any(is_thinking);
            conversation.drop_stale_thinking |= has_thinking;
            self.emit(Event::ToolsOrSystemChanged);
        }
    }

    pub(super) fn request(&self, conversation: &Conversation) -> (Value, Vec<String>) {
        let toolbox = &self.turn.toolbox;
        let (mut body, mut betas) = (Value::from(self.fields.clone()), self.betas.clone());
        if !toolbox.definitions().is_empty() {
            body["tools"] = toolbox.definitions().into();
            if let Some(choice) = &self.tool_choice {
                body["tool_choice"] = choice.for_request(conversation.is_at_start_of_turn());
            }
        }
        if !toolbox.mcp_servers().is_empty() {
            body["mcp_servers"] = elements(&body["mcp_servers"]).iter().chain(toolbox.mcp_servers()).cloned().collect();
        }
        match (conversation.container(), body.get_mut("container")) {
            (Some(id), Some(Value::Object(container))) => drop(container.insert("id".into(), id.into())),
            (Some(id), _) => body["container"] = id.into(),
            (None, _) => {}
        }
        let mut messages = conversation.messages().to_vec();
        if conversation.drop_stale_thinking {
            if type_of(&body["thinking"]) == "disabled" {
                remove_thinking(&mut messages);
            } else {
                let thinking = object_at(&mut body, "thinking");
                if type_of(thinking).is_empty() {
                    thinking["type"] = "adaptive".into();
                }
                object_at(thinking, "block_binding")["prefix_mismatch_behavior"] = "drop_block".into();
                add_beta(&mut betas, THINKING_BINDING_BETA.into());
            }
        }
        body["messages"] = messages.into();
        (body, betas)
    }
}

pub(super) fn add_beta(betas: &mut Vec<String>, beta: String) {
    if !betas.contains(&beta) {
        betas.push(beta);
    }
}

fn is_thinking(block: &Value) -> bool {
    matches!(type_of(block), "thinking" | "redacted_thinking")
}

/// With thinking turned off there is no escape to ask for, so the stale blocks are not sent.
fn remove_thinking(messages: &mut Vec<Value>) {
    messages.retain_mut(|message| match message.get_mut("content") {
        Some(Value::Array(blocks)) => {
            blocks.retain(|block| !is_thinking(block));
            !blocks.is_empty()
        }
        _ => true,
    });
}

/// FNV-1a of the JSON. It is stored, so it must not be a hasher that may change between releases.
fn prefix_hash(tools: &[Value], system: Option<&Value>) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", json!([tools, system]).to_string().bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}
