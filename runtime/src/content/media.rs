//! Images, documents and search results.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use imagesize::ImageType;
use serde_json::{Value, json};

use super::Output;
use super::text::text_block;
use crate::util::json::{is_blank, quoted};

/// 5 MiB once encoded, which every platform that serves Claude accepts.
const MAX_IMAGE_BYTES: usize = (5 << 20) / 4 * 3;
const MAX_IMAGE_PIXELS: usize = 8000;
/// Encoded, this still fits the API's 32 MB for a request.
const MAX_PDF_BYTES: usize = 20_000_000;
/// The same holds for all the files of one result.
const MAX_RESULT_FILE_BYTES: usize = MAX_PDF_BYTES;

/// An image for a tool to return.
#[derive(Clone, Debug)]
pub struct Image(Result<Value, String>);

impl Image {
    /// The bytes of a JPEG, PNG, GIF or WebP file. The media type is read from them, so the two
    /// cannot disagree.
    ///
    /// Any other format, more than 3.9 MB, or a side above 8000 pixels makes the result an error.
    pub fn bytes(file: impl AsRef<[u8]>) -> Self {
        let file = file.as_ref();
        Self(media_type(file).map(|media_type| block("image", base64_source(media_type, file))))
    }

    /// An image that the API fetches. If it cannot, it refuses the request.
    pub fn url(url: &str) -> Self {
        Self(url_source(url).map(|source| block("image", source)))
    }

    /// An image uploaded through the Files API.
    pub fn file(file_id: &str) -> Self {
        Self(file_source(file_id).map(|source| block("image", source)))
    }
}

fn media_type(file: &[u8]) -> Result<&'static str, String> {
    let unsupported =
        || "the image is not a JPEG, PNG, GIF or WebP file, the only types that the API accepts".to_owned();
    let media_type = match imagesize::image_type(file) {
        Ok(ImageType::Jpeg) => "image/jpeg",
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Gif) => "image/gif",
        Ok(ImageType::Webp) => "image/webp",
        _ => return Err(unsupported()),
    };
    let size = imagesize::blob_size(file).map_err(|_| unsupported())?;
    if file.len() > MAX_IMAGE_BYTES || size.width.max(size.height) > MAX_IMAGE_PIXELS {
        let (width, height, bytes) = (size.width, size.height, file.len());
        return Err(format!(
            "the image is {width}x{height} pixels and {bytes} bytes, and the limits are {MAX_IMAGE_PIXELS} pixels a \
             side and {MAX_IMAGE_BYTES} bytes"
        ));
    }
    Ok(media_type)
}

/// A PDF or a plain-text document for a tool to return.
#[derive(Clone, Debug)]
pub struct Document(Result<Value, String>);

impl Document {
    /// The bytes of a PDF file. Anything else, or more than 20 MB, makes the result an error.
    pub fn pdf(file: impl AsRef<[u8]>) -> Self {
        Self(match file.as_ref() {
            file if !file.starts_with(b"%PDF-") => Err("the document is not a PDF file".into()),
            file if file.len() > MAX_PDF_BYTES => {
                Err(format!("the PDF has {} bytes, and the limit is {MAX_PDF_BYTES}", file.len()))
            }
            file => Ok(block("document", base64_source("application/pdf", file))),
        })
    }

    /// Plain text. It counts toward the cap on a result's text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Ok(block("document", json!({ "type": "text", "media_type": "text/plain", "data": text.into() }))))
    }

    /// A PDF that the API fetches. If it cannot, it refuses the request.
    pub fn url(url: &str) -> Self {
        Self(url_source(url).map(|source| block("document", source)))
    }

    /// A document uploaded through the Files API.
    pub fn file(file_id: &str) -> Self {
        Self(file_source(file_id).map(|source| block("document", source)))
    }

    /// Sets the title.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        self.with("title", title.into())
    }

    /// Adds what the model should know about the document but not cite, such as its date.
    #[must_use]
    pub fn context(self, context: impl Into<String>) -> Self {
        self.with("context", context.into())
    }

    fn with(mut self, key: &str, text: String) -> Self {
        if let Ok(block) = &mut self.0 {
            block[key] = text.into();
        }
        self
    }
}

/// A passage that the model can cite. Return one or a `Vec`; the API allows nothing else beside them.
#[derive(Clone, Debug)]
pub struct SearchResult(Result<Value, String>);

impl SearchResult {
    /// `source` is a URL or any other identifier. A result whose `text` is blank is left out.
    pub fn new(source: impl Into<String>, title: impl Into<String>, text: impl Into<String>) -> Self {
        let content = [text_block(text.into())];
        Self(Ok(json!({ "type": "search_result", "source": source.into(), "title": title.into(), "content": content })))
    }
}

macro_rules! into_output {
    ($($part:ty),*) => {$(
        impl From<$part> for Output {
            fn from(part: $part) -> Self {
                Self::from_block(part.0)
            }
        }

        impl From<Vec<$part>> for Output {
            fn from(parts: Vec<$part>) -> Self {
                parts.into_iter().collect()
            }
        }
    )*};
}

into_output!(Image, Document, SearchResult);

/// Files that each fit can together pass what any request holds.
pub(super) fn check_total_size(blocks: &[Value]) -> Result<(), String> {
    let sources = blocks.iter().map(|block| &block["source"]).filter(|source| source["type"] == "base64");
    let encoded = sources.filter_map(|source| source["data"].as_str());
    let total: usize = encoded.map(|data| data.trim_end_matches('=').len() * 3 / 4).sum();
    if total > MAX_RESULT_FILE_BYTES {
        return Err(format!(
            "its images and PDFs have {total} bytes together, and the limit is {MAX_RESULT_FILE_BYTES}; ask for fewer \
             at a time"
        ));
    }
    Ok(())
}

fn block(kind: &str, source: Value) -> Value {
    let mut block = json!({ "type": kind });
    block["source"] = source;
    block
}

fn base64_source(media_type: &str, file: &[u8]) -> Value {
    let mut source = json!({ "type": "base64", "media_type": media_type });
    source["data"] = STANDARD.encode(file).into();
    source
}

fn url_source(url: &str) -> Result<Value, String> {
    let is_web =
        ["https://", "http://"].iter().any(|scheme| url.strip_prefix(scheme).is_some_and(|rest| !is_blank(rest)));
    is_web
        .then(|| json!({ "type": "url", "url": url }))
        .ok_or_else(|| format!("{} is not an http or https URL", quoted(url)))
}

fn file_source(file_id: &str) -> Result<Value, String> {
    (!is_blank(file_id))
        .then(|| json!({ "type": "file", "file_id": file_id }))
        .ok_or_else(|| "a file id is blank".into())
}
