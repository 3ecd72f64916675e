//! A result as a `tool_result` block, and the API's rules for what it may hold.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::blocks::{read_block, text_block, write_block};
use super::message::{BlockRef, Kind};
use super::rule::{Rule, Shape, check_result_content};
use super::toolsets::{check_browser_state, check_screenshot, returns_only_state};
use crate::content::{Block, Caller, Failure, MAX_RESULT_FILE_BYTES, Output, Source, ToolCall, ToolResult, image_size};
use crate::util::json::{elements, field, is_blank, quoted};

impl ToolResult {
    /// All the content, as the API's blocks.
    pub fn content(&self) -> Vec<Value> {
        if self.blocks().is_empty() && !self.text().is_empty() {
            vec![text_block(self.text().to_owned())]
        } else {
            self.blocks().iter().map(write_block).collect()
        }
    }
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_result(self).serialize(serializer)
    }
}

pub fn write_result(result: &ToolResult) -> Value {
    let mut block = json!({ "type": "tool_result", "tool_use_id": result.id() });
    if !result.blocks().is_empty() {
        block["content"] = result.content().into();
    } else if !result.text().is_empty() {
        block["content"] = result.text().into();
    }
    if result.is_error() {
        block["is_error"] = true.into();
    } else if result.is_running() {
        block["status"] = "running".into();
    }
    if let Some(toolset) = result.toolset() {
        block["toolset_name"] = toolset.into();
    }
    block
}

/// The result for `call` that `write_result` wrote.
pub fn read_result(call: &ToolCall<'_>, block: &Value, failure: Option<Failure>) -> ToolResult {
    let output = match &block["content"] {
        Value::String(text) => Output::from(text),
        blocks => Output::from_blocks(elements(blocks).iter().map(read_block).collect()),
    };
    ToolResult::new(call, output).with_failure(failure).with_running(BlockRef(block).is_running())
}

/// One block of a result that `write_result` wrote.
#[cfg(feature = "__internal")]
pub fn read_output(block: BlockRef<'_>) -> Output {
    Output::from_blocks(vec![read_block(block.0)])
}

/// The content of a user's message, or why the API would refuse it.
#[cfg(feature = "__internal")]
pub fn user_blocks(output: Output) -> Result<Vec<Value>, String> {
    if let Some(fault) = output.fault() {
        return Err(fault.to_owned());
    }
    let result = ToolResult::new(&ToolCall::from_program("", "", &Value::Null), output);
    if result.blocks().iter().any(|block| matches!(block, Block::ToolReference(_) | Block::BrowserState { .. })) {
        return Err(Rule::UserContent.to_string());
    }
    match result.blocks().iter().map(Block::file_bytes).sum() {
        ..=MAX_RESULT_FILE_BYTES => Ok(result.content()),
        total => Err(format!("its files have {total} bytes together, and the limit is {MAX_RESULT_FILE_BYTES}")),
    }
}

/// Turns a result that the API would refuse for `call` into an error that says why.
#[inline]
pub(crate) fn conform(result: &mut ToolResult, call: &ToolCall<'_>, is_defined: &dyn Fn(&str) -> bool) {
    if returns_only_state(call) && !result.is_error() && !matches!(result.blocks(), [Block::BrowserState { .. }]) {
        result.refuse(format!("`{}` must return one `browser_state`, and nothing else", call.name));
    } else if result.blocks().is_empty() {
        if result.is_error() && is_blank(result.text()) {
            result.set_content(format!("Tool {} failed, and gave no reason.", quoted(&call.name)));
        }
    } else if let Err(reason) = check_blocks(result, call, is_defined) {
        result.refuse(reason);
    }
}

fn check_blocks(result: &ToolResult, call: &ToolCall<'_>, is_defined: &dyn Fn(&str) -> bool) -> Result<(), String> {
    let blocks = result.blocks();
    let shapes: Vec<Shape> = blocks.iter().map(Shape::from_block).collect();
    check_result_content(&shapes, result.is_error(), call.caller, call.toolset()).map_err(|rule| rule.to_string())?;

    // Files that each fit can together pass what any request holds.
    let total: usize = blocks.iter().map(Block::file_bytes).sum();
    if total > MAX_RESULT_FILE_BYTES {
        return Err(format!(
            "its images and PDFs have {total} bytes together, and the limit is {MAX_RESULT_FILE_BYTES}; ask for fewer \
             at a time"
        ));
    }
    for block in blocks {
        match block {
            Block::ToolReference(name) if !is_defined(name) => {
                return Err(format!("it refers to {}, which is not among the tools", quoted(name)));
            }
            Block::BrowserState { tabs, changes } => check_browser_state(&call.name, tabs, changes)?,
            Block::Image(Source::Base64 { data, .. }) if call.toolset.is_some() => {
                if let Some((width, height)) = image_size(data) {
                    check_screenshot(width, height)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The text of a `tool_result` block, without its files.
pub fn result_text(result: BlockRef<'_>) -> String {
    match result.0["content"].as_str() {
        Some(text) => text.to_owned(),
        None => result.inner().filter_map(BlockRef::text).collect::<Vec<_>>().join("\n"),
    }
}

/// Checks a `tool_result` block of a history against its call.
pub fn check_result(result: BlockRef<'_>, call: &ToolCall<'_>) -> Result<(), Rule> {
    if !field(result.0, "status").is_null() && !field(result.0, "is_error").is_null() {
        return Err(Rule::StatusWithError);
    }
    if field(result.0, "toolset_name").as_str() != call.toolset() {
        return Err(Rule::ToolsetResult);
    }
    if result.is_running() && (call.toolset.is_some() || call.caller == Caller::CodeExecution) {
        return Err(Rule::NotAsync);
    }
    match field(result.0, "content") {
        Value::String(text) if result.is_error() && is_blank(text) => return Err(Rule::ErrorContent),
        Value::String(_) => {}
        Value::Array(_) | Value::Null => {
            let shapes: Vec<Shape> = result.inner().map(Shape::from_json).collect();
            check_result_content(&shapes, result.is_error(), call.caller, call.toolset())?;
        }
        _ => return Err(Rule::Malformed),
    }
    let state = result.inner().find(|block| block.kind() == Kind::BrowserState);
    if returns_only_state(call) && !result.is_error() && (state.is_none() || result.inner().count() > 1) {
        return Err(Rule::ToolsetResult);
    }
    match state {
        Some(BlockRef(state)) => {
            check_browser_state(&call.name, elements(&state["tabs"]), elements(&state["state_changes"]))
                .map_err(|_| Rule::ToolsetResult)
        }
        None => Ok(()),
    }
}
