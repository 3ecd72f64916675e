//! What a run reports as it goes.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use toolwright_core::ToolResult;

use crate::transport::TransportError;
use crate::window::Trim;
use crate::wire::anthropic::feature::Feature;

/// Something that happens during a run; see [`Runner::on_event`](crate::Runner::on_event).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Text from the model: a piece of it if the reply streams, else a whole block.
    Text(&'a str),
    /// A whole reply, as the API sent it.
    Reply(&'a Value),
    /// The last reply is left out of the conversation, so remove any of its text that you showed.
    Discarded,
    /// A call is about to be checked and run. It comes once for each call, however often its turn is resumed.
    #[non_exhaustive]
    Call {
        /// The call's id.
        id: &'a str,
        /// The tool's name.
        name: &'a str,
        /// The input as the model sent it.
        input: &'a Value,
    },
    /// A call waits: the approval hook has left it for later, or its tool is `external`.
    #[non_exhaustive]
    AwaitingApproval {
        /// The id to give to [`PausedTurn::decide`](crate::PausedTurn::decide).
        id: &'a str,
        /// The tool's name.
        name: &'a str,
        /// The input that the tool will get.
        input: &'a Value,
    },
    /// A call has its result, which has been saved if the run saves.
    #[non_exhaustive]
    Result {
        /// The tool's name.
        name: &'a str,
        /// What the model will get.
        result: &'a ToolResult,
    },
    /// `tools` or `system` is not what the conversation last ran with, or the API has said that
    /// its thinking is bound to something else. From here on, that thinking is dropped.
    ToolsOrSystemChanged,
    /// Something is left out of the requests from now on, to fit the window or because it was refused.
    Trimmed(&'a Trim),
    /// The model's thinking, in pieces as for [`Text`](Self::Text).
    Thinking(&'a str),
    /// A piece of a call's input, while a reply streams. It is not yet checked, and the call may never run.
    #[non_exhaustive]
    Input {
        /// The call's id, as the API sent it.
        id: &'a str,
        /// The tool's name.
        name: &'a str,
        /// The next piece of its JSON.
        json: &'a str,
    },
    /// A request has failed, and will be sent again. Remove any of its thinking that you showed.
    #[non_exhaustive]
    Retry {
        /// Why it failed.
        error: &'a TransportError,
        /// The time until the next try.
        delay: Duration,
    },
    /// A tool has called [`Call::progress`](crate::Call::progress). A `blocking` one does so from its own thread.
    #[non_exhaustive]
    Progress {
        /// The call's id.
        id: &'a str,
        /// The tool's name.
        name: &'a str,
        /// How much is done.
        done: u64,
        /// How much there is, if that is known.
        total: Option<u64>,
        /// What the tool is doing.
        message: &'a str,
    },
    /// A call goes on in the background. Its [`Result`](Self::Result) follows.
    #[non_exhaustive]
    Background {
        /// The call's id.
        id: &'a str,
        /// The tool's name.
        name: &'a str,
    },
    /// The server has refused a feature, and has taken the request without it.
    #[non_exhaustive]
    Unsupported {
        /// The model that was asked.
        model: &'a str,
        /// What requests leave out for now.
        feature: Feature,
    },
    /// A model has failed, and the next is asked. It answers from here on, until the run ends or this comes again.
    #[non_exhaustive]
    Fallback {
        /// The model that has failed.
        from: &'a str,
        /// The model that is asked now.
        model: &'a str,
        /// How the first has failed.
        error: &'a TransportError,
    },
    /// An event inside a sub-agent, such as its text. Its calls are reported as the run's own are, under ids such as
    /// `toolu_1/toolu_7`.
    #[non_exhaustive]
    SubAgent {
        /// The id of the sub-agent's call.
        id: &'a str,
        /// What has happened.
        event: &'a Event<'a>,
    },
    /// With [`boundary_events`](crate::Runner::boundary_events): a request and its calls begin, or a paused turn goes on.
    StepStart,
    /// With `boundary_events`: that step is over, however it went.
    StepEnd,
    /// With `boundary_events`: the pieces of one block follow.
    #[non_exhaustive]
    BlockStart {
        /// What they are.
        kind: BlockKind,
    },
    /// With `boundary_events`: that block is over.
    #[non_exhaustive]
    BlockEnd {
        /// What its pieces were.
        kind: BlockKind,
    },
}

/// Which events a block of a reply comes as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BlockKind {
    /// [`Event::Text`].
    Text,
    /// [`Event::Thinking`].
    Thinking,
    /// [`Event::Input`].
    Input,
}
