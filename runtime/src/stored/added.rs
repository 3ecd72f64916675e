//! Keys that a conversation of format 1 or 2 may have as well. An earlier release passes over them. They are frozen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::v2::Context;

#[derive(Serialize)]
pub(crate) struct WithAdded<'a, T> {
    #[serde(flatten)]
    pub(crate) conversation: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) guess: Option<Guess>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) fallbacks: BTreeMap<String, Fallback>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) awaits_answer: bool,
    /// Pairs of a call's id and its tool's name.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) unreported: &'a [(String, String)],
    /// The counts of the API's `usage`, by model.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) usage: &'a BTreeMap<String, Value>,
}

impl<T> WithAdded<'_, T> {
    pub(crate) fn has_any(&self) -> bool {
        self.guess.is_some()
            || !self.fallbacks.is_empty()
            || self.awaits_answer
            || !self.unreported.is_empty()
            || !self.usage.is_empty()
    }
}

/// How the conversation is sent to a fallback.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fallback {
    pub(crate) context: Context,
    pub(crate) guess: Option<Guess>,
    pub(crate) prefix_hash: Option<String>,
    pub(crate) drop_stale_thinking: bool,
    pub(crate) seen: usize,
    /// There once it has refused the conversation's container: its own, or `""`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) container: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Guess {
    pub(crate) model: String,
    pub(crate) window: Option<u64>,
    pub(crate) max_bytes: Option<u64>,
    pub(crate) max_files: Option<u64>,
    pub(crate) lacks: Vec<String>,
    /// Each is a message, a block and, inside a result, a block of that.
    pub(crate) set_aside: Vec<Vec<usize>>,
    /// In hexadecimal, since some stores hold every number as a float.
    pub(crate) refusals: Vec<String>,
    pub(crate) due: usize,
    pub(crate) tries: u32,
    pub(crate) before: Option<Box<Before>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Before {
    pub(crate) length: usize,
    pub(crate) context: Context,
    pub(crate) container: Option<String>,
    pub(crate) drop_stale_thinking: bool,
    pub(crate) guess: Option<Guess>,
}
