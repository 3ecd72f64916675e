//! One worker's hold on one conversation.

use std::pin::Pin;

use toolwright_core::internal::util::BoxFuture;

use super::changes::Changes;
use super::error::StoreError;

/// For the author of a [`Store`](crate::Store): the hold on one conversation.
///
/// It renews itself for as long as it lives, expires when its process dies, and is released when dropped.
pub trait Lease: Send + Sync + 'static {
    /// Makes all the changes durable, or none. It must not overtake a later write if its future is dropped.
    ///
    /// # Errors
    ///
    /// [`LeaseLost`](super::StoreErrorKind::LeaseLost) if another has acquired or deleted the
    /// conversation since. The check and the write must be one atomic step.
    fn write(&self, changes: &Changes) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Succeeds only if this lease is still valid. The runner calls it just before each call and
    /// each request, so it should answer from a local clock while the last renewal is recent.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write).
    fn confirm(&self) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Lets the next worker in at once. It does nothing if the lease is lost.
    ///
    /// # Errors
    ///
    /// If the store fails.
    fn release(&self) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Runs a last write of this lease in a task, for a chat that is dropped before its cancel has been saved.
    ///
    /// By default the write is dropped, and the cancelled run then counts as a crash.
    fn spawn(&self, last_write: Pin<Box<dyn Future<Output = ()> + Send>>) {
        drop(last_write);
    }
}

type LeaseFuture<'a> = BoxFuture<'a, Result<(), StoreError>>;

/// So that a `Chat` has one type, whatever its store.
pub(super) trait AnyLease: Send + Sync {
    fn write_boxed<'a>(&'a self, changes: &'a Changes) -> LeaseFuture<'a>;
    fn confirm_boxed(&self) -> LeaseFuture<'_>;
    fn release_boxed(&self) -> LeaseFuture<'_>;
    fn spawn_boxed(&self, last_write: BoxFuture<'static, ()>);
}

impl<L: Lease> AnyLease for L {
    fn write_boxed<'a>(&'a self, changes: &'a Changes) -> LeaseFuture<'a> {
        Box::pin(self.write(changes))
    }

    fn confirm_boxed(&self) -> LeaseFuture<'_> {
        Box::pin(self.confirm())
    }

    fn release_boxed(&self) -> LeaseFuture<'_> {
        Box::pin(self.release())
    }

    fn spawn_boxed(&self, last_write: BoxFuture<'static, ()>) {
        self.spawn(last_write);
    }
}
