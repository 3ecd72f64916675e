//! The calls that go on in the background while a run sends its next requests.

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use crate::content::{ToolCall, ToolResult};
use crate::util::future_set::FutureSet;
use crate::util::guard::{BoxFuture, within};
use crate::wire::anthropic::async_tools::wait_time;

pub(crate) type Finished = (Arc<ToolCall<'static>>, ToolResult);

/// They go no further than they are [polled](Self::poll), and end when this is dropped.
pub struct Jobs(Mutex<JobsState>);

struct JobsState {
    running: FutureSet<'static, Finished>,
    finished: Vec<Finished>,
    /// Of both.
    ids: HashSet<String>,
    waiters: Vec<Waker>,
    /// Whether the user has written, so that the model is not to wait.
    is_interrupted: bool,
}

impl Jobs {
    pub fn new() -> Self {
        Self(Mutex::new(JobsState {
            running: FutureSet::new(),
            finished: Vec::new(),
            ids: HashSet::new(),
            waiters: Vec::new(),
            is_interrupted: false,
        }))
    }

    pub(super) fn start(&self, id: &str, job: BoxFuture<'static, Finished>) {
        let mut state = self.state();
        state.ids.insert(id.to_owned());
        state.running.push(job);
    }

    pub fn poll(&self, context: &mut Context<'_>) {
        let mut state = self.state();
        while let Poll::Ready(Some(finished)) = state.running.poll_next(context) {
            state.finished.push(finished);
            state.waiters.drain(..).for_each(Waker::wake);
        }
    }

    /// Whether any has a result still to give.
    pub fn has_any(&self) -> bool {
        !self.state().ids.is_empty()
    }

    pub(crate) fn running(&self) -> usize {
        self.state().running.len()
    }

    pub fn set_interrupted(&self, is_interrupted: bool) {
        let mut state = self.state();
        state.is_interrupted = is_interrupted;
        state.waiters.drain(..).for_each(Waker::wake);
    }

    pub fn has(&self, id: &str) -> bool {
        self.state().ids.contains(id)
    }

    pub fn take_finished(&self) -> Vec<Finished> {
        let mut state = self.state();
        let finished = std::mem::take(&mut state.finished);
        for (call, _) in &finished {
            state.ids.remove(&*call.id);
        }
        finished
    }

    /// Waits until one has finished, none is running, or the wait is interrupted.
    pub async fn next_result(&self) {
        poll_fn(|context| {
            let mut state = self.state();
            if !state.finished.is_empty() || state.running.is_empty() || state.is_interrupted {
                return Poll::Ready(());
            }
            if !state.waiters.iter().any(|waiter| waiter.will_wake(context.waker())) {
                state.waiters.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }

    /// Answers the model's call of `wait`.
    pub(super) async fn wait(&self, call: &ToolCall<'_>) -> ToolResult {
        let text = match within(wait_time(&call.input), self.next_result()).await {
            None => "No result is ready yet.",
            Some(()) if self.state().is_interrupted => "The user has written.",
            Some(()) if self.has_any() => "A result is ready.",
            Some(()) => "No call is running.",
        };
        ToolResult::new(call, text.into())
    }

    fn state(&self) -> MutexGuard<'_, JobsState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
