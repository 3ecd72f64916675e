//! Runs many futures on one task, and polls only those that were woken.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use super::guard::BoxFuture;

/// Futures get their first poll in the order that they were added.
pub(crate) struct FutureSet<'a, T> {
    /// Each future with its own waker. A slot is used again, so a late wake can cause one needless poll.
    slots: Vec<(Option<BoxFuture<'a, T>>, Waker)>,
    free_slots: Vec<usize>,
    queue: Arc<ReadyQueue>,
}

#[derive(Default)]
struct ReadyQueue(Mutex<Woken>);

#[derive(Default)]
struct Woken {
    slots: VecDeque<usize>,
    /// For each slot, whether it is in `slots`.
    is_queued: Vec<bool>,
    task: Option<Waker>,
}

struct SlotWaker {
    slot: usize,
    queue: Arc<ReadyQueue>,
}

impl<'a, T> FutureSet<'a, T> {
    pub(crate) fn new() -> Self {
        Self { slots: Vec::new(), free_slots: Vec::new(), queue: Arc::default() }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The future does not start before the next `poll_next`.
    pub(crate) fn push(&mut self, future: BoxFuture<'a, T>) {
        let slot = self.free_slots.pop().unwrap_or(self.slots.len());
        let mut woken = self.queue.lock();
        if slot == self.slots.len() {
            self.slots.push((None, Arc::new(SlotWaker { slot, queue: self.queue.clone() }).into()));
            woken.is_queued.push(false);
        } else if woken.is_queued[slot] {
            // A late wake of the slot's last future must not let this one start out of turn.
            woken.slots.retain(|queued| *queued != slot);
        }
        woken.is_queued[slot] = true;
        woken.slots.push_back(slot);
        self.slots[slot].0 = Some(future);
    }

    /// The output of a future that has finished, or `None` if the set is empty.
    pub(crate) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<T>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        // One round at most, so that a future that wakes itself cannot keep the executor from other tasks.
        for _ in 0..self.slots.len() {
            let Some(slot) = self.queue.pop() else { break };
            if let (Some(future), waker) = &mut self.slots[slot]
                && let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(waker))
            {
                self.slots[slot].0 = None;
                self.free_slots.push(slot);
                return Poll::Ready(Some(output));
            }
        }
        self.queue.wake_when_ready(context.waker());
        Poll::Pending
    }
}

impl ReadyQueue {
    fn lock(&self) -> MutexGuard<'_, Woken> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pop(&self) -> Option<usize> {
        let mut woken = self.lock();
        let slot = woken.slots.pop_front()?;
        woken.is_queued[slot] = false;
        Some(slot)
    }

    fn wake_when_ready(&self, task: &Waker) {
        let mut woken = self.lock();
        if woken.slots.is_empty() {
            woken.task = Some(task.clone());
        } else {
            drop(woken);
            task.wake_by_ref();
        }
    }
}

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        let mut woken = self.queue.lock();
        if !woken.is_queued[self.slot] {
            woken.is_queued[self.slot] = true;
            woken.slots.push_back(self.slot);
        }
        let task = woken.task.take();
        drop(woken);
        if let Some(task) = task {
            task.wake();
        }
    }
}
