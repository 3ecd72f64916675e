//! Answers all the calls of one reply.

mod driver;
mod format;
mod jobs;
mod message;
mod outcome;
mod paused;
mod respond;

pub use self::driver::Driver;
pub use self::format::{save_call, save_extra};
pub use self::jobs::Jobs;
pub use self::message::UserMessage;
pub use self::outcome::{RespondError, TurnOutcome};
pub use self::paused::{NotPending, PausedTurn, PendingCall, decidable, not_run, state_after};
pub use self::respond::Turn;
