//! The life of a chat's guess.
//!
//! | It is | Until |
//! |---|---|
//! | New: only the attempt has it | The server accepts, and it is kept. Otherwise it is gone with the attempt |
//! | Kept: saved with the chat | It is due, which it is at the next request |
//! | Lifted: a request tries without it | The server accepts, and it is forgotten. Or it refuses, and it is confirmed |
//! | Confirmed: kept, and due later | It is due. From the second time on, the trims that it caused stay |

use std::sync::Arc;

use serde_json::Value;

use crate::conversation::{Before, Guess, KeptGuess, Lane, Trims};
use crate::wire::anthropic::feature::{Feature, Features};
use crate::wire::anthropic::size::Size;

/// How many messages pass before the second try without a guess, and before each later one. The first is at once.
const SECOND_TRY: usize = 16;
const LATER_TRIES: usize = 64;
const MAX_REFUSALS: usize = 8;

/// What a request does with the chat's guess.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GuessUse {
    TryWithoutIfDue,
    Keep,
    /// The try without it has just been refused.
    Confirm,
}

#[derive(Clone, Default)]
pub(super) struct Probation {
    /// All that this request assumes.
    pub(super) guess: Guess,
    /// The chat's guess, as far as this request has it.
    kept: Option<Arc<KeptGuess>>,
    /// The one that this request tries without.
    lifted: Option<Arc<KeptGuess>>,
    /// `Some` once this request has guessed something new.
    before: Option<Before>,
    refusals: Vec<u64>,
    is_confirmed: bool,
}

impl Probation {
    /// If the request is to try without the lane's guess, this undoes that in `lane` and `container`.
    pub(super) fn start(
        guess_use: GuessUse,
        model: &str,
        lane: &mut Lane,
        container: &mut Option<String>,
        transcript: &[Value],
    ) -> Self {
        let mut probation = Self::default();
        let Some(kept) = lane.guess.clone() else { return probation };
        match guess_use {
            GuessUse::TryWithoutIfDue if kept.due <= transcript.len() || kept.model != model => {
                lane.trims = kept.undo(&lane.trims, transcript);
                if let Some(before) = &kept.before {
                    lane.drops_stale_thinking = before.drops_stale_thinking;
                    *container = before.container.clone().or(container.take());
                    probation.kept = before.guess.clone();
                }
                probation.lifted = Some(kept);
            }
            GuessUse::Confirm => {
                probation.is_confirmed = true;
                let due = transcript.len() + if kept.tries == 0 { SECOND_TRY } else { LATER_TRIES };
                let confirm = |kept: KeptGuess| KeptGuess {
                    model: model.to_owned(),
                    due,
                    tries: kept.tries.saturating_add(1),
                    ..kept
                };
                let kept =
                    if kept.tries == 0 { Some(KeptGuess::clone(&kept)) } else { kept.with_lasting_trims(&lane.trims) };
                probation.kept = kept.map(confirm).map(Arc::new);
            }
            _ => probation.kept = Some(kept),
        }
        probation.guess = probation.kept.as_ref().map(|kept| kept.guess.clone()).unwrap_or_default();
        probation
    }

    pub(super) fn is_trying_without(&self) -> bool {
        self.lifted.is_some()
    }

    /// Whether the guess that this request tries without has cured this refusal before.
    pub(super) fn has_cured(&self, refusal: u64) -> bool {
        self.lifted.as_ref().is_some_and(|lifted| lifted.refusals.contains(&refusal))
    }

    /// Whether the request has a guess that the server has yet to accept.
    pub(super) fn is_new(&self) -> bool {
        self.before.is_some()
    }

    /// The feature, if doing without it is all that this request does about a refusal that has just come.
    pub(super) fn only_cure(&self) -> Option<Feature> {
        let feature = self.guess.lacks.iter().next()?;
        let alone = Guess { lacks: Features::from_iter([feature]), ..Guess::default() };
        if self.guess == alone && (self.is_new() || self.is_confirmed) { Some(feature) } else { None }
    }

    /// To be called before each new guess, with the chat as it stands.
    pub(super) fn begin(&mut self, refusal: u64, before: Before) {
        if self.before.is_none() {
            // With no reply since the last guess, this is more of the same one.
            let unanswered =
                self.kept.as_ref().and_then(|kept| kept.before.clone()).filter(|first| first.length == before.length);
            let earlier = self.kept.as_ref().and_then(|kept| kept.with_lasting_trims(&before.trims));
            self.before = Some(unanswered.unwrap_or(Before { guess: earlier.map(Arc::new), ..before }));
            self.refusals = self.kept.as_ref().map(|kept| kept.refusals.clone()).unwrap_or_default();
        }
        if !self.refusals.contains(&refusal) {
            self.refusals.insert(0, refusal);
            self.refusals.truncate(MAX_REFUSALS);
        }
    }

    /// The server has accepted a request of this size. Returns what the chat keeps.
    pub(super) fn accept(
        &mut self,
        model: &str,
        trims: &Trims,
        size: Size,
        has_container: bool,
    ) -> Option<Arc<KeptGuess>> {
        let lifted = self.lifted.take();
        self.is_confirmed = false;
        if let Some(mut before) = self.before.take() {
            if has_container {
                before.container = None;
            }
            let mut guess = self.guess.clone();
            guess.set_aside.retain(|place| trims.edits.contains_key(place));
            let refusals = std::mem::take(&mut self.refusals);
            let kept = KeptGuess { model: model.to_owned(), guess, refusals, due: 0, tries: 0, before: Some(before) };
            self.kept = Some(Arc::new(kept));
        } else if let Some(lifted) = lifted.filter(|lifted| lifted.before.is_none() && lifted.model == model) {
            self.kept = untested_limits(lifted, size);
        }
        self.kept.clone()
    }
}

/// A request that is too small to test a limit says nothing of it, so the next one tries without it too.
fn untested_limits(kept: Arc<KeptGuess>, size: Size) -> Option<Arc<KeptGuess>> {
    let untested = |limit: Option<u64>, taken: u64| limit.filter(|limit| below(taken) < *limit);
    let guess = Guess {
        window: untested(kept.guess.window, size.tokens),
        max_bytes: untested(kept.guess.max_bytes, size.bytes),
        max_files: untested(kept.guess.max_files, size.files),
        ..Guess::default()
    };
    if guess == Guess::default() {
        None
    } else if guess == kept.guess {
        Some(kept)
    } else {
        Some(Arc::new(KeptGuess { guess, ..KeptGuess::clone(&kept) }))
    }
}

/// A limit for what was refused at this size. It is never far below the real one.
pub(super) fn below(refused: u64) -> u64 {
    refused - refused.div_ceil(4)
}
