//! Anthropic's Messages API: definitions, replies and results.
//!
//! What we write is typed, and becomes JSON here. What the API wrote stays JSON, so that it goes back
//! unchanged, and is read through the views in `message` and `reply`.

pub(crate) mod async_tools;
pub(crate) mod blocks;
pub(crate) mod definitions;
pub(crate) mod images;
pub(crate) mod mcp_server;
pub(crate) mod message;
pub(crate) mod reply;
pub(crate) mod results;
pub(crate) mod rule;
pub(crate) mod tool_choice;
pub(crate) mod toolsets;
pub(crate) mod written;
