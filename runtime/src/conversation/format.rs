//! The trims and the measure in their saved form, and back.

use super::measure::Measure;
use super::trims::{Edit, Place, Summary, Trims, Window};
use crate::stored::v2;

/// `None` if there is nothing that format 1 cannot hold.
pub(super) fn save_context(trims: &Trims, measure: Option<Measure>) -> Option<v2::Context> {
    let measure = measure.filter(|measure| measure.matters);
    if *trims == Trims::default() && measure.is_none() {
        return None;
    }
    Some(v2::Context {
        summary: trims.summary.as_ref().map(|summary| v2::Summary {
            end: summary.end,
            messages: summary.head.clone(),
            kept: summary.kept.iter().map(|place| (place.message, place.block)).collect(),
        }),
        edits: trims.edits.iter().map(|(place, edit)| save_edit(*place, edit)).collect(),
        stale: trims.stale.iter().map(|range| (range.start, range.end)).collect(),
        continued: trims.continued.iter().copied().collect(),
        window: trims.window.as_ref().map(|window| v2::Window { model: window.model.clone(), tokens: window.tokens }),
        measure: measure.map(|measure| v2::Measure { tokens: measure.tokens, estimate: measure.estimate }),
    })
}

pub(super) fn load_context(context: v2::Context) -> (Trims, Option<Measure>) {
    let trims = Trims {
        summary: context.summary.map(|summary| Summary {
            end: summary.end,
            head: summary.messages,
            kept: summary.kept.into_iter().map(|(message, block)| Place::of_block(message, block)).collect(),
        }),
        edits: context.edits.into_iter().map(load_edit).collect(),
        stale: context.stale.into_iter().map(|(start, end)| start..end).collect(),
        continued: context.continued.into_iter().collect(),
        window: context.window.map(|window| Window { model: window.model, tokens: window.tokens }),
    };
    let measure =
        context.measure.map(|saved| Measure { tokens: saved.tokens, estimate: saved.estimate, matters: true });
    (trims, measure)
}

fn save_edit(place: Place, edit: &Edit) -> v2::Edit {
    let change = match edit {
        Edit::Note(text) => v2::Change::Note(text.clone()),
        Edit::Replace(text) => v2::Change::Replace(text.clone()),
        Edit::Cut(bytes) => v2::Change::Cut(*bytes),
        Edit::Omit => v2::Change::Omit,
        Edit::ClearedByServer => v2::Change::ClearedByServer,
    };
    v2::Edit { message: place.message, block: place.block, inner: place.inner, change }
}

fn load_edit(saved: v2::Edit) -> (Place, Edit) {
    let edit = match saved.change {
        v2::Change::Note(text) => Edit::Note(text),
        v2::Change::Replace(text) => Edit::Replace(text),
        v2::Change::Cut(bytes) => Edit::Cut(bytes),
        v2::Change::Omit => Edit::Omit,
        v2::Change::ClearedByServer => Edit::ClearedByServer,
    };
    (Place { message: saved.message, block: saved.block, inner: saved.inner }, edit)
}
