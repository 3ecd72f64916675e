//! One call, from its input to its result. Every way out is a result that the API accepts.

mod admit;
mod aliases;
mod approval;
mod around;
mod failures;
mod finish;
mod invoke;
mod report;
mod scope;
#[cfg(feature = "tracing")]
mod trace;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use self::admit::admit;
pub(crate) use self::aliases::check_input;
pub(crate) use self::approval::{ASK, Ask};
pub(crate) use self::around::AroundHook;
pub use self::around::Next;
use self::around::Task;
pub use self::failures::{INTERRUPTED, cancelled_before_start, failure_in, without_edit_note};
use self::failures::{NOBODY_TO_ANSWER, denied, unavailable};
pub(crate) use self::failures::{NOBODY_TO_ASK, cancelled, stopped_for_approval};
use self::finish::finish;
use self::invoke::{CallEnd, input_of, run_before_hooks, start};
pub(crate) use self::report::report;
pub(crate) use self::scope::Scope;
pub use self::scope::{HoldsLease, RunLimits};
use super::entry::Entry;
use super::index::ToolIndex;
use super::settings::{Decision, Settings};
use crate::content::{CallState, ToolCall, ToolResult};
use crate::tool::{AsTask, Call};
use crate::util::guard::{BoxFuture, now_if, unless};

/// The tools that run here, and how to run them.
pub(crate) struct Dispatcher {
    pub(crate) tools: ToolIndex,
    pub(crate) settings: Settings,
    pub(crate) around: Vec<AroundHook>,
    /// Set with the first of those hooks.
    pub(crate) as_task: Option<AsTask>,
    pub(crate) ask: Option<Ask>,
}

impl Dispatcher {
    /// Takes a call on from `state`, which says what is already settled about running it.
    pub(crate) fn dispatch(
        &self,
        scope: &Scope,
        tool_call: &ToolCall<'_>,
        state: &CallState,
    ) -> impl Future<Output = ToolResult> {
        let future = self.dispatch_untraced(scope, tool_call, state);
        #[cfg(feature = "tracing")]
        let future = trace::in_span(tool_call, self.settings.traces_payloads, future);
        future
    }

