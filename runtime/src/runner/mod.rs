//! The tool loop, over any transport.

mod accepted;
mod answer;
mod api;
mod attempt;
mod background;
mod calls;
mod control;
mod ending;
mod event;
mod event_kind;
mod events;
mod exchange;
mod features;
mod listener;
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
mod scope;
mod sender;
mod settings;
mod silent_trims;
mod steering;
mod sub_agent;
mod summaries;
mod sweep;
mod target;
mod tool_history;
#[cfg(feature = "tracing")]
mod trace;

pub use self::answer::Answer;
pub use self::api::Runner;
pub use self::control::{Control, ControlError};
pub use self::event::{BlockKind, Event};
pub use self::event_kind::EventKind;
pub use self::events::Events;
pub use self::outcome::{Outcome, RunError, Stop};
pub use self::owned_event::OwnedEvent;
pub use self::run::Run;
