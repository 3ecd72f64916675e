//! The keys of a saved conversation: all that are read, and those that are written beside format 1 or 2.
//!
//! An earlier release passes over the added keys. Each is frozen once released.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use toolwright_core::internal::stored::turn::{PausedTurn, known_version};

use super::v2::{self, Context};

/// A conversation of any format, as it is read. In a field with two options, the outer one says whether the key was there.
#[derive(Deserialize)]
pub(crate) struct Loaded {
    #[serde(deserialize_with = "known_version")]
    version: u64,
    pub(crate) messages: Vec<Value>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) container: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) paused: Option<Option<PausedTurn>>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) prefix_hash: Option<Option<String>>,
    pub(crate) drop_stale_thinking: bool,
    pub(crate) answered: bool,
    #[serde(default, deserialize_with = "present")]
    pub(crate) context: Option<Context>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) queued: Option<Vec<Value>>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) metadata: Option<Map<String, Value>>,
    #[serde(default)]
    pub(crate) awaits_answer: bool,
    #[serde(default)]
    pub(crate) unreported: Option<Vec<(String, String)>>,
    #[serde(default)]
    pub(crate) guess: Option<Guess>,
    #[serde(default)]
    pub(crate) fallbacks: Option<BTreeMap<String, Fallback>>,
    #[serde(default)]
    pub(crate) usage: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    pub(crate) key: Option<String>,
}

impl Loaded {
    /// Some formats and stores leave out every `null`. So a key is missed only in a save that shows
    /// that it keeps them, or that could run a call.
    pub(crate) fn missing_key(&self) -> Option<&'static str> {
        let added = [
            ("context", self.context.is_some()),
            ("queued", self.queued.is_some()),
            ("metadata", self.metadata.is_some()),
        ];
        if self.version == v2::VERSION
            && let Some((key, _)) = added.iter().find(|(_, is_there)| !is_there)
        {
            return Some(key);
        }
        let keys = [
            ("container", self.container.as_ref().map(Option::is_some)),
            ("paused", self.paused.as_ref().map(Option::is_some)),
            ("prefix_hash", self.prefix_hash.as_ref().map(Option::is_some)),
        ];
        let has_null = keys.iter().any(|(_, is_set)| *is_set == Some(false));
        let could_run_a_call = self.paused.iter().flatten().any(PausedTurn::has_allowed_call);
        let missing = keys.iter().find(|(_, is_set)| is_set.is_none())?;
        if has_null || could_run_a_call { Some(missing.0) } else { None }
    }
}

fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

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
    #[serde(flatten)]
    pub(crate) fields: Fields<'a>,
}

impl<T> WithAdded<'_, T> {
    pub(crate) fn has_any(&self) -> bool {
        self.guess.is_some() || !self.fallbacks.is_empty() || self.awaits_answer || self.fields != Fields::default()
    }
}

/// The added keys that a store keeps as they are, each as a part of that name. A new one goes here and in [`Loaded`].
#[derive(Default, PartialEq, Serialize)]
pub(crate) struct Fields<'a> {
    /// Pairs of a call's id and its tool's name.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) unreported: &'a [(String, String)],
    /// The counts of the API's `usage`, by model.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) usage: Cow<'a, BTreeMap<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<&'a str>,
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
