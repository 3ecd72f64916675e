//! Answers a reply's calls inside a conversation. However it ends, the conversation is valid, and says of each call
//! whether it has started.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};

use toolwright_core::internal::util::{BoxFuture, sorted_set};
use toolwright_core::internal::wire::write_result;
use toolwright_core::internal::{
    CallRecord, CallState, Driver, INTERRUPTED, Jobs, Link, PausedTurnExt, ToolboxExt, TurnExt,
};
use toolwright_core::{Failure, PausedTurn};

use super::control::Control;
use super::event::Event;
use super::outcome::{RunError, Stop};
use super::repeats::{count_failures, repeats_a_success};
use super::saver::{Saver, Saving};
use crate::conversation::{
    Change, Conversation, End, LastRun, add_failure_note, add_repeat_note, open_calls_in, without_notes,
};

enum Save {
    Idle,
    Running(Saving),
    Failed(RunError),
}

/// What may happen only once a save has ended: nothing starts or is shown that a crash could undo.
#[derive(Default)]
struct AfterSave {
    start: Vec<usize>,
    report: Vec<usize>,
    /// The sub-agents that wait for it, each with the number of its post.
    release: Vec<(Arc<Link>, u64)>,
}

enum Progress {
    Saved(Result<(), RunError>),
    Call(usize),
    /// A sub-agent has posted, or the run's control has been used.
    News,
    /// No call and no save is running.
    Idle,
}

