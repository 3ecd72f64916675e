//! A server's result as a tool's output.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use toolwright::{Document, Image, Output};

enum Part {
    Text(String),
    /// With the words that stand for it in an error, which holds only text.
    File(Output, String),
}

/// `Err` is the text of a result with `isError`.
pub(super) fn from_mcp(result: CallToolResult) -> Result<Output, String> {
    // A server repeats its structured content as text, if it gives any.
    let has_text =
        result.content.iter().any(|block| matches!(block, ContentBlock::Text(text) if !text.text.is_empty()));
    let structured = result.structured_content.filter(|_| !has_text).map(|value| Part::Text(value.to_string()));
    let mut parts: Vec<Part> = result.content.into_iter().map(part).chain(structured).collect();
    if result.is_error == Some(true) {
        let texts: Vec<String> = parts.into_iter().map(|(Part::Text(text) | Part::File(_, text))| text).collect();
        return Err(texts.join("\n"));
    }
    if let [Part::Text(only)] = &mut parts[..] {
        return Ok(std::mem::take(only).into());
    }
    let output = |part: Part| match part {
        Part::Text(text) => text.into(),
        Part::File(output, _) => output,
    };
    Ok(parts.into_iter().map(output).collect())
}

fn part(block: ContentBlock) -> Part {
    match block {
        ContentBlock::Text(text) => Part::Text(text.text),
        ContentBlock::Image(image) => file("An image", &image.mime_type, &image.data),
        ContentBlock::Audio(audio) => file("Audio", &audio.mime_type, &audio.data),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                Part::Text(format!("[The resource {uri}]\n{text}"))
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                file(&format!("The resource {uri}"), mime_type.as_deref().unwrap_or("an unknown type"), &blob)
            }
            _ => Part::Text("[A resource of an unknown kind is left out.]".into()),
        },
        // Nothing fetches it. The model may have a tool that can.
        ContentBlock::ResourceLink(link) => {
            let about = link.description.map(|description| format!(" {description}")).unwrap_or_default();
            Part::Text(format!("[A link to {}: {}]{about}", link.title.unwrap_or(link.name), link.uri))
        }
        _ => Part::Text("[Content of an unknown kind is left out.]".into()),
    }
}

fn file(label: &str, media_type: &str, base64: &str) -> Part {
    let left_out = |reason: &str| format!("[{label} ({media_type}) is left out, since {reason}.]");
    let compact: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let Ok(bytes) = STANDARD_PAD_INDIFFERENT.decode(compact) else {
        return Part::Text(left_out("its data is not base64"));
    };
    let kind = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let output = match kind.as_str() {
        "image/png" | "image/jpeg" | "image/jpg" | "image/gif" | "image/webp" => Image::bytes(bytes).into(),
        "application/pdf" => Document::pdf(bytes).into(),
        _ if kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("xml") => {
            return Part::Text(format!("[{label}]\n{}", String::from_utf8_lossy(&bytes)));
        }
        _ => return Part::Text(left_out("the model cannot read that type")),
    };
    Part::File(output, left_out("an error holds only text"))
}
