//! The changes that may cure a refusal which has repeated.

use super::facts::{can_drop_container, drop_bound_thinking};
use crate::conversation::Place;
use crate::runner::attempt::Attempt;
use crate::runner::features::OWN_FEATURES;
use crate::runner::probation::below;
use crate::transport::TransportError;
use crate::window::{Suspects, set_aside};
use crate::wire::anthropic::feature::Features;
use crate::wire::anthropic::refusal::{Cause, Path};
use crate::wire::anthropic::size::{BYTES_PER_TOKEN, Size};

/// A shorter request is not refused for its length by any server.
const MIN_WINDOW: u64 = 2000;
/// Nor is a smaller one called too long for its bytes.
const MIN_BYTES: u64 = 1_000_000;

#[derive(Clone, PartialEq)]
pub(super) enum Remedy {
    Without(Features),
    NoContainer,
    SetAside(Vec<Place>),
    /// To this window.
    Shorten(u64),
    /// These places, our own features and the container.
    Everything(Vec<Place>),
}

/// Acts on the cause that the server gives, and says whether that was possible. `changes` have been made so far.
pub(super) fn apply_stated_cause(
    attempt: &mut Attempt<'_>,
    cause: &Cause,
    error: &TransportError,
    size: Size,
    changes: usize,
    is_late: bool,
) -> bool {
    // A limit that is far off would use up the tries.
    let lower = |refused: u64| if changes <= 2 { below(refused) } else { refused / 2 };
    let predicted = attempt.limits().predict(size);
    // Bedrock has the same words for too many bytes.
    let is_mostly_files =
        size.bytes > MIN_BYTES.max(4 * BYTES_PER_TOKEN * size.tokens) && predicted < attempt.window() / 2;
    let revision = attempt.draft.revision;
    match cause {
        Cause::Blocks(paths) => {
            set_aside_paths(attempt, paths, error.message(), is_late);
            return attempt.draft.revision != revision;
        }
        Cause::BoundThinking(path) if attempt.has_thinking => drop_bound_thinking(attempt, *path),
        Cause::TooManyBytes => attempt.probation.guess.max_bytes = Some(lower(size.bytes)),
        Cause::TooLong { window: None, .. } if is_mostly_files => {
            attempt.probation.guess.max_bytes = Some(lower(size.bytes))
        }
        // The number was not believed, and the first guess has fallen short.
        Cause::TooLong { window: Some(stated), .. } if attempt.was_too_long && *stated < predicted => {
            shorten(attempt, *stated)
        }
        Cause::TooLong { .. } if predicted > MIN_WINDOW => shorten(attempt, lower(predicted)),
        Cause::TooManyFiles if size.files > 1 => attempt.probation.guess.max_files = Some(lower(size.files)),
        Cause::Container | Cause::Unavailable if can_drop_container(attempt) => attempt.container = None,
        _ => return false,
    }
    true
}

/// What to try for a refusal that gives no cause to act on, the least harmful first.
pub(super) fn remedies(attempt: &Attempt<'_>, cause: &Cause, error: &TransportError, tries: usize) -> Vec<Remedy> {
    let suspects = Suspects::new(&attempt.draft, error.message());
    let mut all = Vec::new();
    match cause {
        Cause::Beta => all = without_extras(attempt),
        Cause::RemoteFiles => all.extend([suspects.quoted, suspects.remote_files].map(Remedy::SetAside)),
        Cause::Unknown | Cause::File => {
            all.push(Remedy::SetAside(suspects.quoted));
            if *cause == Cause::Unknown && error.refusal().may_be_about_a_field() {
                all.extend(without_extras(attempt));
            }
            all.extend([suspects.new_files, suspects.remote_files, suspects.files].map(Remedy::SetAside));
            let tokens = if *cause == Cause::Unknown { attempt.limits().predict(attempt.draft.size()) } else { 0 };
            if tokens > MIN_WINDOW {
                all.push(Remedy::Shorten(below(tokens)));
            }
            all.push(Remedy::SetAside(suspects.new_results));
            // A chat that has moved to a small model can be many windows long.
            for window in [tokens / 4, tokens / 16] {
                if window > MIN_WINDOW {
                    all.push(Remedy::Shorten(window));
                }
            }
            all.push(Remedy::Everything(suspects.everything));
        }
        _ => {}
    }
    let mut distinct: Vec<Remedy> = Vec::new();
    for remedy in all {
        if remedy != Remedy::SetAside(Vec::new()) && !distinct.contains(&remedy) {
            distinct.push(remedy);
        }
    }
    let spare = tries.saturating_sub(distinct.len());
    split_first_group(distinct, spare)
}

