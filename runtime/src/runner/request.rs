//! Builds a request without its messages, one step for each field that the runner fills.

use serde_json::Value;
use toolwright_core::Toolbox;
use toolwright_core::internal::util::sort_by;
use toolwright_core::internal::wire::{
    EntryRef, MessageRef, RawChoice, Role, WAIT_TOOL, is_manual_thinking, message, wait_entry,
};
use toolwright_core::internal::{ToolboxExt, TurnExt};

use super::attempt::Attempt;
use crate::window::{COMPACTION_INSTRUCTION, SUMMARY_INSTRUCTION};
use crate::wire::anthropic::body::{Body, MIN_COMPACTION_TOKENS};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::size::Size;
use crate::wire::anthropic::tool_changes::INLINE_TOOLS_BETA;

/// A summary gets at least this, however short the program keeps its replies.
const SUMMARY_TOKENS: u64 = 4096;
/// What a server's template may add to a short request.
const HIDDEN_TOKENS: u64 = 500;

/// How a request for a summary differs from the first.
#[derive(Clone, Copy)]
pub(super) struct SummaryRequest {
    /// Only once the model has made a call, since another `tool_choice` loses the cache.
    pub(super) forbids_calls: bool,
    pub(super) is_shorter: bool,
}

pub(super) fn build(attempt: &Attempt<'_>, raised_max_tokens: Option<u64>) -> Body {
    let mut body = build_without_edits(attempt, raised_max_tokens);
    context_management(&mut body, attempt, attempt.draft.view.calls_since_clearing());
    body
}

fn build_without_edits(attempt: &Attempt<'_>, raised_max_tokens: Option<u64>) -> Body {
    let toolbox = attempt.settings.turn.toolbox();
    let mut body = attempt.target.body.clone();
    // Manual thinking cannot begin in the middle of a turn, as it would after a change of model.
    let is_mid_turn = attempt.has_several_models
        && !attempt.target.is_translated()
        && is_manual_thinking(body.thinking())
        && attempt.draft.is_in_turn_without_thinking();
    if is_mid_turn || body.thinking_feature().is_some_and(|feature| attempt.fallback_lacks(feature)) {
        body.remove_thinking();
    }
    if attempt.fallback_lacks(Feature::Effort) {
        body.remove_output_setting("effort");
    }
    tools(&mut body, attempt);
    tool_choice(&mut body, attempt);
    mcp_servers(&mut body, toolbox);
    container(&mut body, attempt);
    if attempt.uses(Feature::ThinkingBinding) && !is_mid_turn {
        body.ask_to_drop_stale_thinking();
    }
    if let Some(tokens) = raised_max_tokens {
        body.set_max_tokens(tokens);
    }
    if let Some(limit) = attempt.server_limits.max_output_tokens {
        body.limit_max_tokens(limit);
    }
    if attempt.target.is_translated() {
        // Some servers refuse a request whose `max_tokens` does not fit the window too.
        let (window, tokens) = (attempt.window(), attempt.limits().predict(attempt.draft.size()));
        body.limit_max_tokens(window.saturating_sub(tokens + tokens / 4 + HIDDEN_TOKENS).max(window / 4));
    }
    if attempt.uses(Feature::Cache) {
        body.set_cache_control();
    }
    if attempt.settings.checks_answer && attempt.lacks(Feature::OutputFormat) {
        body.move_output_schema_to_system();
    }
    body
}

/// The whole request for a summary of the draft's first `length` messages, and its size.
///
/// It differs from the requests before it as little as it can, so that its history is read from the cache.
pub(super) fn build_for_summary(
    attempt: &Attempt<'_>,
    length: usize,
    max_bytes: usize,
    asked: SummaryRequest,
) -> (Body, Size) {
    let view = &attempt.draft.view;
    // A user's message may not follow a system message.
    let is_system = |message: &&Value| MessageRef(message).role() == Some(Role::System);
    let length = length - view.messages[..length].iter().rev().take_while(is_system).count();
    let size: Size = [attempt.draft.fixed, view.size_of_first(length)].into_iter().sum();

    let mut body = build_without_edits(attempt, None);
    context_management(&mut body, attempt, view.calls_since_clearing_in_first(length));
    body.ask_for_plain_text();
    if asked.forbids_calls || body.has_server_tool_with_effects() {
        body.forbid_calls();
    }
    // Manual thinking has a budget that must stay below `max_tokens`.
    if !is_manual_thinking(body.thinking()) {
        let usual = body.max_tokens().max(SUMMARY_TOKENS).min(attempt.window() / 8);
        let room = attempt.window().saturating_sub(attempt.limits().predict(size)) / 2;
        let tokens = if asked.is_shorter { room.clamp(usual, 2 * usual) } else { usual };
        body.set_max_tokens(
            tokens
                .min(attempt.server_limits.max_output_tokens.unwrap_or(attempt.target.profile.max_output_tokens()))
                .max(1),
        );
    }
    let mut instruction = SUMMARY_INSTRUCTION.to_owned();
    if asked.is_shorter {
        let words = (max_bytes as u64 / 12).min(body.max_tokens() / 6).max(1);
        instruction.push_str(&format!(" [Use at most {words} words. A longer summary is cut off.]"));
    }
    body.set_messages(view.messages[..length].iter().cloned().chain([message(Role::User, instruction)]).collect());
    (body, size)
}

