//! Answers all the calls of one reply.

mod driver;
mod format;
mod message;
mod outcome;
mod paused;
mod respond;

pub(crate) use self::driver::{Driver, Update};
pub use self::message::UserMessage;
pub use self::outcome::{RespondError, TurnOutcome};
pub use self::paused::{NotPending, PausedTurn, PendingCall};
pub use self::respond::Turn;
