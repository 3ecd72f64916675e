//! A store that is slow, and that fails before or after a write.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};

use toolwright::store::{Changes, Lease, Listing, MemoryLease, Parts, Query, StoreErrorKind};
use toolwright::{Store, StoreError};

use crate::world::{CHATS, World};

/// The store as one worker reaches it.
pub struct Remote {
    pub world: World,
    pub worker: usize,
}

pub struct RemoteLease(World, MemoryLease, AtomicBool);

impl Store for Remote {
    type Lease = RemoteLease;

    async fn list(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        let listings = self.world.store.list(query).await;
        self.world.sleep_up_to(2).await;
        listings
    }

    async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        self.world.store.delete(id).await
    }

    async fn acquire(&self, id: &str) -> Result<(RemoteLease, Parts), StoreError> {
        let (lease, parts) = self.world.store.acquire(id).await?;
        let chat = CHATS.into_iter().find(|chat| *chat == id).unwrap();
        let mut state = self.world.lock();
        (state.workers[self.worker].chat, state.workers[self.worker].spent) = (chat, 0);
        state.chat(chat).holder = Some(self.worker);
        state.log(self.worker, "opens");
        Ok((RemoteLease(self.world.clone(), lease, AtomicBool::new(false)), parts))
    }

    async fn read_parts(&self, id: &str) -> Result<Parts, StoreError> {
        self.world.store.read_parts(id).await
    }
}

impl Lease for RemoteLease {
    async fn write(&self, changes: &Changes) -> Result<(), StoreError> {
        if self.2.load(Ordering::SeqCst) {
            return self.1.write(changes).await;
        }
        let outage = || Err(StoreError::new(StoreErrorKind::Backend, "The database is down."));
        self.0.sleep_up_to(1).await;
        if self.0.strikes(120) {
            return outage();
        }
        self.1.write(changes).await?;
        self.0.sleep_up_to(1).await;
        if self.0.strikes(120) { outage() } else { Ok(()) }
    }

    /// The last write takes no time.
    fn spawn(&self, last_write: Pin<Box<dyn Future<Output = ()> + Send>>) {
        self.0.lock().count("cancel saved by a drop");
        self.2.store(true, Ordering::SeqCst);
        self.1.spawn(last_write);
    }

    async fn confirm(&self) -> Result<(), StoreError> {
        self.1.confirm().await
    }

    async fn release(&self) -> Result<(), StoreError> {
        self.1.release().await
    }
}
