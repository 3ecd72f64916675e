//! Lets futures take turns in the order that they came, on any executor.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Default)]
pub(crate) struct Queue(Mutex<Tickets>);

/// The lowest has its turn.
type Tickets = BTreeMap<u64, Option<Waker>>;

/// A place in the queue, until it is dropped.
pub(crate) struct Ticket {
    queue: Arc<Queue>,
    number: u64,
}

impl Queue {
    pub(crate) async fn wait_for_turn(self: &Arc<Self>) -> Ticket {
        let ticket = {
            let mut tickets = self.tickets();
            let number = tickets.last_key_value().map_or(0, |(last, _)| last + 1);
            tickets.insert(number, None);
            Ticket { queue: self.clone(), number }
        };
        poll_fn(|context| {
            let mut tickets = self.tickets();
            if tickets.keys().next() == Some(&ticket.number) {
                return Poll::Ready(());
            }
            tickets.insert(ticket.number, Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
        ticket
    }

    fn tickets(&self) -> MutexGuard<'_, Tickets> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut tickets = self.queue.tickets();
        tickets.remove(&self.number);
        let next = tickets.values_mut().next().and_then(Option::take);
        drop(tickets);
        if let Some(waker) = next {
            waker.wake();
        }
    }
}
