//! A toolbox's tools as MCP lists them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations};
use toolwright_core::serde_json::{self, Value, json};
use toolwright_core::{ToolInfo, ToolResult, Toolbox};

use crate::content::to_mcp;

/// Older clients want an object, so any other output stands under this key.
const RESULT_KEY: &str = "result";
const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

pub(crate) struct Catalog {
    pub(crate) toolbox: Toolbox,
    pub(crate) tools: BTreeMap<String, Served>,
}

pub(crate) struct Served {
    pub(crate) listing: Tool,
    pub(crate) is_sequential: bool,
    wraps_output: bool,
}

impl Catalog {
    pub(crate) fn new(toolbox: Toolbox) -> Self {
        let tools = toolbox.tools().filter(ToolInfo::allows_direct_calls);
        let tools = tools.map(|tool| (tool.name().to_owned(), Served::new(tool))).collect();
        Self { toolbox, tools }
    }
}

impl Served {
    fn new(tool: ToolInfo<'_>) -> Self {
        // MCP takes all of this dialect, so such a schema needs none of the changes that Claude does.
        let original =
            tool.original_schema().filter(|schema| schema["$schema"] == DIALECT && schema["type"] == "object");
        let schema = original.unwrap_or(tool.input_schema()).as_object().cloned().unwrap_or_default();
        // Clients ignore `destructiveHint` on a read-only tool, and assume it on any that does not say.
        let mut annotations = ToolAnnotations::new().read_only(tool.is_read_only());
        if tool.needs_approval() {
            annotations.destructive_hint = Some(true);
        }
        let mut listing =
            Tool::new(tool.name().to_owned(), tool.description().to_owned(), schema).with_annotations(annotations);
        let output = tool.output_schema();
        let wraps_output = output.as_ref().is_some_and(|schema| schema["type"] != "object");
        if let Some(Value::Object(schema)) = if wraps_output { output.map(wrapped) } else { output } {
            listing.output_schema = Some(Arc::new(schema));
        }
        Self { listing, is_sequential: tool.is_sequential(), wraps_output }
    }

    pub(crate) fn write_result(&self, result: &ToolResult) -> CallToolResult {
        let mut written = to_mcp(result);
        if self.listing.output_schema.is_none() || result.is_error() {
            return written;
        }
        match serde_json::from_str::<Value>(result.text()) {
            Ok(value) => {
                written.structured_content = Some(if self.wraps_output { json!({ RESULT_KEY: value }) } else { value })
            }
            // A client refuses a success that lacks its structure.
            Err(_) => {
                let note =
                    "The tool ran, but its result was cut or changed, and no longer fits its schema. Ask for less.";
                written.content.insert(0, ContentBlock::text(note));
                written.is_error = Some(true);
            }
        }
        written
    }
}

fn wrapped(mut schema: Value) -> Value {
    move_root_references(&mut schema);
    let mut wrapper = json!({ "type": "object", "required": [RESULT_KEY] });
    for keyword in ["$schema", "$defs"] {
        if let Some(value) = schema.as_object_mut().and_then(|keywords| keywords.remove(keyword)) {
            wrapper[keyword] = value;
        }
    }
    wrapper["properties"] = json!({ RESULT_KEY: schema });
    wrapper
}

fn move_root_references(part: &mut Value) {
    if part["$ref"] == "#" {
        part["$ref"] = format!("#/properties/{RESULT_KEY}").into();
    }
    match part {
        Value::Object(members) => members.values_mut().for_each(move_root_references),
        Value::Array(items) => items.iter_mut().for_each(move_root_references),
        _ => {}
    }
}
