//! The tool loop, over any transport.

mod api;
mod attempt;
mod calls;
mod event;
mod exchange;
mod memory;
mod outcome;
mod preamble;
mod recovery;
mod repeats;
mod request;
mod run;
mod saver;
mod settings;

pub use self::api::Runner;
pub use self::event::Event;
pub use self::outcome::{Outcome, RunError, Stop};
pub use self::run::Run;
