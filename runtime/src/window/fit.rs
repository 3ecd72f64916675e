//! The order of the trims. Each loses the cache from where it falls, so they come seldom and in bulk.

use toolwright_core::internal::wire::Kind;

use super::clear::{Clearing, take_over_from_server};
use super::cut::cut;
use super::draft::Draft;
use super::files::fit_files;
use super::limits::{Gauge, Limits, Unit};
use super::set_aside::set_aside_lost_references;
use super::summary::{SummaryPlan, start_at_compaction};
use crate::wire::anthropic::body::MIN_COMPACTION_TOKENS;
use crate::wire::anthropic::size::Size;

/// The ways of trimming that this request may use.
#[derive(Clone, Copy)]
pub(crate) struct TrimOptions {
    pub(crate) server_clears: bool,
    /// Whether the server has been seen to clear, so that a request may count on it.
    pub(crate) is_clearing_proven: bool,
    pub(crate) server_compacts: bool,
    pub(crate) may_cut: bool,
    /// Whether the server has refused this request for its length.
    pub(crate) was_too_long: bool,
}

pub(crate) enum Step {
    Send,
    /// Send, and ask the API to compact first.
    Compact,
    /// Get this summary, and then fit again.
    Summarize(SummaryPlan),
}

pub(crate) fn fit(draft: &mut Draft, limits: &Limits, options: TrimOptions) -> Step {
    if !options.server_clears {
        take_over_from_server(draft);
    }
    if let Some(compaction) = draft.view.last_compaction() {
        let size = draft.size();
        let is_large = size.tokens.max(limits.predict(size)) > limits.tokens / 2 || size.bytes > limits.bytes / 2;
        if compaction.is_signed || is_large {
            start_at_compaction(draft, compaction.message);
        }
    }
    set_aside_lost_references(draft);
    fit_files(draft, limits);
    for unit in [Unit::Bytes, Unit::Messages, Unit::Tokens] {
        let gauge = limits.gauge(unit, draft.size());
        if gauge.weigh(draft.size()) <= gauge.trigger() {
            continue;
        }
        if let Some(step) = shrink_the_past(draft, limits, gauge, options) {
            return step;
        }
        if options.may_cut && gauge.weigh(draft.size()) > gauge.ceiling() {
            cut(draft, gauge);
        }
    }
    Step::Send
}

/// Clears old results, and returns the step that summarizes if that is not enough.
fn shrink_the_past(draft: &mut Draft, limits: &Limits, gauge: Gauge, options: TrimOptions) -> Option<Step> {
    let load = gauge.weigh(draft.size());
    let is_over = load > gauge.ceiling();
    let counts_tokens = gauge.unit == Unit::Tokens;
    if !counts_tokens {
        take_over_from_server(draft);
    }
    let clearing = Clearing::plan(draft, gauge);
    let rest = gauge.weigh(draft.size()).saturating_sub(clearing.gain);
    // A clearing that leaves the window half full would soon be followed by another.
    let is_enough = rest <= gauge.trigger() && rest.saturating_sub(gauge.weigh(unseen(draft))) <= gauge.percent(50);

    // Then no summary is bought. The window may be larger than we think, so the history goes whole at first.
    let is_hopeless = cannot_fit(draft, limits);
    let may_summarize = !is_hopeless || options.was_too_long || !counts_tokens;
    let needs_summary = !is_enough && may_summarize && SummaryPlan::new(draft, gauge, is_over).is_some();

    if needs_summary && !is_over {
        let is_long_enough = limits.predict(draft.size()) > MIN_COMPACTION_TOKENS + MIN_COMPACTION_TOKENS / 10;
        if options.server_compacts && counts_tokens && is_long_enough {
            return Some(Step::Compact);
        }
    } else if clearing.gain >= gauge.percent(10) || is_over && clearing.gain > 0 {
        // If the server ignores the field, the request must still fit.
        let is_safe = !is_over || options.is_clearing_proven;
        if options.server_clears && counts_tokens && is_safe && rest <= gauge.ceiling() {
            clearing.leave_to_server(draft);
            return None;
        }
        clearing.apply(draft);
        if rest <= gauge.trigger() {
            return None;
        }
    }
    if !needs_summary {
        return None;
    }
    let mut plan = SummaryPlan::new(draft, gauge, is_over)?;
    if is_hopeless {
        plan.request_length = None;
    }
    Some(Step::Summarize(plan))
}

/// Whether what is never trimmed is too much by itself.
pub(crate) fn cannot_fit(draft: &Draft, limits: &Limits) -> bool {
    let latest = draft.latest_user_message();
    let mut size = draft.fixed;
    for part in draft.view.parts() {
        if Some(part.place.message) == latest && part.kind == Kind::Text {
            size += part.size;
        }
    }
    limits.predict(size) > limits.window || size.bytes > limits.bytes
}

fn unseen(draft: &Draft) -> Size {
    let mut size = draft.view.size();
    size -= draft.view.size_of_first(draft.view.count_before(draft.first_unseen()));
    size
}
