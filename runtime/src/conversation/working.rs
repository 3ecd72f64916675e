//! The part of a conversation that is not its content.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::index::Index;
use super::last_run::LastRun;
use super::measure::Measure;
use super::view::View;
use crate::wire::anthropic::usage::Usage;

/// What helps the next step along, and does not make one conversation differ from another.
#[derive(Default)]
pub(super) struct Working {
    pub(super) measure: Option<Measure>,
    pub(super) usage: Arc<Usage>,
    /// The counts of every run, by model.
    pub(super) totals: Arc<BTreeMap<String, Value>>,
    /// Only a store saves it.
    pub(super) last_run: LastRun,
    /// Whether something has changed that the next reply or result may not come in time to save.
    pub(super) needs_save: bool,
    /// Whether it was read from a store while a worker held it.
    pub(super) is_held: bool,
    pub(super) index: Index,
    pub(super) view: Option<View>,
    last_save: Option<SaveMark>,
}

#[derive(Clone)]
struct SaveMark {
    /// No two saves have the same, so a conversation that is swapped for another is noticed.
    number: u64,
    since: Unsaved,
}

/// Lets a store find what has changed, without reading the rest. By default that is everything.
#[derive(Clone, Default)]
pub(crate) struct Unsaved {
    /// The messages before this one are as they were, but for `results`.
    pub(crate) unchanged: usize,
    /// Each is a message and a block.
    pub(crate) results: Vec<(usize, usize)>,
    /// The records of the paused turn that have changed. `None` if any may have.
    pub(crate) calls: Option<Vec<usize>>,
}

impl Working {
    pub(super) fn loaded(measure: Option<Measure>, totals: BTreeMap<String, Value>) -> Self {
        Self { measure, totals: Arc::new(totals), ..Self::default() }
    }

    pub(super) fn forget_derived(&mut self) {
        self.index = Index::default();
        self.view = None;
    }

    pub(super) fn note_change_at(&mut self, message: usize) {
        if let Some(mark) = &mut self.last_save {
            mark.since.unchanged = mark.since.unchanged.min(message);
        }
    }

    pub(super) fn note_result_at(&mut self, message: usize, block: usize) {
        if let Some(mark) = self.last_save.as_mut().filter(|mark| message < mark.since.unchanged) {
            mark.since.results.push((message, block));
        }
    }

    /// `None` is for the whole turn.
    pub(super) fn note_call(&mut self, index: Option<usize>) {
        let Some(mark) = &mut self.last_save else { return };
        match (&mut mark.since.calls, index) {
            (Some(calls), Some(index)) => calls.push(index),
            (calls, _) => *calls = None,
        }
    }

    pub(super) fn mark_saved(&mut self, last: u64, now: u64, length: usize) -> Unsaved {
        let since = Unsaved { unchanged: length, results: Vec::new(), calls: Some(Vec::new()) };
        let mark = self.last_save.replace(SaveMark { number: now, since });
        mark.filter(|mark| mark.number == last).map(|mark| mark.since).unwrap_or_default()
    }
}

/// The index and the view can be worked out again.
impl Clone for Working {
    fn clone(&self) -> Self {
        Self {
            measure: self.measure,
            usage: self.usage.clone(),
            totals: self.totals.clone(),
            last_run: self.last_run,
            is_held: self.is_held,
            last_save: self.last_save.clone(),
            ..Self::default()
        }
    }
}

impl PartialEq for Working {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Working {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}
