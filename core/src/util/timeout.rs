//! A limit on the time of a call.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::guard::{BoxFuture, now_if, sleep, unless};

/// It brings its timer, so that a program without a timeout links none.
#[derive(Clone, Copy)]
pub struct Timeout {
    pub(crate) limit: Duration,
    sleep: fn(Duration) -> BoxFuture<'static, ()>,
}

/// How long a run has stood still because its events were unread. It travels in the context.
#[derive(Clone, Default)]
pub struct Stall(Arc<Mutex<Duration>>);

impl Stall {
    pub fn add(&self, time: Duration) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) += time;
    }

    fn total(&self) -> Duration {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Timeout {
    pub const fn new(limit: Duration) -> Self {
        Self { limit, sleep: |duration| Box::pin(sleep(duration)) }
    }

    pub(crate) fn with_limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    pub(crate) fn elapsed(self) -> BoxFuture<'static, ()> {
        (self.sleep)(self.limit)
    }

    /// The future's output, or `None` if the limit passes first. A future that was kept from running gets that time
    /// back: all of a `stall`, and otherwise up to the limit again.
    ///
    /// After something has blocked the executor, its own timers and sockets are seen only on its next round.
    pub(crate) async fn run<T>(self, stall: Option<&Stall>, future: impl Future<Output = T>) -> Option<T> {
        unless(self.running_time_elapsed(stall), future).await
    }

    /// The future is polled before each poll of this, so it has its chance between the waits.
    fn running_time_elapsed(self, stall: Option<&Stall>) -> BoxFuture<'_, ()> {
        const ONE_ROUND: Duration = Duration::from_millis(2);
        let stalled = move || stall.map_or(Duration::ZERO, Stall::total);
        let (limit, started, stalled_before) = (self.limit, now_if(true), stalled());
        let running =
            move || started.map_or(limit, |started| started.elapsed().saturating_sub(stalled() - stalled_before));
        let first_wait = self.elapsed();
        Box::pin(async move {
            first_wait.await;
            while running() < limit {
                (self.sleep)(limit.saturating_sub(running())).await;
            }
            (self.sleep)(running().saturating_sub(limit).min(limit) + ONE_ROUND).await;
        })
    }
}
