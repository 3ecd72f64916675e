//! One call, from its input to its result. Every way out is a result that the API accepts.

mod admit;
mod approval;
mod failures;
mod finish;
mod invoke;
mod scope;
#[cfg(feature = "tracing")]
mod trace;

use std::borrow::Cow;
use std::time::Duration;

use serde_json::Value;

use self::admit::admit;
use self::approval::ask;
use self::failures::{NOBODY_TO_ASK, denied, panicked, unavailable};
use self::finish::finish;
use self::invoke::{CallEnd, input_of, now_if, start};
pub(crate) use self::scope::Scope;
use super::entry::Entry;
use super::index::ToolIndex;
use super::settings::{Decision, Settings};
use crate::content::{CallState, ToolCall, ToolResult};
use crate::tool::Call;
use crate::util::guard::{catch, within};
use crate::util::queue::{Queue, Ticket};

/// The tools that run here, and how to run them.
pub(crate) struct Dispatcher {
    pub(crate) tools: ToolIndex,
    pub(crate) settings: Settings,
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
        let entry = self.tools.for_call(tool_call);
        let call = call_of(entry, scope, tool_call);
        let mut duration = Duration::ZERO;
        let mut result = 'result: {
            let Some(entry) = entry else { break 'result admit::unknown_tool(&self.tools, scope, tool_call) };
            let mut value = match admit(entry, settings, scope, tool_call, state) {
                Ok(value) => value,
                Err(refusal) => break 'result *refusal,
            };
            if entry.tool.flags.approval && !matches!(state, CallState::Approved) {
                match Box::pin(ask(entry, settings, tool_call, &call, &value)).await {
                    Ok((Decision::Allow, input)) => value = Cow::Owned(input),
                    Ok((Decision::Later, _)) => break 'result denied(tool_call, NOBODY_TO_ASK),
                    Ok((Decision::Deny(reason), _)) => break 'result denied(tool_call, &reason),
                    Err(refusal) => break 'result *refusal,
                }
            }
            let timeout = entry.tool.timeout.or(settings.timeout);
            let _turn = match entry.tool.receiver().and_then(|receiver| receiver.queue.as_ref()) {
                Some(queue) => match Box::pin(wait_for_turn(queue, timeout)).await {
                    Some(ticket) => Some(ticket),
                    None => {
                        break 'result unavailable(tool_call, "it is still busy with another call. Try again later");
                    }
                },
                None => None,
            };
            if let Err(panic) = catch(|| settings.before.iter().for_each(|hook| hook(&call, &value))) {
                break 'result panicked(tool_call, "did not run, because a hook panicked", panic);
            }
            let input = input_of(entry, &value, &settings.state, &call);
            let started = now_if(!settings.after.is_empty());
            let running = start(entry, &input, &value, &call);
            let end = match timeout {
                Some(limit) => Box::pin(within(limit, running)).await.map_or(CallEnd::TimedOut(limit), CallEnd::from),
                None => running.await.into(),
            };
            duration = started.map_or(Duration::ZERO, |started| started.elapsed());
            end.into_result(entry, tool_call, &input)
        };
        finish(&self.tools, settings, tool_call, &call, &mut result, duration);
        result
    }

    /// Puts a call to the approval hook, and runs nothing. Gives its next state, and the input that was judged.
    pub(crate) async fn review(&self, scope: &Scope, tool_call: &ToolCall<'_>) -> (CallState, Option<Value>) {
        let Some(entry) = self.tools.for_call(tool_call) else { return (CallState::Queued, None) };
        let call = call_of(Some(entry), scope, tool_call);
        let asked = match admit(entry, &self.settings, scope, tool_call, &CallState::Queued) {
            Ok(value) => ask(entry, &self.settings, tool_call, &call, &value).await,
            Err(refusal) => Err(refusal),
        };
        match asked {
            Ok((Decision::Allow, input)) => (CallState::Approved, Some(input)),
            Ok((Decision::Later, input)) if scope.can_pause => (CallState::AwaitingDecision, Some(input)),
            Ok((Decision::Later, _)) => (CallState::Denied(NOBODY_TO_ASK.into()), None),
            Ok((Decision::Deny(reason), _)) => (CallState::Denied(reason), None),
            Err(refusal) => (CallState::Refused(*refusal), None),
        }
    }
}

/// The wait has the same limit as the call, and does not count toward it.
async fn wait_for_turn(queue: &Queue, timeout: Option<Duration>) -> Option<Ticket<'_>> {
    match timeout {
        Some(limit) => within(limit, queue.wait_for_turn()).await,
        None => Some(queue.wait_for_turn().await),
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
