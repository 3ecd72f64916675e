//! What still holds of a conversation's other state once the program has changed its messages.

use serde_json::Value;
use toolwright_core::internal::wire::{Kind, MessageRef};

use super::trims::Trims;
use crate::wire::anthropic::check::History;
use crate::wire::anthropic::message_error::MessageError;
use crate::wire::anthropic::transcript::last_turn_start;

pub(super) struct Rewrite<'a> {
    old: &'a [Value],
    new: &'a [Value],
    /// The messages before this one are as they were.
    pub(super) first_change: usize,
}

impl<'a> Rewrite<'a> {
    pub(super) fn new(old: &'a [Value], new: &'a [Value]) -> Self {
        Self { old, new, first_change: old.iter().zip(new).take_while(|(old, new)| old == new).count() }
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.first_change == self.old.len().max(self.new.len())
    }

    pub(super) fn keeps_the_end(&self) -> bool {
        self.old.last() == self.new.last()
    }

    /// Refuses what the edit has broken. An earlier release may have stored a break of today's rules, which passes.
    pub(super) fn check(&self) -> Result<History, MessageError> {
        let mut before = History::default();
        let old_errors: Vec<MessageError> = self.old.iter().flat_map(|message| before.push(message)).collect();
        let mut history = History::default();
        for message in self.new {
            if let Some(error) = history.push(message).into_iter().find(|error| !old_errors.contains(error)) {
                return Err(error);
            }
        }
        history.require_answers()?;
        Ok(history)
    }

    pub(super) fn carry_over(&self, old: &Trims) -> Trims {
        let length = self.new.len();
        let mut trims = old.clone();
        // Messages that are only added make no thinking stale.
        let mut first_stale = if self.first_change < self.old.len() { self.first_change } else { length };

        // A summary could repeat what was just removed, or stand for results that the model must now see.
        let ends_in_results = self.new.last().is_some_and(|last| MessageRef(last).has(Kind::Result));
        let summary = trims.summary.take_if(|summary| {
            let needs_its_end = summary.head.is_empty() || ends_in_results;
            self.first_change < summary.end + usize::from(summary.head.is_empty())
                || needs_its_end && summary.end >= length
        });
        if summary.is_some() {
            first_stale = 0;
        }
        // Where the transcript has a new end, what the model has not yet seen is sent whole.
        let unseen = if self.keeps_the_end() { length } else { last_turn_start(self.new) };
        let is_same = |message: usize| message < self.first_change || self.old.get(message) == self.new.get(message);
        let has_moved = self.old.len() != length;
        let holds = |message: usize| if has_moved { message < self.first_change } else { is_same(message) };
        // An omitted call and the note in place of its result stand or fall together.
        let first_lost = (trims.edits.keys().map(|place| place.message))
            .find(|message| *message >= unseen || !holds(*message))
            .map_or(length, |message| self.exchange_start(message));
        trims.edits.retain(|place, _| place.message < first_lost);
        if trims.edits.len() < old.edits.len() {
            first_stale = first_stale.min(first_lost);
        }

        // The next request makes up for a change to the tools that loses its place.
        if let Some(tools) = &mut trims.tools {
            let last_place = if has_moved { self.first_change } else { length };
            let lost = tools.changes.split_off(&(last_place + 1));
            first_stale = first_stale.min(lost.keys().next().copied().unwrap_or(length));
        }
        let keeps_its_note = |message: &usize| holds(*message) && (message + 1 < length || self.keeps_the_end());
        trims.continued.retain(keeps_its_note);
        trims.stopped.retain(keeps_its_note);
        trims.stopped.extend(old.stopped.iter().filter_map(|message| self.place_in_same_end(*message)));
        trims.stale.retain_mut(|range| {
            range.end = range.end.min(length);
            range.start < range.end
        });
        trims.mark_stale_from(first_stale, self.new);
        trims
    }

    /// Where this message is now, if the edit has changed only earlier ones.
    fn place_in_same_end(&self, message: usize) -> Option<usize> {
        let end = self.old.get(message..)?;
        if self.new.ends_with(end) { Some(self.new.len() - end.len()) } else { None }
    }

    /// The message itself or, if it holds results, the first message of the turn that made the calls.
    fn exchange_start(&self, message: usize) -> usize {
        if !self.old.get(message).is_some_and(|message| MessageRef(message).has(Kind::Result)) {
            return message;
        }
        let calls = self.old[..message].iter().rposition(|message| MessageRef(message).has(Kind::Call));
        calls.unwrap_or(message)
    }
}
