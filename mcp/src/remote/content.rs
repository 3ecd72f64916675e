//! A server's result as a tool's output. It is read block by block, so that an odd one costs only itself.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use toolwright_core::serde_json::{self, Value};
use toolwright_core::{Document, Image, Output};

const UNKNOWN_TYPE: &str = "an unknown type";

enum Part {
    Text(String),
    /// With the words that stand for it in an error, which holds only text.
    File(Output, String),
}

/// `Err` is the text of a result with `isError`.
pub(super) fn from_mcp(result: &Value) -> Result<Output, String> {
    let mut parts: Vec<Part> = match &result["content"] {
        Value::Null => Vec::new(),
        Value::Array(blocks) => blocks.iter().map(part).collect(),
        lone => vec![part(lone)],
    };
    // The second is from before the first version of the protocol.
    for data in [&result["structuredContent"], &result["toolResult"]] {
        if !data.is_null() && !holds(&parts, data) {
            parts.push(Part::Text(data.to_string()));
        }
    }
    if result["isError"] == true || result["isError"] == "true" {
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

/// Whether the text already says all that the structured content does.
fn holds(parts: &[Part], data: &Value) -> bool {
    let mut texts: Vec<&str> = Vec::new();
    for part in parts {
        if let Part::Text(text) = part {
            texts.push(text);
        }
    }
    let says = |text: &str, value: &Value| {
        value == text || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
    };
    // Python's SDK puts any other type under one key, and writes a list as one block for each item.
    let inner = data.as_object().filter(|object| object.len() == 1).and_then(|object| object.values().next());
    let is_listed = |items: &Vec<Value>| {
        !items.is_empty() && items.len() == texts.len() && texts.iter().zip(items).all(|(text, item)| says(text, item))
    };
    let written = data.to_string();
    texts.iter().any(|text| text.contains(&written) || says(text, data) || inner.is_some_and(|inner| says(text, inner)))
        || inner.and_then(Value::as_array).is_some_and(is_listed)
}

fn part(block: &Value) -> Part {
    let text = |key: &str| block[key].as_str();
    let media_type = |holder: &Value| holder["mimeType"].as_str().or(holder["mime_type"].as_str()).map(str::to_owned);
    match (text("type").unwrap_or_default(), text("data")) {
        // An image's bytes tell its type.
        ("image", Some(data)) => file("An image", &media_type(block).unwrap_or("image/png".into()), data),
        ("audio", Some(data)) => file("Audio", &media_type(block).unwrap_or(UNKNOWN_TYPE.into()), data),
        ("resource", _) => {
            let resource = &block["resource"];
            let label = format!("The resource {}", resource["uri"].as_str().unwrap_or("without a name"));
            match (resource["text"].as_str(), resource["blob"].as_str()) {
                (Some(text), _) => Part::Text(format!("[{label}]\n{text}")),
                (None, Some(blob)) => file(&label, &media_type(resource).unwrap_or(UNKNOWN_TYPE.into()), blob),
                (None, None) => Part::Text(format!("[{label} is left out, since it has no text or data.]")),
            }
        }
        // Nothing fetches it. The model may have a tool that can.
        ("resource_link", _) => {
            let about = text("description").map(|description| format!(" {description}")).unwrap_or_default();
            let name = text("title").or(text("name")).unwrap_or("a resource");
            Part::Text(format!("[A link to {name}: {}]{about}", text("uri").unwrap_or("no address")))
        }
        (kind, data) => Part::Text(match block.get("text").unwrap_or(block) {
            Value::String(text) => text.clone(),
            Value::Null => "[A block is left out, since it is empty.]".into(),
            _ if data.is_some() || block.get("blob").is_some() => {
                format!("[Content of the unknown kind \"{kind:.40}\" is left out.]")
            }
            other => other.to_string(),
        }),
    }
}

fn file(label: &str, media_type: &str, base64: &str) -> Part {
    let left_out = |reason: &str| format!("[{label} ({media_type}) is left out, since {reason}.]");
    let compact: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let Ok(bytes) = STANDARD_PAD_INDIFFERENT.decode(compact) else {
        return Part::Text(left_out("its data is not base64"));
    };
    let kind = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let output: Output = match kind.as_str() {
        "image/png" | "image/jpeg" | "image/jpg" | "image/gif" | "image/webp" => Image::bytes(bytes).into(),
        "application/pdf" => Document::pdf(bytes).into(),
        _ if kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("xml") => {
            return Part::Text(format!("[{label}]\n{}", String::from_utf8_lossy(&bytes)));
        }
        _ => return Part::Text(left_out("the model cannot read that type")),
    };
    if let Some(fault) = output.fault() {
        return Part::Text(left_out(fault));
    }
    Part::File(output, left_out("an error holds only text"))
}
