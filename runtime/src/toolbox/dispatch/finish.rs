//! The last steps for every result: the hooks, the API's rules and the cap.

use std::time::Duration;

use super::failures::subject;
use crate::content::{Failure, ToolCall, ToolResult};
use crate::tool::Call;
use crate::toolbox::index::ToolIndex;
use crate::toolbox::settings::Settings;
use crate::util::guard::catch;
use crate::wire::anthropic::results::conform;

/// The hooks get a valid result, and what they leave is made valid again.
pub(super) fn finish(
    tools: &ToolIndex,
    settings: &Settings,
    tool_call: &ToolCall<'_>,
    call: &Call,
    result: &mut ToolResult,
    duration: Duration,
) {
    let is_defined = |name: &str| tools.can_refer_to(name);
    conform(result, tool_call, &is_defined);
    if settings.hides_errors && result.error().is_some() {
        result.set_content(format!("{} failed.", subject(tool_call)));
    }
    if !settings.after.is_empty() {
        // The panic may quote what the hook was to redact, so only the program sees it.
        if let Err(panic) = catch(|| settings.after.iter().for_each(|hook| hook(call, result, duration))) {
            let text =
                format!("{} may have run, but its result is withheld because a hook panicked.", subject(tool_call));
            *result = ToolResult::failed(tool_call, Failure::Panic, text).with_error(panic.into());
        }
        conform(result, tool_call, &is_defined);
    }
    result.set_citations(settings.citations);
    result.cap(settings.max_result_bytes);
}
