//! Runs the calls of one reply: decides which start when, and records how each ends.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use serde_json::Value;

use super::jobs::Jobs;
use super::message::UserMessage;
use super::outcome::TurnOutcome;
use super::paused::{PausedTurn, find_record};
use crate::content::{CallRecord, CallState, Caller, Failure, ToolCall, ToolResult};
use crate::tool::Link;
use crate::toolbox::{Scope, Toolbox, cancelled, cancelled_before_start};
use crate::util::future_set::FutureSet;
use crate::util::guard::unless;
use crate::wire::anthropic::async_tools::{RUNNING, WAIT_TOOL};
use crate::wire::anthropic::toolsets::halted_text;

/// Owns the records and the futures. In a run it is `'static`, so a call can outlive its reply.
/// `respond` lends the reply instead, which saves a copy of each input.
///
/// Each step of a call is first [lined up](Self::line_up) and then [started](Self::start), so that a
/// run can save in between. A call that needs approval has two steps: its review, and its function.
pub struct Driver<'a> {
    shared: Arc<Environment>,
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
    /// The calls that have been left to wait.
    waiting: Vec<usize>,
    /// Those of them that have had a decision since, and are to be lined up again.
    decided: Vec<usize>,
    failed_toolsets: Vec<String>,
    /// Whether a call has ended in a fatal error, so that no other may start.
    is_halted: bool,
    /// `Some` where calls may go on in the background.
    jobs: Option<Arc<Jobs>>,
    /// Of the sub-agents that are running.
    links: Vec<(usize, Arc<Link>)>,
    /// Whether someone saves what they post.
    is_saved: bool,
}

