//! Every way in which a conversation can change.

use serde_json::Value;

use crate::turn::PausedTurn;

pub(crate) enum Change {
    Append {
        message: Value,
        ends_turn: bool,
    },
    /// Replaces a result in the last message, which has not been sent yet.
    SetResult {
        index: usize,
        block: Value,
    },
    SetPaused(Option<PausedTurn>),
    SetContainer(Option<String>),
    SetPrefixHash(String),
    SetDropStaleThinking(bool),
}
