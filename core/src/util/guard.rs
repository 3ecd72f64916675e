//! Runs code that we do not control, on any executor: catches its panics and bounds its time.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_timer::Delay;

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// `Err` holds the message of a panic.
#[inline]
pub(crate) fn catch<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        let message = text.unwrap_or("no message").to_owned();
        // The payload's destructor is the tool's code too.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
        message
    })
}

/// Polls and drops a future inside [`catch`].
pub(crate) struct Caught<'a, T>(Result<BoxFuture<'a, T>, String>);

impl<'a, T> Caught<'a, T> {
    #[inline]
    pub(crate) fn new(start: impl FnOnce() -> BoxFuture<'a, T>) -> Self {
        Self(catch(start))
    }
}

impl<T> Future for Caught<'_, T> {
    type Output = Result<T, String>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let polled = match &mut self.0 {
            Ok(future) => catch(|| future.as_mut().poll(context)),
            Err(message) => Err(std::mem::take(message)),
        };
        polled.map_or_else(|message| Poll::Ready(Err(message)), |poll| poll.map(Ok))
    }
}

impl<T> Drop for Caught<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // An unfinished call's values are dropped here, and their destructors may panic too.
        let future = std::mem::replace(&mut self.0, Err(String::new()));
        let _ = catch(|| drop(future));
    }
}

pub fn sleep(duration: Duration) -> Delay {
    // Adding a duration such as `Duration::MAX` to the clock panics.
    const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
    Delay::new(duration.min(TEN_YEARS))
}

/// The future's output, or `None` if `stop` comes first. The future is always asked first.
///
/// A future that is passed by value takes its room twice, so pin a large one first.
pub async fn unless<T>(stop: impl Future<Output = ()>, future: impl Future<Output = T>) -> Option<T> {
    let (mut future, mut stop) = (pin!(future), pin!(stop));
    poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => stop.as_mut().poll(context).map(|()| None),
    })
    .await
}

/// The future's output, or `None` if `limit` passes first.
pub async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    unless(sleep(limit), future).await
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

/// As [`within`], but a future that was kept from running gets that time back: all of a `stall`, and otherwise up to
/// `limit` again.
///
/// After something has blocked the executor, its own timers and sockets are seen only on its next round.
pub(crate) async fn within_running_time<T>(
    limit: Duration,
    stall: Option<&Stall>,
    future: impl Future<Output = T>,
) -> Option<T> {
    const ONE_ROUND: Duration = Duration::from_millis(2);
    let stalled = || stall.map_or(Duration::ZERO, Stall::total);
    let (mut future, started, stalled_before) = (pin!(future), now_if(true), stalled());
    let running = || started.map_or(limit, |started| started.elapsed().saturating_sub(stalled() - stalled_before));
    let mut left = limit;
    loop {
        if let Some(output) = within(left, &mut future).await {
            return Some(output);
        }
        left = limit.saturating_sub(running());
        if left.is_zero() {
            return within(running().saturating_sub(limit).min(limit) + ONE_ROUND, future).await;
        }
    }
}

/// The time, if it is wanted. `wasm32-unknown-unknown` panics when asked for it.
#[inline]
pub fn now_if(is_wanted: bool) -> Option<Instant> {
    let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
    if is_wanted && has_clock { Some(Instant::now()) } else { None }
}
