//! A request: its JSON body, and the betas that the body needs.

use serde_json::{Value, json};
use toolwright_core::internal::ToolboxExt;
use toolwright_core::internal::util::{elements, field, is_blank, object_at, type_of};
use toolwright_core::internal::wire::{EntryRef, RawChoice, cache_control, text_block};
use toolwright_core::{CacheTtl, Toolbox};

use super::feature::Feature;
use super::rewrite::remove_key;
use super::size::Size;

const THINKING_BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const CLEARING_BETA: &str = "context-management-2025-06-27";
const COMPACTION_BETA: &str = "compact-2026-01-12";
const SIGNED_COMPACTION_BETA: &str = "compact-2026-09-04";

/// The lowest trigger that compaction takes.
pub(crate) const MIN_COMPACTION_TOKENS: u64 = 50_000;

/// The fields that the runner fills, and that a program cannot set.
const RESERVED_FIELDS: [&str; 3] = ["messages", "tools", "compaction"];
/// Those that every API has.
const COMMON_FIELDS: [&str; 6] = ["model", "system", "max_tokens", "stream", "thinking", "output_config"];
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

    /// Whether the API would refuse to [drop stale thinking](Self::ask_to_drop_stale_thinking) in this mode.
    pub(crate) fn is_thinking_between_tools(&self) -> bool {
        type_of(self.thinking()) == "between_tools"
    }

    /// The schema that the final answer must follow.
    pub(crate) fn output_schema(&self) -> Option<&Value> {
        let format = &field(&self.json, "output_config")["format"];
        if format.is_null() { None } else { Some(&format["schema"]) }
    }

    /// Whether the program has set `container` to `null`, to send none.
    pub(crate) fn refuses_container(&self) -> bool {
        self.json.get("container").is_some_and(Value::is_null)
    }

    pub(crate) fn has_context_management(&self) -> bool {
        self.json.get("context_management").is_some()
    }

    /// Whether the program has set the request's own `cache_control`, even to `null`.
    pub(crate) fn has_cache_control(&self) -> bool {
        self.json.get("cache_control").is_some()
    }

    /// The cache breakpoints outside `messages`, in the order that the API reads them.
    pub(crate) fn breakpoints(&self, tools: &[Value]) -> Vec<CacheTtl> {
        let holders = tools.iter().chain(elements(self.system())).chain([&self.json]);
        holders.filter_map(|holder| EntryRef(holder).breakpoint()).collect()
    }

    /// Of all but `messages`. The model reads neither the settings nor a tool that is deferred.
    pub(crate) fn size(&self, tools: &[Value]) -> Size {
        let mut size = Size { tokens: Size::of_json(self.system()).tokens, ..Size::of_json(&self.json) };
        for tool in tools {
            let own = Size::of_json(tool);
            size += if EntryRef(tool).is_deferred() { Size { tokens: 0, ..own } } else { own };
        }
        size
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

    /// For another model than the settings were written for.
    pub(crate) fn limit_max_tokens(&mut self, limit: u64) {
        if self.max_tokens() <= limit {
            return;
        }
        self.set_max_tokens(limit);
        if field(self.thinking(), "budget_tokens").as_u64().is_some_and(|budget| budget >= limit) {
            self.json["thinking"]["budget_tokens"] = (limit / 2).into();
        }
    }

    /// For another API than the settings were written for.
    pub(crate) fn keep_common_fields(&mut self) {
        if let Some(fields) = self.json.as_object_mut() {
            fields.retain(|key, _| COMMON_FIELDS.contains(&key.as_str()));
        }
    }

    pub(crate) fn remove_thinking(&mut self) {
        remove_key(&mut self.json, "thinking");
    }

    pub(crate) fn has_effort(&self) -> bool {
        field(&self.json, "output_config").get("effort").is_some()
    }

    /// The feature that the program's `thinking` needs.
    pub(crate) fn thinking_feature(&self) -> Option<Feature> {
        match type_of(self.thinking()) {
            "" | "disabled" => None,
            "enabled" => Some(Feature::ManualThinking),
            _ => Some(Feature::AdaptiveThinking),
        }
    }

    pub(crate) fn set_tools(&mut self, tools: &[Value]) {
        self.set("tools", tools.into());
    }

    pub(crate) fn remove_from_tools(&mut self, key: &str) {
        remove_from_tools(&mut self.json, key);
    }

    /// Gives each built-in tool that has them its own description and schema, in place of its type.
    pub(crate) fn spell_out_builtins(&mut self, toolbox: &Toolbox) {
        for entry in self.json["tools"].as_array_mut().into_iter().flatten() {
            if let Some(tool) = toolbox.behind_builtin(entry) {
                remove_key(entry, "type");
                entry["description"] = tool.description().into();
                entry["input_schema"] = tool.input_schema().clone();
            }
        }
    }

    pub(crate) fn add_tool(&mut self, entry: Value) {
        match &mut self.json["tools"] {
            Value::Array(tools) => tools.push(entry),
            tools => *tools = json!([entry]),
        }
    }

    pub(crate) fn set_effort(&mut self, effort: &str) {
        object_at(&mut self.json, "output_config")["effort"] = effort.into();
    }

    /// Has the final answer follow `schema`, and keeps the rest of `output_config`.
    pub(crate) fn set_output_schema(&mut self, schema: Value) {
        object_at(&mut self.json, "output_config")["format"] = json!({ "type": "json_schema", "schema": schema });
    }

    /// For a server that cannot enforce the format.
    pub(crate) fn move_output_schema_to_system(&mut self) {
        let Some(schema) = self.output_schema() else { return };
        let mut blocks = match self.system() {
            Value::String(text) if !is_blank(text) => vec![text_block(text.clone())],
            system => elements(system).to_vec(),
        };
        blocks.push(text_block(schema_instruction(schema)));
        self.set_system(blocks.into());
        self.remove_output_setting("format");
    }

    pub(crate) fn remove_output_setting(&mut self, key: &str) {
        let Some(config) = self.json.get_mut("output_config") else { return };
        remove_key(config, key);
        if config.as_object().is_some_and(|config| config.is_empty()) {
            remove_key(&mut self.json, "output_config");
        }
    }

    pub(crate) fn set_tool_choice(&mut self, choice: RawChoice) {
        self.set(TOOL_CHOICE, choice.0);
    }

    pub(crate) fn set_messages(&mut self, messages: Vec<Value>) {
        self.set("messages", messages.into());
    }

    pub(crate) fn take_messages(&mut self) -> Vec<Value> {
        let messages = self.json["messages"].take();
        remove_key(&mut self.json, "messages");
        match messages {
            Value::Array(messages) => messages,
            _ => Vec::new(),
        }
    }

    /// Caches all of the request.
    pub(crate) fn set_cache_control(&mut self) {
        self.set("cache_control", cache_control(CacheTtl::FiveMinutes));
    }

    /// Has the API clear every result but those of the last `keep` calls and of these tools.
    pub(crate) fn ask_to_clear(&mut self, keep: usize, excluded_tools: &[&str]) {
        let mut edit = json!({
            "type": "clear_tool_uses_20250919",
            "trigger": { "type": "input_tokens", "value": 1 },
            "keep": { "type": "tool_uses", "value": keep },
        });
        if !excluded_tools.is_empty() {
            edit["exclude_tools"] = excluded_tools.into();
        }
        self.add_context_edit(edit, CLEARING_BETA);
    }

    /// Has the API summarize a request above `trigger` tokens, and then pause.
    pub(crate) fn ask_to_compact(&mut self, trigger: u64, instructions: Option<&str>) {
        let mut edit = json!({
            "type": "compact_20260112",
            "trigger": { "type": "input_tokens", "value": trigger.max(MIN_COMPACTION_TOKENS) },
            "pause_after_compaction": true,
        });
        if let Some(instructions) = instructions {
            edit["instructions"] = instructions.into();
        }
        self.add_context_edit(edit, COMPACTION_BETA);
    }

    pub(crate) fn allow_signed_summary(&mut self) {
        self.add_beta(SIGNED_COMPACTION_BETA);
    }

    /// Takes out the settings that would shape or cut short a reply that is not for the user.
    pub(crate) fn ask_for_plain_text(&mut self) {
        remove_key(&mut self.json, "stop_sequences");
        if let Some(config) = self.json.get_mut("output_config") {
            remove_key(config, "format");
        }
        if let Some(mut choice) = self.json.get(TOOL_CHOICE).cloned().map(RawChoice) {
            choice.relax();
            self.set_tool_choice(choice);
        }
    }

    pub(crate) fn forbid_calls(&mut self) {
        if self.json.get("tools").is_some() {
            self.set_tool_choice(RawChoice::none());
        }
    }

    /// Whether the server itself could make a call that changes something.
    pub(crate) fn has_server_tool_with_effects(&self) -> bool {
        let mut kinds = elements(field(&self.json, "tools")).iter().map(type_of);
        kinds.any(|kind| kind.starts_with("code_execution") || kind == "mcp_toolset")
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

    fn add_context_edit(&mut self, edit: Value, beta: &str) {
        let management = object_at(&mut self.json, "context_management");
        management["edits"] = elements(&management["edits"]).iter().cloned().chain([edit]).collect();
        self.add_beta(beta);
    }
}

pub(crate) fn schema_instruction(schema: &Value) -> String {
    format!("Give your final answer as JSON that follows this schema, with no other text: {schema}")
}

pub(crate) fn remove_from_tools(body: &mut Value, key: &str) {
    for tool in body.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten() {
        remove_key(tool, key);
    }
}

pub(crate) fn model_of(body: &Value) -> Option<&str> {
    field(body, "model").as_str()
}

pub(crate) fn messages_of(body: &Value) -> &[Value] {
    elements(field(body, "messages"))
}

#[cfg(feature = "client")]
pub(crate) fn wants_stream(body: &Value) -> bool {
    *field(body, "stream") == true
}

#[cfg(feature = "client")]
pub(crate) fn mcp_tokens(body: &Value) -> impl Iterator<Item = &str> {
    elements(field(body, "mcp_servers")).iter().filter_map(|server| server["authorization_token"].as_str())
}
