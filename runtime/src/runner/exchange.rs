//! Gets one reply: trims the request to fit, sends it, and sends it again if a refusal can be mended.

use std::collections::BTreeMap;

use serde_json::Value;

use super::accepted::accept;
use super::attempt::Attempt;
use super::guessing::Policy;
use super::recovery::{Next, Recovery, Refused};
use super::request;
use super::sender::{Halt, Received, Sender};
use super::target::Target;
use crate::conversation::{Edit, Place};
use crate::transport::{Transport, TransportError};
use crate::util::json::is_blank;
use crate::window::{SUMMARY_INSTRUCTION, Step, SummaryPlan, fit};
use crate::wire::anthropic::body::{Body, MAX_BREAKPOINTS};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::message::{MessageRef, Role, message};
use crate::wire::anthropic::refusal::Cause;
use crate::wire::anthropic::reply::{Reply, StopReason};
use crate::wire::anthropic::size::Size;

pub(super) struct Exchange<'a, T> {
    sender: Sender<'a, T>,
    attempt: Attempt<'a>,
    recovery: Recovery<'a>,
    raised_max_tokens: Option<u64>,
}

/// A reply, and what its request offered.
pub(super) struct Exchanged {
    pub(super) received: Received,
    pub(super) has_wait_tool: bool,
}

/// What tells one request from another, so that one that was refused is not sent again.
#[derive(PartialEq)]
struct Fingerprint {
    size: Size,
    edits: BTreeMap<Place, Edit>,
    fields: Value,
}

impl<'a, T: Transport> Exchange<'a, T> {
    pub(super) fn new(sender: Sender<'a, T>, target: &'a Target, raised_max_tokens: Option<u64>) -> Self {
        // With a raised limit, a refusal is taken to be about that.
        let policy = if raised_max_tokens.is_some() { Policy::Keep } else { Policy::TryWithoutIfDue };
        let attempt = Attempt::new(sender.settings, target, sender.conversation, policy);
        Self { sender, attempt, recovery: Recovery::default(), raised_max_tokens }
    }

    pub(super) async fn receive(mut self) -> Result<Exchanged, Halt> {
        let ended = self.try_until_accepted().await;
        let has_wait_tool = self.attempt.uses(Feature::AsyncTools);
        let may_lack_a_tool = self.attempt.has_prefix_changed && self.attempt.has_open_server_call;
        self.sender.conversation.keep_view(self.attempt.draft.view);
        match ended {
            Ok(received) => Ok(Exchanged { received, has_wait_tool }),
            Err(Halt::Transport(error)) if may_lack_a_tool && error.refusal().is_bad_request() => {
                Err(Halt::Transport(error.with_hint(
                    "the tools have changed while a server tool's call waits, so run with the earlier tools until that \
                     turn ends, or `truncate` it away",
                )))
            }
            Err(halt) => Err(halt),
        }
    }

    async fn try_until_accepted(&mut self) -> Result<Received, Halt> {
        let mut refused: Vec<(Fingerprint, TransportError)> = Vec::new();
        loop {
            let mut body = self.fit().await?;
            let size = self.attempt.draft.size();
            if let Some(index) =
                refused.iter().position(|(earlier, _)| *earlier == Fingerprint::of(&self.attempt, &body))
            {
                if self.recover(&Refused { error: &refused[index].1, size, was_sent: false }).await? == Next::Resend {
                    refused.remove(index);
                }
                continue;
            }

            body.set_messages(std::mem::take(&mut self.attempt.draft.view.messages));
            let sent = self.sender.send(&mut self.attempt, &body, true).await;
            self.attempt.draft.view.messages = body.take_messages();
            match sent {
                Ok(received) if accept(&mut self.attempt, &received.wire, self.sender.conversation) => {
                    return Ok(received);
                }
                Ok(_) => self.save_progress().await?,
                // The same history has just been accepted, so a refusal is about the higher limit.
                Err(Halt::Transport(error)) if self.raised_max_tokens.is_none() => {
                    let fingerprint = Fingerprint::of(&self.attempt, &body);
                    if self.recover(&Refused { error: &error, size, was_sent: true }).await? != Next::Resend {
                        refused.push((fingerprint, error));
                    }
                }
                Err(halt) => return Err(halt),
            }
        }
    }

