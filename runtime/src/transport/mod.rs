//! What carries a request to the model, and how that can fail.

mod error;
mod scripted;
mod send;

pub use self::error::{TransportError, TransportErrorKind};
pub use self::scripted::ScriptedTransport;
pub use self::send::{Request, Transport};