/// What each call's future needs.
struct Environment {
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
            shared: Arc::new(Environment { toolbox, scope }),
            records,
            has_pending_server_call,
            asks_again: true,
            next: 0,
            reviewed: Vec::new(),
            active: 0,
            running: FutureSet::new(),
            last_runs_alone: false,
            waiting: Vec::new(),
            decided: Vec::new(),
            failed_toolsets: Vec::new(),
            is_halted: false,
            jobs: None,
            links: Vec::new(),
            is_saved: false,
        }
    }

    pub fn asking_again(self, asks_again: bool) -> Self {
        Self { asks_again, ..self }
    }

    pub fn with_jobs(self, jobs: Option<Arc<Jobs>>) -> Self {
        Self { jobs, ..self }
    }

    pub fn saved(self, is_saved: bool) -> Self {
        Self { is_saved, ..self }
    }

    pub fn links(&self) -> &[(usize, Arc<Link>)] {
        &self.links
    }

    pub fn link(&self, index: usize) -> Option<&Link> {
        self.links.iter().find(|(own, _)| *own == index).map(|(_, link)| &**link)
    }

    /// Gives a call that waits its next state, as [`PausedTurn::settle`] does. Gives its index, if there is one.
    pub fn settle(&mut self, id: &str, state: impl FnOnce(&ToolCall<'_>) -> CallState) -> Option<usize> {
        let mut idle = self.waiting.iter().chain(&self.decided).copied().chain(self.next..self.records.len());
        let index = idle.find(|index| find_record(std::slice::from_mut(&mut self.records[*index]), id).is_some())?;
        let (call, current) = find_record(std::slice::from_mut(&mut self.records[index]), id)?;
        *current = state(call);
        if let Some(place) = self.waiting.iter().position(|waiting| *waiting == index) {
            self.decided.push(self.waiting.remove(place));
        }
        Some(index)
    }

    pub fn records(&self) -> &[CallRecord<'a>] {
        &self.records
    }

    pub fn result_mut(&mut self, index: usize) -> Option<&mut ToolResult> {
        match &mut self.records[index].state {
            CallState::Done(result) => Some(result),
            _ => None,
        }
    }

    pub fn has_pending_server_call(&self) -> bool {
        self.has_pending_server_call
    }

    /// Runs every call that can run.
    pub(crate) async fn run(mut self) -> TurnOutcome {
        loop {
            while let Some(index) = self.line_up() {
                self.start(index);
            }
            match poll_fn(|context| self.poll_next(context)).await {
                Some(index) if self.records[index].result().is_some_and(ToolResult::is_fatal) => {
                    self.halt();
                }
                Some(_) => {}
                None => return self.finish(),
            }
        }
    }

    /// Lets no other call start. Those that nobody has been asked about are answered as not run, and are given.
    /// One that is allowed, or waits for a decision, stays so.
    pub fn halt(&mut self) -> Vec<usize> {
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
    pub fn line_up(&mut self) -> Option<usize> {
        if let Some(index) = self.reviewed.pop() {
            return Some(index);
        }
        if self.shared.scope.is_cancelled() {
            return self.line_up_for_refusal();
        }
        if self.is_halted || self.is_full() {
            return None;
        }
        if !self.decided.is_empty() {
            self.active += 1;
            return Some(self.decided.remove(0));
        }
        while let Some(record) = self.records.get(self.next) {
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
            let must_wait = (runs_alone || self.last_runs_alone) && (self.active > 0 || !self.waiting.is_empty());
            if must_wait {
                return None;
            }
            self.next += 1;
            self.last_runs_alone = runs_alone;
            if record.state.is_waiting() && !self.asks_again {
                self.waiting.push(index);
                continue;
            }
            self.active += 1;
            return Some(index);
        }
        None
    }

    /// After a cancel no function starts, so there is no order to keep.
    fn line_up_for_refusal(&mut self) -> Option<usize> {
        let index = match self.waiting.pop().or(self.decided.pop()) {
            Some(index) => index,
            None => {
                let index = (self.next..self.records.len()).find(|index| self.records[*index].result().is_none())?;
                self.next = index + 1;
                index
            }
        };
        self.active += 1;
        Some(index)
    }

    /// Calls in the background count too. They always leave room for one.
    fn is_full(&self) -> bool {
        let in_background = self.jobs.as_ref().map_or(0, |jobs| jobs.running());
        self.active > 0 && self.active + in_background >= self.shared.toolbox.dispatcher().settings.max_concurrency
    }

    /// Whether starting this call would start its function.
    pub fn would_run(&self, index: usize) -> bool {
        let is_stopped = self.is_halted || self.shared.scope.is_cancelled();
        !has_answer(&self.records[index].state)
            && !is_stopped
            && !self.needs_review(index)
            && self.halted_toolset(index).is_none()
    }

    pub fn start(&mut self, index: usize) {
        let (shared, call) = (self.shared.clone(), self.records[index].call.clone());
        let nested = match &self.records[index].state {
            CallState::Nested(nested) => Some((**nested).clone()),
            _ => None,
        };
        if !self.refuse_if_stopped(index) {
            self.active -= 1;
            self.waiting.push(index);
            return;
        }
        if self.needs_review(index) {
            self.running.push(Box::pin(async move {
                let (state, input) = shared.toolbox.dispatcher().review(&shared.scope, &call).await;
                (index, state, input)
            }));
            return;
        }
        let entry = shared.toolbox.dispatcher().entry_for(&call, &self.records[index].state);
        let is_agent = entry.is_some_and(|entry| entry.tool.agent.is_some());
        // A cancel that comes only now is seen by the dispatcher.
        let has_started = !has_answer(&self.records[index].state);
        let jobs = if has_started && call.caller == Caller::Direct && call.toolset.is_none() {
            self.jobs.clone()
        } else {
            None
        };
        let is_background = jobs.as_ref().is_some_and(|jobs| self.runs_in_background(index, jobs));
        let state = if has_started {
            std::mem::replace(&mut self.records[index].state, CallState::Running)
        } else {
            self.records[index].state.clone()
        };
        match jobs {
            Some(jobs) if call.name == WAIT_TOOL && shared.toolbox.dispatcher().tools.get(WAIT_TOOL).is_none() => {
                self.running.push(Box::pin(async move { (index, CallState::Done(jobs.wait(&call).await), None) }));
            }
            Some(jobs) if is_background => {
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
            _ if is_agent => {
                let link = Arc::new(Link::new(nested, self.is_saved));
                self.links.push((index, link.clone()));
                self.running
                    .push(Box::pin(async move { (index, run_agent(&shared, &call, &state, link).await, None) }));
            }
            _ => self.running.push(Box::pin(async move {
                let result = shared.toolbox.dispatcher().dispatch(&shared.scope, &call, &state).await;
                (index, CallState::Done(result), None)
            })),
        }
    }

    /// Gives a call that may no longer run its refusal. `false` if it keeps its decision for a later run instead.
    fn refuse_if_stopped(&mut self, index: usize) -> bool {
        let (CallRecord { call, state }, scope) = (&self.records[index], &self.shared.scope);
        let refusal = match (state, self.halted_toolset(index)) {
            (_, Some(toolset)) => ToolResult::failed(call, Failure::Unavailable, halted_text(toolset).into()),
            _ if has_answer(state) => return true,
            (CallState::Nested(_), _) if scope.is_cancelled() => cancelled(call),
            _ if scope.is_cancelled() => cancelled_before_start(call),
            _ if !self.is_halted => return true,
            _ if scope.can_pause && !matches!(state, CallState::Queued) => return false,
            _ => after_fatal_error(call),
        };
        self.records[index].state = CallState::Refused(refusal);
        true
    }

    /// A call that others must wait for, or that may have to pause, runs as an ordinary one.
    fn runs_in_background(&self, index: usize, jobs: &Jobs) -> bool {
        let dispatcher = self.shared.toolbox.dispatcher();
        let tool_of =
            |record: &CallRecord<'_>| dispatcher.entry_for(&record.call, &record.state).map(|entry| &entry.tool);
        let record = &self.records[index];
        let Some(tool) = tool_of(record).filter(|tool| tool.flags.background && !tool.flags.ends_run) else {
            return false;
        };
        let may_pause =
            matches!(record.state, CallState::Nested(_)) || tool.agent.as_ref().is_some_and(|agent| agent.may_pause);
        let is_awaited = self.records[index..].iter().filter_map(tool_of).any(|tool| tool.flags.sequential);
        !may_pause && !is_awaited && jobs.running() + 1 < dispatcher.settings.max_concurrency
    }

    /// The name and the result of a call that has succeeded, and whose tool then ends the run.
    pub fn ending(&self) -> Option<(&str, &ToolResult)> {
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
    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<usize>> {
        let Some((index, state, input)) = ready!(self.running.poll_next(context)) else { return Poll::Ready(None) };
        self.links.retain(|(own, _)| *own != index);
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
                self.waiting.push(index);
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

/// A sub-agent that pauses never returns, so no hook around it takes that for a result.
async fn run_agent(shared: &Environment, call: &ToolCall<'_>, state: &CallState, link: Arc<Link>) -> CallState {
    let scope = Scope { link: Some(link.clone()), ..shared.scope.clone() };
    let running = shared.toolbox.dispatcher().dispatch(&scope, call, state);
    let result = if scope.can_pause { unless(link.paused(), running).await } else { Some(running.await) };
    match (result, link.latest()) {
        (Some(result), _) => CallState::Done(result),
        (None, Some(nested)) => CallState::Nested(Box::new(nested)),
        (None, None) => CallState::Queued,
    }
}

fn has_answer(state: &CallState) -> bool {
    matches!(state, CallState::Denied(_) | CallState::Refused(_) | CallState::Answered(_))
}

fn after_fatal_error(call: &ToolCall<'_>) -> ToolResult {
    let text = "This call did not run, because another call of the same reply failed and stopped the work.";
    ToolResult::failed(call, Failure::Unavailable, text.into())
}
