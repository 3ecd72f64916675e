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
use super::{Decision, Entry, Inner};
use crate::content::ToolUse;
use crate::guard::{Caught, catch, within};
use crate::tool::TypeMap;
use crate::{Call, ToolResult};

/// What holds for one turn.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub(super) context: TypeMap,
    pub(super) disabled: Vec<String>,
}

pub(super) static NO_SCOPE: Scope = Scope { context: TypeMap::EMPTY, disabled: Vec::new() };

/// What is already settled about running a call.
#[derive(Clone)]
pub(super) enum Permit {
    /// Ask the approval hook if the tool needs it. The turn can pause.
    Ask,
    /// The same, where the turn cannot pause.
    AskNow,
    Allowed,
    Denied(String),
    /// It may not run, because of this.
    Barred(String),
}

pub(super) enum Attempt {
    Done(ToolResult),
    /// It waits for a decision on this checked input.
    Pending(Value),
}

impl Attempt {
    /// The result of an attempt under [`Permit::AskNow`], which is never pending.
    #[inline]
    pub(super) fn into_result(self, request: &ToolUse<'_>) -> ToolResult {
        match self {
            Self::Done(result) => result,
            Self::Pending(_) => denied(request, NOBODY_TO_ASK),
        }
    }
}

impl Inner {
    pub(super) fn attempt(
        &self,
        scope: &Scope,
        request: &ToolUse<'_>,
        permit: &Permit,
    ) -> impl Future<Output = Attempt> {
        let attempt = self.attempt_untraced(scope, request, permit);
        #[cfg(feature = "tracing")]
        let attempt = trace::in_span(request, self.settings.traces_payloads, attempt);
        attempt
    }

    /// One `async fn`, with the rare waits boxed: each layer of future costs a copy of its result.
    async fn attempt_untraced(&self, scope: &Scope, request: &ToolUse<'_>, permit: &Permit) -> Attempt {
        let entry = self.entry_for(request);
        let call = call_of(entry, scope, request);
        let mut duration = Duration::ZERO;
        let mut result = 'result: {
            let (entry, value) = match self.admit(entry, scope, request, &call, permit) {
                Ok(admitted) => admitted,
                Err(refusal) => break 'result *refusal,
            };
            if entry.tool.flags.approval && !matches!(permit, Permit::Allowed) {
                match self.ask(&call, &value).await {
                    Ok(Decision::Allow) => {}
                    Ok(Decision::Later) if matches!(permit, Permit::Ask) => {
                        return Attempt::Pending(value.into_owned());
                    }
                    Ok(Decision::Later) => break 'result denied(request, NOBODY_TO_ASK),
                    Ok(Decision::Deny(reason)) => break 'result denied(request, &reason),
                    Err(panic) => {
                        break 'result panicked(request, "did not run, because its approval hook panicked", panic);
                    }
                }
            }
            if let Err(panic) = catch(|| self.settings.before.iter().for_each(|hook| hook(&call, &value))) {
                break 'result panicked(request, "did not run, because a hook panicked", panic);
            }
            let input = input_of(entry, &value, &self.settings.state, &call);
            let started = now_if(!self.settings.after.is_empty());
            let running = start(entry, &input, &value, &call);
            let returned = match entry.tool.timeout.or(self.settings.timeout) {
                Some(limit) => Box::pin(within(limit, running)).await.ok_or(limit),
                None => Ok(running.await),
            };
            duration = started.map_or(Duration::ZERO, |started| started.elapsed());
            convert(request, &input, returned)
        };
        self.finish(request, &call, &mut result, duration);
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
fn call_of(entry: Option<&Entry>, scope: &Scope, request: &ToolUse<'_>) -> Call {
    let known_name = entry.filter(|entry| !entry.is_toolset).map(|entry| entry.tool.name.clone());
    Call {
        id: request.id.to_owned(),
        name: known_name.unwrap_or_else(|| Cow::Owned(request.name.to_owned())),
        toolset: request.toolset.map(str::to_owned),
        context: scope.context.clone(),
    }
}
