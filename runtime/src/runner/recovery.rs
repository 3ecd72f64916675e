//! Answers a refusal with a changed request. A cause that the server states is mended. Otherwise guesses are tried
//! one at a time, the least harmful first, and each is taken back if the server still refuses.

use std::collections::VecDeque;

use super::attempt::Attempt;
use super::memory::lowest;
use crate::conversation::{Measure, Place};
use crate::transport::TransportError;
use crate::window::{Suspects, set_aside};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::refusal::{Cause, Path, Refusal};

const MAX_RESENDS: usize = 8;
const FEATURES: [Feature; 6] = [
    Feature::Cache,
    Feature::Clearing,
    Feature::Compaction,
    Feature::ThinkingBinding,
    Feature::ToolChanges,
    Feature::AsyncTools,
];
/// A shorter request is not refused for its length by any server.
const MIN_WINDOW: u64 = 2000;

#[derive(Default)]
pub(super) struct Recovery<'a> {
    resends: usize,
    guessing: Option<Guessing<'a>>,
}

struct Guessing<'a> {
    /// What each guess starts from.
    start: Attempt<'a>,
    error: TransportError,
    guesses: VecDeque<Guess>,
}

#[derive(Clone, PartialEq)]
enum Guess {
    /// The fields that we add by ourselves, and the container.
    Extras,
    SetAside(Vec<Place>),
    TooLong,
    Everything(Vec<Place>),
}

impl<'a> Recovery<'a> {
    pub(super) fn is_guessing(&self) -> bool {
        self.guessing.is_some()
    }

    /// Whether the tries ran out while each was mending something that the server had named.
    pub(super) fn was_cut_short(&self) -> bool {
        self.resends > MAX_RESENDS && !self.is_guessing()
    }

    /// Changes the attempt for another try, or gives the error to end with.
    pub(super) fn answer(&mut self, attempt: &mut Attempt<'a>, error: &TransportError) -> Result<(), TransportError> {
        self.resends += 1;
        let refusal = error.refusal();
        if self.resends > MAX_RESENDS {
            return Err(self.guessing.as_ref().map_or(error, |guessing| &guessing.error).clone());
        }
        if drop_named_features(attempt, &refusal) {
            return Ok(());
        }
        let cause = error.reading();
        if self.mend(attempt, &cause, error) {
            return Ok(());
        }
        let is_stale_container = error.status() == Some(500) && can_drop_container(attempt);
        let guesses = match cause {
            _ if self.is_guessing()
                && refusal.is_bad_request()
                && !matches!(cause, Cause::Account | Cause::Settings | Cause::Throttled) =>
            {
                Vec::new()
            }
            Cause::Unknown | Cause::File | Cause::RemoteFiles => self.guesses(attempt, &cause, error),
            Cause::Unavailable if is_stale_container && !self.is_guessing() => {
                // The API can fail like this for a container that has gone.
                attempt.container = None;
                self.guessing =
                    Some(Guessing { start: attempt.clone(), error: error.clone(), guesses: VecDeque::new() });
                return Ok(());
            }
            _ if self.guessing.as_ref().is_some_and(|guessing| guessing.error.status() == error.status()) => Vec::new(),
            _ => return Err(error.clone()),
        };
        self.guessing.get_or_insert_with(|| Guessing {
            start: attempt.clone(),
            error: error.clone(),
            guesses: guesses.into(),
        });
        self.next_guess(attempt, error)
    }

