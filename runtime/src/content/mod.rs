//! What goes in messages: a reply's calls, a tool's output, and the API's rules for both.

mod media;
mod messages;
mod output;
mod record;
mod reply;
mod result;
mod rule;
mod text;
mod tool_call;

pub use self::media::{Document, Image, SearchResult};
pub(crate) use self::messages::open_server_calls;
pub use self::messages::{MessageError, check_messages};
pub use self::output::Output;
pub(crate) use self::record::{CallRecord, CallState};
pub(crate) use self::reply::Reply;
pub use self::result::{Failure, ToolResult};
pub use self::rule::Rule;
pub(crate) use self::text::{is_blank_text, text_block};
pub(crate) use self::tool_call::{Caller, ToolCall};
