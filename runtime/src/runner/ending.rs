//! What follows a step that would end the run: its background calls, its control, and the record of its end.

use std::future::poll_fn;
use std::task::Poll;

use toolwright_core::internal::util::unless;

use super::background::{deliver, leave_unreported};
use super::outcome::{RunError, Stop};
use super::run::{Ended, Run, is_failed_save};
use crate::conversation::{Change, End, LastRun};
use crate::transport::Transport;

impl<T: Transport> Run<'_, T> {
    pub(super) async fn settle(&mut self, ended: Ended) -> Ended {
        let mut ended = self.await_background_calls(ended).await;
        let mut has_wound_down = false;
        loop {
            if is_failed_save(&ended) {
                return ended;
            }
            if self.scope.cancel.is_cancelled() && !has_wound_down {
                has_wound_down = true;
                ended = self.wind_down(ended).await;
                continue;
            }
            if matches!(ended, Ok(None)) {
                return ended;
            }
            if let Some(control) = &self.scope.control {
                control.stop_taking_decisions();
            }
            let has_taken = self.take_from_control();
            if has_taken && self.can_go_on_after(&ended) {
                return Ok(None);
            }
            if let Err(error) = self.save_end(&ended, has_taken).await {
                // The run's own error comes first, unless it would hide that a message is not saved.
                return if has_taken { Err(error) } else { ended.and(Err(error)) };
            }
            // A message may have come during that save.
            if !self.scope.control.as_ref().is_some_and(|control| control.has_messages()) {
                return ended;
            }
        }
    }

    /// A run stops only when its background calls have ended. After a final answer, the model sees each result too.
    async fn await_background_calls(&mut self, mut ended: Ended) -> Ended {
        while self.jobs.has_any() && !self.scope.cancel.is_cancelled() {
            match ended {
                Ok(Some(_)) | Err(RunError::Fatal { .. }) => {}
                // A transport's error may be tried again by the next step, while they go on.
                Err(RunError::Transport(_)) => return self.deliver_results().await.and(ended),
                _ => return ended,
            }
            let scope = self.scope.clone();
            let changes = scope.control.as_ref().map(|control| (control, control.changes()));
            let has_taken = self.take_from_control();
            if has_taken && self.can_go_on_after(&ended) {
                return Ok(None);
            }
            self.save_end(&ended, has_taken).await?;
            let control_used = async {
                match changes {
                    Some((control, changes)) => control.changed_since(changes).await,
                    None => std::future::pending().await,
                }
            };
            unless(control_used, self.jobs.next_result()).await;
            match self.deliver_results().await {
                Err(RunError::Fatal { .. }) if ended.is_err() => {}
                Err(error) => ended = Err(error),
                Ok(()) if matches!(ended, Ok(Some(Stop::Finished))) && self.conversation.needs_reply() => {
                    return Ok(None);
                }
                Ok(()) => {}
            }
        }
        ended
    }

    /// Ends a run that has been cancelled. Each call that runs ends by itself, or after its grace.
    async fn wind_down(&mut self, ended: Ended) -> Ended {
        self.report_abandoned_calls().await?;
        let mut ended = if matches!(ended, Err(RunError::Fatal { .. })) { ended } else { Ok(Some(Stop::Cancelled)) };
        let mut delivered = self.resume_calls().await.map(drop);
        loop {
            match delivered {
                // The first fatal error is the one that is returned.
                Err(error @ RunError::Fatal { .. }) => ended = ended.and(Err(error)),
                other => other?,
            }
            self.jobs.set_interrupted(false);
            let is_last = !self.jobs.has_any();
            self.jobs.next_result().await;
            delivered = self.deliver_results().await;
            if is_last {
                delivered?;
                break;
            }
        }
        self.note_cancel();
        self.save().await?;
        ended
    }

    pub(super) async fn deliver_results(&mut self) -> Result<(), RunError> {
        // One that needs no wait ends here, before the model hears of it as running.
        poll_fn(|context| {
            self.jobs.poll(context);
            Poll::Ready(())
        })
        .await;
        let results = deliver(&self.jobs, self.conversation);
        if results.is_empty() {
            return Ok(());
        }
        if let Err(error) = self.save().await {
            leave_unreported(self.conversation, results);
            return Err(error);
        }
        for (name, result) in &results {
            self.scope.emit_result(name, result);
        }
        match results.into_iter().find(|(_, result)| result.is_fatal()) {
            Some((tool, result)) => Err(RunError::Fatal { tool, result: Box::new(result) }),
            None => Ok(()),
        }
    }

    pub(super) fn record(&mut self, ended: &Ended) {
        let has_work_left = self.jobs.has_any() || self.conversation.awaits_answer();
        let end = match ended {
            // An empty answer is not kept, so by its messages the chat would still wait for one.
            Ok(Some(Stop::Finished)) if self.conversation.needs_reply() && !has_work_left => End::Stopped,
            // The messages show these two.
            Ok(Some(Stop::Finished | Stop::AwaitingApproval)) => End::None,
            Ok(Some(_)) | Err(RunError::Fatal { .. }) => End::Stopped,
            Ok(None) | Err(_) => return,
        };
        // What is left may be what kills its workers, so the sweep's count stands until that is over.
        let tries = if has_work_left { self.conversation.last_run().tries } else { 0 };
        self.conversation.apply(Change::SetLastRun(LastRun { end, tries }));
    }

    /// The checkpoint hook is called only if it has missed something, since the record is for stores alone.
    async fn save_end(&mut self, ended: &Ended, has_changed: bool) -> Result<(), RunError> {
        let earlier = self.conversation.last_run();
        self.record(ended);
        self.scope.settle(self.conversation);
        if has_changed || self.conversation.needs_save() {
            self.save().await
        } else if self.conversation.last_run() != earlier {
            self.save_to_store().await
        } else {
            Ok(())
        }
    }

    /// For a typed answer, once the program has it or never will.
    pub(super) async fn end_answer(&mut self, end: End) -> Result<(), RunError> {
        self.conversation.apply(Change::SetAwaitsAnswer(false));
        self.conversation.apply(Change::SetLastRun(LastRun { end, tries: 0 }));
        self.save().await
    }
}
