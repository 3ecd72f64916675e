//! Why a store did not do as asked.

use std::error::Error;
use std::fmt;

use toolwright_core::BoxError;
use toolwright_core::internal::util::quoted;

/// What kind of [`StoreError`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// Another worker holds the conversation.
    Busy,
    /// This worker's lease has lapsed, and another has taken or deleted the conversation.
    LeaseLost,
    /// The stored data is not a valid conversation.
    Damaged,
    /// A later release has written it.
    NewerFormat,
    /// The store does not take this id, URL or query.
    InvalidInput,
    /// The database has failed, or cannot be reached.
    Backend,
}

/// Why a [`Store`](crate::Store) did not do as asked. Nothing is half written.
#[derive(Debug)]
pub struct StoreError {
    kind: StoreErrorKind,
    message: String,
    source: Option<BoxError>,
}

impl StoreError {
    /// An error of this kind. The message should name the conversation and the repair.
    pub fn new(kind: StoreErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None }
    }

    /// The error for a conversation that another holds.
    pub fn busy(id: &str) -> Self {
        let message = format!(
            "conversation {} is open elsewhere; try again once that has closed it, and `close` any `Chat` of it that you hold",
            quoted(id)
        );
        Self::new(StoreErrorKind::Busy, message)
    }

    /// The error for a write by a lease that another has replaced.
    pub fn lease_lost(id: &str) -> Self {
        let message = format!(
            "the lease on conversation {} has lapsed, and another worker has taken it; drop this chat, and open it again",
            quoted(id)
        );
        Self::new(StoreErrorKind::LeaseLost, message)
    }

    /// Sets the [`source`](Error::source).
    #[must_use]
    pub fn with_source(self, source: impl Into<BoxError>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// What kind of error it is.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// Whether another worker holds the conversation, so that a later try may succeed.
    pub fn is_busy(&self) -> bool {
        self.kind == StoreErrorKind::Busy
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
