//! Asks the model for a summary of the oldest turns.

use serde_json::Value;
use toolwright_core::internal::util::is_blank;
use toolwright_core::internal::wire::{Kind, Reply, StopReason};

use super::exchange::Exchange;
use super::recovery::Refused;
use super::request::{self, SummaryRequest};
use super::sender::Halt;
use crate::transport::{Transport, TransportError};
use crate::window::{SummaryPlan, Written};
use crate::wire::anthropic::refusal::Cause;
use crate::wire::anthropic::size::Size;

impl<T: Transport> Exchange<'_, T> {
    /// Carries the plan out, or changes the attempt so that it must be made again. If the model writes no whole
    /// summary, excerpts stand in.
    pub(super) async fn summarize(&mut self, plan: SummaryPlan) -> Result<(), Halt> {
        let mut written = Written::Nothing;
        let mut asked = SummaryRequest { forbids_calls: self.calls_in_summaries, is_shorter: false };
        while *self.sender.summaries_left > 0 && self.attempt.may_ask_for_summary {
            let Some(length) = plan.request_length else { break };
            let (body, size) = request::build_for_summary(&self.attempt, length, plan.max_bytes, asked);
            let wire = match self.sender.send(&mut self.attempt, &body, false).await {
                Ok(received) => received.wire,
                Err(Halt::Transport(error)) => match self.answer_refusal(&error, size).await? {
                    AfterRefusal::PlanAgain => return Ok(()),
                    AfterRefusal::SendAgain => continue,
                    AfterRefusal::UseExcerpts => break,
                },
                Err(halt) => return Err(halt),
            };
            *self.sender.summaries_left -= 1;
            if makes_call(&wire) && !asked.forbids_calls {
                (asked.forbids_calls, self.calls_in_summaries) = (true, true);
                continue;
            }
            written = summary_in(&wire, plan.max_bytes).unwrap_or(written);
            if !matches!(written, Written::Part(_)) || asked.is_shorter {
                break;
            }
            asked.is_shorter = true;
        }
        let is_paid_for = !matches!(written, Written::Nothing);
        plan.apply(&mut self.attempt.draft, written);
        // In a search, the refusal may not be about length at all.
        if is_paid_for && !self.recovery.is_searching() {
            self.attempt.commit(self.sender.conversation);
            self.save_progress().await?;
        }
        Ok(())
    }

    /// Recovery gets what the next request would meet too. Any other bad request may be about asking for a summary.
    async fn answer_refusal(&mut self, error: &TransportError, size: Size) -> Result<AfterRefusal, Halt> {
        let refusal = error.refusal();
        let is_about_summary = matches!(error.reading(), Cause::Unknown | Cause::File | Cause::Settings | Cause::Beta)
            && refusal.is_bad_request()
            && !self.recovery.names_feature(&self.attempt, error)
            && !self.attempt.probation.has_cured(refusal.fingerprint());
        if !is_about_summary {
            match self.recover(&Refused { error, size, was_sent: true }).await {
                Ok(_) => return Ok(AfterRefusal::PlanAgain),
                // What recovery cannot leave out, the excerpts do.
                Err(_) if matches!(error.reading(), Cause::Blocks(_)) => {}
                Err(halt) => return Err(halt),
            }
        }
        if self.recovery.note_if_first(error) {
            self.sender.wait(error).await;
            return Ok(AfterRefusal::SendAgain);
        }
        if self.attempt.probation.is_trying_without() {
            self.keep_guess(error);
            return Ok(AfterRefusal::PlanAgain);
        }
        self.attempt.begin_guess(refusal.fingerprint());
        self.attempt.may_ask_for_summary = false;
        Ok(AfterRefusal::UseExcerpts)
    }
}

enum AfterRefusal {
    PlanAgain,
    SendAgain,
    UseExcerpts,
}

fn makes_call(wire: &Value) -> bool {
    Reply::read(wire).is_ok_and(|reply| {
        reply.stop_reason() == StopReason::Paused || reply.blocks().any(|block| block.kind() == Kind::Call)
    })
}

fn summary_in(wire: &Value, max_bytes: usize) -> Option<Written> {
    let reply = Reply::read(wire).ok()?;
    let text = reply.texts().collect::<String>().trim().to_owned();
    match reply.stop_reason() {
        StopReason::EndTurn if is_blank(&text) => None,
        StopReason::EndTurn if text.len() <= max_bytes => Some(Written::Whole(text)),
        StopReason::EndTurn | StopReason::MaxTokens | StopReason::ContextWindowExceeded => Some(Written::Part(text)),
        _ => None,
    }
}