    /// Trims the draft, with summaries if need be, and gives the rest of the request.
    async fn fit(&mut self) -> Result<Body, Halt> {
        loop {
            let attempt = &mut self.attempt;
            attempt.asks_to_compact = false;
            let (limits, means) = (attempt.limits(), attempt.means());
            match fit(&mut attempt.draft, &limits, means) {
                Step::Send => {}
                Step::Compact => attempt.asks_to_compact = true,
                Step::Summarize(plan) => {
                    self.summarize(plan).await?;
                    continue;
                }
            }
            attempt.draft.view.limit_breakpoints(MAX_BREAKPOINTS.saturating_sub(attempt.target.preamble.breakpoints));
            return Ok(request::build(attempt, self.raised_max_tokens));
        }
    }

    async fn recover(&mut self, refused: &Refused<'_>) -> Result<Next, Halt> {
        let next = self.recovery.answer(&mut self.attempt, refused).map_err(Halt::Transport)?;
        match next {
            Next::Changed => {}
            Next::Resend => self.sender.wait(refused.error).await,
            Next::KeepGuess => self.keep_guess(refused.error),
        }
        Ok(next)
    }

    fn keep_guess(&mut self, error: &TransportError) {
        self.attempt =
            Attempt::new(self.sender.settings, self.attempt.target, self.sender.conversation, Policy::Confirm);
        self.attempt.was_too_long = error.is_too_long();
        self.recovery.forget_attempts();
    }

    /// After a summary that has been committed. What went before it is not gone back to.
    async fn save_progress(&mut self) -> Result<(), Halt> {
        self.recovery = Recovery::default();
        self.sender.save().await
    }

    /// Asks the model for a summary. If it gives none, excerpts stand in.
    async fn summarize(&mut self, plan: SummaryPlan) -> Result<(), Halt> {
        let mut summary = None;
        if let Some(length) = plan.request_length {
            let view = &self.attempt.draft.view;
            let mut body = request::build_for_summary(&self.attempt);
            // A user's message may not follow a system message.
            let is_system = |message: &&Value| MessageRef(message).role() == Some(Role::System);
            let length = length - view.messages[..length].iter().rev().take_while(is_system).count();
            let size = [self.attempt.draft.fixed, view.size_of_first(length)].into_iter().sum();
            let history = view.messages.iter().take(length).cloned();
            body.set_messages(history.chain([message(Role::User, SUMMARY_INSTRUCTION)]).collect());
            match self.sender.send(&mut self.attempt, &body, false).await {
                Ok(received) => summary = summary_in(&received.wire),
                Err(Halt::Transport(error)) => {
                    if self.answer_refused_summary(&error, size).await? {
                        return Ok(());
                    }
                }
                Err(halt) => return Err(halt),
            }
        }
        let is_paid_for = summary.is_some();
        plan.apply(&mut self.attempt.draft, summary);
        if is_paid_for && !self.attempt.guessing.is_new() {
            self.attempt.commit(self.sender.conversation);
            self.save_progress().await?;
        }
        Ok(())
    }

    /// Gives whether to plan the summary again. If not, excerpts stand in, as a guess.
    async fn answer_refused_summary(&mut self, error: &TransportError, size: Size) -> Result<bool, Halt> {
        let refusal = error.refusal();
        let is_about_summary = matches!(error.reading(), Cause::Unknown | Cause::File | Cause::Settings | Cause::Beta)
            && refusal.is_bad_request()
            && !self.recovery.names_feature(&self.attempt, error)
            && !self.attempt.guessing.has_cured(refusal.fingerprint());
        if !is_about_summary {
            self.recover(&Refused { error, size, was_sent: true }).await?;
        } else if self.recovery.is_first(error) {
            self.sender.wait(error).await;
        } else if self.attempt.guessing.is_trying_without() {
            self.keep_guess(error);
        } else {
            self.attempt.begin_guess(refusal.fingerprint());
            return Ok(false);
        }
        Ok(true)
    }
}

impl Fingerprint {
    fn of(attempt: &Attempt<'_>, body: &Body) -> Self {
        Self {
            size: attempt.draft.size(),
            edits: attempt.draft.view.trims().edits.clone(),
            fields: body.json().clone(),
        }
    }
}

fn summary_in(wire: &Value) -> Option<String> {
    let reply = Reply::read(wire).ok()?;
    let text: String = reply.texts().collect();
    let is_usable = matches!(reply.stop_reason(), StopReason::EndTurn | StopReason::MaxTokens) && !is_blank(&text);
    if is_usable { Some(text.trim().to_owned()) } else { None }
}
