//! Answers all the calls of one reply.

use std::fmt;

use serde_json::Value;

use super::message::UserMessage;
use super::paused::PausedTurn;
use super::schedule::Schedule;
use crate::content::{Caller, Reply, ToolCall, ToolResult};
use crate::rules::names::nearest;
use crate::toolbox::{Permit, Scope, Toolbox};
use crate::util::json::quoted;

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
    pub(super) scope: Scope,
}

/// How a [`Turn`] ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub enum TurnOutcome {
    /// The reply has no call to answer.
    Done,
    /// Every call has its result. Send this as the next message.
    Answered(UserMessage),
    /// Calls wait for approval. Decide on them, then [`resume`](Turn::resume).
    Paused(PausedTurn),
}

impl Toolbox {
    /// Runs the calls in a Messages API reply, and gives the next user message: one result for
    /// each call, in order. Gives `None` if the reply has no call to answer.
    ///
    /// It never pauses: a call that the approval hook leaves for later is answered as denied.
    /// Dropping the future drops the calls that are running, and the finished results with them.
    ///
    /// # Errors
    ///
    /// If `reply` is no reply, or holds calls but did not stop for `tool_use`. Nothing has run then.
    pub async fn respond(&self, reply: &Value) -> Result<Option<UserMessage>, RespondError> {
        Ok(match self.turn().answer(reply, Permit::AskNow).await? {
            TurnOutcome::Answered(message) => Some(message),
            TurnOutcome::Done | TurnOutcome::Paused(_) => None,
        })
    }

    /// Starts a turn that has context, switches tools off, or may pause for approval.
    pub fn turn(&self) -> Turn {
        Turn { toolbox: self.clone(), scope: Scope::default() }
    }
}

impl Turn {
    /// Gives the value for `#[context]` arguments of type `&T`, in this turn only.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.scope.context.insert(value);
        self
    }

    /// Answers calls of this tool or toolset with an error, and does not run it. The definitions
    /// stay the same, and so does the cache.
    ///
    /// A name that is no tool's fails the whole turn, since a misspelt one would leave the tool running.
    pub fn disable(mut self, name: impl Into<String>) -> Self {
        self.scope.disabled.push(name.into());
        self
    }

    /// As [`Toolbox::respond`], but pauses when the approval hook leaves a call for later.
    ///
    /// # Errors
    ///
    /// As [`Toolbox::respond`], and if a disabled name is no tool's.
    pub async fn respond(self, reply: &Value) -> Result<TurnOutcome, RespondError> {
        self.answer(reply, Permit::Ask).await
    }

    /// Goes on with a paused turn. Finished calls do not run again, and the approval hook is asked
    /// again about those still undecided.
    ///
    /// # Errors
    ///
    /// If a disabled name is no tool's.
    pub async fn resume(self, paused: PausedTurn) -> Result<TurnOutcome, RespondError> {
        self.check_disabled()?;
        let calls = paused.calls();
        Ok(Schedule::new(&self, &calls, paused.slots()).run(paused.has_pending_server_call()).await)
    }

    /// As [`Toolbox::call`], with this turn's context and an id for the call. It never pauses.
    /// If a disabled name is no tool's, nothing runs, and the result is an error that says so.
    pub async fn call(self, id: &str, name: &str, input: &Value) -> ToolResult {
        let call = ToolCall { id, name, toolset: None, caller: Caller::Program, input };
        let permit = match self.check_disabled() {
            Ok(()) => Permit::AskNow,
            Err(error) => {
                Permit::Barred(format!("the program has a mistake ({error}). Calling it again will not help"))
            }
        };
        self.toolbox.0.attempt(&self.scope, &call, &permit).await.into_result(&call)
    }

    pub(super) async fn answer(self, reply: &Value, permit: Permit) -> Result<TurnOutcome, RespondError> {
        self.check_disabled()?;
        let reply = Reply::read(reply).map_err(|reason| RespondError::NotAReply { reason })?;
        if reply.calls.is_empty() {
            return Ok(TurnOutcome::Done);
        }
        if reply.stop_reason != Some("tool_use") {
            return Err(RespondError::DiscardReply { stop_reason: reply.stop_reason.map(str::to_owned) });
        }
        let schedule = Schedule::new(&self, &reply.calls, Vec::new()).asking(permit);
        Ok(schedule.run(reply.has_pending_server_call()).await)
    }

    pub(crate) fn check_disabled(&self) -> Result<(), RespondError> {
        let tools = &self.toolbox.0;
        match self.scope.disabled.iter().find(|name| tools.entry(name).is_none()) {
            Some(name) => {
                let nearest = nearest(name, tools.entries.iter().map(|entry| entry.name()))
                    .first()
                    .map(|name| (*name).to_owned());
                Err(RespondError::UnknownDisabledTool { name: name.clone(), nearest })
            }
            None => Ok(()),
        }
    }
}

/// Why a reply was not answered. No tool has run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RespondError {
    /// The value is not a Messages API reply that can be answered.
    #[non_exhaustive]
    NotAReply {
        /// What is wrong with it.
        reason: String,
    },
    /// The reply holds calls but did not stop for `tool_use`, so they may be cut off. Leave it out
    /// of the history, and send the request again.
    #[non_exhaustive]
    DiscardReply {
        /// Why it stopped.
        stop_reason: Option<String>,
    },
    /// [`Turn::disable`] was given a name that no tool here has.
    #[non_exhaustive]
    UnknownDisabledTool {
        /// The name that was given.
        name: String,
        /// The closest name in the toolbox.
        nearest: Option<String>,
    },
}

impl fmt::Display for RespondError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAReply { reason } => write!(
                formatter,
                "this is not a Messages API reply, since {reason}; give the whole body of a successful response"
            ),
            Self::DiscardReply { stop_reason } => {
                let stopped = stop_reason
                    .as_deref()
                    .map_or("has no `stop_reason`".into(), |reason| format!("stopped for {}", quoted(reason)));
                let higher =
                    if stop_reason.as_deref() == Some("max_tokens") { " with a higher `max_tokens`" } else { "" };
                write!(
                    formatter,
                    "the reply holds tool calls but {stopped}, so they may be cut off and none was run; discard the \
                     reply, and send the request again{higher}"
                )
            }
            Self::UnknownDisabledTool { name, nearest } => {
                let repair = nearest
                    .as_ref()
                    .map_or("name a tool that runs in this program".into(), |name| format!("did you mean `{name}`?"));
                write!(formatter, "`disable` names {}, which the toolbox does not run; {repair}", quoted(name))
            }
        }
    }
}

impl std::error::Error for RespondError {}
