//! How a run ended.

use std::error::Error;
use std::fmt;

use serde::Serialize;
use toolwright_core::{BoxError, RespondError, ToolChoiceError, ToolResult};

use crate::store::StoreError;
use crate::transport::{ErrorCause, TransportError};
use crate::wire::anthropic::usage::Usage;

/// Why a run ended. After each of these the conversation can go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model gave its final answer, which may be empty.
    Finished,
    /// The run made as many requests as it may. Every call has its result, and another run goes on from there.
    IterationLimit,
    /// Calls wait for a decision or a result in [`Conversation::paused_mut`](crate::Conversation::paused_mut).
    AwaitingApproval,
    /// The reply reached `max_tokens`. Another run asks the model to go on.
    MaxTokens,
    /// The reply filled the model's context window. Another run trims the chat, and asks the model to go on.
    ContextWindowExceeded,
    /// The model declined to go on. What it had written is discarded.
    #[non_exhaustive]
    Refusal {
        /// The API's category, if it gave one.
        category: Option<String>,
        /// The API's explanation, if it gave one.
        explanation: Option<String>,
    },
    /// Any other `stop_reason`, or one that does not fit the reply, such as `end_turn` with calls.
    /// For a gateway that sends that, see [`Runner::run_calls_on_end_turn`](crate::Runner::run_calls_on_end_turn).
    Other(Option<String>),
    /// The run has used its [`token_budget`](crate::Runner::token_budget). Every call has its result, and
    /// another run goes on from there.
    BudgetReached,
    /// A call has failed [too often](crate::Runner::max_repeated_failures) in the same way.
    NoProgress,
    /// The model failed twice in a row to follow a strict schema or the output format. Check that the
    /// prompt asks for something that the schema can hold.
    SchemaFailed,
    /// A tool marked `ends_run` has succeeded. The outcome's text is its result, which the model has not yet seen.
    #[non_exhaustive]
    EndedByTool {
        /// The tool's name.
        name: String,
    },
    /// Its [`Control`](crate::Control) was cancelled. The outcome's text is what was shown of the last reply.
    Cancelled,
}

/// The end of a run. Without a runner, one reply's calls end in a [`TurnOutcome`](crate::TurnOutcome).
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) stop: Stop,
    pub(super) text: String,
    pub(super) final_text: String,
    pub(super) usage: Usage,
}

impl Outcome {
    /// Why the run ended.
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// The text of the last reply. It is the final answer only after [`Stop::Finished`].
    ///
    /// With `output_config.format` set, it is only the last text block, which holds the JSON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text that ends the last reply, without what the model wrote before it used a server tool.
    pub fn final_text(&self) -> &str {
        &self.final_text
    }

    /// The usage of the whole run.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }
}

/// Why a run failed. The conversation can still go on, and no tool will run twice.
///
/// [`Conversation::last_run_usage`](crate::Conversation::last_run_usage) has what the run cost.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// The request got no usable reply.
    Transport(TransportError),
    /// The API would refuse the `tool_choice`.
    ToolChoice(ToolChoiceError),
    /// A disabled name matches no tool, or an allowed call lacks its tool or its context. Nothing has changed.
    Turn(RespondError),
    /// The checkpoint hook failed. Running calls were finished, and no others started.
    Checkpoint(BoxError),
    /// The conversation is empty, or ends in the model's answer.
    NothingToAnswer,
    /// [`Runner::field`](crate::Runner::field) was given `messages`, `tools` or `compaction`.
    ReservedField(String),
    /// The API would refuse the runner's settings, alone or with its tools. This says why.
    InvalidSettings(String),
    /// The store could not save, or the lease is lost. Running calls were finished, and no others started.
    Store(StoreError),
    /// A tool failed with a [`Fatal`](crate::Fatal) error, which is the `source`. Running calls were finished, and no
    /// others started. In the next run the model reads the error.
    #[non_exhaustive]
    Fatal {
        /// The tool's name.
        tool: String,
        /// The call's result.
        result: Box<ToolResult>,
    },
    /// The run of [`answer`](crate::Runner::answer) stopped before an answer, as it does for an approval.
    NoAnswer(Box<Outcome>),
    /// Each answer that the model gave failed the checks of its type. These are the last one's problems.
    InvalidAnswer(String),
}

impl RunError {
    /// For an interface that words errors by itself.
    pub(super) fn kind_name(&self) -> &'static str {
        match self {
            Self::Transport(error) if error.is_too_long() => "too_long",
            Self::Transport(error) => match error.error_cause() {
                Some(ErrorCause::RateLimited) => "rate_limited",
                Some(ErrorCause::Unavailable) => "unavailable",
                _ => "transport",
            },
            Self::ToolChoice(_) | Self::Turn(_) | Self::ReservedField(_) | Self::InvalidSettings(_) => "settings",
            Self::Checkpoint(_) => "checkpoint",
            Self::NothingToAnswer => "nothing_to_answer",
            Self::Store(_) => "store",
            Self::Fatal { .. } => "fatal",
            Self::NoAnswer(_) | Self::InvalidAnswer(_) => "answer",
        }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transport(error) => error.fmt(formatter),
            Self::ToolChoice(error) => error.fmt(formatter),
            Self::Turn(error) => error.fmt(formatter),
            Self::Store(error) => error.fmt(formatter),
            Self::Checkpoint(_) => formatter
                .write_str("the checkpoint hook failed, so the run stopped; run the conversation again to go on"),
            Self::NothingToAnswer => formatter
                .write_str("the conversation is empty or ends in the model's answer; add a message with `push_user`"),
            Self::ReservedField(key) => write!(
                formatter,
                "`field` cannot set `{key}`; messages come from the conversation, tools from the toolbox, and \
                 `context_window` sets when a chat is summarized"
            ),
            Self::Fatal { tool, result } => {
                let reason = result.error().map_or_else(|| result.text().to_owned(), ToString::to_string);
                write!(formatter, "the run stopped for a fatal error in tool `{tool}`: {reason}")
            }
            Self::NoAnswer(outcome) => {
                write!(
                    formatter,
                    "the run stopped with `{:?}` before an answer; act on that, and ask again",
                    outcome.stop
                )
            }
            Self::InvalidAnswer(problems) => write!(
                formatter,
                "the model's answers kept failing the checks of their type ({problems}); say more in the prompt or the type's docs"
            ),
            Self::InvalidSettings(fault) => formatter.write_str(fault),
        }
    }
}

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Transport(error) => error.source(),
            Self::Store(error) => error.source(),
            Self::Checkpoint(error) => Some(&**error),
            Self::Fatal { result, .. } => Some(result.error()?),
            _ => None,
        }
    }
}
