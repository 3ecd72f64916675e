//! Runs code that we do not control, on any executor: catches its panics and bounds its time.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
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

/// Lets the task that polls this do its other work once.
pub async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// The time, if it is wanted. `wasm32-unknown-unknown` panics when asked for it.
#[inline]
pub fn now_if(is_wanted: bool) -> Option<Instant> {
    let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
    if is_wanted && has_clock { Some(Instant::now()) } else { None }
}
