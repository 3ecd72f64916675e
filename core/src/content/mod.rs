//! Plain data that belongs to no API: definitions, calls, and what tools return.

mod block;
mod cap;
mod definition;
mod media;
mod output;
mod record;
mod result;
mod tool_call;

pub(crate) use self::block::{Block, Citations, DocumentBlock, SearchResultBlock, Source};
pub(crate) use self::cap::truncate;
pub use self::definition::{CacheTtl, ToolSearch};
pub(crate) use self::definition::{Definition, DefinitionKind, Options};
pub use self::media::{Document, Image, SearchResult};
pub(crate) use self::media::{MAX_RESULT_FILE_BYTES, image_size, pdf_pages};
pub use self::output::Output;
pub(crate) use self::record::{CallRecord, CallState, Nested};
pub use self::result::{Failure, ToolResult};
pub(crate) use self::tool_call::{Caller, ToolCall};
