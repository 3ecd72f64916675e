//! Where a turn begins: [`Turn`], and the toolbox's two methods that make one.

use serde_json::Value;

use super::driver::Driver;
use super::message::UserMessage;
use super::outcome::{RespondError, TurnOutcome};
use super::paused::PausedTurn;
use crate::content::{CallRecord, CallState, Failure, ToolCall, ToolResult};
use crate::rules::names::nearest;
use crate::tool::support::Wanted;
use crate::tool::{Call, ProgressHook};
use crate::toolbox::{Decision, NOBODY_TO_ASK, Scope, Toolbox};
use crate::util::json::excerpt;
use crate::wire::anthropic::reply::{Reply, StopReason};

/// The settings for answering one reply: context, and tools that are switched off.
///
/// ```
/// # use toolwright::{Decision, Toolbox, TurnOutcome, serde_json::{self, json}, tool, tools};
/// # struct User;
/// # #[tool(approval, allow(short_description))] fn refund(#[context] _user: &User) {}
/// # pollster::block_on(async {
/// # let toolbox = Toolbox::builder().tools(tools![refund]).approval(|_, _| async { Decision::Later }).build()?;
/// # let reply = json!({ "stop_reason": "tool_use", "content": [{ "type": "tool_use", "id": "toolu_1", "name": "refund", "input": {} }] });
/// let TurnOutcome::Paused(paused) = toolbox.turn().context(User).respond(&reply).await? else {
///     unreachable!("this toolbox leaves every refund for later")
/// };
/// let saved = serde_json::to_string(&paused)?;
///
/// // Later, in any process:
/// let mut paused: toolwright::PausedTurn = serde_json::from_str(&saved)?;
/// paused.decide("toolu_1", Decision::Allow)?;
/// let outcome = toolbox.turn().context(User).resume(paused).await?;
/// assert!(matches!(outcome, TurnOutcome::Answered(_)));
/// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Turn {
    pub(crate) toolbox: Toolbox,
    pub(crate) scope: Scope,
}

impl Toolbox {
    /// Runs the calls in a Messages API reply, and returns the next user message: one result for
    /// each call, in order. Returns `None` if the reply has no call to answer.
    ///
    /// It never pauses: a call that the approval hook leaves for later is answered as denied.
    /// Dropping the future drops the calls that are running, and the finished results with them.
    ///
    /// # Errors
    ///
    /// If `reply` is not a reply, or holds calls but did not stop for `tool_use`. Nothing has run then.
    pub async fn respond(&self, reply: &Value) -> Result<Option<UserMessage>, RespondError> {
        Ok(match self.turn().without_pauses().respond(reply).await? {
            TurnOutcome::Answered(message) => Some(message),
            TurnOutcome::Done | TurnOutcome::Paused(_) => None,
        })
    }

    /// Starts a turn that has context, switches tools off, or may pause for approval.
    pub fn turn(&self) -> Turn {
        Turn { toolbox: self.clone(), scope: Scope { can_pause: true, ..Scope::EMPTY } }
    }
}

