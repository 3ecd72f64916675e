//! Plain data that belongs to no API: definitions, calls, and what tools return.

mod block;
mod cap;
mod definition;
mod media;
mod output;
mod record;
mod result;
mod tool_call;

pub use self::block::Citations;
pub(crate) use self::block::{Block, DocumentBlock, SearchResultBlock, Source};
pub use self::cap::truncate;
pub use self::definition::{CacheTtl, ToolSearch};
pub(crate) use self::definition::{Definition, DefinitionKind, Options};
pub(crate) use self::media::MAX_RESULT_FILE_BYTES;
pub use self::media::{Document, Image, SearchResult, image_size, pdf_pages};
pub use self::output::Output;
pub use self::record::{CallRecord, CallState, Nested};
pub use self::result::{Failure, ToolResult};
pub use self::tool_call::{Caller, ToolCall};
