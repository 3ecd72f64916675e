//! What a reply shows of the server, and of the request's size.

use serde_json::Value;
use toolwright_core::internal::wire::{BlockRef, Kind, Reply, StopReason};

use super::attempt::Attempt;
use super::memory::Fact;
use super::silent_trims;
use crate::conversation::{Conversation, Measure};
use crate::window::{SummaryPlan, withdraw_server_clearing};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::size::Size;
use crate::wire::anthropic::usage::{context_tokens, input_tokens};

/// A smaller count for a reply that filled the window cannot be true.
const MIN_FILLED_WINDOW: u64 = 1000;

pub(super) enum Accepted {
    Answer,
    CompactionOnly,
}

/// Learns from a reply, and commits the attempt.
pub(super) fn accept(attempt: &mut Attempt<'_>, wire: &Value, conversation: &mut Conversation) -> Accepted {
    let Ok(reply) = Reply::read(wire) else { return Accepted::Answer };
    let compaction = reply.blocks().rfind(|block| block.kind() == Kind::Compaction);
    let has_summary = compaction.and_then(BlockRef::summary).is_some();
    // A summary that safeguards have blocked stops for `refusal`, so the block decides.
    let is_pause = attempt.uses(Feature::Compaction) && compaction.is_some() && reply.blocks().count() == 1;

    learn_features(attempt, &reply, compaction.is_some());
    if std::mem::take(&mut attempt.asks_to_compact) {
        attempt.has_compacted = true;
        if compaction.is_none() {
            attempt.learn(Fact::IgnoresCompaction);
        }
    } else if is_pause && !has_summary {
        // Nothing has changed, so sending again would end the same way. The limit on requests must see it.
        attempt.commit(conversation);
        return Accepted::Answer;
    }

    let plan = if is_pause { SummaryPlan::for_compaction(&attempt.draft, &attempt.limits()) } else { None };
    let is_answer = !is_pause || has_summary && plan.is_none();
    if let (Some(plan), Some(block), true) = (plan, compaction, has_summary) {
        plan.apply_compaction(&mut attempt.draft, block.0.clone());
    } else if attempt.target.is_translated() {
        measure_input(attempt, &reply);
    } else if compaction.is_none() {
        measure(attempt, &reply);
    }
    attempt.commit(conversation);
    if is_answer { Accepted::Answer } else { Accepted::CompactionOnly }
}

fn learn_features(attempt: &mut Attempt<'_>, reply: &Reply<'_>, has_compacted: bool) {
    for feature in Feature::all() {
        if attempt.uses(feature) && (feature != Feature::Clearing || reply.reports_clearing()) {
            attempt.learn(Fact::Has(feature));
        }
    }
    if attempt.uses(Feature::Clearing) && !reply.reports_clearing() && !has_compacted {
        attempt.learn(Fact::Lacks(Feature::Clearing));
        withdraw_server_clearing(&mut attempt.draft);
    }
    if let Some(feature) = attempt.probation.only_cure() {
        attempt.learn(Fact::CuredWithout(feature));
    }
}

fn measure(attempt: &mut Attempt<'_>, reply: &Reply<'_>) {
    let Some(tokens) = context_tokens(reply) else { return };
    let estimate = attempt.draft.size().tokens + reply.blocks().map(|block| Size::of_block(block).tokens).sum::<u64>();
    // Some gateways make their usage up. Only the server's own trimming explains a count this low.
    let is_trimmed = attempt.target.body.has_context_management() || attempt.draft.view.last_compaction().is_some();
    if tokens < estimate / 8 && !is_trimmed {
        return;
    }
    if reply.stop_reason() == StopReason::ContextWindowExceeded && tokens >= MIN_FILLED_WINDOW {
        attempt.narrow_window(tokens);
    }
    keep_count(attempt, tokens, estimate);
}

/// On another API, most of the output may be reasoning that the next request does not count.
fn measure_input(attempt: &mut Attempt<'_>, reply: &Reply<'_>) {
    let (tokens, estimate) = (input_tokens(reply.usage()), attempt.draft.size().tokens);
    if silent_trims::notice(attempt, tokens) || tokens == 0 || tokens < estimate / 8 {
        return;
    }
    keep_count(attempt, tokens, estimate);
}

fn keep_count(attempt: &mut Attempt<'_>, tokens: u64, estimate: u64) {
    attempt.learn(Fact::Took(tokens));
    let is_off = tokens.max(estimate) > attempt.window() / 2 && tokens.abs_diff(estimate) > estimate / 10;
    attempt.measure = Some(Measure { tokens, estimate, matters: is_off || attempt.target.profile.trims_silently });
}