pub(super) struct Calls<'a> {
    saver: Saver<'a>,
    jobs: &'a Jobs,
    /// Its last turn has a result, or the place for one, for each call.
    conversation: &'a mut Conversation,
    driver: Driver<'static>,
    save: Save,
    after_save: AfterSave,
    /// The calls whose state is not in the conversation. It is not written to during a save, which shares it.
    unwritten: Vec<usize>,
    unreported: Vec<usize>,
    is_over: bool,
    /// Whether the model is told that it has repeated a call which succeeded.
    notes_repeats: bool,
    /// Ends at the next use of the run's control.
    control_used: Option<BoxFuture<'a, ()>>,
    cancelled: Option<BoxFuture<'a, ()>>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(
        saver: Saver<'a>,
        jobs: &'a Jobs,
        conversation: &'a mut Conversation,
        driver: Driver<'static>,
        notes_repeats: bool,
    ) -> Self {
        let records = driver.records();
        for record in records {
            if let CallState::Nested(nested) = &record.state {
                for (id, name) in open_calls_in(nested, &record.call.id) {
                    saver.scope.open_inner_call(&id, &name);
                }
            }
        }
        Self {
            unwritten: (0..records.len()).filter(|index| records[*index].result().is_none()).collect(),
            saver,
            jobs,
            conversation,
            driver: driver.saved(saver.is_active()),
            save: Save::Idle,
            after_save: AfterSave::default(),
            unreported: Vec::new(),
            is_over: false,
            notes_repeats,
            control_used: None,
            cancelled: Some(Box::pin(saver.scope.cancel.cancelled())),
        }
    }

    /// If a tool ends the run, its result is put in `text`.
    pub(super) async fn answer(mut self, text: &mut String) -> Result<Option<Stop>, RunError> {
        let (mut is_first, mut most_failures, mut fatal) = (true, 0, None);
        loop {
            self.follow_control();
            if let Save::Idle = self.save {
                self.start_next(std::mem::take(&mut is_first));
            }
            if let Some(reader) = &self.saver.scope.reader {
                reader.lend(&self.conversation.transcript());
            }
            match poll_fn(|context| self.poll_progress(context)).await {
                Progress::Saved(Ok(())) => self.go_on_after_save(),
                Progress::Saved(Err(error)) => self.stop_after_failed_save(error),
                Progress::Call(index) => {
                    most_failures = most_failures.max(self.note_repeat(index));
                    self.note_change(index);
                    if fatal.is_none() {
                        fatal = self.halt_if_fatal(index);
                    }
                }
                Progress::News => {}
                Progress::Idle => break,
            }
        }
        self.write(&[]);
        self.is_over = true;

        if let Save::Failed(error) = std::mem::replace(&mut self.save, Save::Idle) {
            self.leave_reports_to_next_run();
            return Err(error);
        }
        if let Some(error) = fatal {
            return Err(error);
        }
        if let Some(paused) = self.conversation.paused() {
            // With nothing to decide, a sub-agent has stopped for a save that failed, and goes on in the next step.
            return Ok(paused.pending().next().map(|_| Stop::AwaitingApproval));
        }
        if let Some((name, result)) = self.driver.ending() {
            without_notes(result).clone_into(text);
            return Ok(Some(Stop::EndedByTool { name: name.to_owned() }));
        }
        let is_stuck = self.saver.settings.max_repeated_failures.is_some_and(|limit| most_failures >= limit);
        Ok(if is_stuck { Some(Stop::NoProgress) } else { None })
    }

    /// Starts what the order allows, after a save if there is anything to save.
    fn start_next(&mut self, is_first: bool) {
        let start: Vec<usize> = std::iter::from_fn(|| self.driver.line_up()).collect();
        let starting = sorted_set(start.iter().copied().filter(|index| self.driver.would_run(*index)).collect());
        let mut release = Vec::new();
        for (index, link) in self.driver.links() {
            if let Some(number) = link.unsaved() {
                self.unwritten.push(*index);
                release.push((link.clone(), number));
            }
        }
        let report = std::mem::take(&mut self.unreported);
        let has_news = is_first || !starting.is_empty() || !report.is_empty() || !release.is_empty();
        self.after_save = AfterSave { start, report, release };
        if self.saver.is_active() && has_news {
            self.write(&starting);
            self.save = Save::Running(self.saver.begin(self.conversation));
            // The save says that they have started. They have not, if the run is dropped meanwhile.
            self.unwritten = starting;
        } else {
            self.go_on_after_save();
        }
    }

    fn go_on_after_save(&mut self) {
        self.save = Save::Idle;
        let AfterSave { start, report, release } = std::mem::take(&mut self.after_save);
        for index in report {
            self.report(index);
        }
        for (link, number) in release {
            link.mark_saved(number);
        }
        for index in start {
            // In any other state it has been reported before, by this run or an earlier one.
            if matches!(self.driver.records()[index].state, CallState::Queued) {
                self.announce(index);
            }
            self.driver.start(index);
            self.unwritten.push(index);
        }
    }

    fn stop_after_failed_save(&mut self, error: RunError) {
        self.save = Save::Failed(error);
        self.unreported.append(&mut self.after_save.report);
        for (_, link) in self.driver.links() {
            link.fail_saves();
        }
    }

    /// Calls go on during a save, since one of them may hold the connection that it needs.
    fn poll_progress(&mut self, context: &mut Context<'_>) -> Poll<Progress> {
        if let Save::Running(saving) = &mut self.save
            && let Poll::Ready(saved) = saving.as_mut().poll(context)
        {
            return Poll::Ready(Progress::Saved(saved));
        }
        let is_over = match self.driver.poll_next(context) {
            Poll::Ready(Some(index)) => return Poll::Ready(Progress::Call(index)),
            Poll::Ready(None) => !matches!(self.save, Save::Running(_)),
            Poll::Pending => false,
        };
        for awaited in [&mut self.control_used, &mut self.cancelled] {
            if let Some(news) = awaited
                && news.as_mut().poll(context).is_ready()
            {
                *awaited = None;
                return Poll::Ready(Progress::News);
            }
        }
        if matches!(self.save, Save::Idle) && self.driver.links().iter().any(|(_, link)| link.unsaved().is_some()) {
            return Poll::Ready(Progress::News);
        }
        if is_over { Poll::Ready(Progress::Idle) } else { Poll::Pending }
    }

    fn follow_control(&mut self) {
        let Some(decisions) = &self.saver.scope.decisions else { return };
        let control = &decisions.control;
        if self.control_used.is_none() {
            self.control_used = Some(Box::pin(control.changed_since(control.changes())));
        }
        if self.saver.scope.control.as_ref().is_some_and(Control::has_messages) {
            self.jobs.set_interrupted(true);
        }
        decisions.apply(|id, verdict| {
            let index = self.driver.settle(id, |call| verdict.state_of(call));
            self.unwritten.extend(index);
            index.is_some()
        });
    }

    fn note_change(&mut self, index: usize) {
        self.unwritten.push(index);
        // A decision of the hook's is saved with the step that follows it.
        if matches!(
            self.driver.records()[index].state,
            CallState::Done(_) | CallState::AwaitingDecision | CallState::Nested(_)
        ) {
            self.unreported.push(index);
        }
    }

    fn halt_if_fatal(&mut self, index: usize) -> Option<RunError> {
        let record = &self.driver.records()[index];
        let result = record.result().filter(|result| result.is_fatal())?;
        let error = RunError::Fatal { tool: record.call.name.to_string(), result: Box::new(result.clone()) };
        for index in self.driver.halt() {
            self.announce(index);
            self.note_change(index);
        }
        Some(error)
    }

    fn announce(&self, index: usize) {
        let call = &self.driver.records()[index].call;
        self.saver.scope.emit(Event::Call { id: &call.id, name: &call.name, input: &call.input });
    }

    fn report(&self, index: usize) {
        let (record, scope) = (&self.driver.records()[index], self.saver.scope);
        let call = &record.call;
        match &record.state {
            CallState::Done(_) if record.is_in_background() => {
                scope.emit(Event::Background { id: &call.id, name: &call.name })
            }
            CallState::Done(result) => scope.emit_result(&call.name, result),
            CallState::Nested(nested) => {
                for inner in &nested.waiting {
                    // With a control, the sub-agent has reported it already.
                    if inner.state.is_waiting() && !scope.is_waiting(&inner.call.id) {
                        scope.emit_waiting(&inner.call);
                    }
                }
            }
            CallState::AwaitingDecision => scope.emit_waiting(call),
            _ => {}
        }
    }

    /// A result that may not be saved is not shown.
    fn leave_reports_to_next_run(&mut self) {
        let mut calls = self.conversation.unreported().to_vec();
        for index in std::mem::take(&mut self.unreported) {
            let record = &self.driver.records()[index];
            if record.result().is_some() && !record.is_in_background() {
                calls.push((record.call.id.to_string(), record.call.name.to_string()));
            } else {
                self.report(index);
            }
        }
        self.conversation.apply(Change::SetUnreported(calls));
    }

    /// How often in a row the call has failed like this.
    fn note_repeat(&mut self, index: usize) -> usize {
        // A toolset's errors have texts that the API fixes.
        let is_toolset = self.driver.records()[index].call.toolset.is_some();
        let is_in_background = self.driver.records()[index].is_in_background();
        let (Some(result), false) = (self.driver.result_mut(index), is_toolset) else { return 0 };
        if !result.is_error() {
            if self.notes_repeats && !is_in_background && repeats_a_success(self.conversation.messages(), result) {
                add_repeat_note(result);
            }
            return 0;
        }
        let failures = count_failures(self.conversation.messages(), result);
        if failures > 1 {
            add_failure_note(result, failures);
        }
        failures
    }

    /// Writes what stands for the calls if the run ends here. Those in `starting`, which is sorted, count as started.
    fn write(&mut self, starting: &[usize]) {
        let (driver, records) = (&self.driver, self.driver.records());
        let can_go_on = |index: usize| match records[index].state {
            CallState::Nested(_) => true,
            CallState::Done(_) => false,
            CallState::Running => driver.link(index).is_some_and(Link::has_state),
            _ => starting.binary_search(&index).is_err(),
        };
        let standing = |index: usize| {
            let CallRecord { call, state } = &records[index];
            let state = match (state, driver.link(index).and_then(Link::latest)) {
                (CallState::Running, Some(nested)) => CallState::Nested(Box::new(nested)),
                (CallState::Done(_), _) => state.clone(),
                _ if can_go_on(index) => state.clone(),
                _ => CallState::Done(call.failed(Failure::Interrupted, INTERRUPTED)),
            };
            CallRecord { call: call.clone(), state }
        };
        if !(0..records.len()).rev().any(can_go_on) {
            self.conversation.apply(Change::SetPaused(None));
        } else if self.conversation.paused().is_none() {
            let paused =
                PausedTurn::from_records((0..records.len()).map(standing).collect(), driver.has_pending_server_call());
            self.conversation.apply(Change::SetPaused(Some(paused)));
        }
        let toolbox = self.saver.settings.turn.toolbox();
        self.unwritten.extend(starting);
        for index in sorted_set(std::mem::take(&mut self.unwritten)) {
            let record = standing(index);
            let block = match record.result() {
                Some(result) => write_result(result),
                None => write_result(&toolbox.placeholder(&record)),
            };
            self.conversation.apply(Change::SetResult { index, block });
            self.conversation.apply(Change::SetCall { index, record });
        }
    }
}

impl Drop for Calls<'_> {
    fn drop(&mut self) {
        if self.is_over {
            return;
        }
        self.unwritten.extend(self.driver.links().iter().map(|(index, _)| *index));
        self.write(&[]);
        self.conversation.apply(Change::SetLastRun(LastRun { end: End::Dropped, ..self.conversation.last_run() }));
    }
}
