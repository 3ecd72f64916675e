//! Leaves out what a server refuses, and tells the model. A place that is refused again loses more.

use std::collections::{HashMap, HashSet};

use toolwright_core::internal::util::excerpt;
use toolwright_core::internal::wire::{Kind, Role};

use super::draft::Draft;
use super::files::describe;
use super::trim::{Trim, TrimKind};
use crate::conversation::{Edit, Part, Place};

const REFUSED: &str = "refused by the server";

/// Returns the places that it has edited.
///
/// `reason` is the server's message. It is passed on only about a file, since it may quote a refused text.
pub(crate) fn set_aside(draft: &mut Draft, places: &[Place], reason: &str) -> HashSet<Place> {
    let parts: HashMap<Place, Part<'_>> = draft.view.parts().into_iter().map(|part| (part.place, part)).collect();
    let latest = draft.latest_user_message();
    let (mut edits, mut exchanges) = (Vec::new(), Vec::new());
    let mut first_thinking: Option<Place> = None;
    for place in places.iter().copied() {
        let Some(part) = parts.get(&Place { inner: None, ..place }) else { continue };
        let is_noted = matches!(draft.edit_at(place), Some(Edit::Note(_) | Edit::Replace(_)));
        let block = place.inner.and_then(|inner| part.block.inner().nth(inner)).unwrap_or(part.block);
        match part.kind {
            _ if matches!(block.kind(), Kind::Image | Kind::Document) => {
                let note = format!(
                    "[{} was left out, because the server refused it: {:?}. Do not ask for the same one again.]",
                    describe(block),
                    excerpt(reason, 300),
                );
                edits.push((place, Edit::Replace(note)));
            }
            Kind::Result if is_noted && place.inner.is_none() => exchanges.push(place),
            Kind::Result => {
                let note = format!("[The tool ran, but its result was {REFUSED}, and was left out. Try another way.]");
                edits.push((part.place, Edit::Note(note)));
            }
            Kind::Call | Kind::ServerCall => exchanges.push(place),
            Kind::ServerResult => {
                exchanges.push(place);
                // This stands if it has no call.
                edits.push((place, Edit::Omit));
            }
            Kind::Thinking => first_thinking = Some(first_thinking.map_or(place, |first| first.min(place))),
            Kind::Text if Some(place.message) == latest && !is_noted => {}
            Kind::Compaction => {
                edits.push((place, part.block.summary().map_or(Edit::Omit, |text| Edit::Replace(text.into()))))
            }
            _ if is_noted || part.role == Role::System => edits.push((place, Edit::Omit)),
            _ => {
                edits.push((place, Edit::Replace(format!("[A part of this message was {REFUSED}, and was left out.]"))))
            }
        }
    }
    edits.extend(omit_exchanges(draft, &exchanges, REFUSED));
    if let Some(first) = first_thinking {
        // The API lets a client drop the newest thinking, but none in between.
        let later = parts.iter().filter(|(place, part)| **place >= first && part.kind == Kind::Thinking);
        edits.extend(later.map(|(place, _)| (*place, Edit::Omit)));
    }
    let edited: HashSet<Place> = edits.iter().map(|(place, _)| *place).collect();
    draft.edit(edits, Some(Trim::new(TrimKind::SetAside, edited.len())));
    edited
}

/// Leaves out each call that has a part at one of these places, with its results. One that still waits stays.
pub(super) fn omit_exchanges(draft: &Draft, places: &[Place], why: &str) -> Vec<(Place, Edit)> {
    let places: HashSet<&Place> = places.iter().collect();
    let answers = draft.answers();
    let involved = answers.iter().filter(|one| places.contains(&one.call.place) || places.contains(&one.result.place));
    let calls: HashSet<Place> = involved.map(|answer| answer.call.place).collect();
    let mut edits = Vec::new();
    for answer in answers.iter().filter(|answer| calls.contains(&answer.call.place)) {
        let name = excerpt(answer.call.block.name().unwrap_or_default(), 128);
        let note = format!("[A call of {name:?} and its result were {why}, and were left out. The call was made.]");
        edits.push((answer.call.place, Edit::Omit));
        edits.push((answer.result.place, Edit::Replace(note)));
    }
    edits
}

/// The API refuses a reference to a tool that the request does not define.
pub(super) fn set_aside_lost_references(draft: &mut Draft) {
    if draft.view.references().all(|name| draft.defines(name)) || draft.has_foreign_tools() {
        return;
    }
    let (mut edits, mut searches) = (Vec::new(), Vec::new());
    for part in draft.view.parts() {
        if part.block.references().all(|name| draft.defines(name)) {
            continue;
        }
        if part.kind == Kind::Result {
            edits.push((
                part.place,
                Edit::Note("[This result loaded tools that have since changed. Search again.]".into()),
            ));
        } else {
            searches.push(part.place);
        }
    }
    edits.extend(omit_exchanges(draft, &searches, "about tools that have since changed"));
    let trim = Trim::new(TrimKind::SetAside, edits.len());
    draft.edit(edits, Some(trim));
}
