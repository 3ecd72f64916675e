//! What a chat assumes of its server, with no word from the server that it is so.
//!
//! A guess belongs to one chat, and later requests try without it. Only a runner's `Fact` is shared.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::trims::{Place, Trims};
use crate::wire::anthropic::feature::Features;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Guess {
    pub(crate) window: Option<u64>,
    pub(crate) max_bytes: Option<u64>,
    pub(crate) max_files: Option<u64>,
    pub(crate) lacks: Features,
    /// The places whose edits it has made.
    pub(crate) set_aside: BTreeSet<Place>,
}

/// A guess that has cured a refusal which had repeated.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeptGuess {
    pub(crate) model: String,
    pub(crate) guess: Guess,
    /// The fingerprints of what it cured.
    pub(crate) refusals: Vec<u64>,
    /// From this length of the transcript on, a request tries without it.
    pub(crate) due: usize,
    /// How often that has been refused.
    pub(crate) tries: u32,
    /// With this, a try undoes all that came of the guess. It is given up once two have been refused.
    pub(crate) before: Option<Before>,
}

/// The chat as it was before a guess.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Before {
    /// Of the transcript.
    pub(crate) length: usize,
    pub(crate) trims: Arc<Trims>,
    /// If the guess has dropped it.
    pub(crate) container: Option<String>,
    pub(crate) drops_stale_thinking: bool,
    /// An earlier guess. It has no `before` of its own.
    pub(crate) guess: Option<Arc<KeptGuess>>,
}

impl KeptGuess {
    /// The trims as they would be without it.
    pub(crate) fn undo(&self, trims: &Arc<Trims>, transcript: &[Value]) -> Arc<Trims> {
        if let Some(before) = &self.before {
            let mut restored = Trims::clone(&before.trims);
            restored.continued.extend(trims.continued.range(before.length..));
            restored.stopped.extend(&trims.stopped);
            restored
                .edits
                .extend(trims.omitted_thinking(transcript).filter(|(place, _)| place.message >= before.length));
            if (&restored.summary, &restored.edits, &restored.stale) != (&trims.summary, &trims.edits, &trims.stale) {
                restored.mark_stale_from(before.length, transcript);
            }
            return Arc::new(restored);
        }
        let Some(first) = self.guess.set_aside.first() else { return trims.clone() };
        let mut restored = Trims::clone(trims);
        restored.edits.retain(|place, _| !self.guess.set_aside.contains(place));
        restored.mark_stale_from(first.message, transcript);
        Arc::new(restored)
    }

    /// Gives up undoing its summaries and clearings. What it has set aside can still return. `None` if nothing is left.
    pub(crate) fn with_lasting_trims(&self, trims: &Trims) -> Option<Self> {
        let mut kept = Self { before: None, ..self.clone() };
        kept.guess.set_aside.retain(|place| trims.edits.contains_key(place));
        if kept.guess == Guess::default() { None } else { Some(kept) }
    }
}
