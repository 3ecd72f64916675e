//! What is known of the transcript, kept up as it grows, so that no step reads all of it again.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;
use toolwright_core::internal::util::Fnv;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef};

use crate::wire::anthropic::check::History;
use crate::wire::anthropic::reasoning::is_opaque;
use crate::wire::anthropic::statuses::is_our_running_result;

#[derive(Default)]
pub(crate) struct Index {
    history: History,
    /// Hashed, so that each takes eight bytes. A collision only gives a call a new id.
    call_ids: HashSet<u64>,
    /// Each deferred tool that a result loads, with the first message that does.
    references: BTreeMap<String, usize>,
    /// Repeats included.
    reference_count: usize,
    /// Claude's.
    has_thinking: bool,
    has_other_reasoning: bool,
    /// The ids of the calls whose latest result says that they are running.
    background_calls: HashSet<String>,
    has_had_background_call: bool,
}

impl Index {
    /// Takes in the messages that it has not seen. An earlier release may have stored some that break today's rules.
    pub(super) fn catch_up(&mut self, messages: &[Value]) {
        for message in &messages[self.history.len()..] {
            self.history.push(message);
            for block in MessageRef(message).blocks() {
                self.note(block);
            }
        }
    }

    /// Takes in a result that has replaced its placeholder.
    pub(super) fn note_result(&mut self, result: BlockRef<'_>) {
        // The runner has made it agree already.
        let _ = self.history.check_citations(result);
        self.note(result);
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    pub(crate) fn has_call(&self, id: &str) -> bool {
        self.call_ids.contains(&Fnv::of(id))
    }

    pub(crate) fn has_thinking(&self) -> bool {
        self.has_thinking
    }

    /// Whether another API has made calls or reasoned in it.
    pub(crate) fn has_other_reasoning(&self) -> bool {
        self.has_other_reasoning
    }

    pub(crate) fn background_calls(&self) -> impl Iterator<Item = &str> {
        self.background_calls.iter().map(String::as_str)
    }

    pub(crate) fn has_had_background_call(&self) -> bool {
        self.has_had_background_call
    }

    /// The deferred tools that the messages before `end` load.
    pub(crate) fn references_before(&self, end: usize) -> impl Iterator<Item = &str> {
        self.references.iter().filter(move |(_, message)| **message < end).map(|(name, _)| name.as_str())
    }

    pub(crate) fn reference_count(&self) -> usize {
        self.reference_count
    }

    fn note_status(&mut self, result: BlockRef<'_>) {
        let Some(id) = result.answers() else { return };
        if is_our_running_result(result) {
            self.background_calls.insert(id.to_owned());
            self.has_had_background_call = true;
        } else {
            self.background_calls.remove(id);
        }
    }

    /// For a block of the last message that was taken in.
    fn note(&mut self, block: BlockRef<'_>) {
        match block.kind() {
            Kind::Call => self.call_ids.extend(block.id().map(Fnv::of)),
            Kind::Thinking if is_opaque(block) => self.has_other_reasoning = true,
            Kind::Thinking => self.has_thinking = true,
            Kind::Result => self.note_status(block),
            _ => {}
        }
        for name in block.references() {
            self.reference_count += 1;
            self.references.entry(name.to_owned()).or_insert(self.history.len().saturating_sub(1));
        }
    }
}