    /// One `async fn`, with the rare waits boxed: each layer of future costs a copy of its result.
    async fn dispatch_untraced(&self, scope: &Scope, tool_call: &ToolCall<'_>, state: &CallState) -> ToolResult {
        let settings = &self.settings;
        let entry = self.entry_for(tool_call, state);
        let mut call = call_of(entry.map(|entry| &**entry), scope, tool_call);
        if entry.is_some_and(|entry| entry.tool.agent.is_some()) {
            call.context.insert(scope.link.clone().unwrap_or_default());
        }
        #[cfg(feature = "search")]
        if entry.is_some_and(|entry| entry.tool.flags.is_search) {
            call.context.insert(self.tools.candidates(&scope.disabled));
        }
        let mut duration = Duration::ZERO;
        let mut result = 'result: {
            let Some(entry) = entry else { break 'result admit::unknown_tool(&self.tools, scope, tool_call) };
            let mut value = match admit(entry, settings, scope, tool_call, state) {
                Ok(value) => value,
                Err(refusal) => break 'result *refusal,
            };
            let has_begun = matches!(state, CallState::Nested(_));
            if has_begun && entry.tool.agent.is_none() {
                break 'result stopped_for_approval(tool_call);
            } else if entry.tool.flags.external {
                break 'result unavailable(tool_call, NOBODY_TO_ANSWER);
            } else if entry.tool.flags.approval && !state.is_allowed() && !has_begun {
                let Some(ask) = self.ask else { break 'result denied(tool_call, NOBODY_TO_ASK) };
                match ask(entry, settings, tool_call, &call, &value).await {
                    Ok((Decision::Allow, input)) => value = Cow::Owned(input),
                    Ok((Decision::Later, _)) => break 'result denied(tool_call, NOBODY_TO_ASK),
                    Ok((Decision::Deny(reason), _)) => break 'result denied(tool_call, &reason),
                    Err(refusal) => break 'result *refusal,
                }
            }
            // The tool, a hook around it, or a run that can be stopped may need a task.
            if let Some(AsTask(start_task)) = entry.tool.as_task.or(self.as_task).or(scope.as_task) {
                let started = now_if(true);
                let result = start_task(self, entry, scope, tool_call, &call, value).await;
                duration = started.map_or(Duration::ZERO, |started| started.elapsed());
                break 'result result;
            }
            if let Err(refusal) = run_before_hooks(settings, tool_call, &call, &value) {
                break 'result *refusal;
            }
            let input = input_of(entry, &value, &settings.state, &call);
            let started = now_if(!settings.after.is_empty());
            let running = start(entry, &input, &value, &call);
            let end = match entry.tool.timeout.or(settings.timeout) {
                Some(timeout) => Box::pin(timeout.run(call.context.get(), running))
                    .await
                    .map_or(CallEnd::TimedOut(timeout.limit), CallEnd::from),
                None => running.await.into(),
            };
            duration = started.map_or(Duration::ZERO, |started| started.elapsed());
            end.into_result(entry, tool_call, &input)
        };
        finish(&self.tools, settings, tool_call, &call, &mut result, duration, state);
        result
    }

    /// An edit may name another action.
    #[inline]
    pub(crate) fn entry_for(&self, tool_call: &ToolCall<'_>, state: &CallState) -> Option<&Arc<Entry>> {
        match state {
            CallState::Edited(input) => {
                self.tools.for_call(&ToolCall { input: Cow::Borrowed(input), ..tool_call.with_input(Value::Null) })
            }
            _ => self.tools.for_call(tool_call),
        }
    }

    /// Puts a call to the approval hook, and runs nothing. Returns its next state, and the input that was judged.
    pub(crate) async fn review(&self, scope: &Scope, tool_call: &ToolCall<'_>) -> (CallState, Option<Value>) {
        let Some(entry) = self.tools.for_call(tool_call) else { return (CallState::Queued, None) };
        let call = call_of(Some(entry), scope, tool_call);
        let asked = match admit(entry, &self.settings, scope, tool_call, &CallState::Queued) {
            Ok(value) => {
                let asking = ASK(entry, &self.settings, tool_call, &call, &value);
                unless(call.cancelled(), asking)
                    .await
                    .unwrap_or_else(|| Err(Box::new(cancelled_before_start(tool_call))))
            }
            Err(refusal) => Err(refusal),
        };
        match asked {
            Ok((Decision::Allow, input)) => (CallState::Approved, Some(input)),
            Ok((Decision::Later, input)) if scope.can_pause => (CallState::AwaitingDecision, Some(input)),
            Ok((Decision::Later, _)) if entry.tool.flags.external => {
                (CallState::Refused(unavailable(tool_call, NOBODY_TO_ANSWER)), None)
            }
            Ok((Decision::Later, _)) => (CallState::Denied(NOBODY_TO_ASK.into()), None),
            Ok((Decision::Deny(reason), _)) => (CallState::Denied(reason), None),
            Err(refusal) => (CallState::Refused(*refusal), None),
        }
    }
}

#[inline]
fn call_of(entry: Option<&Entry>, scope: &Scope, tool_call: &ToolCall<'_>) -> Call {
    let name = match entry {
        // A declared tool's name is static, so this allocates nothing.
        Some(entry) if !entry.is_toolset => entry.tool.name.clone(),
        _ => Cow::Owned(String::from(&*tool_call.name)),
    };
    Call {
        id: String::from(&*tool_call.id),
        name,
        toolset: tool_call.toolset().map(str::to_owned),
        context: scope.context.clone(),
    }
}

pub(crate) type StartTask =
    fn(&Dispatcher, &Arc<Entry>, &Scope, &ToolCall<'_>, &Call, Cow<'_, Value>) -> BoxFuture<'static, ToolResult>;

pub(crate) fn start_task(
    dispatcher: &Dispatcher,
    entry: &Arc<Entry>,
    scope: &Scope,
    tool_call: &ToolCall<'_>,
    call: &Call,
    input: Cow<'_, Value>,
) -> BoxFuture<'static, ToolResult> {
    let task = Task {
        entry: entry.clone(),
        settings: dispatcher.settings.clone(),
        hooks: dispatcher.around.clone(),
        tool_call: tool_call.with_input(Value::Null),
        call: call.clone(),
        limits: scope.limits.clone(),
        can_pause: scope.can_pause,
        has_started: false.into(),
    };
    Box::pin(task.start(input.into_owned()))
}
