//! The hold on one conversation, and the task that renews it.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use toolwright::StoreError;
use toolwright::store::{Changes, Lease, StoreErrorKind};

use crate::database::{Database, Param};
use crate::error::{Task, in_time, joined};
use crate::in_flight::InFlight;
use crate::write::Write;

/// How long a program that ends may be held up by a release.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(2);

/// A lease that has lapsed can be renewed as long as nobody else has taken it.
const RENEW: &str = "UPDATE toolwright_conversations SET held_until = {now} + $3 WHERE number = $1 AND fence = $2";
const SETTLE: &str =
    "UPDATE toolwright_conversations SET revision = $3 WHERE number = $1 AND fence = $2 AND revision < $3";
/// `$3` is 0 until the first write. An id that was opened and never written is discarded instead.
const RELEASE: &str = "UPDATE toolwright_conversations SET held_until = 0, fence = fence + 1
    WHERE number = $1 AND fence = $2 AND (status IS NOT NULL OR $3 > 0)";
const DISCARD: &str =
    "DELETE FROM toolwright_conversations WHERE number = $1 AND fence = $2 AND status IS NULL AND $3 = 0";

/// The [`Lease`] of a [`SqlStore`](crate::SqlStore).
pub struct SqlLease {
    hold: Arc<Hold>,
    renewal: JoinHandle<()>,
    runtime: Handle,
}

struct Hold {
    database: Database,
    id: String,
    number: i64,
    fence: i64,
    period: Duration,
    state: Mutex<LeaseState>,
}

struct LeaseState {
    /// When the last renewal that succeeded was sent. The database has counted from some time after that.
    renewed_at: Instant,
    revision: i64,
    /// A write has failed or was dropped, and may still be on its way.
    is_in_doubt: bool,
    has_ended: bool,
}

impl SqlLease {
    pub(crate) fn start(
        database: Database,
        id: &str,
        (number, fence): (i64, i64),
        period: Duration,
        asked_at: Instant,
    ) -> Self {
        let state = Mutex::new(LeaseState { renewed_at: asked_at, revision: 0, is_in_doubt: false, has_ended: false });
        let hold = Arc::new(Hold { database, id: id.to_owned(), number, fence, period, state });
        Self { renewal: tokio::spawn(hold.clone().keep_renewing()), hold, runtime: Handle::current() }
    }

    fn start_release(&self) -> JoinHandle<Result<(), StoreError>> {
        self.renewal.abort();
        let release = Release { hold: self.hold.clone(), has_run: false, _in_flight: InFlight::now(&self.hold.id) };
        self.runtime.spawn(release.run())
    }
}

impl Lease for SqlLease {
    fn spawn(&self, last_write: Pin<Box<dyn Future<Output = ()> + Send>>) {
        self.runtime.spawn(last_write);
    }

    async fn write(&self, changes: &Changes) -> Result<(), StoreError> {
        let (hold, changes) = (self.hold.clone(), changes.clone());
        let (revision, was_in_doubt) = {
            let mut state = hold.state();
            // The odd number before it is for `SETTLE`.
            state.revision += 2;
            (state.revision, std::mem::replace(&mut state.is_in_doubt, true))
        };
        // A task of its own, so that no lock stays held while the caller is busy with a tool, or is dropped.
        let task = self.runtime.spawn(async move { hold.write(changes, revision, was_in_doubt).await });
        joined(Task::Save(&self.hold.id), task).await?;
        self.hold.state().is_in_doubt = false;
        Ok(())
    }

    async fn confirm(&self) -> Result<(), StoreError> {
        // The process can be frozen during a renewal too, so the clock is read again after each.
        for _ in 0..3 {
            if self.hold.is_certain() {
                return Ok(());
            }
            let hold = self.hold.clone();
            joined(Task::Renew(&self.hold.id), self.runtime.spawn(async move { hold.renew().await })).await?;
        }
        let (id, period) = (&self.hold.id, self.hold.period);
        let message = format!(
            "the database takes too long to renew the lease of {period:?} on conversation {id:?}; set a longer `lease`"
        );
        if self.hold.is_certain() { Ok(()) } else { Err(StoreError::new(StoreErrorKind::Backend, message)) }
    }

