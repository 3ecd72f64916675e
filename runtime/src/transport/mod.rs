//! What carries a request to the model, and how that can fail.

mod boxed;
mod cause;
mod error;
mod scripted;
mod send;

pub use self::boxed::BoxTransport;
pub use self::cause::ErrorCause;
pub use self::error::{TransportError, TransportErrorKind};
pub use self::scripted::ScriptedTransport;
pub(crate) use self::send::Notice;
pub use self::send::{Request, Transport};
