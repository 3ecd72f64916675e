//! The last steps for every result: the hooks, the API's rules and the cap.

use std::time::Duration;

use super::failures::subject;
use crate::content::ToolUse;
use crate::guard::catch;
use crate::toolbox::Inner;
use crate::{Call, Failure, ToolResult};

impl Inner {
    /// The hooks get a valid result, and what they leave is made valid again.
    pub(super) fn finish(&self, request: &ToolUse<'_>, call: &Call, result: &mut ToolResult, duration: Duration) {
        let is_defined =
            |name: &str| self.names.contains_key(name) && self.entry(name).is_none_or(|entry| !entry.is_toolset);
        result.conform(request, &is_defined);
        if self.settings.hides_errors && result.error().is_some() {
            result.set_content(format!("{} failed.", subject(request)));
        }
        if !self.settings.after.is_empty() {
            // The panic may quote what the hook was to redact, so only the program sees it.
            if let Err(panic) = catch(|| self.settings.after.iter().for_each(|hook| hook(call, result, duration))) {
                let text =
                    format!("{} may have run, but its result is withheld because a hook panicked.", subject(request));
                *result = ToolResult::failed(request, Failure::Panic, text).with_error(panic.into());
            }
            result.conform(request, &is_defined);
        }
        if self.settings.citations {
            result.enable_citations();
        }
        result.cap(self.settings.max_result_bytes);
    }
}
