//! A run as a stream of its events.

use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use futures_core::Stream;

use super::event::Event;
use super::outcome::{Outcome, RunError};
use super::owned_event::OwnedEvent;
use crate::util::guard::BoxFuture;

/// With this many unread, pieces of text are joined and a call's progress replaces its last.
const MAX_UNREAD: usize = 256;

/// A run as a `Stream` of [`OwnedEvent`]s, from [`Runner::events`](crate::Runner::events). The last has the outcome.
///
/// The run goes on only while all its events have been read, so a slow reader slows it and its tools, and memory
/// does not grow. Dropping the stream drops the run.
#[must_use = "the run goes on only while its events are read"]
pub struct Events<'a> {
    run: Option<BoxFuture<'a, Result<Outcome, RunError>>>,
    inbox: Inbox,
}

#[derive(Clone, Default)]
pub(super) struct Inbox(Arc<Mutex<Unread>>);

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
        // Progress keeps no order with other calls' events, but text must.
        let reach = if unread.events.len() < MAX_UNREAD {
            0
        } else if is_progress {
            usize::MAX
        } else {
            1
        };
        if !unread.has_ended && !unread.events.iter_mut().rev().take(reach).any(|earlier| earlier.absorb(&event)) {
            unread.events.push_back(event);
        }
        if let Some(reader) = unread.reader.take() {
            drop(unread);
            reader.wake();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Unread> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Events<'a> {
    /// `run` gives its events to `inbox`.
    pub(super) fn new(run: BoxFuture<'a, Result<Outcome, RunError>>, inbox: Inbox) -> Self {
        Self { run: Some(run), inbox }
    }

    /// Waits for the next event, so that you need no `StreamExt`.
    pub async fn next(&mut self) -> Option<OwnedEvent> {
        poll_fn(|context| Pin::new(&mut *self).poll_next(context)).await
    }
}

impl Stream for Events<'_> {
    type Item = OwnedEvent;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<OwnedEvent>> {
        let Self { run, inbox } = &mut *self;
        if let Some(event) = inbox.lock().events.pop_front() {
            return Poll::Ready(Some(event));
        }
        let Some(running) = run else { return Poll::Ready(None) };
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
        next.map_or(Poll::Pending, |event| Poll::Ready(Some(event)))
    }
}

impl fmt::Debug for Events<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Events").field("has_ended", &self.run.is_none()).finish_non_exhaustive()
    }
}