fn tools(body: &mut Body, attempt: &Attempt<'_>) {
    if !attempt.tools().is_empty() {
        if attempt.loads_tools_itself() {
            body.set_tools(&loaded_tools(attempt));
            body.remove_from_tools("defer_loading");
        } else {
            body.set_tools(attempt.tools());
        }
        if attempt.spells_out_builtins() {
            body.spell_out_builtins(attempt.settings.turn.toolbox());
        }
        for key in Feature::all().filter(|feature| attempt.lacks(*feature)).filter_map(Feature::tool_key) {
            body.remove_from_tools(key);
        }
    }
    if attempt.uses(Feature::AsyncTools) && !attempt.settings.turn.toolbox().has_name(WAIT_TOOL) {
        body.add_tool(wait_entry());
    }
    if attempt.uses(Feature::ToolChanges) {
        body.add_beta(INLINE_TOOLS_BETA);
    }
}

/// What a search has found comes last, in the order of finding, so that the start of `tools` stays the same.
fn loaded_tools(attempt: &Attempt<'_>) -> Vec<Value> {
    let choice = attempt.settings.tool_choice.as_ref().map(RawChoice::of);
    let (mut tools, mut found) = (Vec::new(), Vec::new());
    for entry in attempt.tools() {
        let name = EntryRef(entry).name_in_toolbox();
        let is_forced = choice.as_ref().and_then(RawChoice::name) == Some(name);
        if is_forced || !attempt.settings.turn.toolbox().is_searchable(name) {
            tools.push(entry.clone());
        } else if let Some(order) = attempt.draft.view.loading_order(name) {
            found.push((order, entry));
        }
    }
    sort_by(&mut found, |one, other| one.0.cmp(&other.0));
    tools.extend(found.into_iter().map(|(_, entry)| entry.clone()));
    tools
}

fn tool_choice(body: &mut Body, attempt: &Attempt<'_>) {
    if let Some(choice) = &attempt.settings.tool_choice
        && !attempt.settings.turn.toolbox().definitions().is_empty()
    {
        let mut choice = RawChoice::of(choice);
        // Once the first call is made, a forced choice would never let the model finish.
        if !attempt.is_at_start_of_turn || attempt.fallback_lacks(Feature::ForcedToolChoice) {
            choice.relax();
        }
        body.set_tool_choice(choice);
    }
}

fn mcp_servers(body: &mut Body, toolbox: &Toolbox) {
    if !toolbox.mcp_servers().is_empty() {
        body.add_mcp_servers(toolbox.mcp_servers());
    }
}

fn container(body: &mut Body, attempt: &Attempt<'_>) {
    if let Some(id) = &attempt.container
        && (attempt.has_open_server_call || !body.refuses_container())
    {
        body.set_container(id);
    }
}

/// `keep` is the number of calls after the last result that the server is to clear.
fn context_management(body: &mut Body, attempt: &Attempt<'_>, keep: Option<usize>) {
    let view = &attempt.draft.view;
    if attempt.uses(Feature::Clearing)
        && let Some(keep) = keep
    {
        body.ask_to_clear(keep, &attempt.settings.turn.toolbox().tools_that_keep_results());
    }
    if attempt.uses(Feature::Compaction) {
        if attempt.asks_to_compact {
            body.ask_to_compact(MIN_COMPACTION_TOKENS, Some(COMPACTION_INSTRUCTION));
        } else {
            // The edit must go with a block that it made. We choose the moment for the next, so its trigger is out of reach.
            body.ask_to_compact(attempt.window(), None);
        }
    }
    if view.last_compaction().is_some_and(|block| block.is_signed) {
        body.allow_signed_summary();
    }
}
