//! Reads a conversation of any format.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toolwright_core::internal::stored::turn::{PausedTurn, known_version};

use crate::stored::{added, v2};

/// In a field with two options, the outer one says whether the key was there.
#[derive(Deserialize)]
pub(crate) struct Conversation {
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
    pub(crate) context: Option<v2::Context>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) queued: Option<Vec<Value>>,
    #[serde(default, deserialize_with = "present")]
    pub(crate) metadata: Option<Map<String, Value>>,
    #[serde(default)]
    pub(crate) awaits_answer: bool,
    #[serde(default)]
    pub(crate) unreported: Option<Vec<(String, String)>>,
    #[serde(default)]
    pub(crate) guess: Option<added::Guess>,
    #[serde(default)]
    pub(crate) fallbacks: Option<BTreeMap<String, added::Fallback>>,
    #[serde(default)]
    pub(crate) usage: Option<BTreeMap<String, Value>>,
}

impl Conversation {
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
