//! Whether a call may run at all.

use std::borrow::Cow;

use serde_json::Value;

use super::aliases::check_input;
use super::failures::{denied, invalid_input, unavailable};
use super::scope::Scope;
use crate::content::{CallState, Caller, Failure, ToolCall, ToolResult};
use crate::rules::names::nearest;
use crate::toolbox::entry::Entry;
use crate::toolbox::index::ToolIndex;
use crate::toolbox::settings::Settings;
use crate::util::json::{listed, quoted};

/// The checked input, or the result that says why the call may not run.
#[inline]
pub(super) fn admit<'a>(
    entry: &Entry,
    settings: &Settings,
    scope: &Scope,
    tool_call: &'a ToolCall<'_>,
    state: &'a CallState,
) -> Result<Cow<'a, Value>, Box<ToolResult>> {
    let refuse = |reason: &str| Err(Box::new(unavailable(tool_call, reason)));
    match state {
        CallState::Denied(reason) => return Err(Box::new(denied(tool_call, reason))),
        CallState::Refused(result) | CallState::Answered(result) => return Err(Box::new(result.clone())),
        _ => {}
    }
    if scope.disables(entry.name()) || entry.is_toolset && entry.disables(&tool_call.name) {
        return refuse("it is switched off for now. Go on without it");
    }
    if !entry.allows(tool_call.caller) {
        let repair = if entry.allows(Caller::Direct) { "Call it directly" } else { "Call it from code execution" };
        return refuse(&format!("this caller may not use it. {repair}"));
    }
    if let Some(missing) = scope.missing_context(entry) {
        let detail = format!(" (`{missing}`, through `.context(..)` on the turn or the runner)");
        let detail = if settings.hides_errors { "" } else { &detail };
        return refuse(&format!(
            "the program did not give it the context that it needs{detail}. Calling it again will not help"
        ));
    }
    let input = if let CallState::Edited(input) = state { input } else { &*tool_call.input };
    check_input(entry, input, settings.leniency)
        .map_err(|problems| Box::new(invalid_input(entry, tool_call, &problems)))
}

#[cold]
pub(super) fn unknown_tool(tools: &ToolIndex, scope: &Scope, tool_call: &ToolCall<'_>) -> ToolResult {
    let text = match tool_call.toolset() {
        Some(toolset) => format!("There is no toolset named {}. Go on without it.", quoted(toolset)),
        None => {
            format!("There is no tool named {}. {}", quoted(&tool_call.name), suggest(tools, scope, &tool_call.name))
        }
    };
    ToolResult::failed(tool_call, Failure::UnknownTool, text)
}

fn suggest(tools: &ToolIndex, scope: &Scope, unknown: &str) -> String {
    let callable: Vec<&str> =
        tools.iter().filter(|entry| !entry.is_toolset && !scope.disables(entry.name())).map(Entry::name).collect();
    let in_code = |names: &[&str]| listed(names.iter().map(|name| format!("`{name}`")), 10);
    let near = nearest(unknown, callable.iter().copied());
    if !near.is_empty() {
        format!("Did you mean {}?", in_code(&near))
    } else if callable.is_empty() {
        "Go on without it.".to_owned()
    } else {
        format!("The tools are {}.", in_code(&callable))
    }
}
