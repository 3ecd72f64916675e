#![doc = include_str!("../README.md")]

use rig_core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_core::tool::{DynamicTool, ToolErrorKind, ToolExecutionError, ToolOutput};
use toolwright_core::serde_json::Value;
use toolwright_core::{Failure, ToolInfo, ToolResult, Toolbox, Turn};

/// The toolbox's tools, for rig's `dynamic_tools`.
pub fn tools(toolbox: &Toolbox) -> Vec<DynamicTool> {
    tools_with(toolbox, |turn| turn)
}

/// As [`tools`], with a [`Turn`] that gives them their `#[context]`, or switches some off.
pub fn tools_with(toolbox: &Toolbox, prepare: impl FnOnce(Turn) -> Turn) -> Vec<DynamicTool> {
    let turn = prepare(toolbox.turn());
    toolbox.tools().filter(ToolInfo::allows_direct_calls).filter_map(|tool| to_rig(tool, turn.clone())).collect()
}

/// rig refuses only an empty name, which no toolbox has.
fn to_rig(tool: ToolInfo<'_>, turn: Turn) -> Option<DynamicTool> {
    let name = tool.name().to_owned();
    Some(DynamicTool::new(
        ToolName::new(tool.name()).ok()?,
        tool.description(),
        tool.input_schema().clone(),
        move |input| {
            let (turn, name) = (turn.clone(), name.clone());
            // rig does not tell a tool its call's id.
            Box::pin(async move { to_output(&turn.call("", &name, &input).await) })
        },
    ))
}

fn to_output(result: &ToolResult) -> Result<ToolOutput, ToolExecutionError> {
    let kind = match result.failure() {
        None if result.content().is_empty() => return Ok(ToolOutput::text("")),
        None => return ToolOutput::content(result.content().iter().map(to_content).collect()),
        Some(Failure::InvalidInput) => ToolErrorKind::InvalidArgs,
        Some(Failure::Timeout) => ToolErrorKind::Timeout,
        Some(Failure::Denied) => ToolErrorKind::PermissionDenied,
        Some(_) => ToolErrorKind::Other,
    };
    Err(ToolExecutionError::new(kind, result.text()))
}

fn to_content(block: &Value) -> ToolResultContent {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let source = &block["source"];
    match (block["type"].as_str(), source["type"].as_str()) {
        (Some("text"), _) => ToolResultContent::text(text(&block["text"])),
        (Some("image"), Some("base64")) => ToolResultContent::image_base64(
            text(&source["data"]),
            ImageMediaType::from_mime_type(&text(&source["media_type"])),
            None,
        ),
        (Some("image"), Some("url")) => ToolResultContent::image_url(text(&source["url"]), None, None),
        (_, Some("base64")) => {
            ToolResultContent::text("[A PDF was left out, since rig takes none in a tool's result.]")
        }
        _ => ToolResultContent::text(block.to_string()),
    }
}
