//! What a runner and its clones have learnt about the server, so that no refusal is met again and again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::wire::anthropic::feature::Feature;

/// By model.
#[derive(Clone, Default)]
pub(super) struct Memory(Arc<Mutex<HashMap<String, Known>>>);

#[derive(Clone, Default, PartialEq)]
pub(super) struct Known {
    pub(super) window: Option<u64>,
    pub(super) max_bytes: Option<u64>,
    pub(super) max_files: Option<u64>,
    /// It has refused stale thinking, whatever its name says.
    pub(super) binds_thinking: bool,
    /// It takes the field and does nothing. A block that it made earlier can still be sent.
    pub(super) ignores_compaction: bool,
    lacks: Vec<Feature>,
    has: Vec<Feature>,
}

impl Memory {
    pub(super) fn recall(&self, model: &str) -> Known {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(model).cloned().unwrap_or_default()
    }

    /// Adds to what is there, since other runs learn at the same time.
    pub(super) fn learn(&self, model: &str, learnt: &Known) {
        let mut models = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = models.entry(model.to_owned()).or_default();
        known.window = lowest([known.window, learnt.window]);
        known.max_bytes = lowest([known.max_bytes, learnt.max_bytes]);
        known.max_files = lowest([known.max_files, learnt.max_files]);
        known.binds_thinking |= learnt.binds_thinking;
        known.ignores_compaction |= learnt.ignores_compaction;
        for feature in &learnt.lacks {
            known.note_lack(*feature);
        }
        for feature in &learnt.has {
            known.note_proof(*feature);
        }
    }
}

impl Known {
    pub(super) fn lacks(&self, feature: Feature) -> bool {
        self.lacks.contains(&feature)
    }

    pub(super) fn is_proven(&self, feature: Feature) -> bool {
        self.has.contains(&feature)
    }

    pub(super) fn note_lack(&mut self, feature: Feature) {
        if !self.lacks(feature) {
            self.lacks.push(feature);
        }
    }

    pub(super) fn note_proof(&mut self, feature: Feature) {
        if !self.is_proven(feature) {
            self.has.push(feature);
        }
    }
}

pub(super) fn lowest<const N: usize>(limits: [Option<u64>; N]) -> Option<u64> {
    limits.into_iter().flatten().min()
}
