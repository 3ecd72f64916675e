//! Images, documents and search results.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use imagesize::ImageType;

use super::block::{Block, DocumentBlock, SearchResultBlock, Source};
use super::output::Output;
use crate::util::json::{is_blank, quoted};

/// 5 MiB once encoded, which every platform that serves Claude accepts.
const MAX_IMAGE_BYTES: usize = (5 << 20) / 4 * 3;
const MAX_IMAGE_PIXELS: usize = 8000;
/// Encoded, this still fits the API's 32 MB for a request.
const MAX_PDF_BYTES: usize = 20_000_000;
/// The same holds for all the files of one result.
pub(crate) const MAX_RESULT_FILE_BYTES: usize = MAX_PDF_BYTES;

/// An image for a tool to return.
#[derive(Clone, Debug)]
pub struct Image(Result<Source, String>);

impl Image {
    /// The bytes of a JPEG, PNG, GIF or WebP file. The media type is read from them, so the two
    /// cannot disagree.
    ///
    /// Any other format, more than 3.9 MB, or a side above 8000 pixels makes the result an error.
    pub fn bytes(file: impl AsRef<[u8]>) -> Self {
        let file = file.as_ref();
        Self(media_type(file).map(|media_type| base64_source(media_type, file)))
    }

    /// An image that the API fetches. If it cannot, it refuses the request, and a
    /// [`Runner`] then tells the model so and goes on.
    ///
    /// [`Runner`]: https://docs.rs/toolwright/latest/toolwright/struct.Runner.html
    pub fn url(url: &str) -> Self {
        Self(url_source(url))
    }

    /// An image uploaded through the Files API, by its id. For a file on disk, use [`bytes`](Self::bytes).
    pub fn file_id(id: &str) -> Self {
        Self(file_source(id))
    }

    /// The same as [`file_id`](Self::file_id), except that what looks like a path makes the result an error.
    pub fn file(file_id: &str) -> Self {
        Self(refuse_path(file_id, "Image::bytes").and_then(file_source))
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
pub struct Document(Result<DocumentBlock, String>);

impl Document {
    /// The bytes of a PDF file. Anything else, or more than 20 MB, makes the result an error.
    pub fn pdf(file: impl AsRef<[u8]>) -> Self {
        Self::from_source(match file.as_ref() {
            file if !file.starts_with(b"%PDF-") => Err("the document is not a PDF file".into()),
            file if file.len() > MAX_PDF_BYTES => {
                Err(format!("the PDF has {} bytes, and the limit is {MAX_PDF_BYTES}", file.len()))
            }
            file => Ok(base64_source("application/pdf", file)),
        })
    }

    /// Plain text. It counts toward the cap on a result's text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::from_source(Ok(Source::Text(text.into())))
    }

    /// A PDF that the API fetches, as for [`Image::url`].
    pub fn url(url: &str) -> Self {
        Self::from_source(url_source(url))
    }

    /// A document uploaded through the Files API, by its id. For a file on disk, use [`pdf`](Self::pdf).
    pub fn file_id(id: &str) -> Self {
        Self::from_source(file_source(id))
    }

    /// The same as [`file_id`](Self::file_id), except that what looks like a path makes the result an error.
    pub fn file(file_id: &str) -> Self {
        Self::from_source(refuse_path(file_id, "Document::pdf").and_then(file_source))
    }

    /// Sets the title.
    #[must_use]
    pub fn title(mut self, title: impl Into<String>) -> Self {
        if let Ok(document) = &mut self.0 {
            document.title = Some(title.into());
        }
        self
    }

    /// Adds what the model should know about the document but not cite, such as its date.
    #[must_use]
    pub fn context(mut self, context: impl Into<String>) -> Self {
        if let Ok(document) = &mut self.0 {
            document.is_context_first |= document.title.is_none();
            document.context = Some(context.into());
        }
        self
    }

    fn from_source(source: Result<Source, String>) -> Self {
        Self(source.map(|source| DocumentBlock {
            source,
            title: None,
            context: None,
            is_context_first: false,
            citations: false,
        }))
    }
}

/// A passage that the model can cite. Return one or a `Vec`; the API allows nothing else beside them.
#[derive(Clone, Debug)]
pub struct SearchResult(SearchResultBlock);

impl SearchResult {
    /// `source` is a URL or any other identifier. A result whose `text` is blank is left out.
    pub fn new(source: impl Into<String>, title: impl Into<String>, text: impl Into<String>) -> Self {
        Self(SearchResultBlock { source: source.into(), title: title.into(), text: text.into(), citations: false })
    }
}

impl From<Image> for Output {
    fn from(image: Image) -> Self {
        Self::from_block(image.0.map(Block::Image))
    }
}

impl From<Document> for Output {
    fn from(document: Document) -> Self {
        Self::from_block(document.0.map(Block::Document))
    }
}

impl From<SearchResult> for Output {
    fn from(result: SearchResult) -> Self {
        Self::from_block(Ok(Block::SearchResult(result.0)))
    }
}

macro_rules! from_lists {
    ($($part:ty),*) => {$(
        impl From<Vec<$part>> for Output {
            fn from(parts: Vec<$part>) -> Self {
                parts.into_iter().collect()
            }
        }
    )*};
}

from_lists!(Image, Document, SearchResult);

fn base64_source(media_type: &str, file: &[u8]) -> Source {
    Source::Base64 { media_type: media_type.to_owned(), data: STANDARD.encode(file) }
}

fn url_source(url: &str) -> Result<Source, String> {
    match url.strip_prefix("https://").or(url.strip_prefix("http://")) {
        Some(rest) if !is_blank(rest) => Ok(Source::Url(url.to_owned())),
        _ => Err(format!("{} is not an http or https URL", quoted(url))),
    }
}

fn file_source(file_id: &str) -> Result<Source, String> {
    if is_blank(file_id) {
        return Err("a file id is blank".into());
    }
    Ok(Source::File(file_id.to_owned()))
}

fn refuse_path<'a>(file_id: &'a str, from_bytes: &str) -> Result<&'a str, String> {
    if file_id.contains(['/', '\\', '.']) {
        return Err(format!(
            "{} looks like a path, and `file` takes an id from the Files API; the program must read the file and \
             give its bytes to `{from_bytes}`",
            quoted(file_id)
        ));
    }
    Ok(file_id)
}

/// The width and the height of an encoded image, which stand near its start.
pub fn image_size(base64: &str) -> Option<(usize, usize)> {
    // A JPEG can have this much metadata before them.
    const HEAD_BYTES: usize = 1 << 20;
    for length in [256, HEAD_BYTES] {
        let head = STANDARD.decode(&base64.as_bytes()[..base64.len().min(length)]).ok()?;
        if let Ok(size) = imagesize::blob_size(&head) {
            return Some((size.width, size.height));
        }
    }
    None
}

/// The pages of an encoded PDF, as far as they can be counted without inflating it.
pub fn pdf_pages(base64: &str) -> u64 {
    let file = STANDARD.decode(base64).unwrap_or_default();
    let mut pages = 0;
    let mut follows_type = false;
    for name in file.split(|byte| *byte == b'/') {
        let is_page =
            name.strip_prefix(b"Page").is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_alphanumeric));
        pages += u64::from(follows_type && is_page);
        follows_type = name.trim_ascii_end() == b"Type";
    }
    pages
}
