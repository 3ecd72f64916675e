//! How a turn ended, or why it did not begin.

use std::fmt;

use super::message::UserMessage;
use super::paused::PausedTurn;
use crate::util::json::quoted;

/// How a [`Turn`](crate::Turn) ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub enum TurnOutcome {
    /// The reply has no call to answer.
    Done,
    /// Every call has its result. Send this as the next message.
    Answered(UserMessage),
    /// Calls wait for approval. Decide on them, then [`resume`](crate::Turn::resume).
    Paused(PausedTurn),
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
    /// The reply holds calls but did not stop for `tool_use`, so they may be cut off. Or another API's response
    /// reports a failure in place of an answer. Leave it out of the history, and send the request again.
    #[non_exhaustive]
    DiscardReply {
        /// Why it stopped.
        stop_reason: Option<String>,
        /// What is known of the failure, if it was more than calls that were cut off.
        detail: Option<String>,
    },
    /// [`Turn::disable`](crate::Turn::disable) was given a name that no tool here has.
    #[non_exhaustive]
    UnknownDisabledTool {
        /// The name that was given.
        name: String,
        /// The closest name in the toolbox.
        nearest: Option<String>,
    },
    /// A call has been allowed, but its tool is not in this toolbox.
    #[non_exhaustive]
    MissingTool {
        /// The call's id.
        id: String,
        /// The tool's name.
        tool: String,
    },
    /// A call has been allowed, but its tool takes a `#[context]` that was not given.
    #[non_exhaustive]
    MissingContext {
        /// The call's id.
        id: String,
        /// The tool's name.
        tool: String,
        /// The name of the type.
        context: &'static str,
    },
    /// The value is not a response of the API that the adapter is for.
    #[non_exhaustive]
    NotAResponse {
        /// The API's name.
        api: &'static str,
        /// What is wrong with it.
        reason: String,
    },
}

impl fmt::Display for RespondError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAReply { reason } => write!(
                formatter,
                "this is not a Messages API reply, since {reason}; give the whole body of a successful response"
            ),
            Self::NotAResponse { api, reason } => write!(
                formatter,
                "this cannot be answered as a response of {api}, since {reason}; give the whole body of a successful response"
            ),
            Self::DiscardReply { stop_reason: Some(reason), detail: Some(detail) } => write!(
                formatter,
                "the response stopped for {} and is not a finished answer ({detail}); no call was run, so discard it, \
                 and send the request again",
                quoted(reason)
            ),
            Self::DiscardReply { stop_reason, .. } => {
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
            Self::MissingTool { id, tool } => write!(
                formatter,
                "the call {} of {} is allowed, but this toolbox has no such tool, so nothing has run; resume it where \
                 the tool is, or deny it",
                quoted(id),
                quoted(tool)
            ),
            Self::MissingContext { id, tool, context } => write!(
                formatter,
                "the call {} of `{tool}` is allowed, but its `#[context]` of type `{context}` is missing, so nothing \
                 has run; give it with `.context(..)` on the runner or the turn, and go on again",
                quoted(id)
            ),
        }
    }
}

impl std::error::Error for RespondError {}
