//! Why a request failed, in terms that a runner acts on.

use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::refusal::Cause;

/// Why a request failed. A transport that knows says so with [`with_cause`](crate::TransportError::with_cause), and
/// the runner then need not read the error's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCause {
    /// The request has more tokens than the model's window.
    TooLong {
        /// The request's tokens, if the server has counted them.
        tokens: Option<u64>,
        /// The window, if the server has stated it.
        window: Option<u64>,
    },
    /// The request has more bytes than the server takes.
    TooManyBytes,
    /// The server or the model lacks this.
    Unsupported(Feature),
    /// The server wants fewer requests for now. A [fallback](crate::Runner::fallback) takes over.
    RateLimited,
    /// The server is overloaded, has failed or cannot be reached. A fallback takes over.
    Unavailable,
    /// The key, the account or a setting is wrong, so the runner returns the error at once.
    Rejected,
    /// A filter has refused the content. The run ends with [`Stop::Refusal`](crate::Stop::Refusal).
    Refused,
    /// The server has found fault with a call that its model wrote. The runner asks once more, and then ends with
    /// [`Stop::SchemaFailed`](crate::Stop::SchemaFailed).
    MalformedCall,
}

impl ErrorCause {
    pub(super) fn from_reading(cause: &Cause) -> Option<Self> {
        match *cause {
            Cause::TooLong { tokens, window } => Some(Self::TooLong { tokens, window }),
            Cause::TooManyBytes => Some(Self::TooManyBytes),
            Cause::Lacks(feature) => Some(Self::Unsupported(feature)),
            Cause::Throttled => Some(Self::RateLimited),
            Cause::Unavailable => Some(Self::Unavailable),
            Cause::Account | Cause::Settings => Some(Self::Rejected),
            _ => None,
        }
    }

    pub(super) fn to_reading(self) -> Cause {
        match self {
            Self::TooLong { tokens, window } => Cause::TooLong { tokens, window },
            Self::TooManyBytes => Cause::TooManyBytes,
            Self::Unsupported(feature) => Cause::Lacks(feature),
            Self::RateLimited => Cause::Throttled,
            Self::Unavailable => Cause::Unavailable,
            Self::Rejected | Self::Refused | Self::MalformedCall => Cause::Account,
        }
    }
}
