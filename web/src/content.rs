//! A user's text and files, checked, as a message.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::StatusCode;
use serde_json::Value;
use toolwright::{Conversation, Document, Image, Output};

use crate::ids::exchanges;
use crate::response::Refusal;

pub(crate) struct Content {
    /// In the API's form.
    pub(crate) message: Value,
    /// As its exchange will have it.
    pub(crate) hash: u64,
}

pub(crate) fn read(parts: &[Value], max_text_bytes: usize) -> Result<Content, Refusal> {
    let (mut texts, mut files, mut text_bytes) = (Vec::new(), Vec::new(), 0);
    for part in parts {
        match (part["type"].as_str(), part["text"].as_str()) {
            (Some("text"), Some(text)) if !text.trim().is_empty() => texts.push(text),
            (Some("file"), _) => files.push(read_file(part, &mut text_bytes)?),
            _ => {}
        }
    }
    let text = texts.join("\n\n");
    if text_bytes + text.len() > max_text_bytes {
        let text = format!("The message is too long. The limit is {max_text_bytes} bytes of text.");
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, text));
    }
    // A conversation checks the message, and writes it.
    let mut conversation = Conversation::new();
    if files.is_empty() {
        conversation.push_user(text).map_err(|_| Refusal::bad_request("Write something first."))?;
    } else {
        let content = files.into_iter().collect::<Output>().and(text);
        conversation
            .push_content(content)
            .map_err(|error| Refusal::bad_request(format!("The files cannot be sent: {error}.")))?;
    }
    Ok(Content { message: conversation.messages()[0].clone(), hash: exchanges(&conversation)[1].hash() })
}

fn read_file(part: &Value, text_bytes: &mut usize) -> Result<Output, Refusal> {
    let (media_type, url) = (part["mediaType"].as_str().unwrap_or_default(), part["url"].as_str().unwrap_or_default());
    let name: String = part["filename"].as_str().unwrap_or_default().chars().take(200).collect();
    let refusal = |fault: &str| Refusal::bad_request(format!("The file {name:?} cannot be sent: {fault}."));
    let titled = |document: Document| if name.trim().is_empty() { document } else { document.title(&name) };
    let (is_image, is_pdf) = (media_type.starts_with("image/"), media_type == "application/pdf");

    let file: Output = match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        None if url.starts_with("https://") && is_image => Image::url(url).into(),
        None if url.starts_with("https://") && is_pdf => titled(Document::url(url)).into(),
        None => return Err(refusal("it must be a `data:` URL in base64, or an `https:` link to an image or a PDF")),
        Some((_, base64)) => {
            let bytes = BASE64_STANDARD.decode(base64).map_err(|_| refusal("its base64 is damaged"))?;
            if is_image {
                Image::bytes(bytes).into()
            } else if is_pdf {
                titled(Document::pdf(bytes)).into()
            } else {
                // A browser gives source code all sorts of types, or none.
                let text = String::from_utf8(bytes).map_err(|_| refusal("it is no image, PDF or text in UTF-8"))?;
                if text.trim().is_empty() {
                    return Err(refusal("it is empty"));
                }
                *text_bytes += text.len();
                titled(Document::text(text)).into()
            }
        }
    };
    match file.fault() {
        Some(fault) => Err(refusal(fault)),
        None => Ok(file),
    }
}
