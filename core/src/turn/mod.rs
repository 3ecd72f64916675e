//! Answers all the calls of one reply.

mod driver;
mod format;
mod jobs;
mod message;
mod outcome;
mod paused;
mod respond;

pub(crate) use self::driver::Driver;
pub(crate) use self::format::{save_call, save_extra};
pub(crate) use self::jobs::Jobs;
pub use self::message::UserMessage;
pub use self::outcome::{RespondError, TurnOutcome};
pub use self::paused::{NotPending, PausedTurn, PendingCall};
pub(crate) use self::paused::{decidable, not_run, state_after};
pub use self::respond::Turn;
