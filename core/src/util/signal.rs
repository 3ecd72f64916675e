//! Wakes any number of tasks, on any executor.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Default)]
pub struct Signal(Mutex<Waiters>);

#[derive(Default)]
struct Waiters {
    next_key: u64,
    /// Sorted by key.
    wakers: Vec<(u64, Waker)>,
}

/// Takes its waker away, so that a signal that lives long does not grow.
struct Waiter<'a>(&'a Signal, u64);

impl Signal {
    /// To be called after each change that a waiter may be waiting for.
    pub fn notify(&self) {
        let wakers = std::mem::take(&mut self.waiters().wakers);
        for (_, waker) in wakers {
            waker.wake();
        }
    }

    pub async fn until(&self, is_so: impl Fn() -> bool) {
        let waiter = {
            let mut waiters = self.waiters();
            waiters.next_key += 1;
            Waiter(self, waiters.next_key)
        };
        poll_fn(|context| {
            self.waiters().set(waiter.1, context.waker().clone());
            if is_so() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        drop(waiter);
    }

    fn waiters(&self) -> MutexGuard<'_, Waiters> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Waiters {
    fn set(&mut self, key: u64, waker: Waker) {
        match self.place_of(key) {
            Ok(place) => self.wakers[place].1 = waker,
            Err(place) => self.wakers.insert(place, (key, waker)),
        }
    }

    fn place_of(&self, key: u64) -> Result<usize, usize> {
        self.wakers.binary_search_by_key(&key, |(own, _)| *own)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut waiters = self.0.waiters();
        if let Ok(place) = waiters.place_of(self.1) {
            waiters.wakers.remove(place);
        }
    }
}
