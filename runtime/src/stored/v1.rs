//! Format 1 of a conversation. It is frozen: users have stored it, so no name, order or meaning here may change.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use toolwright_core::internal::stored::turn_v1::{PausedTurn, Version};

#[derive(Serialize)]
pub(crate) struct Conversation<'a> {
    pub(crate) version: Version,
    pub(crate) messages: Cow<'a, [Value]>,
    pub(crate) container: Option<String>,
    pub(crate) paused: Option<PausedTurn>,
    pub(crate) prefix_hash: Option<String>,
    pub(crate) drop_stale_thinking: bool,
    pub(crate) answered: bool,
}
