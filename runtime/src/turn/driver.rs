//! Runs the calls of one reply: decides which start when, and records how each ends.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use serde_json::Value;

use super::jobs::Jobs;
use super::message::UserMessage;
use super::outcome::TurnOutcome;
use super::paused::PausedTurn;
use crate::content::{CallRecord, CallState, Caller, Failure, Nested, ToolCall, ToolResult};
use crate::toolbox::{Scope, Toolbox};
use crate::util::future_set::FutureSet;
use crate::wire::anthropic::async_tools::{RUNNING, WAIT_TOOL};
use crate::wire::anthropic::toolsets::halted_text;

/// Owns the records and the futures. In a run it is `'static`, so a call can outlive its reply.
/// `respond` lends the reply instead, which saves a copy of each input.
///
/// Each step of a call is first [lined up](Self::line_up) and then [started](Self::start), so that a
/// run can save in between. A call that needs approval has two steps: its review, and its function.
pub(crate) struct Driver<'a> {
    shared: Arc<Shared>,
    records: Vec<CallRecord<'a>>,
    has_pending_server_call: bool,
    /// Whether a call that waits for a decision is put to the hook once more.
    asks_again: bool,
    /// The first call that has not been lined up.
    next: usize,
    /// Calls whose review has ended, and that are to be lined up again.
    reviewed: Vec<usize>,
    /// The calls that have been lined up, and have neither a result nor been left to wait.
    active: usize,
    running: FutureSet<'a, (usize, CallState, Option<Value>)>,
    /// Whether the call lined up last is `sequential`.
    last_runs_alone: bool,
    is_paused: bool,
    failed_toolsets: Vec<String>,
    /// Whether a call has ended in a fatal error, so that no other may start.
    is_halted: bool,
    /// `Some` where calls may go on in the background.
    jobs: Option<Arc<Jobs>>,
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
            asks_again: true,
            next: 0,
            reviewed: Vec::new(),
            active: 0,
            running: FutureSet::new(),
            last_runs_alone: false,
            is_paused: false,
            failed_toolsets: Vec::new(),
            is_halted: false,
            jobs: None,
        }
    }

    pub(crate) fn asking_again(self, asks_again: bool) -> Self {
        Self { asks_again, ..self }
    }

    pub(crate) fn with_jobs(self, jobs: Option<Arc<Jobs>>) -> Self {
        Self { jobs, ..self }
    }

    pub(crate) fn records(&self) -> &[CallRecord<'a>] {
        &self.records
    }

    pub(crate) fn result_mut(&mut self, index: usize) -> Option<&mut ToolResult> {
        match &mut self.records[index].state {
            CallState::Done(result) => Some(result),
            _ => None,
        }
    }

    pub(crate) fn has_pending_server_call(&self) -> bool {
        self.has_pending_server_call
    }

    /// Runs every call that can run.
    pub(crate) async fn run(mut self) -> TurnOutcome {
        loop {
            while let Some(index) = self.line_up() {
                self.start(index);
            }
            match poll_fn(|context| self.poll_next(context)).await {
                Some(index) if self.records[index].result().is_some_and(ToolResult::is_fatal) => drop(self.halt()),
                Some(_) => {}
                None => return self.finish(),
            }
        }
    }

    /// Lets no other call start. Those that nobody has been asked about are answered as not run, and are given.
    /// One that is allowed, or waits for a decision, stays so.
    pub(crate) fn halt(&mut self) -> Vec<usize> {
        self.is_halted = true;
        let mut answered = Vec::new();
        for (index, record) in self.records.iter_mut().enumerate().skip(self.next) {
            if matches!(record.state, CallState::Queued) {
                record.state = CallState::Done(after_fatal_error(&record.call));
                answered.push(index);
            }
        }
        answered
    }

    /// A call that the order and the limit on concurrency allow now.
    pub(crate) fn line_up(&mut self) -> Option<usize> {
        if let Some(index) = self.reviewed.pop() {
            return Some(index);
        }
        while let Some(record) = self.records.get(self.next).filter(|_| !self.is_halted) {
            let index = self.next;
            if record.result().is_some() {
                self.note_failure(index);
                self.next += 1;
                continue;
            }
            let dispatcher = self.shared.toolbox.dispatcher();
            let runs_alone =
                dispatcher.entry_for(&record.call, &record.state).is_some_and(|entry| entry.tool.flags.sequential);
            // A call that waits for approval is not over, so nothing that needs an order may pass it.
            let must_wait = (runs_alone || self.last_runs_alone) && (self.active > 0 || self.is_paused);
            if must_wait || self.active >= dispatcher.settings.max_concurrency {
                return None;
            }
            self.next += 1;
            self.last_runs_alone = runs_alone;
            if record.state.is_waiting() && !self.asks_again {
                self.is_paused = true;
                continue;
            }
            self.active += 1;
            return Some(index);
        }
        None
    }

    /// Whether starting this call would start its function.
    pub(crate) fn would_run(&self, index: usize) -> bool {
        let has_answer =
            matches!(self.records[index].state, CallState::Denied(_) | CallState::Refused(_) | CallState::Answered(_));
        !has_answer && !self.is_halted && !self.needs_review(index) && self.halted_toolset(index).is_none()
    }

    pub(crate) fn start(&mut self, index: usize) {
        let (shared, call) = (self.shared.clone(), self.records[index].call.clone());
        if let Some(toolset) = self.halted_toolset(index) {
            let halted = ToolResult::failed(&call, Failure::Unavailable, halted_text(toolset).into());
            self.records[index].state = CallState::Refused(halted);
        }
        if self.is_halted {
            match &self.records[index].state {
                CallState::Queued => self.records[index].state = CallState::Refused(after_fatal_error(&call)),
                CallState::Denied(_) | CallState::Refused(_) | CallState::Answered(_) => {}
                // It keeps its decision for a later run.
                _ if shared.scope.can_pause => return self.active -= 1,
                _ => self.records[index].state = CallState::Refused(after_fatal_error(&call)),
            }
        }
        if self.needs_review(index) {
            self.running.push(Box::pin(async move {
                let (state, input) = shared.toolbox.dispatcher().review(&shared.scope, &call).await;
                (index, state, input)
            }));
            return;
        }
        let state = if self.would_run(index) {
            std::mem::replace(&mut self.records[index].state, CallState::Running)
        } else {
            self.records[index].state.clone()
        };
        let has_started = matches!(self.records[index].state, CallState::Running);
        match self.jobs.clone().filter(|_| has_started && call.caller == Caller::Direct && call.toolset.is_none()) {
            Some(jobs) if call.name == WAIT_TOOL && shared.toolbox.dispatcher().tools.get(WAIT_TOOL).is_none() => {
                self.running.push(Box::pin(async move { (index, CallState::Done(jobs.wait(&call).await), None) }));
            }
            Some(jobs) if self.runs_in_background(&call, &state) => {
                let running = ToolResult::new(&call, RUNNING.into()).with_running(true);
                self.running.push(Box::pin(std::future::ready((index, CallState::Done(running), None))));
                let own = Arc::new(call.to_static());
                let job = async move {
                    // Its turn is over by the time that it could pause.
                    let scope = Scope { can_pause: false, ..shared.scope.clone() };
                    let result = shared.toolbox.dispatcher().dispatch(&scope, &own, &state).await;
                    (own, result)
                };
                jobs.start(&call.id, Box::pin(job));
            }
            _ => self.running.push(Box::pin(async move {
                let result = shared.toolbox.dispatcher().dispatch(&shared.scope, &call, &state).await;
                match Nested::in_result(&result) {
                    Some(nested) => (index, CallState::Nested(Box::new(nested.clone())), None),
                    None => (index, CallState::Done(result), None),
                }
            })),
        }
    }

    fn runs_in_background(&self, call: &ToolCall<'_>, state: &CallState) -> bool {
        let entry = self.shared.toolbox.dispatcher().entry_for(call, state);
        let is_background = entry.is_some_and(|entry| entry.tool.flags.background && !entry.tool.flags.ends_run);
        is_background && !matches!(state, CallState::Nested(_))
    }

    /// The name and the result of a call that has succeeded, and whose tool then ends the run.
    pub(crate) fn ending(&self) -> Option<(&str, &ToolResult)> {
        self.records.iter().find_map(|record| {
            let result = record.result().filter(|result| !result.is_error())?;
            let entry = self.shared.toolbox.dispatcher().tools.for_call(&record.call)?;
            // A saved call has lost its input, and so its action.
            let ends_run = if entry.actions.is_empty() {
                entry.tool.flags.ends_run
            } else {
                entry.runnable().all(|action| action.tool.flags.ends_run)
            };
            if ends_run { Some((&*record.call.name, result)) } else { None }
        })
    }

    /// The next call whose state has changed, or `None` while nothing is running.
    pub(crate) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<usize>> {
        let Some((index, state, input)) = ready!(self.running.poll_next(context)) else { return Poll::Ready(None) };
        let record = &mut self.records[index];
        if let Some(input) = input {
            record.call = Arc::new(record.call.with_input(input));
        }
        record.state = state;
        match record.state {
            CallState::Done(_) => {
                self.active -= 1;
                self.note_failure(index);
            }
            CallState::AwaitingDecision | CallState::Nested(_) => {
                self.active -= 1;
                self.is_paused = true;
            }
            _ => self.reviewed.push(index),
        }
        Poll::Ready(Some(index))
    }

    /// To be called once no call is running.
    fn finish(self) -> TurnOutcome {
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

    fn needs_review(&self, index: usize) -> bool {
        let record = &self.records[index];
        matches!(record.state, CallState::Queued | CallState::AwaitingDecision)
            && self.shared.toolbox.dispatcher().tools.for_call(&record.call).is_some_and(|entry| entry.needs_review())
    }

    /// The call's toolset, if an earlier step of it has failed.
    fn halted_toolset(&self, index: usize) -> Option<&str> {
        self.records[index].call.toolset().filter(|toolset| self.has_failed(toolset))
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

fn after_fatal_error(call: &ToolCall<'_>) -> ToolResult {
    let text = "This call did not run, because another call of the same reply failed and stopped the work.";
    ToolResult::failed(call, Failure::Unavailable, text.into())
}