    /// Also for when the last change has led to a request that was refused before.
    pub(super) fn next_guess(
        &mut self,
        attempt: &mut Attempt<'a>,
        error: &TransportError,
    ) -> Result<(), TransportError> {
        let Some(guessing) = &mut self.guessing else { return Err(error.clone()) };
        let Some(guess) = guessing.guesses.pop_front() else { return Err(guessing.error.clone()) };
        *attempt = guessing.start.clone();
        let reason = guessing.error.message();
        match guess {
            Guess::Extras => drop_extras(attempt),
            Guess::SetAside(places) => set_aside(&mut attempt.draft, &places, reason),
            Guess::TooLong => {
                // A cut could remove a refused text by chance, and so prove a window that is not there.
                (attempt.may_cut, attempt.trusts_server) = (false, false);
                attempt.narrow_window(below(attempt.limits().predict(attempt.draft.size())));
            }
            Guess::Everything(places) => {
                set_aside(&mut attempt.draft, &places, reason);
                if attempt.draft.revision != guessing.start.draft.revision {
                    drop_extras(attempt);
                }
            }
        }
        Ok(())
    }

    /// Whether the cause is one that can be acted on.
    fn mend(&self, attempt: &mut Attempt<'a>, cause: &Cause, error: &TransportError) -> bool {
        let (size, revision) = (attempt.draft.size(), attempt.draft.revision);
        match cause {
            Cause::Blocks(paths) if paths.iter().any(|path| attempt.draft.view.is_tool_change(path.message)) => {
                attempt.known.note_lack(Feature::ToolChanges);
                attempt.refresh();
            }
            Cause::Blocks(paths) => {
                self.set_aside_paths(attempt, paths, error.message());
                return attempt.draft.revision != revision || !attempt.draft.view.options().sends_compaction;
            }
            Cause::BoundThinking(path) => drop_bound_thinking(attempt, *path),
            Cause::TooLong { tokens, window } => note_too_long(attempt, *tokens, *window),
            Cause::TooManyBytes => attempt.known.max_bytes = Some(below(size.bytes)),
            Cause::TooManyFiles if size.files > 1 => attempt.known.max_files = Some(below(size.files)),
            Cause::Container if can_drop_container(attempt) => attempt.container = None,
            Cause::Prefill if attempt.draft.ends_in_reply() && !attempt.has_open_server_call => {
                attempt.draft.retrim(|trims, transcript| trims.continued.extend(transcript.len().checked_sub(1)));
            }
            _ => return false,
        }
        true
    }

    fn set_aside_paths(&self, attempt: &mut Attempt<'a>, paths: &[Path], reason: &str) {
        let view = &attempt.draft.view;
        let mut places: Vec<Place> = paths.iter().flat_map(|path| view.places_at(*path)).collect();
        if places.is_empty() && view.last_compaction().is_some() {
            attempt.known.note_lack(Feature::Compaction);
            attempt.refresh();
            return;
        }
        // A server that names one bad file at a time could use up the tries.
        if self.resends + 1 >= MAX_RESENDS {
            let suspects = Suspects::new(&attempt.draft, reason);
            if places.iter().all(|place| suspects.files.contains(place)) {
                places.extend(suspects.new_files.into_iter().chain(suspects.remote_files));
            }
        }
        set_aside(&mut attempt.draft, &places, reason);
    }

    fn guesses(&self, attempt: &Attempt<'a>, cause: &Cause, error: &TransportError) -> Vec<Guess> {
        let suspects = Suspects::new(&attempt.draft, error.message());
        let mut guesses = vec![Guess::SetAside(suspects.quoted)];
        let is_about_form = error.refusal().may_be_about_a_field();
        if *cause == Cause::Unknown && is_about_form && has_extras(attempt) {
            guesses.push(Guess::Extras);
        }
        if *cause != Cause::RemoteFiles {
            guesses.push(Guess::SetAside(suspects.new_files));
        }
        guesses.push(Guess::SetAside(suspects.remote_files));
        if *cause != Cause::RemoteFiles {
            guesses.push(Guess::SetAside(suspects.files));
            if *cause == Cause::Unknown && attempt.limits().predict(attempt.draft.size()) > MIN_WINDOW {
                guesses.push(Guess::TooLong);
            }
            guesses.extend([Guess::SetAside(suspects.new_results), Guess::Everything(suspects.everything)]);
        }
        let mut distinct: Vec<Guess> = Vec::new();
        for guess in guesses {
            if guess != Guess::SetAside(Vec::new()) && !distinct.contains(&guess) {
                distinct.push(guess);
            }
        }
        let spare = (MAX_RESENDS + 1 - self.resends).saturating_sub(distinct.len());
        split_first_group(distinct, spare)
    }
}

