//! Replaces old results with notes, or has the API do that.

use toolwright_core::internal::util::excerpt;
use toolwright_core::internal::wire::{BlockRef, Kind};

use super::draft::{CallAndResult, Draft};
use super::limits::Gauge;
use super::trim::{Trim, TrimKind};
use crate::conversation::{Edit, Place};
use crate::paging::READ_RESULT;
use crate::wire::anthropic::rewrite::text_bytes;
use crate::wire::anthropic::size::Size;

/// The newest results that the model has seen stay, since it is probably still working from them.
const RECENT_RESULTS: usize = 3;
const RECENT_PERCENT: u64 = 20;
/// About that of a result with a note. One of up to twice this is not worth clearing.
const NOTE: Size = Size { tokens: 55, bytes: 220, messages: 0, files: 0, images: 0, large_images: 0 };

pub(super) struct Clearing {
    notes: Vec<(Place, Edit)>,
    pub(super) gain: u64,
    /// The API never clears the result of a call that ran in the background.
    has_async_result: bool,
}

impl Clearing {
    pub(super) fn plan(draft: &Draft, gauge: Gauge) -> Self {
        let unseen = draft.first_unseen();
        let mut answers = draft.answers();
        answers.retain(|answer| answer.result.kind == Kind::Result && answer.result.place.message < unseen);

        // The API clears up to a point, so what stays is whole messages.
        let (mut recent_results, mut recent_weight, mut end) = (0, 0, unseen);
        for message in answers.chunk_by(|one, other| one.result.place.message == other.result.place.message).rev() {
            recent_weight += message.iter().map(|answer| gauge.weigh(answer.result.size)).sum::<u64>();
            if recent_results >= RECENT_RESULTS || recent_weight > gauge.percent(RECENT_PERCENT) {
                break;
            }
            recent_results += message.len();
            end = message[0].result.place.message;
        }

        let mut clearing = Self { notes: Vec::new(), gain: 0, has_async_result: false };
        for answer in answers.into_iter().filter(|answer| answer.result.place.message < end) {
            let weight = gauge.weigh(answer.result.size);
            if weight > 2 * gauge.weigh(NOTE) && may_clear(draft, answer) {
                clearing.gain += weight - gauge.weigh(NOTE);
                clearing.has_async_result |= answer.result.block.has_status();
                clearing.notes.push((answer.result.place, note(draft, answer)));
            }
        }
        clearing
    }

    pub(super) fn apply(self, draft: &mut Draft) {
        take_over_from_server(draft);
        let trim = Trim::new(TrimKind::Cleared, self.notes.len());
        draft.edit(self.notes, Some(trim));
    }

    /// The API forgets between requests what it has cleared. Left alone, it would clear one more result on each
    /// turn and lose the cache each time, so we say how far to go.
    pub(super) fn leave_to_server(self, draft: &mut Draft) {
        // A place holds one edit, and undoing a cut would change what the model saw.
        if self.has_async_result || self.notes.iter().any(|(place, _)| draft.edit_at(*place).is_some()) {
            return self.apply(draft);
        }
        draft.report.push(Trim::by_server(TrimKind::Cleared, self.notes.len()));
        draft
            .retrim(|trims, _| trims.edits.extend(self.notes.iter().map(|(place, _)| (*place, Edit::ClearedByServer))));
    }
}

/// Puts our own notes where the server was asked to clear.
pub(super) fn take_over_from_server(draft: &mut Draft) {
    if draft.view.calls_since_clearing().is_none() {
        return;
    }
    let mut answers = draft.answers();
    answers.retain(|answer| draft.edit_at(answer.result.place) == Some(&Edit::ClearedByServer));
    let notes: Vec<(Place, Edit)> =
        answers.into_iter().map(|answer| (answer.result.place, note(draft, answer))).collect();
    forget_report(draft);
    let trim = Trim::new(TrimKind::Cleared, notes.len());
    draft.edit(notes, Some(trim));
}

/// For a server that has ignored the field: the model has just seen those results whole.
pub(crate) fn withdraw_server_clearing(draft: &mut Draft) {
    forget_report(draft);
    draft.retrim(|trims, _| trims.edits.retain(|_, edit| *edit != Edit::ClearedByServer));
}

fn forget_report(draft: &mut Draft) {
    draft.report.retain(|trim| !(trim.is_by_server() && trim.kind() == TrimKind::Cleared));
}

/// A tool's definition stands where its reference does, and a running call's result names its job.
fn may_clear(draft: &Draft, CallAndResult { call, result }: CallAndResult<'_>) -> bool {
    let block = result.block;
    !draft.keeps_results(call)
        && !block.is_running()
        && draft.original(result.place).is_none_or(|block| !block.holds_only(Kind::ToolReference))
        && !block.holds_only(Kind::BrowserState)
        && !matches!(draft.edit_at(result.place), Some(Edit::Note(_) | Edit::ClearedByServer))
}

fn note(draft: &Draft, CallAndResult { call, result }: CallAndResult<'_>) -> Edit {
    let name = excerpt(call.block.name().unwrap_or_default(), 128);
    let is_paging = draft.view.options().page_bytes.is_some();
    let bytes = text_bytes(if is_paging { draft.original(result.place).unwrap_or(result.block) } else { result.block });
    let held = match result.block.inner().filter(|inner| BlockRef::is_file(*inner)).count() {
        0 => format!("{bytes} bytes of text"),
        files => format!("{files} file(s) and {bytes} bytes of text"),
    };
    let way = match result.block.answers() {
        Some(id) if is_paging => format!("call `{READ_RESULT}` with the id `{id}`"),
        _ => "repeat the call, unless it changes something".to_owned(),
    };
    Edit::Note(format!("[Cleared to save room: {held} from `{name}`. To see it again, {way}.]"))
}
