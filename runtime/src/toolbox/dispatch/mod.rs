//! One call, from its block to its result. Every way out is a result that the API accepts.

mod admit;
mod failures;
mod finish;
mod invoke;
#[cfg(feature = "tracing")]
mod trace;

use std::borrow::Cow;
use std::time::Duration;

use serde_json::Value;

use self::failures::{NOBODY_TO_ASK, denied, panicked};
use self::invoke::{convert, input_of, now_if, start};
use super::{Decision, Entry, ToolboxInner};
use crate::content::{ToolCall, ToolResult};
use crate::tool::{Call, TypeMap};
use crate::util::guard::{Caught, catch, within};

/// What holds for one turn.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) context: TypeMap,
    pub(crate) disabled: Vec<String>,
}

pub(crate) static NO_SCOPE: Scope = Scope { context: TypeMap::EMPTY, disabled: Vec::new() };

/// What is already settled about running a call.
#[derive(Clone)]
pub(crate) enum Permit {
    /// Ask the approval hook if the tool needs it. The turn can pause.
    Ask,
    /// The same, where the turn cannot pause.
    AskNow,
    Allowed,
    Denied(String),
    /// It may not run, because of this.
    Barred(String),
}

pub(crate) enum Attempt {
    Done(ToolResult),
    /// It waits for a decision on this checked input.
    Pending(Value),
}

impl Attempt {
    /// The result of an attempt under [`Permit::AskNow`], which is never pending.
    #[inline]
    pub(crate) fn into_result(self, tool_call: &ToolCall<'_>) -> ToolResult {
        match self {
            Self::Done(result) => result,
            Self::Pending(_) => denied(tool_call, NOBODY_TO_ASK),
        }
    }
}

impl ToolboxInner {
    pub(crate) fn attempt(
        &self,
        scope: &Scope,
        tool_call: &ToolCall<'_>,
        permit: &Permit,
    ) -> impl Future<Output = Attempt> {
        let attempt = self.attempt_untraced(scope, tool_call, permit);
        #[cfg(feature = "tracing")]
        let attempt = trace::in_span(tool_call, self.settings.traces_payloads, attempt);
        attempt
    }

    /// One `async fn`, with the rare waits boxed: each layer of future costs a copy of its result.
    async fn attempt_untraced(&self, scope: &Scope, tool_call: &ToolCall<'_>, permit: &Permit) -> Attempt {
        let entry = self.entry_for(tool_call);
        let call = call_of(entry, scope, tool_call);
        let mut duration = Duration::ZERO;
        let mut result = 'result: {
            let (entry, value) = match self.admit(entry, scope, tool_call, &call, permit) {
                Ok(admitted) => admitted,
                Err(refusal) => break 'result *refusal,
            };
            if entry.tool.flags.approval && !matches!(permit, Permit::Allowed) {
                match self.ask(&call, &value).await {
                    Ok(Decision::Allow) => {}
                    Ok(Decision::Later) if matches!(permit, Permit::Ask) => {
                        return Attempt::Pending(value.into_owned());
                    }
                    Ok(Decision::Later) => break 'result denied(tool_call, NOBODY_TO_ASK),
                    Ok(Decision::Deny(reason)) => break 'result denied(tool_call, &reason),
                    Err(panic) => {
                        break 'result panicked(tool_call, "did not run, because its approval hook panicked", panic);
                    }
                }
            }
            if let Err(panic) = catch(|| self.settings.before.iter().for_each(|hook| hook(&call, &value))) {
                break 'result panicked(tool_call, "did not run, because a hook panicked", panic);
            }
            let input = input_of(entry, &value, &self.settings.state, &call);
            let started = now_if(!self.settings.after.is_empty());
            let running = start(entry, &input, &value, &call);
            let returned = match entry.tool.timeout.or(self.settings.timeout) {
                Some(limit) => Box::pin(within(limit, running)).await.ok_or(limit),
                None => Ok(running.await),
            };
            duration = started.map_or(Duration::ZERO, |started| started.elapsed());
            convert(tool_call, &input, returned)
        };
        self.finish(tool_call, &call, &mut result, duration);
        Attempt::Done(result)
    }

    fn ask(&self, call: &Call, input: &Value) -> Caught<'static, Decision> {
        Caught::new(|| match &self.settings.approval {
            Some(hook) => hook(call.clone(), input.clone()),
            None => Box::pin(std::future::ready(Decision::Later)),
        })
    }
}

#[inline]
fn call_of(entry: Option<&Entry>, scope: &Scope, tool_call: &ToolCall<'_>) -> Call {
    let known_name = entry.filter(|entry| !entry.is_toolset).map(|entry| entry.tool.name.clone());
    Call {
        id: tool_call.id.to_owned(),
        name: known_name.unwrap_or_else(|| Cow::Owned(tool_call.name.to_owned())),
        toolset: tool_call.toolset.map(str::to_owned),
        context: scope.context.clone(),
    }
}
