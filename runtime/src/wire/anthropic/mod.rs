//! Anthropic's Messages API: requests, histories, streams and refusals. The core has what a turn needs too.

pub(crate) mod body;
pub(crate) mod check;
pub(crate) mod errors;
pub(crate) mod feature;
#[cfg(feature = "client")]
pub(crate) mod lossy;
pub(crate) mod mend;
pub(crate) mod message_error;
pub(crate) mod piece;
#[cfg(any(feature = "bedrock", feature = "foundry", feature = "vertex"))]
pub(crate) mod platforms;
pub(crate) mod prefix;
pub(crate) mod price;
pub(crate) mod profile;
pub(crate) mod reasoning;
pub(crate) mod refusal;
pub(crate) mod rewrite;
pub(crate) mod saved_result;
pub(crate) mod size;
pub(crate) mod statuses;
#[cfg(feature = "client")]
pub(crate) mod stream;
pub(crate) mod thinking;
pub(crate) mod tool_changes;
pub(crate) mod transcript;
pub(crate) mod usage;
mod wording;
