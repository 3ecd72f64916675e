//! What goes in messages: a reply's calls, a tool's output, and the API's rules for both.

mod media;
mod messages;
mod output;
mod reply;
mod result;
mod rule;
mod text;

pub use self::media::{Document, Image, SearchResult};
pub(crate) use self::messages::open_server_calls;
pub use self::messages::{MessageError, check_messages};
pub use self::output::Output;
pub(crate) use self::reply::{Caller, Reply, ToolCall};
pub use self::result::{Failure, ToolResult};
pub use self::rule::Rule;
pub(crate) use self::text::{is_blank_text, text_block};
