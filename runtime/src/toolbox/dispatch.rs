//! One call, from its block to its result. Every way out is a result that the API accepts.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Decision, Entry, Inner};
use crate::content::{Caller, ToolUse};
use crate::guard::{Caught, catch, within};
use crate::json::{listed, quoted};
use crate::rules::names::nearest;
use crate::tool::support::{Input, Returned, Stopped};
use crate::tool::{Kind, TypeMap, error_text};
use crate::{Call, Failure, ToolResult};

/// What holds for one turn.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    pub(super) context: TypeMap,
    pub(super) disabled: Vec<String>,
}

impl Scope {
    pub(super) const EMPTY: Self = Self { context: TypeMap::EMPTY, disabled: Vec::new() };
}

/// What is already settled about running a call.
#[derive(Clone)]
pub(super) enum Permit {
    /// Ask the approval hook if the tool needs it. The turn can pause.
    Ask,
    /// The same, where the turn cannot pause.
    AskNow,
    Allowed,
    Denied(String),
    /// An earlier step of its toolset failed.
    Skipped,
}

pub(super) enum Attempt {
    Done(ToolResult),
    /// It waits for a decision on this checked input.
    Pending(Value),
}

impl Attempt {
    /// The result of an attempt under [`Permit::AskNow`], which is never pending.
    pub(super) fn into_result(self, request: &ToolUse<'_>) -> ToolResult {
        match self {
            Self::Done(result) => result,
            Self::Pending(_) => denied(request, NOBODY_TO_ASK),
        }
    }
}

const NOBODY_TO_ASK: &str = "It needs a person's approval, which cannot be awaited here.";

impl Inner {
    pub(super) async fn attempt(&self, scope: &Scope, request: &ToolUse<'_>, permit: Permit) -> Attempt {
        let attempt = self.attempt_untraced(scope, request, permit);
        #[cfg(feature = "tracing")]
        let attempt = super::trace::in_span(request, self.settings.traces_payloads, attempt);
        attempt.await
    }

    async fn attempt_untraced(&self, scope: &Scope, request: &ToolUse<'_>, permit: Permit) -> Attempt {
        let entry = self.entry_for(request);
        let call = Call {
            id: request.id.to_owned(),
            name: entry
                .filter(|entry| !entry.is_toolset)
                .map_or_else(|| Arc::from(request.name), |entry| entry.name.clone()),
            toolset: request.toolset.map(str::to_owned),
            context: scope.context.clone(),
        };
        let mut result = match self.admit(entry, scope, request, &call, &permit) {
            Ok((entry, input)) => {
                let must_ask = entry.tool.flags.approval && !matches!(permit, Permit::Allowed);
                let decision = if must_ask { self.ask(&call, &input).await } else { Ok(Decision::Allow) };
                match decision {
                    Ok(Decision::Allow) => self.run(entry, request, &call, &input).await,
                    Ok(Decision::Deny(reason)) => denied(request, &reason),
                    Ok(Decision::Later) if matches!(permit, Permit::Ask) => {
                        return Attempt::Pending(input.into_owned());
                    }
                    Ok(Decision::Later) => denied(request, NOBODY_TO_ASK),
                    Err(panic) => panicked(request, "did not run, because its approval hook panicked", panic),
                }
            }
            Err((failure, text)) => ToolResult::failed(request, failure, text),
        };
        self.finish(request, &call, &mut result);
        Attempt::Done(result)
    }

