//! Answers a reply's calls inside a conversation. At every `.await` the conversation is valid, and says of each call
//! whether it has started.

use std::future::poll_fn;
use std::task::{Context, Poll};

use super::event::Event;
use super::outcome::{RunError, Stop};
use super::repeats::{add_note, count_failures};
use super::saver::{Saver, Saving};
use super::settings::Settings;
use crate::content::{CallRecord, CallState, Failure, ToolResult};
use crate::conversation::{Change, Conversation};
use crate::turn::{Driver, PausedTurn, not_run};
use crate::util::sort::sort_by;
use crate::wire::anthropic::results::write_result;

const INTERRUPTED: &str =
    "This call was interrupted before it gave a result. Its effect is unknown: check before you call it again.";

/// A call starts only when a save that says so has ended.
enum Save {
    Idle,
    Running { saving: Saving, then_start: Vec<usize> },
    Failed(RunError),
}

enum Progress {
    Saved(Result<(), RunError>),
    Call(usize),
    /// No call and no save is running.
    Idle,
}

pub(super) struct Calls<'a> {
    pub(super) settings: &'a Settings,
    pub(super) saver: Saver<'a>,
    /// Its last turn has a result, or the place for one, for each call.
    pub(super) conversation: &'a mut Conversation,
    pub(super) driver: Driver<'static>,
}

