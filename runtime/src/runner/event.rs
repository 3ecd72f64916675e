//! What a run reports as it goes.

use serde_json::Value;

use crate::content::ToolResult;
use crate::window::Trim;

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
    /// The approval hook has left a call for later.
    #[non_exhaustive]
    AwaitingApproval {
        /// The id to give to [`PausedTurn::decide`](crate::PausedTurn::decide).
        id: &'a str,
        /// The tool's name.
        name: &'a str,
        /// The input that the tool will get.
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
    /// `tools` or `system` is not what the conversation last ran with, or the API has said that
    /// its thinking is bound to something else. From here on, that thinking is dropped.
    ToolsOrSystemChanged,
    /// Something is left out of the requests from now on, to fit the window or because it was refused.
    Trimmed(&'a Trim),
}