    async fn release(&self) -> Result<(), StoreError> {
        joined(Task::Release(&self.hold.id), self.start_release()).await
    }
}

impl Drop for SqlLease {
    fn drop(&mut self) {
        self.renewal.abort();
        if !self.hold.state().has_ended {
            // If this fails, the lease lapses by itself.
            self.start_release();
        }
    }
}

/// A release that is on its way. A runtime drops it when it shuts down, as it does when `main` returns an error.
struct Release {
    hold: Arc<Hold>,
    has_run: bool,
    _in_flight: InFlight,
}

impl Release {
    async fn run(mut self) -> Result<(), StoreError> {
        let released = self.hold.release(&self.hold.database).await;
        self.has_run = true;
        released
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        if self.has_run || self.hold.state().has_ended {
            return;
        }
        // The pool's connections end with their runtime, so this needs both anew.
        let hold = self.hold.clone();
        let release = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(async {
                let database = hold.database.reconnected();
                let closing = async {
                    let _ = hold.release(&database).await;
                    database.close().await;
                };
                tokio::time::timeout(SHUTDOWN_WAIT, closing).await.ok()
            })
        };
        if let Ok(thread) = std::thread::Builder::new().spawn(release) {
            let _ = thread.join();
        }
    }
}

impl Hold {
    async fn keep_renewing(self: Arc<Self>) {
        while !self.state().has_ended {
            let due = self.state().renewed_at + self.period / 3;
            if Instant::now() < due {
                tokio::time::sleep_until(due.into()).await;
            } else if self.renew().await.is_err() {
                tokio::time::sleep(self.period / 10).await;
            }
        }
    }

    /// A tenth of the period is left for clocks that run at different rates.
    fn is_certain(&self) -> bool {
        let state = self.state();
        !state.has_ended && state.renewed_at.elapsed() < self.period - self.period / 10
    }

    async fn renew(&self) -> Result<(), StoreError> {
        let sent_at = Instant::now();
        let is_held = in_time(Task::Renew(&self.id), self.update(&self.database, RENEW, self.millis())).await?;
        self.note(is_held, sent_at)
    }

    async fn write(&self, changes: Changes, revision: i64, was_in_doubt: bool) -> Result<(), StoreError> {
        let write = Write { number: self.number, fence: self.fence, revision, lease_millis: self.millis(), changes };
        let sent_at = Instant::now();
        let is_held = in_time(Task::Save(&self.id), async {
            // This waits for the earlier write or shuts it out. A statement that began beside it would not see its rows.
            if was_in_doubt {
                self.update(&self.database, SETTLE, revision - 1).await?;
            }
            write.run(&self.database).await
        });
        let is_held = is_held.await?;
        // A write that a later one has overtaken says nothing of the lease.
        if self.state().revision > revision { Ok(()) } else { self.note(is_held, sent_at) }
    }

    async fn release(&self, database: &Database) -> Result<(), StoreError> {
        let writes = self.state().revision;
        let released = in_time(Task::Release(&self.id), async {
            Ok(self.update(database, RELEASE, writes).await? || self.update(database, DISCARD, writes).await?)
        });
        released.await?;
        self.state().has_ended = true;
        Ok(())
    }

    /// Whether the statement has found the row of this lease.
    async fn update(&self, database: &Database, sql: &str, value: i64) -> sqlx::Result<bool> {
        let _turn = database.turn_to_write().await;
        let params = [self.number, self.fence, value].map(Param::Integer);
        let rows: Vec<(i64,)> = database.fetch(&format!("{sql} RETURNING number"), &params).await?;
        Ok(!rows.is_empty())
    }

    fn note(&self, is_held: bool, sent_at: Instant) -> Result<(), StoreError> {
        let mut state = self.state();
        state.has_ended |= !is_held;
        state.renewed_at = state.renewed_at.max(sent_at);
        if is_held { Ok(()) } else { Err(StoreError::lease_lost(&self.id)) }
    }

    fn millis(&self) -> i64 {
        self.period.as_millis() as i64
    }

    fn state(&self) -> MutexGuard<'_, LeaseState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for SqlLease {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SqlLease")
            .field("id", &self.hold.id)
            .field("fence", &self.hold.fence)
            .finish_non_exhaustive()
    }
}
