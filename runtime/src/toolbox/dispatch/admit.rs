//! Whether a call may run at all.

use std::borrow::Cow;

use serde_json::Value;

use super::failures::{denied, invalid_input, unavailable};
use super::{Permit, Scope};
use crate::content::{Caller, Failure, ToolCall, ToolResult};
use crate::rules::names::nearest;
use crate::tool::Call;
use crate::toolbox::{Entry, ToolboxInner};
use crate::util::json::{listed, quoted};

impl ToolboxInner {
    /// The tool and its checked input, or the result that says why it may not run.
    #[inline]
    pub(super) fn admit<'a>(
        &self,
        entry: Option<&'a Entry>,
        scope: &Scope,
        tool_call: &ToolCall<'a>,
        call: &Call,
        permit: &Permit,
    ) -> Result<(&'a Entry, Cow<'a, Value>), Box<ToolResult>> {
        let entry = entry.ok_or_else(|| self.unknown_tool(scope, tool_call))?;
        let refuse = |reason: &str| Err(Box::new(unavailable(tool_call, reason)));
        match permit {
            Permit::Denied(reason) => return Err(Box::new(denied(tool_call, reason))),
            Permit::Barred(reason) => return refuse(reason),
            _ => {}
        }
        if scope.disables(entry) || entry.is_toolset && entry.disables(tool_call.name) {
            return refuse("it is switched off for now. Go on without it");
        }
        if !entry.allows(tool_call.caller) {
            let repair = if entry.allows(Caller::Direct) { "Call it directly" } else { "Call it from code execution" };
            return refuse(&format!("this caller may not use it. {repair}"));
        }
        if let Some((_, missing)) = entry.context.iter().find(|(id, _)| call.find(*id).is_none()) {
            let detail = format!(" (`{missing}`, through `.context(..)` on the turn or the runner)");
            let detail = if self.settings.hides_errors { "" } else { &detail };
            return refuse(&format!(
                "the program did not give it the context that it needs{detail}. Calling it again will not help"
            ));
        }
        match entry.checker.check(tool_call.input, self.settings.leniency) {
            Ok(input) => Ok((entry, input)),
            Err(problems) => Err(Box::new(invalid_input(tool_call, &problems))),
        }
    }

    #[cold]
    fn unknown_tool(&self, scope: &Scope, tool_call: &ToolCall<'_>) -> ToolResult {
        let callable = self.entries.iter().filter(|entry| !entry.is_toolset && !scope.disables(entry)).map(Entry::name);
        let in_code = |name: &str| format!("`{name}`");
        let repair = || match nearest(tool_call.name, callable.clone()) {
            near if !near.is_empty() => format!("Did you mean {}?", listed(near.into_iter().map(in_code), 10)),
            _ if callable.clone().next().is_none() => "Go on without it.".to_owned(),
            _ => format!("The tools are {}.", listed(callable.clone().map(in_code), 10)),
        };
        let text = match tool_call.toolset {
            Some(toolset) => format!("There is no toolset named {}. Go on without it.", quoted(toolset)),
            None => format!("There is no tool named {}. {}", quoted(tool_call.name), repair()),
        };
        ToolResult::failed(tool_call, Failure::UnknownTool, text)
    }
}

impl Scope {
    fn disables(&self, entry: &Entry) -> bool {
        self.disabled.iter().any(|name| name == entry.name())
    }
}
