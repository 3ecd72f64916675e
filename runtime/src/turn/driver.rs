//! Runs the calls of one reply: decides which start when, and records how each ends.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::message::UserMessage;
use super::outcome::TurnOutcome;
use super::paused::PausedTurn;
use crate::content::{CallRecord, CallState, ToolResult};
use crate::toolbox::{NeedsDecision, Scope, Toolbox};
use crate::util::future_set::FutureSet;
use crate::wire::anthropic::toolsets::halted_text;

/// What has happened to the call at this index.
#[derive(Clone, Copy)]
pub(crate) enum Update {
    Started(usize),
    Paused,
    Finished(usize),
}

/// Owns the records and the futures. In a run it is `'static`, so a call can outlive its reply.
/// `respond` lends the reply instead, which saves a copy of each input.
pub(crate) struct Driver<'a> {
    shared: Arc<Shared>,
    records: Vec<CallRecord<'a>>,
    has_pending_server_call: bool,
    /// The first call that has not been started.
    next: usize,
    /// Calls whose start has not been reported yet.
    starting: VecDeque<usize>,
    running: FutureSet<'a, (usize, Result<ToolResult, NeedsDecision>)>,
    /// Whether the call started last is `sequential`.
    last_runs_alone: bool,
    is_paused: bool,
    failed_toolsets: Vec<String>,
}

/// What each call's future needs.
struct Shared {
    toolbox: Toolbox,
    scope: Scope,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        toolbox: Toolbox,
        scope: Scope,
        records: Vec<CallRecord<'a>>,
        has_pending_server_call: bool,
    ) -> Self {
        Self {
            shared: Arc::new(Shared { toolbox, scope }),
            records,
            has_pending_server_call,
            next: 0,
            starting: VecDeque::new(),
            running: FutureSet::new(),
            last_runs_alone: false,
            is_paused: false,
            failed_toolsets: Vec::new(),
        }
    }

    pub(crate) fn records(&self) -> &[CallRecord<'a>] {
        &self.records
    }

    /// Runs every call that can run.
    pub(super) async fn run(mut self) -> TurnOutcome {
        self.start_ready();
        while poll_fn(|context| self.poll_next(context)).await.is_some() {
            self.start_ready();
        }
        self.finish()
    }

    /// Starts each call that the order and the limit on concurrency allow now.
    pub(crate) fn start_ready(&mut self) {
        while let Some(record) = self.records.get(self.next) {
            if record.result().is_some() {
                self.note_failure(self.next);
            } else {
                let dispatcher = self.shared.toolbox.dispatcher();
                let runs_alone =
                    dispatcher.tools.for_call(&record.call).is_some_and(|entry| entry.tool.flags.sequential);
                // A call that waits for approval is not over, so nothing that needs an order may pass it.
                let must_wait = (runs_alone || self.last_runs_alone) && (!self.running.is_empty() || self.is_paused);
                if must_wait || self.running.len() >= dispatcher.settings.max_concurrency {
                    return;
                }
                self.start(self.next);
                self.last_runs_alone = runs_alone;
            }
            self.next += 1;
        }
    }

    /// The next thing that happens, or `None` while no call is running.
    pub(crate) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Update>> {
        if let Some(index) = self.starting.pop_front() {
            return Poll::Ready(Some(Update::Started(index)));
        }
        let Some((index, ended)) = ready!(self.running.poll_next(context)) else { return Poll::Ready(None) };
        let record = &mut self.records[index];
        match ended {
            Ok(result) => {
                record.state = CallState::Done(result);
                self.note_failure(index);
                Poll::Ready(Some(Update::Finished(index)))
            }
            Err(NeedsDecision { checked_input }) => {
                record.call = Arc::new(record.call.with_input(*checked_input));
                record.state = CallState::AwaitingDecision;
                self.is_paused = true;
                Poll::Ready(Some(Update::Paused))
            }
        }
    }

    /// To be called once no call is running.
    pub(crate) fn finish(self) -> TurnOutcome {
        if self.records.iter().any(|record| record.result().is_none()) {
            let records = self.records.into_iter().map(CallRecord::into_static).collect();
            return TurnOutcome::Paused(PausedTurn::new(records, self.has_pending_server_call));
        }
        let mut results = Vec::with_capacity(self.records.len());
        for record in self.records {
            if let CallState::Done(result) = record.state {
                results.push(result);
            }
        }
        TurnOutcome::Answered(UserMessage::new(results, self.has_pending_server_call))
    }

    fn start(&mut self, index: usize) {
        let call = self.records[index].call.clone();
        let mut state = std::mem::replace(&mut self.records[index].state, CallState::Running);
        if let Some(toolset) = call.toolset()
            && self.has_failed(toolset)
        {
            state = CallState::Blocked(halted_text(toolset).into());
        }
        let shared = self.shared.clone();
        self.running.push(Box::pin(async move {
            (index, shared.toolbox.dispatcher().dispatch(&shared.scope, &call, &state).await)
        }));
        self.starting.push_back(index);
    }

    fn has_failed(&self, toolset: &str) -> bool {
        self.failed_toolsets.iter().any(|failed| failed == toolset)
    }

    fn note_failure(&mut self, index: usize) {
        let record = &self.records[index];
        if let Some(toolset) = record.call.toolset()
            && record.result().is_some_and(ToolResult::is_error)
            && self.shared.toolbox.dispatcher().tools.for_call(&record.call).is_some()
            && !self.has_failed(toolset)
        {
            self.failed_toolsets.push(toolset.to_owned());
        }
    }
}