pub(super) fn can_set_aside(attempt: &Attempt<'_>, paths: &[Path]) -> bool {
    let places: Vec<Place> = paths.iter().flat_map(|path| attempt.draft.view.places_at(*path)).collect();
    !set_aside(&mut attempt.draft.clone(), &places, "").is_empty()
}

pub(super) fn has_remedy(attempt: &Attempt<'_>, error: &TransportError) -> bool {
    remedies(attempt, &Cause::Unknown, error, 0).into_iter().any(|remedy| match remedy {
        Remedy::Everything(places) => !set_aside(&mut attempt.draft.clone(), &places, "").is_empty(),
        _ => true,
    })
}

pub(super) fn apply(attempt: &mut Attempt<'_>, remedy: Remedy, reason: &str) {
    match remedy {
        Remedy::Without(features) => drop_features(attempt, features),
        Remedy::NoContainer => attempt.container = None,
        Remedy::SetAside(places) => set_aside_places(attempt, &places, reason),
        Remedy::Shorten(window) => {
            // A cut could remove a refused text by chance, and so prove a window that is not there.
            attempt.may_cut = false;
            shorten(attempt, window);
        }
        Remedy::Everything(places) => {
            let revision = attempt.draft.revision;
            set_aside_places(attempt, &places, reason);
            if attempt.draft.revision == revision {
                return;
            }
            drop_features(attempt, unproven_features(attempt));
            if can_drop_container(attempt) {
                attempt.container = None;
            }
        }
    }
}

pub(super) fn drop_features(attempt: &mut Attempt<'_>, features: Features) {
    for feature in features.iter() {
        attempt.probation.guess.lacks.insert(feature);
        attempt.dropped.insert(feature);
    }
    attempt.refresh();
}

fn shorten(attempt: &mut Attempt<'_>, window: u64) {
    attempt.probation.guess.window = Some(window);
    attempt.was_too_long = true;
}

fn unproven_features(attempt: &Attempt<'_>) -> Features {
    OWN_FEATURES
        .into_iter()
        .filter(|feature| attempt.uses(*feature) && !attempt.server_limits.has.contains(*feature))
        .collect()
}

/// Each of the runner's own additions alone, so that a cure shows which it was, and then its features together.
fn without_extras(attempt: &Attempt<'_>) -> Vec<Remedy> {
    let features = unproven_features(attempt);
    let mut remedies: Vec<Remedy> = features.iter().map(|one| Remedy::Without(Features::from_iter([one]))).collect();
    if remedies.len() > 1 {
        remedies.push(Remedy::Without(features));
    }
    if can_drop_container(attempt) {
        remedies.push(Remedy::NoContainer);
    }
    remedies
}

fn set_aside_paths(attempt: &mut Attempt<'_>, paths: &[Path], reason: &str, is_late: bool) {
    let mut places: Vec<Place> = paths.iter().flat_map(|path| attempt.draft.view.places_at(*path)).collect();
    // A server that names one bad file at a time could use up the tries.
    if is_late && !places.is_empty() {
        let suspects = Suspects::new(&attempt.draft, reason);
        if places.iter().all(|place| suspects.files.contains(place)) {
            places.extend(suspects.new_files.into_iter().chain(suspects.remote_files));
        }
    }
    set_aside_places(attempt, &places, reason);
}

fn set_aside_places(attempt: &mut Attempt<'_>, places: &[Place], reason: &str) {
    let edited = set_aside(&mut attempt.draft, places, reason);
    attempt.probation.guess.set_aside.extend(edited);
}

/// Spends the tries that are left over on parts of the likeliest group, so that one bad block costs few good ones.
fn split_first_group(mut remedies: Vec<Remedy>, spare: usize) -> Vec<Remedy> {
    let first = remedies.iter().position(|remedy| matches!(remedy, Remedy::SetAside(places) if places.len() > 1));
    if spare > 1
        && let Some(index) = first
        && let Remedy::SetAside(places) = remedies[index].clone()
    {
        let parts = places.chunks(places.len().div_ceil(spare)).map(|part| Remedy::SetAside(part.to_vec()));
        remedies.splice(index..index, parts);
    }
    remedies
}
