//! Format 1 of a cassette: one [`Line`] of JSON after another. It is frozen, since users commit these files.
//!
//! Each distinct value is written once, and is then known by its number. So is each start of a history. A request
//! so adds only what is new in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    /// The first line.
    Cassette {
        version: u64,
        caches_by_default: bool,
    },
    Profile {
        model: String,
        profile: Value,
    },
    /// A message, or another field of a request. They count from 0.
    Value(Value),
    Exchange(Exchange),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    /// The value of each field but `messages`. The betas are the field `anthropic-beta`.
    pub(super) fields: BTreeMap<String, usize>,
    /// The history that this one starts with. History 0 is empty.
    pub(super) after: usize,
    /// The values that follow. Each makes a history with the next free number.
    pub(super) messages: Vec<usize>,
    pub(super) pieces: Vec<Value>,
    pub(super) end: End,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum End {
    Reply(Value),
    Error(Value),
    /// The caller did not wait for the end, as in a cancel.
    Dropped,
}
