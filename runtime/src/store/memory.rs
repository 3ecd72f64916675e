//! A store for tests.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Waker};
use std::time::SystemTime;

use serde_json::{Map, Value};
use toolwright_core::internal::util::BoxFuture;

use super::api::Store;
use super::changes::{Changes, Parts};
use super::error::StoreError;
use super::lease::Lease;
use super::listing::{Listing, Query, Status};

/// A [`Store`] in memory, for tests. Clones share their conversations. A lease lasts until its chat is
/// closed or dropped, or you [`expire`](Self::expire) it.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<MemoryInner>>);

#[derive(Default)]
struct MemoryInner {
    conversations: BTreeMap<String, Stored>,
    /// The fencing number of the last lease, of any conversation.
    last_fence: u64,
}

struct Stored {
    parts: Parts,
    status: Status,
    metadata: Map<String, Value>,
    updated_at: SystemTime,
    fence: u64,
    is_held: bool,
}

/// The [`Lease`] of a [`MemoryStore`].
#[derive(Debug)]
pub struct MemoryLease {
    store: MemoryStore,
    id: String,
    fence: u64,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the lease on a conversation lapse, as if its holder had died or were frozen.
    pub fn expire(&self, id: &str) {
        if let Some(stored) = self.shared().conversations.get_mut(id) {
            stored.is_held = false;
        }
    }

    fn shared(&self) -> MutexGuard<'_, MemoryInner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for MemoryStore {
    type Lease = MemoryLease;

    async fn list(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        let shared = self.shared();
        let start = query.after().map_or(Bound::Unbounded, Bound::Excluded);
        let mut listings = Vec::new();
        for (id, stored) in shared.conversations.range::<str, _>((start, Bound::Unbounded)) {
            let has_status = query.status().is_none_or(|status| status == stored.status);
            let has_metadata = query.metadata().iter().all(|(key, value)| stored.metadata.get(key) == Some(value));
            if has_status && has_metadata && !stored.parts.is_empty() && listings.len() < query.limit() {
                listings.push(Listing::new(
                    id.clone(),
                    stored.status,
                    stored.metadata.clone(),
                    stored.is_held,
                    stored.updated_at,
                ));
            }
        }
        Ok(listings)
    }

    async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        let mut shared = self.shared();
        if shared.conversations.get(id).is_some_and(|stored| stored.is_held) {
            return Err(StoreError::busy(id));
        }
        Ok(shared.conversations.remove(id).is_some_and(|stored| !stored.parts.is_empty()))
    }

    async fn acquire(&self, id: &str) -> Result<(MemoryLease, Parts), StoreError> {
        let mut shared = self.shared();
        shared.last_fence += 1;
        let fence = shared.last_fence;
        let stored = shared.conversations.entry(id.to_owned()).or_insert_with(|| Stored {
            parts: Parts::new(),
            status: Status::Idle,
            metadata: Map::new(),
            updated_at: SystemTime::UNIX_EPOCH,
            fence,
            is_held: false,
        });
        if stored.is_held {
            return Err(StoreError::busy(id));
        }
        (stored.fence, stored.is_held) = (fence, true);
        Ok((MemoryLease { store: self.clone(), id: id.to_owned(), fence }, stored.parts.clone()))
    }

    async fn read_parts(&self, id: &str) -> Result<Parts, StoreError> {
        Ok(self.shared().conversations.get(id).map(|stored| stored.parts.clone()).unwrap_or_default())
    }
}

impl MemoryLease {
    fn change(&self, change: impl FnOnce(&mut Stored)) -> Result<(), StoreError> {
        let mut shared = self.store.shared();
        let stored = shared.conversations.get_mut(&self.id).filter(|stored| stored.fence == self.fence);
        stored.map(change).ok_or_else(|| StoreError::lease_lost(&self.id))
    }

    fn let_go(&self) {
        // A lease that is lost has nothing to let go of.
        let _ = self.change(|stored| (stored.fence, stored.is_held) = (0, false));
    }
}

impl Lease for MemoryLease {
    /// A write here never waits.
    fn spawn(&self, mut last_write: BoxFuture<'static, ()>) {
        let _ = last_write.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    }

    async fn write(&self, changes: &Changes) -> Result<(), StoreError> {
        self.change(|stored| {
            stored.parts.extend(changes.written().map(|(name, text)| (name.to_owned(), text.to_owned())));
            for name in changes.removed() {
                stored.parts.remove(name);
            }
            if let Some(metadata) = changes.metadata() {
                stored.metadata = metadata.clone();
            }
            stored.status = changes.status();
            // `wasm32-unknown-unknown` panics when asked for the time.
            if !cfg!(all(target_family = "wasm", target_os = "unknown")) {
                stored.updated_at = SystemTime::now();
            }
        })
    }

    async fn confirm(&self) -> Result<(), StoreError> {
        self.change(|stored| stored.is_held = true)
    }

    async fn release(&self) -> Result<(), StoreError> {
        self.let_go();
        Ok(())
    }
}

impl Drop for MemoryLease {
    fn drop(&mut self) {
        self.let_go();
    }
}

/// Without the conversations.
impl fmt::Debug for MemoryStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
