//! The last steps for every result: the hooks, the API's rules and the cap.

use std::time::Duration;

use super::failures::subject;
use crate::content::{Failure, ToolCall, ToolResult};
use crate::tool::Call;
use crate::toolbox::ToolboxInner;
use crate::util::guard::catch;

impl ToolboxInner {
    /// The hooks get a valid result, and what they leave is made valid again.
    pub(super) fn finish(&self, tool_call: &ToolCall<'_>, call: &Call, result: &mut ToolResult, duration: Duration) {
        let is_defined =
            |name: &str| self.names.contains_key(name) && self.entry(name).is_none_or(|entry| !entry.is_toolset);
        result.conform(tool_call, &is_defined);
        if self.settings.hides_errors && result.error().is_some() {
            result.set_content(format!("{} failed.", subject(tool_call)));
        }
        if !self.settings.after.is_empty() {
            // The panic may quote what the hook was to redact, so only the program sees it.
            if let Err(panic) = catch(|| self.settings.after.iter().for_each(|hook| hook(call, result, duration))) {
                let text =
                    format!("{} may have run, but its result is withheld because a hook panicked.", subject(tool_call));
                *result = ToolResult::failed(tool_call, Failure::Panic, text).with_error(panic.into());
            }
            result.conform(tool_call, &is_defined);
        }
        if self.settings.citations {
            result.enable_citations();
        }
        result.cap(self.settings.max_result_bytes);
    }
}
