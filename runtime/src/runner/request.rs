//! Builds a request without its messages, one step for each field that the runner fills.

use super::attempt::Attempt;
use crate::toolbox::Toolbox;
use crate::wire::anthropic::async_tools::{WAIT_TOOL, wait_entry};
use crate::wire::anthropic::body::{Body, MIN_COMPACTION_TOKENS, is_manual_thinking};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::tool_changes::INLINE_TOOLS_BETA;

/// A summary gets at least this, however short the program keeps its replies.
const SUMMARY_TOKENS: u64 = 4096;

pub(super) fn build(attempt: &Attempt<'_>, raised_max_tokens: Option<u64>) -> Body {
    let toolbox = &attempt.settings.turn.toolbox;
    let mut body = attempt.target.body.clone();
    tools(&mut body, attempt);
    tool_choice(&mut body, attempt);
    mcp_servers(&mut body, toolbox);
    container(&mut body, attempt);
    if attempt.uses(Feature::ThinkingBinding) {
        body.ask_to_drop_stale_thinking();
    }
    if let Some(tokens) = raised_max_tokens {
        body.set_max_tokens(tokens);
    }
    if attempt.uses(Feature::Cache) {
        body.set_cache_control();
    }
    if attempt.settings.checks_answer && attempt.lacks(Feature::OutputFormat) {
        body.move_output_schema_to_system();
    }
    context_management(&mut body, attempt);
    body
}

/// It has the same tools and system prompt, since the history's calls and thinking need them.
pub(super) fn build_for_summary(attempt: &Attempt<'_>) -> Body {
    let mut body = build(attempt, None);
    body.ask_for_plain_text();
    // Manual thinking has a budget that must stay below `max_tokens`.
    if !is_manual_thinking(body.thinking()) {
        body.set_max_tokens(body.max_tokens().max(SUMMARY_TOKENS).min(attempt.window() / 8).max(1));
    }
    body
}

fn tools(body: &mut Body, attempt: &Attempt<'_>) {
    if !attempt.tools().is_empty() {
        body.set_tools(attempt.tools());
        for key in Feature::all().filter(|feature| attempt.lacks(*feature)).filter_map(Feature::tool_key) {
            body.remove_from_tools(key);
        }
    }
    if attempt.uses(Feature::AsyncTools) && !attempt.settings.turn.toolbox.dispatcher().tools.has_name(WAIT_TOOL) {
        body.add_tool(wait_entry());
    }
    if attempt.uses(Feature::ToolChanges) {
        body.add_beta(INLINE_TOOLS_BETA);
    }
}

fn tool_choice(body: &mut Body, attempt: &Attempt<'_>) {
    if let Some(choice) = &attempt.settings.tool_choice
        && !attempt.settings.turn.toolbox.definitions().is_empty()
    {
        let mut choice = choice.to_raw();
        // Once the first call is made, a forced choice would never let the model finish.
        if !attempt.is_at_start_of_turn {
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

fn context_management(body: &mut Body, attempt: &Attempt<'_>) {
    let view = &attempt.draft.view;
    if attempt.uses(Feature::Clearing)
        && let Some(keep) = view.calls_since_clearing()
    {
        body.ask_to_clear(keep, &attempt.settings.turn.toolbox.tools_that_keep_results());
    }
    if attempt.uses(Feature::Compaction) {
        // The edit must go with a block that it made. We choose the moment for the next, so its trigger is out of reach.
        body.ask_to_compact(if attempt.asks_to_compact { MIN_COMPACTION_TOKENS } else { attempt.window() });
    }
    if view.last_compaction().is_some_and(|block| block.is_signed) {
        body.allow_signed_summary();
    }
}
