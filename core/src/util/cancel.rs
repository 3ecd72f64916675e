//! A request to stop, which reaches all the work below it.

use std::error::Error;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::signal::Signal;

#[derive(Clone, Default)]
pub struct Cancel(Arc<CancelState>);

#[derive(Default)]
struct CancelState {
    is_cancelled: AtomicBool,
    signal: Signal,
    followers: Mutex<Vec<Weak<CancelState>>>,
}

/// Cancels when it is dropped.
pub struct CancelGuard(pub Cancel);

impl Cancel {
    /// From now on, cancelling `leader` cancels this too.
    pub fn follow(&self, leader: &Self) {
        let mut followers = leader.0.followers.lock().unwrap_or_else(PoisonError::into_inner);
        followers.retain(|follower| follower.strong_count() > 0);
        followers.push(Arc::downgrade(&self.0));
        drop(followers);
        if leader.is_cancelled() {
            self.cancel();
        }
    }

    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        let followers = std::mem::take(&mut *self.0.followers.lock().unwrap_or_else(PoisonError::into_inner));
        for follower in followers.iter().filter_map(Weak::upgrade) {
            Self(follower).cancel();
        }
        self.0.signal.notify();
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::SeqCst)
    }

    pub async fn cancelled(&self) {
        self.0.signal.until(|| self.is_cancelled()).await;
    }
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// What a sub-agent fails with when a person has stopped its run.
#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a person stopped the run")
    }
}

impl Error for Cancelled {}
