//! The tool loop, over any transport.

mod accepted;
mod answer;
mod api;
mod attempt;
mod background;
mod calls;
mod event;
mod events;
mod exchange;
mod features;
mod memory;
mod outcome;
mod owned_event;
mod preamble;
mod probation;
mod recovery;
mod repeats;
mod request;
mod run;
mod saver;
mod sender;
mod settings;
mod sub_agent;
mod summaries;
mod target;
mod tool_history;
#[cfg(feature = "tracing")]
mod trace;

pub use self::answer::Answer;
pub use self::api::Runner;
pub use self::event::Event;
pub use self::events::Events;
pub use self::outcome::{Outcome, RunError, Stop};
pub use self::owned_event::OwnedEvent;
pub use self::run::Run;