    /// The tool and its checked input, or why it may not run.
    fn admit<'a>(
        &self,
        entry: Option<&'a Entry>,
        scope: &Scope,
        request: &ToolUse<'a>,
        call: &Call,
        permit: &Permit,
    ) -> Result<(&'a Entry, Cow<'a, Value>), (Failure, String)> {
        let entry = entry.ok_or_else(|| (Failure::UnknownTool, self.unknown_tool(scope, request)))?;
        let unavailable = |reason: &str| Err((Failure::Unavailable, not_run(request, reason)));
        match permit {
            Permit::Denied(reason) => return Err((Failure::Denied, denial(request, reason))),
            Permit::Skipped => {
                return unavailable("an earlier step of its toolset failed. Check the state before you go on");
            }
            _ => {}
        }
        if scope.disabled.iter().any(|name| *name == *entry.name) || entry.is_toolset && entry.disables(request.name) {
            return unavailable("it is switched off for now. Go on without it");
        }
        if !entry.allows(request.caller) {
            let repair = if entry.allows(Caller::Direct) { "Call it directly" } else { "Call it from code execution" };
            return unavailable(&format!("this caller may not use it. {repair}"));
        }
        if let Some((_, missing)) = entry.context.iter().find(|(id, _)| call.find(*id).is_none()) {
            let detail = format!(" (`{missing}`, through `.context(..)` on the turn or the runner)");
            let detail = if self.settings.hides_errors { "" } else { &detail };
            return unavailable(&format!(
                "the program did not give it the context that it needs{detail}. Calling it again will not help"
            ));
        }
        let input = entry.checker.check(request.input, self.settings.leniency);
        Ok((entry, input.map_err(|problems| (Failure::InvalidInput, problems.for_model(request.name)))?))
    }

    fn unknown_tool(&self, scope: &Scope, request: &ToolUse<'_>) -> String {
        if let Some(toolset) = request.toolset {
            return format!("There is no toolset named {}. Go on without it.", quoted(toolset));
        }
        let callable = self.entries.iter().filter(|entry| !entry.is_toolset).map(|entry| &*entry.name);
        let callable = callable.filter(|name| !scope.disabled.iter().any(|disabled| disabled == name));
        let list = |names: &mut dyn Iterator<Item = &str>| listed(names.map(|name| format!("`{name}`")), 10);
        let repair = match (list(&mut nearest(request.name, callable.clone()).into_iter()), list(&mut callable.clone()))
        {
            (near, _) if !near.is_empty() => format!("Did you mean {near}?"),
            (_, all) if !all.is_empty() => format!("The tools are {all}."),
            _ => "Go on without it.".into(),
        };
        format!("There is no tool named {}. {repair}", quoted(request.name))
    }

    async fn ask(&self, call: &Call, input: &Value) -> Result<Decision, String> {
        match &self.settings.approval {
            Some(hook) => Caught::new(|| hook(call.clone(), input.clone())).await,
            None => Ok(Decision::Later),
        }
    }

    async fn run(&self, entry: &Entry, request: &ToolUse<'_>, call: &Call, value: &Value) -> ToolResult {
        if let Err(panic) = catch(|| self.settings.before.iter().for_each(|hook| hook(call, value))) {
            return panicked(request, "did not run, because a hook panicked", panic);
        }
        let receiver = if let Kind::Declared { receiver, .. } = &entry.tool.kind { receiver.as_ref() } else { None };
        let input = Input::new(value, &entry.checker, &entry.flattened, &self.settings.state, call, receiver);
        let started = now();
        let future = Caught::new(|| match &entry.tool.kind {
            Kind::Declared { spec, .. } => (spec.run)(&input),
            Kind::Dynamic { handler, .. } | Kind::Anthropic { handler, .. } => handler(value.clone(), call.clone()),
        });
        let returned = match entry.tool.timeout.or(self.settings.timeout) {
            Some(limit) => within(limit, future).await.ok_or(limit),
            None => Ok(future.await),
        };
        let duration = started.map_or(Duration::ZERO, |started| started.elapsed());
        let mut result = match returned {
            Ok(Ok(returned)) => convert(request, &input, returned),
            Ok(Err(panic)) => panicked(request, "panicked", panic),
            Err(limit) => {
                let text = format!(
                    "Tool {} timed out after {limit:?} and was stopped. Its effect is unknown: check before you call \
                     it again.",
                    named(request)
                );
                ToolResult::failed(request, Failure::Timeout, text)
            }
        };
        result.duration = duration;
        result
    }

    /// Runs the hooks on a valid result, and makes sure that it is still valid after them.
    fn finish(&self, request: &ToolUse<'_>, call: &Call, result: &mut ToolResult) {
        let is_defined =
            |name: &str| self.names.contains_key(name) && self.entry(name).is_none_or(|entry| !entry.is_toolset);
        result.conform(request, &is_defined);
        if self.settings.hides_errors && result.error().is_some() {
            result.set_content(format!("Tool {} failed.", named(request)));
        }
        if !self.settings.after.is_empty() {
            // The panic may quote what the hook was to redact, so only the program sees it.
            if let Err(panic) = catch(|| self.settings.after.iter().for_each(|hook| hook(call, result))) {
                let text = format!(
                    "The result of tool {} is withheld, because a hook panicked. The tool may have run.",
                    named(request)
                );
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

fn convert(request: &ToolUse<'_>, input: &Input<'_>, returned: Returned) -> ToolResult {
    match returned {
        Ok(output) => ToolResult::new(request, output),
        Err(Stopped::Refused) => {
            ToolResult::failed(request, Failure::InvalidInput, input.take_problems().for_model(request.name))
        }
        Err(Stopped::Failed(error)) => match catch(|| error_text(&*error)) {
            Ok(text) => ToolResult::failed(request, Failure::Error, text).with_error(error),
            Err(panic) => panicked(request, "panicked", panic),
        },
    }
}

fn panicked(request: &ToolUse<'_>, what: &str, panic: String) -> ToolResult {
    ToolResult::failed(request, Failure::Panic, format!("Tool {} {what}: {panic}", named(request)))
        .with_error(panic.into())
}

/// `wasm32-unknown-unknown` panics when asked for the time.
fn now() -> Option<Instant> {
    (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now)
}

fn named(request: &ToolUse<'_>) -> String {
    format!("`{}`", crate::json::excerpt(request.name, 128))
}

fn not_run(request: &ToolUse<'_>, reason: &str) -> String {
    format!("Tool {} did not run, because {reason}.", named(request))
}

fn denial(request: &ToolUse<'_>, reason: &str) -> String {
    format!("{} {reason}", not_run(request, "the call was not approved")).trim_end().to_owned()
}

fn denied(request: &ToolUse<'_>, reason: &str) -> ToolResult {
    ToolResult::failed(request, Failure::Denied, denial(request, reason))
}
