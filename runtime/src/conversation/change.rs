//! Every way in which a conversation can change.

use std::sync::Arc;

use serde_json::Value;

use super::measure::Measure;
use super::trims::Trims;
use crate::content::CallRecord;
use crate::turn::PausedTurn;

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
    /// The program's own edit.
    /// The final result of a call of an earlier reply.
    AddResult(Value),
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
    SetPrefixHash(String),
    SetDropStaleThinking(bool),
    SetTrims(Arc<Trims>),
    SetMeasure(Option<Measure>),
}
