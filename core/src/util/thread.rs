//! Runs blocking work on a thread of its own, for any executor to await.

use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Poll, Waker};

pub(crate) type Work<T> = Box<dyn FnOnce() -> T + Send>;

/// `work` must not panic. Dropping the future does not stop it.
pub(crate) async fn on_thread<T: Send + 'static>(work: Work<T>) -> io::Result<T> {
    let shared: Arc<Mutex<(Option<T>, Option<Waker>)>> = Arc::default();
    let for_thread = shared.clone();
    std::thread::Builder::new().name("toolwright".into()).spawn(move || {
        let output = work();
        let mut state = for_thread.lock().unwrap_or_else(PoisonError::into_inner);
        state.0 = Some(output);
        let waker = state.1.take();
        drop(state);
        if let Some(waker) = waker {
            waker.wake();
        }
    })?;
    let output = poll_fn(|context| {
        let mut state = shared.lock().unwrap_or_else(PoisonError::into_inner);
        state.1 = Some(context.waker().clone());
        state.0.take().map_or(Poll::Pending, Poll::Ready)
    });
    Ok(output.await)
}
