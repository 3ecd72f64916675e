//! The JSON of a request's `tool_choice`.

use serde_json::{Value, json};

use crate::util::json::type_of;

const MODELS_WITHOUT_FORCING: [&str; 8] =
    ["opus-5-5", "opus-5-6", "sonnet-5-5", "sonnet-5-6", "fable-5-1", "fable-5-2", "mythos-5-1", "mythos-5-2"];

/// It stays JSON because `Runner::field` takes any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawChoice(pub Value);

impl RawChoice {
    pub(crate) fn auto() -> Self {
        Self(json!({ "type": "auto" }))
    }

    pub(crate) fn any() -> Self {
        Self(json!({ "type": "any" }))
    }

    pub(crate) fn tool(name: String) -> Self {
        Self(json!({ "type": "tool", "name": name }))
    }

    pub fn none() -> Self {
        Self(json!({ "type": "none" }))
    }

    pub fn name(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    pub fn is_forced(&self) -> bool {
        matches!(type_of(&self.0), "any" | "tool")
    }

    pub(crate) fn is_serial(&self) -> bool {
        self.0["disable_parallel_tool_use"] == true
    }

    pub(crate) fn make_serial(&mut self) {
        if type_of(&self.0) != "none" {
            self.0["disable_parallel_tool_use"] = true.into();
        }
    }

    /// Turns a forced choice into `auto`, and keeps its other fields.
    pub fn relax(&mut self) {
        if self.is_forced()
            && let Some(fields) = self.0.as_object_mut()
        {
            fields.insert("type".into(), "auto".into());
            fields.retain(|key, _| key != "name");
        }
    }
}

pub fn is_manual_thinking(thinking: &Value) -> bool {
    type_of(thinking) == "enabled"
}

/// Whether this model takes no forced choice.
pub fn refuses_forcing(id: &str) -> bool {
    let Some((_, name)) = id.rsplit_once("claude-") else { return false };
    let is_this = |family: &&str| {
        name.strip_prefix(family).is_some_and(|rest| !rest.starts_with(|char: char| char.is_ascii_digit()))
    };
    MODELS_WITHOUT_FORCING.iter().any(is_this)
}
