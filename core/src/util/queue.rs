//! Lets futures take turns in the order that they came, on any executor.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Default)]
pub(crate) struct Queue(Mutex<Tickets>);

/// In the order of their numbers. The first has its turn.
type Tickets = VecDeque<(u64, Option<Waker>)>;

/// A place in the queue, until it is dropped.
pub(crate) struct Ticket {
    queue: Arc<Queue>,
    number: u64,
}

impl Queue {
    pub(crate) async fn wait_for_turn(self: &Arc<Self>) -> Ticket {
        let ticket = {
            let mut tickets = self.tickets();
            let number = tickets.back().map_or(0, |(last, _)| last + 1);
            tickets.push_back((number, None));
            Ticket { queue: self.clone(), number }
        };
        poll_fn(|context| {
            let mut tickets = self.tickets();
            let place = ticket.place_in(&tickets);
            if place == 0 {
                return Poll::Ready(());
            }
            tickets[place].1 = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
        ticket
    }

    fn tickets(&self) -> MutexGuard<'_, Tickets> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ticket {
    fn place_in(&self, tickets: &Tickets) -> usize {
        tickets.partition_point(|(number, _)| *number < self.number)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut tickets = self.queue.tickets();
        let place = self.place_in(&tickets);
        tickets.remove(place);
        let next = tickets.front_mut().and_then(|(_, waker)| waker.take());
        drop(tickets);
        if let Some(waker) = next {
            waker.wake();
        }
    }
}
