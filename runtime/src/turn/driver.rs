//! Decides which calls of a reply run when.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use serde_json::Value;
use unicycle::{FuturesUnordered, PollNext};

use super::{PausedTurn, Turn, TurnOutcome, UserMessage};
use crate::content::{ToolCall, ToolResult};
use crate::toolbox::{Attempt, Permit};
use crate::util::guard::BoxFuture;

const EARLIER_STEP_FAILED: &str = "an earlier step of its toolset failed. Check the state before you go on";

/// How far one call has come.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Waiting,
    /// It needs a decision on this checked input.
    Pending(Value),
    Allowed,
    Denied(String),
    Done(ToolResult),
}

type Running<'a> = BoxFuture<'a, (usize, Attempt)>;

pub(crate) struct Schedule<'a> {
    turn: &'a Turn,
    calls: &'a [ToolCall<'a>],
    slots: Vec<Slot>,
    undecided: Permit,
    /// The first call that has not been started.
    next: usize,
    /// Calls that have not been polled yet. `running` would not begin them in their order.
    starting: VecDeque<Running<'a>>,
    running: FuturesUnordered<Running<'a>>,
    /// Whether the call started last is `sequential`.
    last_runs_alone: bool,
    is_paused: bool,
    failed_toolsets: Vec<&'a str>,
}

impl<'a> Schedule<'a> {
    /// `slots` is from a paused turn, or empty.
    pub(crate) fn new(turn: &'a Turn, calls: &'a [ToolCall<'a>], mut slots: Vec<Slot>) -> Self {
        slots.resize(calls.len(), Slot::Waiting);
        Self {
            turn,
            calls,
            slots,
            undecided: Permit::Ask,
            next: 0,
            starting: VecDeque::new(),
            running: FuturesUnordered::new(),
            last_runs_alone: false,
            is_paused: false,
            failed_toolsets: Vec::new(),
        }
    }

    pub(super) fn asking(self, undecided: Permit) -> Self {
        Self { undecided, ..self }
    }

    pub(super) async fn run(mut self, has_pending_server_call: bool) -> TurnOutcome {
        loop {
            while self.start_next().is_some() {}
            if self.is_idle() {
                return self.finish(has_pending_server_call);
            }
            poll_fn(|context| self.poll_finished(context)).await;
        }
    }

    /// Starts the next call, if the limit and the order allow it now.
    pub(crate) fn start_next(&mut self) -> Option<&'a ToolCall<'a>> {
        while matches!(self.slots.get(self.next), Some(Slot::Done(_))) {
            self.note_failure(self.next);
            self.next += 1;
        }
        let (index, turn) = (self.next, self.turn);
        let (call, tools) = (self.calls.get(index)?, &*turn.toolbox.0);
        let runs_alone = tools.entry_for(call).is_some_and(|entry| entry.tool.flags.sequential);
        // A call that waits for approval is not over, so nothing that needs an order may pass it.
        let must_wait = (runs_alone || self.last_runs_alone) && (!self.is_idle() || self.is_paused);
        if must_wait || self.starting.len() + self.running.len() >= tools.settings.max_concurrency {
            return None;
        }
        let permit = match &self.slots[index] {
            _ if call.toolset.is_some_and(|toolset| self.failed_toolsets.contains(&toolset)) => {
                Permit::Barred(EARLIER_STEP_FAILED.into())
            }
            Slot::Allowed => Permit::Allowed,
            Slot::Denied(reason) => Permit::Denied(reason.clone()),
            _ => self.undecided.clone(),
        };
        self.starting.push_back(Box::pin(async move { (index, tools.attempt(&turn.scope, call, &permit).await) }));
        (self.next, self.last_runs_alone) = (index + 1, runs_alone);
        Some(call)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.starting.is_empty() && self.running.is_empty()
    }

    /// The index of a call that has finished or paused. Pending while none is running.
    pub(crate) fn poll_finished(&mut self, context: &mut Context<'_>) -> Poll<usize> {
        let Poll::Ready(Some((index, attempt))) = self.poll_calls(context) else { return Poll::Pending };
        self.is_paused |= matches!(attempt, Attempt::Pending(_));
        self.slots[index] = match attempt {
            Attempt::Done(result) => Slot::Done(result),
            Attempt::Pending(input) => Slot::Pending(input),
        };
        self.note_failure(index);
        Poll::Ready(index)
    }

    fn poll_calls(&mut self, context: &mut Context<'_>) -> Poll<Option<(usize, Attempt)>> {
        while let Some(mut call) = self.starting.pop_front() {
            match call.as_mut().poll(context) {
                Poll::Ready(finished) => return Poll::Ready(Some(finished)),
                Poll::Pending => self.running.push(call),
            };
        }
        Pin::new(&mut self.running).poll_next(context)
    }

    pub(crate) fn result(&self, index: usize) -> Option<&ToolResult> {
        if let Slot::Done(result) = &self.slots[index] { Some(result) } else { None }
    }

    pub(crate) fn finish(self, has_pending_server_call: bool) -> TurnOutcome {
        if self.slots.iter().any(|slot| !matches!(slot, Slot::Done(_))) {
            return TurnOutcome::Paused(PausedTurn::new(self.calls, self.slots, has_pending_server_call));
        }
        let results =
            self.slots.into_iter().filter_map(|slot| if let Slot::Done(result) = slot { Some(result) } else { None });
        TurnOutcome::Answered(UserMessage::new(results.collect(), has_pending_server_call))
    }

    fn note_failure(&mut self, index: usize) {
        let call = &self.calls[index];
        let known = call
            .toolset
            .filter(|toolset| self.turn.toolbox.0.entry_for(call).is_some() && !self.failed_toolsets.contains(toolset));
        self.failed_toolsets.extend(known.filter(|_| self.result(index).is_some_and(ToolResult::is_error)));
    }
}
