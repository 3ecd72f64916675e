//! What a refusal states, as far as the request bears it out. A passing error can have any words.

use serde_json::Value;
use toolwright_core::internal::{ToolboxExt, TurnExt};

use crate::conversation::Measure;
use crate::runner::attempt::Attempt;
use crate::runner::memory::{Fact, disproves};
use crate::transport::TransportError;
use crate::wire::anthropic::feature::{Feature, Features};
use crate::wire::anthropic::refusal::{Cause, Path};
use crate::wire::anthropic::size::{BYTES_PER_TOKEN, Size};

/// The API adds a prompt of its own for the tools.
const HIDDEN_TOKENS: u64 = 1000;

/// The features of the request that the refusal is about.
pub(super) fn named_features(attempt: &Attempt<'_>, error: &TransportError) -> Features {
    let (refusal, cause) = (error.refusal(), error.reading());
    let is_named = |feature: Feature| match &cause {
        Cause::Lacks(named) => feature == *named,
        Cause::Throttled | Cause::Unavailable | Cause::TooLong { .. } => false,
        Cause::Blocks(paths) if paths.iter().any(|path| attempt.draft.view.is_tool_change(path.message)) => {
            feature == Feature::ToolChanges
        }
        // A path to no block of the transcript is one to the summary.
        Cause::Blocks(paths) if paths.iter().all(|path| attempt.draft.view.places_at(*path).is_empty()) => {
            feature == Feature::Compaction && attempt.draft.view.last_compaction().is_some()
        }
        _ if feature == Feature::BuiltinTools => {
            let is_builtin = |entry: &Value| attempt.settings.turn.toolbox().behind_builtin(entry).is_some();
            let mut tools = attempt.tools().iter().enumerate();
            refusal.names(feature) || tools.any(|(index, entry)| is_builtin(entry) && refusal.is_about_tool(index))
        }
        // The `wait` tool stands last.
        _ => refusal.names(feature) || feature == Feature::AsyncTools && refusal.is_about_tool(attempt.tools().len()),
    };
    let sends_block = attempt.draft.view.last_compaction().is_some();
    let is_sent = |feature: Feature| attempt.uses(feature) || feature == Feature::Compaction && sends_block;
    Feature::all().filter(|feature| is_named(*feature) && is_sent(*feature)).collect()
}

/// Acts on the refusal if there is reason to believe it, and returns whether there was.
pub(super) fn believe(attempt: &mut Attempt<'_>, error: &TransportError, named: Features, size: Size) -> bool {
    if attempt.is_rerouted {
        return false;
    }
    if !named.is_empty() {
        return believe_lack(attempt, named);
    }
    if let Some(limit) = stated_output_limit(attempt, error) {
        attempt.learn(Fact::MaxOutput(limit));
        return true;
    }
    let names_container = attempt.container.as_ref().is_some_and(|id| error.message().contains(id));
    match error.reading() {
        Cause::TooLong { tokens, window: Some(window) } => {
            return believe_window(attempt, tokens, window, size);
        }
        Cause::BoundThinking(path) if attempt.has_thinking && attempt.is_imported => drop_bound_thinking(attempt, path),
        Cause::Container if names_container && can_drop_container(attempt) => attempt.container = None,
        Cause::Prefill if attempt.draft.ends_in_reply() && !attempt.has_open_server_call => {
            attempt.draft.retrim(|trims, transcript| trims.continued.extend(transcript.len().checked_sub(1)));
        }
        _ => return false,
    }
    true
}

/// Not for the model that `max_tokens` was chosen for.
pub(super) fn stated_output_limit(attempt: &Attempt<'_>, error: &TransportError) -> Option<u64> {
    if !attempt.target.is_stand_in() {
        return None;
    }
    let sent = attempt.target.body.max_tokens().min(attempt.server_limits.max_output_tokens.unwrap_or(u64::MAX));
    error.refusal().output_limit(sent)
}

/// Not if the server has taken the feature before.
fn believe_lack(attempt: &mut Attempt<'_>, named: Features) -> bool {
    if named.iter().any(|feature| attempt.server_limits.has.contains(feature)) {
        return false;
    }
    for feature in named.iter() {
        attempt.learn(Fact::Lacks(feature));
        attempt.dropped.insert(feature);
    }
    attempt.refresh();
    true
}

/// Not if the numbers cannot be those of this request, nor if the server has taken more.
fn believe_window(attempt: &mut Attempt<'_>, tokens: Option<u64>, window: u64, size: Size) -> bool {
    let (limits, is_clearing) = (attempt.limits(), attempt.uses(Feature::Clearing));
    let predicted = limits.predict(size);
    // The server may not have cleared what it was asked to.
    let most =
        if is_clearing { limits.predict(Size { tokens: size.bytes / BYTES_PER_TOKEN, ..size }) } else { predicted };
    let tolerance = if attempt.measure.is_some() { 2 } else { 4 };
    let possible = predicted / tolerance..=most.saturating_mul(tolerance).saturating_add(HIDDEN_TOKENS);
    // Some servers count `max_tokens` too.
    let max_tokens = attempt.target.body.max_tokens();
    let is_possible = match tokens {
        // The number may be that of the input, of a lowered `max_tokens`, or their sum.
        Some(tokens) if attempt.target.is_translated() => {
            (*possible.start()..=possible.end().saturating_add(max_tokens)).contains(&tokens)
        }
        Some(tokens) => possible.contains(&tokens) || possible.contains(&tokens.saturating_sub(max_tokens)),
        None => window <= possible.end().saturating_add(max_tokens),
    };
    if !is_possible || disproves(attempt.most_taken(), window) && attempt.server_limits.window != Some(window) {
        return false;
    }
    // Then `max_tokens` may be all that was too large, and a known window lowers it.
    let has_room = predicted < window / 2 && predicted + max_tokens > window && window < attempt.window();
    if attempt.target.is_translated() && has_room {
        attempt.narrow_window(window);
        attempt.learn(Fact::Window(window));
        return true;
    }
    if !is_clearing {
        // The request must shrink in any case.
        let tokens = tokens.unwrap_or(predicted).max(window);
        attempt.measure = Some(Measure { tokens, estimate: size.tokens, matters: true });
    } else if tokens.is_some_and(|tokens| tokens > predicted + predicted / 4) {
        attempt.learn(Fact::Lacks(Feature::Clearing));
    }
    attempt.narrow_window(window);
    attempt.learn(Fact::Window(window));
    attempt.was_too_long = true;
    true
}

pub(super) fn drop_bound_thinking(attempt: &mut Attempt<'_>, path: Option<Path>) {
    attempt.learn(Fact::BindsThinking);
    attempt.has_prefix_changed = true;
    if !attempt.drops_stale_thinking && attempt.may_use(Feature::ThinkingBinding) {
        attempt.drops_stale_thinking = true;
    } else {
        let first = path.and_then(|path| attempt.draft.view.places_at(path).first().map(|place| place.message));
        attempt.draft.retrim(|trims, transcript| trims.mark_stale_from(first.unwrap_or(0), transcript));
    }
    attempt.refresh();
}

/// A call that waits in the container would be lost with it.
pub(super) fn can_drop_container(attempt: &Attempt<'_>) -> bool {
    attempt.container.is_some() && !attempt.has_open_server_call && !attempt.draft.answers_code()
}
