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
    pub(super) index: Index,
    pub(super) view: Option<View>,
    last_save: Option<SaveMark>,
}

/// Lets a store find the messages that have changed, without reading the others.
#[derive(Clone, Copy)]
struct SaveMark {
    /// No two saves have the same, so a conversation that is swapped for another is noticed.
    number: u64,
    unchanged: usize,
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
            mark.unchanged = mark.unchanged.min(message);
        }
    }

    pub(super) fn mark_saved(&mut self, last: u64, now: u64, length: usize) -> usize {
        let mark = self.last_save.replace(SaveMark { number: now, unchanged: length });
        mark.filter(|mark| mark.number == last).map_or(0, |mark| mark.unchanged)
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
            last_save: self.last_save,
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
