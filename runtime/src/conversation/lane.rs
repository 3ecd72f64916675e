//! How one model sees a conversation. A fallback has a lane of its own, so its trims bind no other model.

use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::wire::{Kind, MessageRef};

use super::edit::Rewrite;
use super::guess::KeptGuess;
use super::measure::Measure;
use super::trims::{Edit, Place, Trims};
use crate::util::tree::tree;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lane {
    pub(crate) trims: Arc<Trims>,
    pub(crate) guess: Option<Arc<KeptGuess>>,
    /// Of the `tools` and `system` that the last request had.
    pub(crate) prefix_hash: Option<String>,
    /// Set once `tools` or `system` has changed. Every later request must then send `drop_block`.
    pub(crate) drops_stale_thinking: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FallbackLane {
    pub(crate) lane: Lane,
    pub(crate) measure: Option<Measure>,
    /// From this message on, all thinking is another model's.
    pub(crate) seen: usize,
    /// `Some` once it has refused the conversation's container: its own, if it has one.
    pub(crate) container: Option<Option<String>>,
}

impl Lane {
    /// Leaves out the thinking from this message on, which another model has written.
    pub(crate) fn omit_thinking_from(&mut self, start: usize, transcript: &[Value]) {
        let start = start.max(self.trims.summary.as_ref().map_or(0, |summary| summary.end));
        for (index, message) in transcript.iter().enumerate().skip(start) {
            for (number, block) in MessageRef(message).blocks().enumerate() {
                if block.kind() == Kind::Thinking {
                    Arc::make_mut(&mut self.trims).edits.insert(Place::of_block(index, number), Edit::Omit);
                }
            }
        }
    }

    /// A quick way to see that the trims and the guess have not changed.
    pub(crate) fn shares_trims_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.trims, &other.trims)
            && self.guess.as_ref().map(Arc::as_ptr) == other.guess.as_ref().map(Arc::as_ptr)
    }

    pub(super) fn follow_edit(&mut self, rewrite: &Rewrite<'_>) {
        self.trims = Arc::new(rewrite.carry_over(&self.trims));
        let Some(kept) = self.guess.as_mut().map(Arc::make_mut) else { return };
        // The edit may have removed what was refused.
        kept.due = 0;
        kept.guess.set_aside.retain(|place| self.trims.edits.contains_key(place));
        if let Some(before) = &mut kept.before {
            before.trims = Arc::new(rewrite.carry_over(&before.trims));
            before.length = before.length.min(rewrite.first_change);
            let earlier = before.guess.take().and_then(|earlier| earlier.with_lasting_trims(&before.trims));
            before.guess = earlier.map(Arc::new);
        }
    }

    /// For a chat that several models have written. An edit that is lost no longer says whose thinking it left out.
    pub(super) fn omit_stale_thinking(&mut self, transcript: &[Value]) {
        for range in self.trims.stale.clone() {
            self.omit_thinking_from(range.start, &transcript[..range.end.min(transcript.len())]);
        }
    }

    /// Moves the edits along, for a block that has been put in at this place.
    pub(super) fn make_room(&mut self, message: usize, block: usize) {
        if !self.trims.edits.keys().any(|edited| edited.message == message) {
            return;
        }
        let trims = Arc::make_mut(&mut self.trims);
        let edits = std::mem::take(&mut trims.edits).into_iter();
        trims.edits = tree(edits.map(|(place, edit)| (place.after_insert(message, block), edit)));
        if let Some(kept) = self.guess.as_mut().map(Arc::make_mut) {
            kept.before = None;
            kept.guess.set_aside = tree(kept.guess.set_aside.iter().map(|place| place.after_insert(message, block)));
        }
    }

    /// What a valid request needs stays: the notes after cut-off replies, and the tools as they were sent.
    pub(super) fn reset(&mut self, transcript: &[Value]) {
        let old = &self.trims;
        let mut trims = Trims { stale: old.stale.clone(), tools: old.tools.clone(), ..old.notes_only() };
        trims.edits.extend(old.omitted_thinking(transcript));
        // Thinking that was written after a trim is bound to it.
        if old.summary.is_some() {
            trims.mark_stale_from(0, transcript);
        } else if let Some((first, _)) =
            old.edits.iter().find(|(place, edit)| **edit != Edit::ClearedByServer && !trims.edits.contains_key(place))
        {
            trims.mark_stale_from(first.message, transcript);
        }
        (self.trims, self.guess) = (Arc::new(trims), None);
    }
}