/// Spends the tries that are left over on parts of the likeliest group, so that one bad block costs few good ones.
fn split_first_group(mut guesses: Vec<Guess>, spare: usize) -> Vec<Guess> {
    let first = guesses.iter().position(|guess| matches!(guess, Guess::SetAside(places) if places.len() > 1));
    if let Some(index) = first.filter(|_| spare > 1)
        && let Guess::SetAside(places) = guesses[index].clone()
    {
        let parts = places.chunks(places.len().div_ceil(spare)).map(|part| Guess::SetAside(part.to_vec()));
        guesses.splice(index..index, parts);
    }
    guesses
}

/// A limit for what was refused at this size. It is never far below the real one.
fn below(refused: u64) -> u64 {
    refused - refused.div_ceil(4)
}

fn drop_named_features(attempt: &mut Attempt<'_>, refusal: &Refusal<'_>) -> bool {
    // The `wait` tool stands last.
    let is_named = |feature: Feature| {
        refusal.names(feature) || feature == Feature::AsyncTools && refusal.is_about_tool(attempt.tools().len())
    };
    let named: Vec<Feature> =
        FEATURES.into_iter().filter(|feature| attempt.uses(*feature) && is_named(*feature)).collect();
    for feature in &named {
        attempt.known.note_lack(*feature);
    }
    attempt.refresh();
    !named.is_empty()
}

fn unproven_features(attempt: &Attempt<'_>) -> Vec<Feature> {
    FEATURES.into_iter().filter(|feature| attempt.uses(*feature) && !attempt.known.is_proven(*feature)).collect()
}

fn has_extras(attempt: &Attempt<'_>) -> bool {
    !unproven_features(attempt).is_empty() || can_drop_container(attempt)
}

fn drop_extras(attempt: &mut Attempt<'_>) {
    for feature in unproven_features(attempt) {
        attempt.known.note_lack(feature);
    }
    if can_drop_container(attempt) {
        attempt.container = None;
    }
    attempt.refresh();
}

/// A call that waits in the container would be lost with it.
fn can_drop_container(attempt: &Attempt<'_>) -> bool {
    attempt.container.is_some() && !attempt.has_open_server_call && !attempt.draft.answers_code()
}

fn drop_bound_thinking(attempt: &mut Attempt<'_>, path: Option<Path>) {
    attempt.known.binds_thinking = true;
    attempt.has_prefix_changed = true;
    if !attempt.drops_stale_thinking && attempt.may_use(Feature::ThinkingBinding) {
        attempt.drops_stale_thinking = true;
    } else {
        let first = path.and_then(|path| attempt.draft.view.places_at(path).first().map(|place| place.message));
        attempt.draft.retrim(|trims, transcript| trims.spoil_from(first.unwrap_or(0), transcript));
    }
    attempt.refresh();
}

fn note_too_long(attempt: &mut Attempt<'_>, tokens: Option<u64>, window: Option<u64>) {
    let estimate = attempt.draft.size().tokens;
    let predicted = attempt.limits().predict(attempt.draft.size());
    let window = window.unwrap_or(below(predicted));
    // Where the server was to clear results and has not, its count says nothing of our estimate.
    if !attempt.uses(Feature::Clearing) {
        // The server may have counted `max_tokens` apart. The request must shrink in any case.
        let tokens = tokens.unwrap_or(predicted).max(window);
        attempt.measure = Some(Measure { tokens, estimate, matters: true });
    } else if tokens.is_some_and(|tokens| tokens > predicted + predicted / 4) {
        attempt.known.note_lack(Feature::Clearing);
    }
    attempt.narrow_window(window);
    attempt.known.window = lowest([attempt.known.window, Some(window)]);
    attempt.trusts_server = false;
}
