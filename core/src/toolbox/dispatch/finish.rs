//! The last steps for every result: the hooks, the API's rules and the cap.

use std::time::Duration;

use super::failures::{edit_note, subject};
use crate::content::{Block, CallState, Caller, Failure, ToolCall, ToolResult};
use crate::tool::Call;
use crate::toolbox::index::ToolIndex;
use crate::toolbox::settings::Settings;
use crate::util::guard::catch;
use crate::util::json::is_blank;
use crate::util::marked_error::{Fatal, text_for_model};
use crate::wire::anthropic::results::conform;

/// The hooks get a valid result, and what they leave is made valid again.
pub(super) fn finish(
    tools: &ToolIndex,
    settings: &Settings,
    tool_call: &ToolCall<'_>,
    call: &Call,
    result: &mut ToolResult,
    duration: Duration,
    state: &CallState,
) {
    let is_defined = |name: &str| tools.can_refer_to(name);
    conform(result, tool_call, &is_defined);
    if settings.hides_errors
        && let Some(error) = result.error()
    {
        let shown = catch(|| text_for_model(error)).ok().flatten().filter(|text| !is_blank(text));
        result.set_content(shown.unwrap_or_else(|| format!("{} failed.", subject(tool_call))));
    }
    if result.is_error()
        && let Some(agent) = tools.get(&tool_call.name).and_then(|entry| entry.tool.agent.as_ref())
        && let Some(report) = (agent.report)(call)
    {
        result.set_content(format!("{}\n{report}", result.text()));
    }
    if let CallState::Edited(input) = state {
        result.prepend(&edit_note(input));
    }
    if !settings.after.is_empty() {
        // The panic may quote what the hook was to redact, so only the program sees it.
        if let Err(panic) = catch(|| settings.after.iter().for_each(|hook| hook(call, result, duration))) {
            let text =
                format!("{} may have run, but its result is withheld because a hook panicked.", subject(tool_call));
            let error = if result.is_fatal() { Fatal::new(panic).into() } else { panic.into() };
            *result = ToolResult::failed(tool_call, Failure::Panic, text).with_error(error);
        }
        conform(result, tool_call, &is_defined);
    }
    result.set_citations(settings.citations);
    if result.text().len() > settings.max_result_bytes || !result.blocks().is_empty() {
        cap(tools, settings, tool_call, result);
    }
}

fn cap(tools: &ToolIndex, settings: &Settings, tool_call: &ToolCall<'_>, result: &mut ToolResult) {
    if let Some(limit) = settings.max_paged_bytes
        && can_be_paged(tool_call, result)
    {
        result.cap_middle(limit.max(settings.max_result_bytes));
    } else if settings.keeps_both_ends || tools.for_call(tool_call).is_some_and(|entry| entry.tool.flags.keep_both_ends)
    {
        result.cap_middle(settings.max_result_bytes);
    } else {
        result.cap(settings.max_result_bytes);
    }
}

/// Code that calls a tool needs all of its result, and the API cites other blocks by their place. The runner
/// asks the same of a saved result, in its `paging` module.
fn can_be_paged(tool_call: &ToolCall<'_>, result: &ToolResult) -> bool {
    tool_call.caller != Caller::CodeExecution
        && result.blocks().iter().all(|block| matches!(block, Block::Text(_) | Block::Image(_)))
}
