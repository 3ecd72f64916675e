//! A run as a stream of its events.

use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use futures_core::Stream;
use toolwright_core::internal::Stall;
use toolwright_core::internal::util::{BoxFuture, now_if};

use super::event::Event;
use super::outcome::{Outcome, RunError};
use super::owned_event::OwnedEvent;

/// With this many unread, pieces of text are joined and a call's progress replaces its last.
const MAX_UNREAD: usize = 256;

/// A run as a `Stream` of [`OwnedEvent`]s, from [`Runner::events`](crate::Runner::events). The last has the outcome.
///
/// The run goes on only while all its events have been read, so a slow reader slows it and its tools, and memory
/// does not grow. That time does not count toward a timeout. Dropping the stream drops the run.
#[must_use = "the run goes on only while its events are read"]
pub struct Events<'a> {
    run: Option<BoxFuture<'a, Result<Outcome, RunError>>>,
    inbox: Inbox,
    /// When the run was left for the reader.
    left_at: Option<Instant>,
}

#[derive(Clone, Default)]
pub(super) struct Inbox(Arc<Mutex<Unread>>, Stall);

#[derive(Default)]
struct Unread {
    events: VecDeque<OwnedEvent>,
    /// A blocking tool reports from its own thread.
    reader: Option<Waker>,
    has_ended: bool,
}

impl Inbox {
    pub(super) fn add(&self, event: Event<'_>) {
        let is_progress = matches!(event, Event::Progress { .. });
        let event = OwnedEvent::from(event);
        let mut unread = self.lock();
        let is_merged = match unread.events.len() {
            ..MAX_UNREAD => false,
            // Progress keeps no order with other calls' events, but text must.
            _ if is_progress => unread.events.iter_mut().rev().any(|earlier| earlier.absorb(&event)),
            _ => unread.events.back_mut().is_some_and(|last| last.absorb(&event)),
        };
        if !unread.has_ended && !is_merged {
            unread.events.push_back(event);
        }
        if let Some(reader) = unread.reader.take() {
            drop(unread);
            reader.wake();
        }
    }

    pub(super) fn stall(&self) -> Stall {
        self.1.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Unread> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Events<'a> {
    /// `run` gives its events to `inbox`.
    pub(super) fn new(run: BoxFuture<'a, Result<Outcome, RunError>>, inbox: Inbox) -> Self {
        Self { run: Some(run), inbox, left_at: None }
    }

    /// Waits for the next event, so that you need no `StreamExt`.
    pub async fn next(&mut self) -> Option<OwnedEvent> {
        poll_fn(|context| Pin::new(&mut *self).poll_next(context)).await
    }
}

impl Stream for Events<'_> {
    type Item = OwnedEvent;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<OwnedEvent>> {
        let Self { run, inbox, left_at } = &mut *self;
        if let Some(event) = inbox.lock().events.pop_front() {
            return Poll::Ready(Some(event));
        }
        let Some(running) = run else { return Poll::Ready(None) };
        if let Some(left_at) = left_at.take() {
            inbox.1.add(left_at.elapsed());
        }
        let polled = running.as_mut().poll(context);
        let mut unread = inbox.lock();
        if let Poll::Ready(end) = polled {
            unread.events.push_back(OwnedEvent::end(end));
            unread.has_ended = true;
        }
        let (next, has_ended) = (unread.events.pop_front(), unread.has_ended);
        unread.reader = Some(context.waker().clone());
        drop(unread);
        if has_ended {
            *run = None;
        }
        *left_at = now_if(next.is_some());
        next.map_or(Poll::Pending, |event| Poll::Ready(Some(event)))
    }
}

impl fmt::Debug for Events<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Events").field("has_ended", &self.run.is_none()).finish_non_exhaustive()
    }
}
