//! The tool loop, over any transport.

mod calls;
mod outcome;
mod request;
mod run;
mod settings;
mod usage;

pub use self::outcome::{Event, Outcome, RunError, Stop};
pub use self::run::Run;
pub use self::settings::Runner;
pub use self::usage::Usage;
