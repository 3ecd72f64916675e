//! Lets `open` wait for what this process is still doing to a lease, so that a chat that was dropped is not busy.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

/// After this the database decides, as it does between processes.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// By id alone, since two stores may share a database. Another database's chat of that id costs only a short wait.
static IDS: Mutex<BTreeMap<String, watch::Receiver<()>>> = Mutex::new(BTreeMap::new());

/// An `acquire` or a release, until it is dropped.
pub(crate) struct InFlight {
    id: String,
    done: watch::Sender<()>,
}

impl InFlight {
    pub(crate) fn now(id: &str) -> Self {
        let (done, waiting) = watch::channel(());
        ids().insert(id.to_owned(), waiting);
        Self { id: id.to_owned(), done }
    }

    pub(crate) async fn after_others(id: &str) -> Self {
        let others = async {
            loop {
                let Some(mut other) = ids().get(id).cloned() else { return };
                // Nothing is ever sent, so this ends when the other is dropped.
                let _ = other.changed().await;
            }
        };
        let _ = tokio::time::timeout(LONGEST_WAIT, others).await;
        Self::now(id)
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let mut ids = ids();
        if ids.get(&self.id).is_some_and(|waiting| waiting.same_channel(&self.done.subscribe())) {
            ids.remove(&self.id);
        }
    }
}

fn ids() -> MutexGuard<'static, BTreeMap<String, watch::Receiver<()>>> {
    IDS.lock().unwrap_or_else(PoisonError::into_inner)
}
