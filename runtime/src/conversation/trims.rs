//! How the request differs from the transcript. This is kept beside the transcript, which stays whole.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::wire::{EntryRef, Kind, MessageRef};

use crate::wire::anthropic::tool_changes::read_change;

/// A block of the transcript, or a block inside a result. A message that is a string has one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub(crate) message: usize,
    pub(crate) block: usize,
    pub(crate) inner: Option<usize>,
}

impl Place {
    pub(crate) fn of_block(message: usize, block: usize) -> Self {
        Self { message, block, inner: None }
    }

    pub(crate) fn inside(self, inner: usize) -> Self {
        Self { inner: Some(inner), ..self }
    }

    /// Where this is once a block has been put in at that place.
    pub(super) fn after_insert(self, message: usize, block: usize) -> Self {
        Self { block: self.block + usize::from(self.message == message && self.block >= block), ..self }
    }
}

/// A note is kept as its text, so that new wording in a later release does not change an old request.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Edit {
    /// A result holds this text in place of its content.
    Note(String),
    /// This text stands in place of the block.
    Replace(String),
    /// The block's text is cut to this many bytes.
    Cut(usize),
    Omit,
    /// The result is sent whole, and the API is asked to clear it.
    ClearedByServer,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    /// It stands for the messages before this one.
    pub(crate) end: usize,
    /// The messages that hold it. There are none if it is a compaction block in the message at `end`.
    pub(crate) head: Vec<Value>,
    /// Blocks from before `end` that are still sent, in the order that they are sent.
    pub(crate) kept: Vec<Place>,
}

/// A window that the server has shown to be smaller than we thought.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    pub(crate) model: String,
    pub(crate) tokens: u64,
    /// The second release saved its guesses here too, with nothing to tell them apart.
    pub(crate) is_stated: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Trims {
    pub(crate) summary: Option<Summary>,
    pub(crate) edits: BTreeMap<Place, Edit>,
    /// Messages that were written before an edit to an earlier one. Their thinking is bound to what was there.
    pub(crate) stale: Vec<Range<usize>>,
    /// Replies that were cut off. A note after each asks the model to go on.
    pub(crate) continued: BTreeSet<usize>,
    /// The messages after which a person stopped a run. A note after each says so.
    pub(crate) stopped: BTreeSet<usize>,
    pub(crate) window: Option<Window>,
    /// `Some` while changes to the tools are sent as messages.
    pub(crate) tools: Option<ToolHistory>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ToolHistory {
    /// The request's `tools`, which stay as they were first sent.
    pub(crate) first: Arc<Vec<Value>>,
    /// The blocks of each change, by the message of the transcript that it stands before.
    pub(crate) changes: BTreeMap<usize, Vec<Value>>,
}

impl ToolHistory {
    /// Makes one change of all those before the message `end`, with the last word on each tool.
    fn join_changes_before(&mut self, end: usize) {
        let later = self.changes.split_off(&end);
        let earlier = std::mem::replace(&mut self.changes, later);
        let mut last_words = BTreeMap::new();
        for block in earlier.values().flatten().chain(self.changes.get(&end).into_iter().flatten()) {
            let Some((name, definition)) = read_change(block) else { continue };
            if definition.is_some() || self.first.iter().any(|entry| EntryRef(entry).name() == Some(name)) {
                last_words.insert(name.to_owned(), block.clone());
            } else {
                last_words.remove(name);
            }
        }
        let blocks: Vec<Value> = last_words.into_values().collect();
        self.changes.remove(&end);
        if !blocks.is_empty() {
            self.changes.insert(end, blocks);
        }
    }
}

impl Trims {
    /// Only the notes that say what has happened between messages, which leave nothing out.
    pub(crate) fn notes_only(&self) -> Self {
        Self { continued: self.continued.clone(), stopped: self.stopped.clone(), ..Self::default() }
    }

    pub(crate) fn is_stale(&self, message: usize) -> bool {
        let next = self.stale.partition_point(|range| range.end <= message);
        self.stale.get(next).is_some_and(|range| range.contains(&message))
    }

    /// The edits that leave thinking out: it is another model's, or was refused.
    pub(super) fn omitted_thinking<'a>(&'a self, transcript: &'a [Value]) -> impl Iterator<Item = (Place, Edit)> + 'a {
        let is_thinking = |place: &Place| {
            let block = transcript.get(place.message).and_then(|message| MessageRef(message).blocks().nth(place.block));
            block.is_some_and(|block| block.kind() == Kind::Thinking)
        };
        let omitted = self.edits.iter().filter(move |(place, edit)| **edit == Edit::Omit && is_thinking(place));
        omitted.map(|(place, edit)| (*place, edit.clone()))
    }

    /// Records that what the model saw has changed, from this message on.
    pub(crate) fn mark_stale_from(&mut self, message: usize, transcript: &[Value]) {
        let mut blocks = transcript.iter().skip(message).flat_map(|message| MessageRef(message).blocks());
        if !blocks.any(|block| block.kind() == Kind::Thinking || block.cites_documents()) {
            return;
        }
        let mut start = message;
        while let Some(last) = self.stale.pop_if(|last| last.end >= start) {
            start = start.min(last.start);
        }
        self.stale.push(start..transcript.len());
    }

    /// Forgets what the summary makes needless, so that this does not grow with the transcript.
    pub(crate) fn set_summary(&mut self, summary: Summary) {
        let kept: HashSet<Place> = summary.kept.iter().copied().collect();
        self.edits.retain(|place, _| place.message >= summary.end || kept.contains(&Place { inner: None, ..*place }));
        self.stale.retain(|range| range.end > summary.end);
        self.continued.retain(|message| *message >= summary.end);
        self.stopped.retain(|message| *message >= summary.end);
        if let Some(tools) = &mut self.tools {
            tools.join_changes_before(summary.end);
        }
        self.summary = Some(summary);
    }
}
