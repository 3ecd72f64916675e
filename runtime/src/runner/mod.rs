//! The tool loop, over any transport.

mod api;
mod calls;
mod event;
mod outcome;
mod prefix;
mod request;
mod run;
mod settings;

pub use self::api::Runner;
pub use self::event::Event;
pub use self::outcome::{Outcome, RunError, Stop};
pub use self::run::Run;
