//! The tool loop, over any transport.

mod calls;
mod conversation;
mod outcome;
mod request;
mod run;
mod scripted;
mod settings;
mod transport;
mod usage;

pub use self::conversation::Conversation;
pub use self::outcome::{Event, Outcome, RunError, Stop};
pub use self::run::Run;
pub use self::scripted::ScriptedTransport;
pub use self::settings::Runner;
pub use self::transport::{Request, Transport, TransportError, TransportErrorKind};
pub use self::usage::Usage;
