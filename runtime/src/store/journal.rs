//! Writes a conversation's changes through its lease, and keeps them until the store has them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use toolwright_core::internal::util::BoxFuture;

use super::changes::{Changes, Parts};
use super::encode::Encoder;
use super::error::{StoreError, StoreErrorKind};
use super::lease::{AnyLease, Lease};
use crate::conversation::Conversation;

/// Its saves never overlap, since each needs the chat's `&mut`.
#[derive(Clone)]
pub(crate) struct Journal {
    pub(crate) chat_id: Arc<str>,
    lease: Arc<dyn AnyLease>,
    state: Arc<Mutex<JournalState>>,
}

/// It does not keep the lease alive, since a tool may hold it for longer than the chat is open.
#[derive(Clone)]
pub(crate) struct LeaseCheck(Weak<dyn AnyLease>);

impl LeaseCheck {
    pub(crate) async fn confirm(&self) -> Result<(), StoreError> {
        let closed = || StoreError::new(StoreErrorKind::LeaseLost, "the chat has been closed; open it again");
        self.0.upgrade().ok_or_else(closed)?.confirm_boxed().await
    }
}

struct JournalState {
    encoder: Encoder,
    /// A write that failed or was dropped may or may not have happened, so the next one repeats it.
    unconfirmed: Option<Arc<Changes>>,
    /// The conversation holds a cancel that no save has taken yet.
    saves_on_drop: bool,
}

impl Journal {
    pub(super) fn new(id: &str, lease: impl Lease, conversation: &mut Conversation, stored: Parts) -> Self {
        let state =
            JournalState { encoder: Encoder::new(conversation, stored), unconfirmed: None, saves_on_drop: false };
        Self { chat_id: id.into(), lease: Arc::new(lease), state: Arc::new(Mutex::new(state)) }
    }

    /// Takes the changes now, and writes them when it is polled.
    pub(crate) fn save(&self, conversation: &mut Conversation) -> BoxFuture<'static, Result<(), StoreError>> {
        let mut state = self.state();
        state.saves_on_drop = false;
        let mut changes = state.encoder.changes(conversation);
        if let Some(mut earlier) = state.unconfirmed.take().map(Arc::unwrap_or_clone) {
            earlier.parts.extend(std::mem::take(&mut changes.parts));
            changes.parts = earlier.parts;
            changes.metadata = changes.metadata.or(earlier.metadata);
        }
        if changes.parts.is_empty() {
            return Box::pin(std::future::ready(Ok(())));
        }
        let (journal, changes) = (self.clone(), Arc::new(changes));
        state.unconfirmed = Some(changes.clone());
        Box::pin(async move {
            changes.check_depth()?;
            journal.lease.write_boxed(&changes).await?;
            journal.state().unconfirmed = None;
            Ok(())
        })
    }

    pub(crate) fn set_saves_on_drop(&self) {
        self.state().saves_on_drop = true;
    }

    /// The write keeps the lease until it has ended.
    pub(super) fn chat_dropped(&self, conversation: &mut Conversation) {
        if self.state().saves_on_drop {
            let saving = self.save(conversation);
            self.lease.spawn_boxed(Box::pin(async { drop(saving.await) }));
        }
    }

    pub(crate) fn lease_check(&self) -> LeaseCheck {
        LeaseCheck(Arc::downgrade(&self.lease))
    }

    pub(super) async fn release(&self) -> Result<(), StoreError> {
        self.lease.release_boxed().await
    }

    fn state(&self) -> MutexGuard<'_, JournalState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
