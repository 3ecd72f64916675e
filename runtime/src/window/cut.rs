//! The last resort: shortens the largest blocks, all to one size.

use toolwright_core::internal::util::sort_by;
use toolwright_core::internal::wire::{Kind, Role};

use super::draft::Draft;
use super::files::{describe, files_in};
use super::limits::{Gauge, Unit};
use super::set_aside::omit_exchanges;
use super::trim::{Trim, TrimKind};
use crate::conversation::{Edit, Part, Place};
use crate::wire::anthropic::rewrite::text_bytes;
use crate::wire::anthropic::size::Size;

/// Room for a result's own fields and the notice of the cut.
const OVERHEAD: Size = Size { tokens: 55, bytes: 220, messages: 0, files: 0, images: 0, large_images: 0 };
const TOO_LARGE: &str = "too large for the context window";

pub(super) fn cut(draft: &mut Draft, gauge: Gauge) {
    if gauge.unit == Unit::Messages {
        return;
    }
    let latest = draft.latest_user_message();
    let mut parts = draft.view.parts();
    parts.retain(|part| match part.kind {
        _ if draft.edit_at(part.place) == Some(&Edit::ClearedByServer) => false,
        Kind::Result => true,
        Kind::Thinking | Kind::Compaction => false,
        _ if part.role == Role::System || Some(part.place.message) == latest => false,
        _ if text_bytes(part.block) > 0 || part.block.is_file() => true,
        // These can only go whole.
        _ => gauge.weigh(part.size) > gauge.percent(12),
    });
    let weights: Vec<u64> = parts.iter().map(|part| gauge.weigh(part.size)).collect();
    let staying = gauge.weigh(draft.size()).saturating_sub(weights.iter().sum());
    let goal = if staying < gauge.percent(70) { gauge.percent(80) } else { gauge.ceiling() };
    let level = match goal.checked_sub(staying) {
        Some(room) => common_level(weights, room).max(2 * gauge.weigh(OVERHEAD)),
        // Nothing would be enough, so the estimate or the window is probably wrong. Leave something to work with.
        None => gauge.percent(10).max(2 * gauge.weigh(OVERHEAD)),
    };

    let (mut edits, mut whole) = (Vec::new(), Vec::new());
    parts.retain(|part| gauge.weigh(part.size) > level);
    for part in &parts {
        match part.kind {
            Kind::Call | Kind::ServerCall | Kind::ServerResult => whole.push(part.place),
            _ => shorten(*part, gauge, level, &mut edits),
        }
    }
    edits.extend(omit_exchanges(draft, &whole, TOO_LARGE));
    edits.retain(|(place, edit)| is_new(draft.edit_at(*place), edit));
    let trim = Trim::new(TrimKind::Cut, parts.len());
    draft.edit(edits, Some(trim));
}

/// The highest level at which the weights, each held to it, fit the room.
fn common_level(mut weights: Vec<u64>, mut room: u64) -> u64 {
    sort_by(&mut weights, Ord::cmp);
    for (index, weight) in weights.iter().enumerate() {
        let share = room / (weights.len() - index) as u64;
        if *weight > share {
            return share;
        }
        room -= weight;
    }
    u64::MAX
}

fn shorten(part: Part<'_>, gauge: Gauge, level: u64, edits: &mut Vec<(Place, Edit)>) {
    let mut room = level.saturating_sub(gauge.weigh(OVERHEAD));
    let mut text_weight = gauge.weigh(part.size);
    for file in files_in(part) {
        let weight = gauge.weigh(Size::of_block(file.block));
        text_weight = text_weight.saturating_sub(weight);
        match room.checked_sub(weight) {
            Some(rest) => room = rest,
            None => {
                let note =
                    format!("[{} was left out: it is {TOO_LARGE}. Ask for less at a time.]", describe(file.block));
                edits.push((file.place, Edit::Replace(note)));
            }
        }
    }
    if text_weight <= room + gauge.weigh(OVERHEAD) || part.block.is_file() {
        return;
    }
    let text = text_bytes(part.block);
    // A cut keeps every inner block, so it cannot help where their number is the weight.
    let is_mostly_text = text > 0 && part.block.inner().count().saturating_mul(100) < gauge.text_bytes(level).max(500);
    let edit = match part.kind {
        _ if is_mostly_text => Edit::Cut((text as f64 * room as f64 / text_weight as f64) as usize),
        Kind::Result => Edit::Note(format!("[This result was left out: it is {TOO_LARGE}. Ask for less at a time.]")),
        _ => Edit::Replace(format!("[A part of this message was left out: it is {TOO_LARGE}.]")),
    };
    edits.push((part.place, edit));
}

/// A note is short already, and a cut must not take its place.
fn is_new(earlier: Option<&Edit>, edit: &Edit) -> bool {
    match (earlier, edit) {
        (Some(Edit::Cut(earlier)), Edit::Cut(bytes)) => bytes < earlier,
        (Some(_), Edit::Cut(_)) => false,
        _ => earlier != Some(edit),
    }
}
