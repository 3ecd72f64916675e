//! What a run takes from its control: messages, decisions and a cancel.

use toolwright_core::internal::{Jobs, PausedTurnExt};

use super::background::{deliver, leave_unreported};
use super::control::{Control, Verdict};
use super::outcome::{RunError, Stop};
use super::run::{Ended, Run};
use crate::conversation::{Change, End, LastRun, has_decided_call};

/// Where decisions on a run's calls come from: its own control, or that of a run above it.
#[derive(Clone)]
pub(super) struct Decisions {
    pub(super) control: Control,
    /// What stands before the id of one of this run's calls there.
    prefix: String,
}

impl Decisions {
    pub(super) fn new(control: Control) -> Self {
        Self { control, prefix: String::new() }
    }

    /// For the sub-agent of this call.
    pub(super) fn inside(&self, id: &str) -> Self {
        Self { control: self.control.clone(), prefix: format!("{}/", self.full(id)) }
    }

    pub(super) fn set_waiting(&self, id: &str, is_waiting: bool) {
        self.control.set_waiting(&self.full(id), is_waiting);
    }

    pub(super) fn is_waiting(&self, id: &str) -> bool {
        self.control.is_waiting(&self.full(id))
    }

    /// Returns whether any was applied.
    pub(super) fn apply(&self, mut apply: impl FnMut(&str, &Verdict) -> bool) -> bool {
        self.control.apply_verdicts(|id, verdict| id.strip_prefix(&self.prefix).is_some_and(|id| apply(id, verdict)))
    }

    fn full(&self, id: &str) -> String {
        format!("{}{id}", self.prefix)
    }
}

impl<T> Run<'_, T> {
    /// Puts the control's messages and decisions in the conversation, and returns whether there were any.
    pub(super) fn take_from_control(&mut self) -> bool {
        let mut has_taken = self.take_decisions();
        let Some(control) = &self.scope.control else { return has_taken };
        self.jobs.set_interrupted(false);
        for text in control.take_queued() {
            // It is not blank, and `queue` takes any other text at any time.
            has_taken |= self.conversation.queue_user(text).is_ok();
        }
        has_taken
    }

    fn take_decisions(&mut self) -> bool {
        let Some(decisions) = &self.scope.decisions else { return false };
        decisions.apply(|id, verdict| {
            self.conversation
                .paused_mut()
                .is_some_and(|paused| paused.set_state(id, |call| verdict.state_of(call)).is_ok())
        })
    }

    /// Whether what has come through the control gives a run that would end like this something to do.
    pub(super) fn can_go_on_after(&self, ended: &Ended) -> bool {
        let is_decided = || self.conversation.paused().is_some_and(has_decided_call);
        match ended {
            Ok(Some(Stop::Finished | Stop::EndedByTool { .. })) | Err(RunError::NothingToAnswer) => true,
            Ok(Some(Stop::AwaitingApproval)) => is_decided(),
            _ => false,
        }
    }

    /// Records that a person has stopped the run, for the model and for the sweep.
    pub(super) fn note_cancel(&mut self) {
        // While a server's call waits, the API takes no text.
        if self.conversation.needs_reply() && self.conversation.index().history().open_server_calls().is_empty() {
            self.conversation.apply(Change::NoteStopped);
        }
        self.take_from_control();
        self.conversation.apply(Change::SetAwaitsAnswer(false));
        self.conversation.apply(Change::SetLastRun(LastRun { end: End::Stopped, tries: 0 }));
    }

    /// After a step that was dropped, or whose save failed. What the person has said must still hold.
    pub(super) fn leave_control(&mut self) {
        let Some(control) = self.scope.control.clone() else { return };
        control.stop_taking_decisions();
        self.take_decisions();
        if control.is_cancelled() {
            self.conversation.abandon_paused();
            // No result may come after the note for the model. With no jobs, each call that is left counts as abandoned.
            let mut results = deliver(&self.jobs, self.conversation);
            results.extend(deliver(&Jobs::new(), self.conversation));
            leave_unreported(self.conversation, results);
            self.note_cancel();
            if let Some(journal) = self.journal {
                journal.set_saves_on_drop();
            }
        }
    }
}
