//! A model's trims and guesses in their saved form, and back.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::guess::{Before, Guess, KeptGuess};
use super::lane::{FallbackLane, Lane};
use super::measure::Measure;
use super::trims::{Edit, Place, Summary, ToolHistory, Trims, Window};
use super::validate::check_trims;
use crate::stored::{keys, v2};
use crate::util::tree::tree;
use crate::wire::anthropic::feature::Feature;

pub(crate) fn save_context(trims: &Trims, measure: Option<Measure>) -> v2::Context {
    v2::Context {
        summary: trims.summary.as_ref().map(|summary| v2::Summary {
            end: summary.end,
            messages: summary.head.clone(),
            kept: summary.kept.iter().map(|place| (place.message, place.block)).collect(),
        }),
        edits: trims.edits.iter().map(|(place, edit)| save_edit(*place, edit)).collect(),
        stale: trims.stale.iter().map(|range| (range.start, range.end)).collect(),
        continued: trims.continued.iter().copied().collect(),
        stopped: trims.stopped.iter().copied().collect(),
        window: trims.window.as_ref().map(|window| v2::Window {
            model: window.model.clone(),
            tokens: window.tokens,
            stated: window.is_stated,
        }),
        measure: measure.map(|measure| v2::Measure { tokens: measure.tokens, estimate: measure.estimate }),
        tools: trims.tools.as_ref().map(|tools| v2::Tools {
            first: tools.first.to_vec(),
            changes: tools.changes.clone().into_iter().collect(),
        }),
    }
}

pub(super) fn load_context(context: v2::Context) -> (Trims, Option<Measure>) {
    let trims = Trims {
        summary: context.summary.map(|summary| Summary {
            end: summary.end,
            head: summary.messages,
            kept: summary.kept.into_iter().map(|(message, block)| Place::of_block(message, block)).collect(),
        }),
        edits: tree(context.edits.into_iter().map(load_edit)),
        stale: context.stale.into_iter().map(|(start, end)| start..end).collect(),
        continued: tree(context.continued),
        stopped: tree(context.stopped),
        window: context.window.map(|window| Window {
            model: window.model,
            tokens: window.tokens,
            is_stated: window.stated,
        }),
        tools: context.tools.map(|tools| ToolHistory { first: Arc::new(tools.first), changes: tree(tools.changes) }),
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

pub(crate) fn save_guess(kept: &KeptGuess) -> keys::Guess {
    let save_place = |place: &Place| [place.message, place.block].into_iter().chain(place.inner).collect();
    let save_before = |before: &Before| keys::Before {
        length: before.length,
        context: save_context(&before.trims, None),
        container: before.container.clone(),
        drop_stale_thinking: before.drops_stale_thinking,
        guess: before.guess.as_deref().map(save_guess),
    };
    keys::Guess {
        model: kept.model.clone(),
        window: kept.guess.window,
        max_bytes: kept.guess.max_bytes,
        max_files: kept.guess.max_files,
        lacks: kept.guess.lacks.iter().map(|feature| feature.name().to_owned()).collect(),
        set_aside: kept.guess.set_aside.iter().map(save_place).collect(),
        refusals: kept.refusals.iter().map(|refusal| format!("{refusal:x}")).collect(),
        due: kept.due,
        tries: kept.tries,
        before: kept.before.as_ref().map(save_before).map(Box::new),
    }
}

/// `Err` has the place and the cause of the damage.
pub(super) fn load_guess(saved: keys::Guess, messages: &[Value]) -> Result<Arc<KeptGuess>, String> {
    let load_place = |numbers: &Vec<usize>| match numbers[..] {
        [message, block] => Ok(Place::of_block(message, block)),
        [message, block, inner] => Ok(Place::of_block(message, block).inside(inner)),
        _ => Err(format!("guess.set_aside: {numbers:?} is not a place")),
    };
    let guess = Guess {
        window: saved.window,
        max_bytes: saved.max_bytes,
        max_files: saved.max_files,
        lacks: Feature::all().filter(|feature| saved.lacks.iter().any(|name| name == feature.name())).collect(),
        set_aside: tree(saved.set_aside.iter().map(load_place).collect::<Result<Vec<Place>, String>>()?),
    };
    let refusals = saved.refusals.iter().filter_map(|text| u64::from_str_radix(text, 16).ok()).collect();
    let before = saved.before.map(|before| load_before(*before, messages)).transpose()?;
    Ok(Arc::new(KeptGuess { model: saved.model, guess, refusals, due: saved.due, tries: saved.tries, before }))
}

fn load_before(saved: keys::Before, messages: &[Value]) -> Result<Before, String> {
    let (trims, _) = load_context(saved.context);
    check_trims(&trims, messages).map_err(|fault| format!("guess.before.{fault}"))?;
    Ok(Before {
        length: saved.length,
        trims: Arc::new(trims),
        container: saved.container,
        drops_stale_thinking: saved.drop_stale_thinking,
        guess: saved.guess.map(|guess| load_guess(guess, messages)).transpose()?,
    })
}

pub(crate) fn save_fallbacks(fallbacks: &BTreeMap<String, FallbackLane>) -> BTreeMap<String, keys::Fallback> {
    let save = |FallbackLane { lane, measure, seen, container }: &FallbackLane| keys::Fallback {
        context: save_context(&lane.trims, *measure),
        guess: lane.guess.as_deref().map(save_guess),
        prefix_hash: lane.prefix_hash.clone(),
        drop_stale_thinking: lane.drops_stale_thinking,
        seen: *seen,
        container: container.clone().map(Option::unwrap_or_default),
    };
    tree(fallbacks.iter().map(|(name, fallback)| (name.clone(), save(fallback))))
}

pub(super) fn load_fallback(saved: keys::Fallback, messages: &[Value]) -> Result<FallbackLane, String> {
    let (trims, measure) = load_context(saved.context);
    check_trims(&trims, messages)?;
    let lane = Lane {
        trims: Arc::new(trims),
        guess: saved.guess.map(|guess| load_guess(guess, messages)).transpose()?,
        prefix_hash: saved.prefix_hash,
        drops_stale_thinking: saved.drop_stale_thinking,
    };
    let container = saved.container.map(|id| if id.is_empty() { None } else { Some(id) });
    Ok(FallbackLane { lane, measure, seen: saved.seen, container })
}
