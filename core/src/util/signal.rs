//! Wakes any number of tasks, on any executor.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Default)]
pub struct Signal(Mutex<Waiters>);

#[derive(Default)]
struct Waiters {
    next_key: u64,
    wakers: BTreeMap<u64, Waker>,
}

/// Takes its waker away, so that a signal that lives long does not grow.
struct Waiter<'a>(&'a Signal, u64);

impl Signal {
    /// To be called after each change that a waiter may be waiting for.
    pub fn notify(&self) {
        let wakers = std::mem::take(&mut self.waiters().wakers);
        wakers.into_values().for_each(Waker::wake);
    }

    pub async fn until(&self, is_so: impl Fn() -> bool) {
        let waiter = {
            let mut waiters = self.waiters();
            waiters.next_key += 1;
            Waiter(self, waiters.next_key)
        };
        poll_fn(|context| {
            self.waiters().wakers.insert(waiter.1, context.waker().clone());
            if is_so() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        drop(waiter);
    }

    fn waiters(&self) -> MutexGuard<'_, Waiters> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.waiters().wakers.remove(&self.1);
    }
}
