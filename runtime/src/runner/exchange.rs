//! Gets one reply: trims the request to fit, sends it, and sends it again if a refusal can be mended.

use std::collections::BTreeMap;

use serde_json::Value;
use toolwright_core::internal::wire::MAX_BREAKPOINTS;

use super::accepted::{Accepted, accept};
use super::attempt::Attempt;
use super::probation::GuessUse;
use super::recovery::{Next, Recovery, Refused};
use super::request;
use super::sender::{Halt, Received, Sender};
use super::target::Target;
use crate::conversation::{Edit, Guess, Place};
use crate::transport::{Transport, TransportError};
use crate::window::{Step, cannot_fit, fit};
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::size::Size;

pub(super) struct Exchange<'a, T> {
    pub(super) sender: Sender<'a, T>,
    pub(super) attempt: Attempt<'a>,
    pub(super) recovery: Recovery<'a>,
    raised_max_tokens: Option<u64>,
    /// Whether a summary has been committed.
    has_progress: bool,
    /// Whether the model has answered a request for a summary with a call.
    pub(super) calls_in_summaries: bool,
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
        // With a raised limit, a refusal is taken to be about that. A server call that waits needs its container.
        let has_open_server_call = !sender.conversation.index().history().open_server_calls().is_empty();
        let guess_use = if raised_max_tokens.is_some() || has_open_server_call {
            GuessUse::Keep
        } else {
            GuessUse::TryWithoutIfDue
        };
        let attempt = Attempt::new(sender.settings, target, sender.conversation, guess_use);
        Self {
            sender,
            attempt,
            recovery: Recovery::default(),
            raised_max_tokens,
            has_progress: false,
            calls_in_summaries: false,
        }
    }

    pub(super) async fn receive(mut self) -> Result<Exchanged, Halt> {
        let target = self.attempt.target;
        let (start, measure) = target.lane(self.sender.conversation);
        let ended = self.try_until_accepted().await;
        // A summary that has not made room must not cost the chat its history.
        if self.has_progress && matches!(&ended, Err(Halt::Transport(error)) if error.is_too_long()) {
            target.set_lane(self.sender.conversation, start, measure);
            self.sender.save().await?;
        }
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
                Ok(received) => match accept(&mut self.attempt, &received.wire, self.sender.conversation) {
                    Accepted::Answer => return Ok(received),
                    Accepted::CompactionOnly => self.save_progress().await?,
                },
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

    /// Trims the draft, with summaries if need be, and returns the rest of the request.
    async fn fit(&mut self) -> Result<Body, Halt> {
        loop {
            let attempt = &mut self.attempt;
            attempt.asks_to_compact = false;
            let (limits, options) = (attempt.limits(), attempt.trim_options());
            let step = fit(&mut attempt.draft, &limits, options);
            attempt.draft.view.limit_breakpoints(MAX_BREAKPOINTS.saturating_sub(attempt.target.preamble.breakpoints));
            match step {
                Step::Send => {}
                Step::Compact => attempt.asks_to_compact = true,
                Step::Summarize(plan) => {
                    self.summarize(plan).await?;
                    continue;
                }
            }
            return Ok(request::build(attempt, self.raised_max_tokens));
        }
    }

    pub(super) async fn recover(&mut self, refused: &Refused<'_>) -> Result<Next, Halt> {
        let next = self.recovery.answer(&mut self.attempt, refused).map_err(Halt::Transport)?;
        match next {
            Next::Changed if refused.error.is_too_long() && self.is_hopeless() => {
                return Err(Halt::Transport(refused.error.clone()));
            }
            Next::Changed => {}
            Next::Resend => self.sender.wait(refused.error).await,
            Next::KeepGuess => self.keep_guess(refused.error),
        }
        Ok(next)
    }

    /// Whether a limit that is no guess leaves no room for the latest message.
    fn is_hopeless(&self) -> bool {
        self.attempt.probation.guess == Guess::default() && cannot_fit(&self.attempt.draft, &self.attempt.limits())
    }

    pub(super) fn keep_guess(&mut self, error: &TransportError) {
        self.attempt =
            Attempt::new(self.sender.settings, self.attempt.target, self.sender.conversation, GuessUse::Confirm);
        self.attempt.was_too_long = error.is_too_long();
        self.recovery.forget_attempts();
    }

    /// After a summary that has been committed. What went before it is not gone back to.
    pub(super) async fn save_progress(&mut self) -> Result<(), Halt> {
        (self.recovery, self.has_progress) = (Recovery::default(), true);
        self.sender.save().await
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
