//! Every way in which a conversation can change.

use serde_json::Value;
use toolwright_core::PausedTurn;
use toolwright_core::internal::CallRecord;

use super::lane::{FallbackLane, Lane};
use super::last_run::LastRun;
use super::measure::Measure;

pub(crate) enum Change {
    Append {
        message: Value,
        ends_turn: bool,
    },
    /// Replaces the result with this block's id in the last user turn.
    SetResult {
        /// Where in its message the result stood when it was first written.
        index: usize,
        block: Value,
    },
    /// The final result of a call of an earlier reply.
    AddResult(Value),
    /// The program's own edit.
    SetMessages {
        messages: Vec<Value>,
        ends_turn: bool,
    },
    SetPaused(Option<PausedTurn>),
    /// Replaces one record of the paused turn, if there is one.
    SetCall {
        index: usize,
        record: CallRecord<'static>,
    },
    SetQueued(Vec<Value>),
    SetMetadata(String, Value),
    SetContainer(Option<String>),
    SetLane(Lane),
    SetFallbackLane(String, FallbackLane),
    /// The last message is a reply that was cut off, and the model is to go on from it.
    NoteCutOff,
    SetLastRun(LastRun),
    SetAwaitsAnswer(bool),
    SetUnreported(Vec<(String, String)>),
    /// A person has stopped the run after the last message.
    NoteStopped,
    SetMeasure(Option<Measure>),
}
