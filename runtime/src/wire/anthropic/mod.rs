//! Anthropic's Messages API.
//!
//! What we write is typed, and becomes JSON here. What the API wrote stays JSON, so that it goes back
//! unchanged, and is read through the views in `message` and `reply`.

#[path = "../../../../core/src/wire/anthropic/async_tools.rs"]
pub(crate) mod async_tools;
#[path = "../../../../core/src/wire/anthropic/blocks.rs"]
pub(crate) mod blocks;
pub(crate) mod body;
pub(crate) mod check;
#[path = "../../../../core/src/wire/anthropic/definitions.rs"]
pub(crate) mod definitions;
pub(crate) mod errors;
pub(crate) mod feature;
#[path = "../../../../core/src/wire/anthropic/images.rs"]
mod images;
#[cfg(feature = "client")]
pub(crate) mod lossy;
#[path = "../../../../core/src/wire/anthropic/mcp_server.rs"]
pub(crate) mod mcp_server;
pub(crate) mod mend;
#[path = "../../../../core/src/wire/anthropic/message.rs"]
pub(crate) mod message;
pub(crate) mod message_error;
pub(crate) mod piece;
#[cfg(any(feature = "bedrock", feature = "foundry", feature = "vertex"))]
pub(crate) mod platforms;
pub(crate) mod prefix;
pub(crate) mod price;
pub(crate) mod profile;
pub(crate) mod refusal;
#[path = "../../../../core/src/wire/anthropic/reply.rs"]
pub(crate) mod reply;
#[path = "../../../../core/src/wire/anthropic/results.rs"]
pub(crate) mod results;
pub(crate) mod rewrite;
#[path = "../../../../core/src/wire/anthropic/rule.rs"]
pub(crate) mod rule;
pub(crate) mod size;
pub(crate) mod statuses;
#[cfg(feature = "client")]
pub(crate) mod stream;
pub(crate) mod tool_changes;
#[path = "../../../../core/src/wire/anthropic/tool_choice.rs"]
pub(crate) mod tool_choice;
#[path = "../../../../core/src/wire/anthropic/toolsets.rs"]
pub(crate) mod toolsets;
pub(crate) mod transcript;
pub(crate) mod usage;
mod wording;
#[path = "../../../../core/src/wire/anthropic/written.rs"]
pub(crate) mod written;