impl Turn {
    /// Supplies the value for `#[context]` arguments of type `&T`, in this turn only.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.scope.context.insert(value);
        self
    }

    /// Answers calls of this tool or toolset with an error, and does not run it. The definitions
    /// stay the same, and so does the cache.
    ///
    /// A name that matches no tool fails the whole turn, since a misspelt one would leave the tool running.
    pub fn disable(mut self, name: impl Into<String>) -> Self {
        self.scope.disabled.push(name.into());
        self
    }

    /// As [`Toolbox::respond`], but pauses when the approval hook leaves a call for later.
    ///
    /// # Errors
    ///
    /// As [`Toolbox::respond`], and if a disabled name matches no tool.
    pub async fn respond(self, reply: &Value) -> Result<TurnOutcome, RespondError> {
        self.check_disabled()?;
        let reply = Reply::read(reply).map_err(|reason| RespondError::NotAReply { reason })?;
        let calls = reply.calls().map_err(|reason| RespondError::NotAReply { reason })?;
        if calls.is_empty() {
            return Ok(TurnOutcome::Done);
        }
        if reply.stop_reason() != StopReason::ToolUse {
            return Err(RespondError::DiscardReply { stop_reason: reply.stop_word(), detail: None });
        }
        let has_pending_server_call = reply.has_pending_server_call(&calls);
        Ok(self.drive(calls, has_pending_server_call).run().await)
    }

    /// Goes on with a paused turn. Finished calls do not run again, and the approval hook is asked
    /// again about those still undecided.
    ///
    /// # Errors
    ///
    /// If a disabled name matches no tool, or this turn lacks the tool or the context of an allowed
    /// call. Nothing has run then, so the saved turn can be resumed again.
    pub async fn resume(self, paused: PausedTurn) -> Result<TurnOutcome, RespondError> {
        self.check_disabled()?;
        self.check_allowed_calls(&paused)?;
        Ok(self.drive_paused(paused).run().await)
    }

    /// As [`Toolbox::call`], with this turn's context and an id for the call. It never pauses.
    /// If a disabled name matches no tool, nothing runs, and the result is an error that says so.
    pub async fn call(self, id: &str, name: &str, input: &Value) -> ToolResult {
        self.call_when(id, name, input, std::future::ready(())).await
    }

    /// As [`call`](Self::call), for a server that orders its calls. `ready` is awaited after any approval, and what it
    /// returns, such as a lock's guard, is held while the tool runs.
    pub async fn call_when<G>(self, id: &str, name: &str, input: &Value, ready: impl Future<Output = G>) -> ToolResult {
        self.call_asking(id, name, input, |_| std::future::ready(Decision::Later), ready).await
    }

    /// For `toolwright-mcp`. As [`call_when`](Self::call_when), and `ask` decides on the input of a call that the toolbox
    /// leaves for later.
    #[doc(hidden)]
    pub async fn call_asking<G, F: Future<Output = Decision>>(
        self,
        id: &str,
        name: &str,
        input: &Value,
        ask: impl FnOnce(Value) -> F,
        ready: impl Future<Output = G>,
    ) -> ToolResult {
        let turn = self.without_pauses();
        let mut call = ToolCall::from_program(id, name, input);
        let mut state = match turn.check_disabled() {
            Ok(()) => CallState::Queued,
            Err(error) => {
                let text = format!(
                    "Tool `{}` did not run, because the program has a mistake ({error}). Calling it again will not help.",
                    excerpt(name, 128)
                );
                CallState::Refused(ToolResult::failed(&call, Failure::Unavailable, text))
            }
        };
        let (dispatcher, scope) = (turn.toolbox.dispatcher(), &turn.scope);
        if matches!(state, CallState::Queued)
            && let Some(entry) = dispatcher.tools.for_call(&call).filter(|entry| entry.needs_review())
        {
            // Nobody here can give the result of an external tool.
            let asking = Scope { can_pause: !entry.tool.flags.external, ..scope.clone() };
            let judged;
            (state, judged) = dispatcher.review(&asking, &call).await;
            if let Some(input) = judged {
                call = call.with_input(input);
            }
            if matches!(state, CallState::AwaitingDecision) {
                state = match ask(Value::clone(&call.input)).await {
                    Decision::Allow => CallState::Approved,
                    Decision::Deny(reason) => CallState::Denied(reason),
                    Decision::Later => CallState::Denied(NOBODY_TO_ASK.into()),
                };
            }
        }
        let _guard = if matches!(state, CallState::Queued | CallState::Approved) { Some(ready.await) } else { None };
        dispatcher.dispatch(scope, &call, &state).await
    }

    /// Sets the function that receives each [`Call::progress`] in this turn: the call, how much is done, of how much,
    /// and the message.
    pub fn on_progress(self, hook: impl Fn(&Call, u64, Option<u64>, &str) + Send + Sync + 'static) -> Self {
        self.context(ProgressHook(Box::new(hook)))
    }

    pub(crate) fn drive(self, calls: Vec<ToolCall<'_>>, has_pending_server_call: bool) -> Driver<'_> {
        let records = calls.into_iter().map(CallRecord::queued).collect();
        Driver::new(self.toolbox, self.scope, records, has_pending_server_call)
    }

    pub(crate) fn drive_paused(self, paused: PausedTurn) -> Driver<'static> {
        Driver::new(self.toolbox, self.scope, paused.records, paused.has_pending_server_call)
    }

    pub(crate) fn check_disabled(&self) -> Result<(), RespondError> {
        let tools = &self.toolbox.dispatcher().tools;
        let agents = || tools.iter().filter_map(|entry| entry.tool.agent.as_ref());
        let is_inside =
            |name: &String| self.scope.reaches_sub_agents && agents().any(|agent| agent.tool_names.contains(name));
        if let Some(name) = self.scope.disabled.iter().find(|name| tools.get(name).is_none() && !is_inside(name)) {
            let nearest = nearest(name, tools.iter().map(|entry| entry.name())).first().map(|name| (*name).to_owned());
            return Err(RespondError::UnknownDisabledTool { name: name.clone(), nearest });
        }
        Ok(())
    }

    /// An approval must not be used up on a call that cannot run here.
    pub(crate) fn check_allowed_calls(&self, paused: &PausedTurn) -> Result<(), RespondError> {
        let will_run =
            |record: &&CallRecord<'_>| record.state.is_allowed() && !matches!(record.state, CallState::Answered(_));
        for record in paused.records.iter().filter(will_run) {
            let (id, tool) = (record.call.id.to_string(), record.call.name.to_string());
            let Some(entry) = self.toolbox.dispatcher().entry_for(&record.call, &record.state) else {
                return Err(RespondError::MissingTool { id, tool });
            };
            if let Some(context) = self.scope.missing_context(entry) {
                return Err(RespondError::MissingContext { id, tool, context });
            }
            let CallState::Nested(nested) = &record.state else { continue };
            for CallRecord { call, .. } in nested.waiting.iter().filter(will_run) {
                let is_missing =
                    |(name, wanted): &&(String, Wanted)| *name == call.name && !(wanted.is_in)(&self.scope.context);
                if let Some((tool, wanted)) = entry.tool.agent.iter().flat_map(|agent| &agent.context).find(is_missing)
                {
                    return Err(RespondError::MissingContext {
                        id: call.id.to_string(),
                        tool: tool.clone(),
                        context: wanted.name,
                    });
                }
            }
        }
        Ok(())
    }

    pub(crate) fn without_pauses(mut self) -> Self {
        self.scope.can_pause = false;
        self
    }
}
