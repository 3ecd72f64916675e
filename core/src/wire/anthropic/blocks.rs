//! The blocks that we write, as JSON and back.

use serde_json::{Value, json};

use crate::content::{Block, DocumentBlock, SearchResultBlock, Source};
use crate::util::json::{elements, type_of};

pub fn text_block(text: String) -> Value {
    let mut block = json!({ "type": "text" });
    block["text"] = text.into();
    block
}

pub(crate) fn write_block(block: &Block) -> Value {
    match block {
        Block::Text(text) => text_block(text.clone()),
        Block::Image(source) => with_source("image", source),
        Block::Document(document) => {
            let mut wire = with_source("document", &document.source);
            let mut labels = [("title", &document.title), ("context", &document.context)];
            if document.is_context_first {
                labels.reverse();
            }
            for (key, label) in labels {
                if let Some(label) = label {
                    wire[key] = label.as_str().into();
                }
            }
            with_citations(wire, document.citations)
        }
        Block::SearchResult(SearchResultBlock { source, title, text, citations }) => {
            let mut wire = json!({ "type": "search_result", "source": source, "title": title });
            wire["content"] = vec![text_block(text.clone())].into();
            with_citations(wire, *citations)
        }
        Block::ToolReference(name) => json!({ "type": "tool_reference", "tool_name": name }),
        Block::BrowserState { tabs, changes } => {
            let mut wire = json!({ "type": "browser_state", "tabs": tabs });
            if !changes.is_empty() {
                wire["state_changes"] = changes.clone().into();
            }
            wire
        }
        Block::Other(wire) => wire.clone(),
    }
}

/// A block that would not be written back the same stays JSON.
pub(super) fn read_block(wire: &Value) -> Block {
    match read_known_block(wire) {
        Some(block) if write_block(&block) == *wire => block,
        _ => Block::Other(wire.clone()),
    }
}

fn read_known_block(wire: &Value) -> Option<Block> {
    let citations = wire["citations"]["enabled"] == true;
    Some(match type_of(wire) {
        "text" => Block::Text(text_at(wire, "text")?),
        "image" => Block::Image(read_source(&wire["source"])?),
        "document" => Block::Document(DocumentBlock {
            source: read_source(&wire["source"])?,
            title: text_at(wire, "title"),
            context: text_at(wire, "context"),
            is_context_first: wire.as_object()?.keys().rfind(|key| *key != "citations")? == "title",
            citations,
        }),
        "search_result" => Block::SearchResult(SearchResultBlock {
            source: text_at(wire, "source")?,
            title: text_at(wire, "title")?,
            text: text_at(&wire["content"][0], "text")?,
            citations,
        }),
        "tool_reference" => Block::ToolReference(text_at(wire, "tool_name")?),
        "browser_state" => Block::BrowserState {
            tabs: elements(&wire["tabs"]).to_vec(),
            changes: elements(&wire["state_changes"]).to_vec(),
        },
        _ => return None,
    })
}

fn with_source(kind: &str, source: &Source) -> Value {
    let mut wire = json!({ "type": kind });
    wire["source"] = match source {
        Source::Base64 { media_type, data } => json!({ "type": "base64", "media_type": media_type, "data": data }),
        Source::Text(text) => json!({ "type": "text", "media_type": "text/plain", "data": text }),
        Source::Url(url) => json!({ "type": "url", "url": url }),
        Source::File(id) => json!({ "type": "file", "file_id": id }),
    };
    wire
}

fn read_source(wire: &Value) -> Option<Source> {
    Some(match type_of(wire) {
        "base64" => Source::Base64 { media_type: text_at(wire, "media_type")?, data: text_at(wire, "data")? },
        "text" => Source::Text(text_at(wire, "data")?),
        "url" => Source::Url(text_at(wire, "url")?),
        "file" => Source::File(text_at(wire, "file_id")?),
        _ => return None,
    })
}

fn with_citations(mut wire: Value, enabled: bool) -> Value {
    if enabled {
        wire["citations"] = json!({ "enabled": true });
    }
    wire
}

fn text_at(wire: &Value, key: &str) -> Option<String> {
    wire[key].as_str().map(str::to_owned)
}
