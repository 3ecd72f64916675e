//! A request: its JSON body, and the betas that the body needs.

use serde_json::{Value, json};

use super::tool_choice::RawChoice;
use crate::util::json::{elements, field, object_at, type_of};

const THINKING_BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

/// The fields that the runner fills, and that a program cannot set.
const RESERVED_FIELDS: [&str; 2] = ["messages", "tools"];
pub(crate) const TOOL_CHOICE: &str = "tool_choice";

#[derive(Clone)]
pub(crate) struct Body {
    /// Always an object.
    json: Value,
    betas: Vec<String>,
}

impl Body {
    pub(crate) fn new(model: String) -> Self {
        Self { json: json!({ "model": model }), betas: Vec::new() }
    }

    pub(crate) fn json(&self) -> &Value {
        &self.json
    }

    pub(crate) fn betas(&self) -> &[String] {
        &self.betas
    }

    pub(crate) fn model(&self) -> &str {
        model_of(&self.json).unwrap_or_default()
    }

    pub(crate) fn system(&self) -> &Value {
        field(&self.json, "system")
    }

    pub(crate) fn thinking(&self) -> &Value {
        field(&self.json, "thinking")
    }

    pub(crate) fn max_tokens(&self) -> u64 {
        field(&self.json, "max_tokens").as_u64().unwrap_or(0)
    }

    pub(crate) fn reserved_field(&self) -> Option<&'static str> {
        RESERVED_FIELDS.into_iter().find(|key| self.json.get(key).is_some())
    }

    pub(crate) fn is_thinking_off(&self) -> bool {
        type_of(self.thinking()) == "disabled"
    }

    pub(crate) fn set(&mut self, key: &str, value: Value) {
        self.json[key] = value;
    }

    pub(crate) fn set_system(&mut self, system: Value) {
        self.set("system", system);
    }

    pub(crate) fn set_stream(&mut self, stream: bool) {
        self.set("stream", stream.into());
    }

    pub(crate) fn set_max_tokens(&mut self, tokens: u64) {
        self.set("max_tokens", tokens.into());
    }

    pub(crate) fn set_tools(&mut self, tools: &[Value]) {
        self.set("tools", tools.into());
    }

    pub(crate) fn set_tool_choice(&mut self, choice: RawChoice) {
        self.set(TOOL_CHOICE, choice.0);
    }

    pub(crate) fn set_messages(&mut self, messages: Vec<Value>) {
        self.set("messages", messages.into());
    }

    pub(crate) fn add_mcp_servers(&mut self, servers: &[Value]) {
        let all = elements(&self.json["mcp_servers"]).iter().chain(servers).cloned().collect();
        self.set("mcp_servers", all);
    }

    /// Keeps the other fields of a `container` that the program gave as an object.
    pub(crate) fn set_container(&mut self, id: &str) {
        match &mut self.json["container"] {
            container @ Value::Object(_) => container["id"] = id.into(),
            container => *container = id.into(),
        }
    }

    /// Asks the API to drop the thinking blocks that are bound to another conversation.
    pub(crate) fn ask_to_drop_stale_thinking(&mut self) {
        let thinking = object_at(&mut self.json, "thinking");
        if type_of(thinking).is_empty() {
            thinking["type"] = "adaptive".into();
        }
        object_at(thinking, "block_binding")["prefix_mismatch_behavior"] = "drop_block".into();
        self.add_beta(THINKING_BINDING_BETA);
    }

    pub(crate) fn add_beta(&mut self, beta: &str) {
        if !self.betas.iter().any(|other| other == beta) {
            self.betas.push(beta.to_owned());
        }
    }
}

pub(crate) fn model_of(body: &Value) -> Option<&str> {
    field(body, "model").as_str()
}

pub(crate) fn messages_of(body: &Value) -> &[Value] {
    elements(field(body, "messages"))
}

pub(crate) fn is_manual_thinking(thinking: &Value) -> bool {
    type_of(thinking) == "enabled"
}

#[cfg(feature = "client")]
pub(crate) fn wants_stream(body: &Value) -> bool {
    *field(body, "stream") == true
}

#[cfg(feature = "client")]
pub(crate) fn mcp_tokens(body: &Value) -> impl Iterator<Item = &str> {
    elements(field(body, "mcp_servers")).iter().filter_map(|server| server["authorization_token"].as_str())
}
