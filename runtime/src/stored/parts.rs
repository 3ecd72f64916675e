//! A conversation in a store: format 2, taken apart so that a step rewrites little. It is frozen as well.
//!
//! Each part is a name and a JSON text. One with nothing to hold is left out.

use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u64 = 1;

/// A [`State`].
pub(crate) const STATE: &str = "state";
/// `[parts, messages, answered]`, which changes with each step. The count of parts shows if one is missing.
pub(crate) const SIZE: &str = "size";
/// `m7` is message 7. If it has several results, its `content` is their number, and `m7.0` is the first.
pub(crate) const MESSAGE: &str = "m";
/// `call0` is the first call of the paused turn. A finished one has `null` for its result, which is in the messages.
pub(crate) const CALL: &str = "call";
/// The `extras` of the paused turn.
pub(crate) const EXTRAS: &str = "extras";
/// `edits7` is the list of the edits to message 7.
pub(crate) const EDITS: &str = "edits";
/// The rest of `context`, with `summary` and `measure` as `null`, and without `tools`.
pub(crate) const CONTEXT: &str = "context";
pub(crate) const SUMMARY: &str = "summary";
pub(crate) const TOOLS: &str = "tools";
pub(crate) const GUESS: &str = "guess";
pub(crate) const FALLBACKS: &str = "fallbacks";
/// A [`Run`].
pub(crate) const RUN: &str = "run";
pub(crate) const MEASURE: &str = "measure";
pub(crate) const QUEUED: &str = "queued";
pub(crate) const METADATA: &str = "metadata";

/// Whether this part is the whole value of the conversation's key of that name, as `metadata` and `usage` are.
pub(crate) fn is_whole_key(name: &str) -> bool {
    let is_numbered = name.contains(|char: char| char.is_ascii_digit());
    !is_numbered && ![STATE, SIZE, EXTRAS, CONTEXT, SUMMARY, TOOLS, RUN, MEASURE].contains(&name)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) version: u64,
    pub(crate) container: Option<String>,
    pub(crate) prefix_hash: Option<String>,
    pub(crate) drop_stale_thinking: bool,
    /// Of the paused turn.
    pub(crate) server_call_pending: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) end: Option<String>,
    pub(crate) tries: u32,
    pub(crate) awaits_answer: bool,
}
