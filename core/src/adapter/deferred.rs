//! Deferred tools on an API that cannot load one: a search returns their definitions as text, and one tool calls them.
//!
//! So the request's `tools` never change, and the provider's cache holds.

use serde_json::{Value, json};

use crate::content::{Block, ToolResult};
use crate::schema::read_exactly;
use crate::toolbox::Toolbox;
use crate::util::json::Object;

pub(super) const USE_TOOL: &str = "use_tool";
pub(super) const DESCRIPTION: &str = "Call a tool that `search_tools` has found. Search first, to learn its name and \
                                      its input. Call a tool that is listed directly.";

pub(super) fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "name": { "type": "string", "description": "The tool's name." },
            "input": { "type": "object", "additionalProperties": true, "description": "What its `input_schema` asks for." },
        },
        "required": ["name", "input"],
    })
}

/// The name and the input of the call that a call of `use_tool` stands for.
pub(super) fn inner_call(mut input: Value) -> (String, Value) {
    let Value::Object(outer) = &mut input else { return (USE_TOOL.to_owned(), input) };
    let Some(Value::String(name)) = outer.remove("name") else { return (USE_TOOL.to_owned(), input) };
    let inner = match outer.remove("input") {
        Some(Value::String(text)) => read_exactly(&text),
        Some(Value::Null) => Object::new().into(),
        Some(inner) => inner,
        // A model may put the arguments beside the name.
        None => input,
    };
    (name, inner)
}

pub(super) fn bad_call() -> String {
    format!("`{USE_TOOL}` takes an object with the tool's `name`, as a string, and its `input`. Send both.")
}

/// `None` unless the result loads tools.
pub(super) fn definitions_in(result: &ToolResult, toolbox: &Toolbox) -> Option<String> {
    let mut found = Vec::new();
    for block in result.blocks() {
        if let Block::ToolReference(name) = block
            && let Some(info) = toolbox.dispatcher().tools.get(name).and_then(|entry| entry.info())
        {
            let mut definition =
                json!({ "name": name, "description": info.description(), "input_schema": info.input_schema() });
            if !info.entry.tool.examples.is_empty() {
                definition["input_examples"] = info.entry.tool.examples.clone().into();
            }
            found.push(definition.to_string());
        }
    }
    if found.is_empty() { None } else { Some(format!("Call these tools with `{USE_TOOL}`.\n{}", found.join("\n"))) }
}
