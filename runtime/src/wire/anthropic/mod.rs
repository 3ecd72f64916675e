//! Anthropic's Messages API.
//!
//! What we write is typed, and becomes JSON here. What the API wrote stays JSON, so that it goes back
//! unchanged, and is read through the views in `message` and `reply`.

pub(crate) mod async_tools;
pub(crate) mod blocks;
pub(crate) mod body;
pub(crate) mod check;
pub(crate) mod definitions;
pub(crate) mod errors;
pub(crate) mod feature;
mod images;
#[cfg(feature = "client")]
pub(crate) mod lossy;
pub(crate) mod mcp_server;
pub(crate) mod mend;
pub(crate) mod message;
pub(crate) mod message_error;
pub(crate) mod piece;
#[cfg(any(feature = "bedrock", feature = "foundry", feature = "vertex"))]
pub(crate) mod platforms;
pub(crate) mod prefix;
pub(crate) mod price;
pub(crate) mod profile;
pub(crate) mod refusal;
pub(crate) mod reply;
pub(crate) mod results;
pub(crate) mod rewrite;
pub(crate) mod rule;
pub(crate) mod size;
pub(crate) mod statuses;
#[cfg(feature = "client")]
pub(crate) mod stream;
pub(crate) mod tool_changes;
pub(crate) mod tool_choice;
pub(crate) mod toolsets;
pub(crate) mod transcript;
pub(crate) mod usage;
mod wording;
pub(crate) mod written;
