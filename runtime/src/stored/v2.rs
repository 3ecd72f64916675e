//! Format 2 of a conversation: format 1, with `context`, `queued` and `metadata`. It is frozen as well.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolwright_core::internal::stored::turn::PausedTurn;

pub(crate) const VERSION: u64 = 2;

#[derive(Serialize)]
pub(crate) struct Conversation<'a> {
    pub(crate) version: u64,
    pub(crate) messages: Cow<'a, [Value]>,
    pub(crate) container: Option<String>,
    pub(crate) paused: Option<PausedTurn>,
    pub(crate) prefix_hash: Option<String>,
    pub(crate) drop_stale_thinking: bool,
    pub(crate) answered: bool,
    pub(crate) context: Context,
    pub(crate) queued: &'a [Value],
    pub(crate) metadata: &'a Map<String, Value>,
}

/// How the request differs from `messages`. Every number that names a message or a block counts from 0.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Context {
    pub(crate) summary: Option<Summary>,
    pub(crate) edits: Vec<Edit>,
    /// Ranges of messages, each without its end, whose thinking is not sent.
    pub(crate) stale: Vec<(usize, usize)>,
    pub(crate) continued: Vec<usize>,
    pub(crate) window: Option<Window>,
    pub(crate) measure: Option<Measure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tools: Option<Tools>,
    /// The messages after which a person stopped a run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) stopped: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tools {
    pub(crate) first: Vec<Value>,
    /// Pairs of a message and the blocks of the system message that stands before it.
    pub(crate) changes: Vec<(usize, Vec<Value>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) end: usize,
    pub(crate) messages: Vec<Value>,
    /// Pairs of a message and a block.
    pub(crate) kept: Vec<(usize, usize)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Edit {
    pub(crate) message: usize,
    pub(crate) block: usize,
    pub(crate) inner: Option<usize>,
    pub(crate) change: Change,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Note(String),
    Replace(String),
    Cut(usize),
    Omit,
    ClearedByServer,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Window {
    pub(crate) model: String,
    pub(crate) tokens: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) stated: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Measure {
    pub(crate) tokens: u64,
    pub(crate) estimate: u64,
}