impl Calls<'_> {
    /// If a tool ends the run, its result is put in `text`.
    pub(super) async fn answer(mut self, text: &mut String) -> Result<Option<Stop>, RunError> {
        let records = self.driver.records();
        let open: Vec<usize> = (0..records.len()).filter(|index| records[*index].result().is_none()).collect();
        self.note(&open, &[]);

        let mut save = Save::Idle;
        let mut is_saved = false;
        let mut most_failures: usize = 0;
        let mut fatal = None;
        loop {
            if let Save::Idle = save {
                let batch: Vec<usize> = std::iter::from_fn(|| self.driver.line_up()).collect();
                let mut starting: Vec<usize> =
                    batch.iter().copied().filter(|index| self.driver.would_run(*index)).collect();
                sort_by(&mut starting, Ord::cmp);
                if self.saver.is_active() && (!is_saved || !starting.is_empty()) {
                    // The save says that they have started. Here they have not, in case the run is dropped meanwhile.
                    self.note(&starting, &starting);
                    save = Save::Running { saving: self.saver.begin(self.conversation), then_start: batch };
                    self.note(&starting, &[]);
                    is_saved = true;
                } else {
                    self.start(&batch);
                }
            }
            match poll_fn(|context| poll_progress(&mut save, &mut self.driver, context)).await {
                Progress::Saved(Ok(())) => {
                    if let Save::Running { then_start, .. } = std::mem::replace(&mut save, Save::Idle) {
                        self.start(&then_start);
                    }
                }
                Progress::Saved(Err(error)) => save = Save::Failed(error),
                Progress::Call(index) => {
                    most_failures = most_failures.max(self.note_repeat(index));
                    self.note(&[index], &[]);
                    self.report(index);
                    // A decision of the hook's is saved with the step that follows it.
                    let state = &self.driver.records()[index].state;
                    is_saved &=
                        !matches!(state, CallState::Done(_) | CallState::AwaitingDecision | CallState::Nested(_));
                    if fatal.is_none() {
                        fatal = self.halt_if_fatal(index);
                    }
                }
                Progress::Idle => break,
            }
        }

        if let Save::Failed(error) = save {
            return Err(error);
        }
        if let Some(error) = fatal {
            return Err(error);
        }
        if self.conversation.paused().is_some() {
            return Ok(Some(Stop::AwaitingApproval));
        }
        if let Some((name, result)) = self.driver.ending() {
            result.text().clone_into(text);
            return Ok(Some(Stop::EndedByTool { name: name.to_owned() }));
        }
        let is_stuck = self.settings.max_repeated_failures.is_some_and(|limit| most_failures >= limit);
        Ok(if is_stuck { Some(Stop::NoProgress) } else { None })
    }

    fn halt_if_fatal(&mut self, index: usize) -> Option<RunError> {
        let record = &self.driver.records()[index];
        let result = record.result().filter(|result| result.is_fatal())?;
        let error = RunError::Fatal { tool: record.call.name.to_string(), result: Box::new(result.clone()) };
        let answered = self.driver.halt();
        self.note(&answered, &[]);
        answered.into_iter().for_each(|index| self.report(index));
        Some(error)
    }

    fn start(&mut self, batch: &[usize]) {
        for index in batch.iter().copied() {
            let record = &self.driver.records()[index];
            // In any other state it has been reported before, by this run or an earlier one.
            if matches!(record.state, CallState::Queued) {
                self.settings.emit(Event::Call {
                    id: &record.call.id,
                    name: &record.call.name,
                    input: &record.call.input,
                });
            }
            self.driver.start(index);
            self.note(&[index], &[]);
        }
    }

    fn report(&self, index: usize) {
        let CallRecord { call, state } = &self.driver.records()[index];
        match state {
            CallState::Done(result) if result.is_running() => {
                self.settings.emit(Event::Background { id: &call.id, name: &call.name })
            }
            CallState::Nested(nested) => {
                for CallRecord { call, .. } in &nested.waiting {
                    self.settings.emit(Event::AwaitingApproval { id: &call.id, name: &call.name, input: &call.input });
                }
            }
            CallState::Done(result) => self.settings.emit(Event::Result { name: &call.name, result }),
            CallState::AwaitingDecision => {
                self.settings.emit(Event::AwaitingApproval { id: &call.id, name: &call.name, input: &call.input });
            }
            _ => {}
        }
    }

    /// How often in a row the call has failed like this.
    fn note_repeat(&mut self, index: usize) -> usize {
        // A toolset's errors have texts that the API fixes.
        let is_toolset = self.driver.records()[index].call.toolset.is_some();
        let Some(result) = self.driver.result_mut(index).filter(|result| result.is_error() && !is_toolset) else {
            return 0;
        };
        let failures = count_failures(self.conversation.messages(), result);
        if failures > 1 {
            add_note(result, failures);
        }
        failures
    }

    /// Writes what stands for these calls if the run ends here. Those in `starting`, which is sorted, count as started.
    fn note(&mut self, changed: &[usize], starting: &[usize]) {
        let records = self.driver.records();
        let has_started = |index: usize| records[index].has_started() || starting.binary_search(&index).is_ok();
        let standing = |index: usize| {
            let record = &records[index];
            if record.result().is_some() || !has_started(index) {
                return record.clone();
            }
            let result = ToolResult::failed(&record.call, Failure::Unavailable, INTERRUPTED.into());
            CallRecord { call: record.call.clone(), state: CallState::Done(result) }
        };
        let is_unfinished = !(0..records.len()).rev().all(has_started);
        if !is_unfinished {
            self.conversation.apply(Change::SetPaused(None));
        } else if self.conversation.paused().is_none() {
            let paused =
                PausedTurn::new((0..records.len()).map(standing).collect(), self.driver.has_pending_server_call());
            self.conversation.apply(Change::SetPaused(Some(paused)));
        }
        for index in changed.iter().copied() {
            let record = standing(index);
            let block = record.result().map_or_else(|| write_result(&not_run(&record)), write_result);
            self.conversation.apply(Change::SetResult { index, block });
            self.conversation.apply(Change::SetCall { index, record });
        }
    }
}

/// Calls go on during a save, since one of them may hold the connection that it needs.
fn poll_progress(save: &mut Save, driver: &mut Driver<'_>, context: &mut Context<'_>) -> Poll<Progress> {
    if let Save::Running { saving, .. } = save
        && let Poll::Ready(saved) = saving.as_mut().poll(context)
    {
        return Poll::Ready(Progress::Saved(saved));
    }
    match (driver.poll_next(context), save) {
        (Poll::Ready(Some(index)), _) => Poll::Ready(Progress::Call(index)),
        (Poll::Ready(None), Save::Idle | Save::Failed(_)) => Poll::Ready(Progress::Idle),
        _ => Poll::Pending,
    }
}
