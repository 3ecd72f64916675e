//! What a run reports: its events, and how it ended.

use std::error::Error;
use std::fmt;

use serde_json::Value;

use super::Usage;
use crate::content::ToolResult;
use crate::toolbox::ToolChoiceError;
use crate::transport::TransportError;
use crate::turn::RespondError;
use crate::util::error::BoxError;

/// Something that happens during a run; see [`Runner::on_event`](crate::Runner::on_event).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Text from the model: a piece of it if the reply streams, else a whole block.
    Text(&'a str),
    /// A whole reply, as the API sent it.
    Reply(&'a Value),
    /// The last reply is left out of the conversation, so withdraw any of its text that you showed.
    Discarded,
    /// A call is about to be checked and run.
    #[non_exhaustive]
    Call {
        /// The call's id.
        id: &'a str,
        /// The tool's name.
        name: &'a str,
        /// The input as the model sent it.
        input: &'a Value,
    },
    /// A call has its result.
    #[non_exhaustive]
    Result {
        /// The tool's name.
        name: &'a str,
        /// What the model will get.
        result: &'a ToolResult,
    },
    /// `tools` or `system` is not what the conversation last ran with. From here on the API is
    /// told to drop the thinking blocks that were bound to the old ones.
    ToolsOrSystemChanged,
}

/// Why a run ended. After each of these the conversation can go on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The model gave its final answer, which may be empty.
    Finished,
    /// The run made as many requests as it may. Every call has its result, and another run goes on from there.
    IterationLimit,
    /// Calls wait for a decision in [`Conversation::paused_mut`](crate::Conversation::paused_mut).
    AwaitingApproval,
    /// The reply reached `max_tokens`.
    MaxTokens,
    /// The reply filled the model's context window.
    ContextWindowExceeded,
    /// The model declined to go on.
    #[non_exhaustive]
    Refusal {
        /// The API's category, if it gave one.
        category: Option<String>,
        /// The API's explanation, if it gave one.
        explanation: Option<String>,
    },
    /// Any other `stop_reason`, or one that does not fit the reply, such as `end_turn` with calls.
    Other(Option<String>),
}

/// The end of a run.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) stop: Stop,
    pub(super) text: String,
    pub(super) usage: Usage,
}

impl Outcome {
    /// Why the run ended.
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// The text of the last reply. It is the final answer only after [`Stop::Finished`].
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The usage of the whole run.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }
}

/// Why a run failed. The conversation can still go on, and no tool will run twice.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// The request got no usable reply.
    Transport(TransportError),
    /// The API would refuse the `tool_choice`.
    ToolChoice(ToolChoiceError),
    /// A disabled name is no tool's.
    Turn(RespondError),
    /// The checkpoint hook failed. Running calls were finished, and no others started.
    Checkpoint(BoxError),
    /// The conversation is empty, or ends in the model's answer.
    NothingToAnswer,
    /// [`Runner::field`](crate::Runner::field) was given `messages` or `tools`.
    ReservedField(String),
}

impl fmt::Display for RunError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transport(error) => error.fmt(formatter),
            Self::ToolChoice(error) => error.fmt(formatter),
            Self::Turn(error) => error.fmt(formatter),
            Self::Checkpoint(_) => formatter
                .write_str("the checkpoint hook failed, so the run stopped; run the conversation again to go on"),
            Self::NothingToAnswer => formatter
                .write_str("the conversation is empty or ends in the model's answer; add a message with `push_user`"),
            Self::ReservedField(key) => write!(
                formatter,
                "`field` cannot set `{key}`; messages come from the conversation, and tools from the toolbox"
            ),
        }
    }
}

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Transport(error) => error.source(),
            Self::Checkpoint(error) => Some(&**error),
            _ => None,
        }
    }
}
