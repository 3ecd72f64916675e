//! Answers all the calls of one reply.

mod message;
mod paused;
mod respond;
mod schedule;

pub use self::message::UserMessage;
pub(crate) use self::paused::Version;
pub use self::paused::{NotPending, PausedTurn, PendingCall};
pub use self::respond::{RespondError, Turn, TurnOutcome};
pub(crate) use self::schedule::{Schedule, Slot};
