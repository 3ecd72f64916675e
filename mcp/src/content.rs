//! A tool's result as MCP content.

use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use toolwright_core::ToolResult;
use toolwright_core::serde_json::Value;

pub(crate) fn to_mcp(result: &ToolResult) -> CallToolResult {
    let content = result.content().iter().enumerate().flat_map(|(index, block)| to_blocks(index, block)).collect();
    if result.is_error() { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

fn to_blocks(index: usize, block: &Value) -> Vec<ContentBlock> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let source = &block["source"];
    let (data, media_type, url) = (text(&source["data"]), text(&source["media_type"]), text(&source["url"]));
    // An embedded resource must have a URI, though nothing can be fetched from it.
    let uri = format!("toolwright:result/{index}");
    let main = match (block["type"].as_str(), source["type"].as_str()) {
        (Some("text"), _) => ContentBlock::text(text(&block["text"])),
        (Some("image"), Some("base64")) => ContentBlock::image(data, media_type),
        (Some("document"), Some("base64")) => {
            ContentBlock::resource(ResourceContents::blob(data, uri).with_mime_type(media_type))
        }
        (Some("document"), Some("text")) => ContentBlock::embedded_text(uri, data),
        (_, Some("url")) => ContentBlock::resource_link(Resource::new(&url, block["title"].as_str().unwrap_or(&url))),
        _ => return vec![ContentBlock::text(block.to_string())],
    };
    // MCP has no place in a resource for a document's title and context.
    let labels: Vec<&str> = ["title", "context"].into_iter().filter_map(|label| block[label].as_str()).collect();
    if labels.is_empty() { vec![main] } else { vec![ContentBlock::text(labels.join("\n")), main] }
}
