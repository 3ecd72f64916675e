//! Gets one reply: trims the request to fit, sends it, and sends it again if a refusal can be mended.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::attempt::Attempt;
use super::event::Event;
use super::outcome::RunError;
use super::recovery::Recovery;
use super::request;
use super::saver::Saver;
use super::settings::Settings;
use crate::conversation::{Conversation, Edit, Measure, Place};
use crate::transport::{Notice, Request, Transport, TransportError};
use crate::util::json::is_blank;
use crate::window::{SUMMARY_INSTRUCTION, Step, SummaryPlan, fit, withdraw_server_clearing};
use crate::wire::anthropic::async_tools::{offers_wait_tool, remove_statuses};
use crate::wire::anthropic::body::{Body, MAX_BREAKPOINTS};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::message::{BlockRef, Kind, Role, message};
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::refusal::Cause;
use crate::wire::anthropic::reply::{Reply, StopReason};
use crate::wire::anthropic::size::Size;
use crate::wire::anthropic::usage::Usage;

/// A smaller count for a reply that filled the window cannot be true.
const MIN_FILLED_WINDOW: u64 = 1000;

pub(super) struct Exchange<'a, T> {
    pub(super) transport: &'a T,
    pub(super) settings: &'a Settings,
    pub(super) saver: Saver<'a>,
    pub(super) conversation: &'a mut Conversation,
    pub(super) usage: &'a mut Usage,
    pub(super) raised_max_tokens: Option<u64>,
}

pub(super) struct Received {
    pub(super) wire: Value,
    /// Whether the transport has passed its text on already.
    pub(super) has_streamed: bool,
    pub(super) has_streamed_thinking: bool,
}

/// Why there is not a reply.
pub(super) enum Halt {
    BudgetReached,
    Transport(TransportError),
    Other(RunError),
}

/// What tells one request from another, so that one that was refused is not sent again.
#[derive(PartialEq)]
struct Fingerprint {
    size: Size,
    edits: BTreeMap<Place, Edit>,
    fields: Value,
}

impl<'a, T: Transport> Exchange<'a, T> {
    pub(super) async fn receive(mut self) -> Result<Received, Halt> {
        let mut attempt = Attempt::new(self.settings, self.conversation);
        let ended = self.try_until_accepted(&mut attempt).await;
        let may_lack_a_tool = attempt.has_prefix_changed && attempt.has_open_server_call;
        self.conversation.keep_view(attempt.draft.view);
        match ended {
            Err(Halt::Transport(error)) if may_lack_a_tool && is_bad_request(&error) => {
                Err(Halt::Transport(error.with_hint(
                    "the tools have changed while a server tool's call waits, so run with the earlier tools until that \
                 turn ends, or `truncate` it away",
                )))
            }
            ended => ended,
        }
    }

    async fn try_until_accepted(&mut self, attempt: &mut Attempt<'a>) -> Result<Received, Halt> {
        let mut recovery = Recovery::default();
        let mut refused: Vec<(Fingerprint, TransportError)> = Vec::new();
        loop {
            attempt.asks_to_compact = false;
            let (limits, means) = (attempt.limits(), attempt.means());
            match fit(&mut attempt.draft, &limits, means) {
                Step::Send => {}
                Step::Compact => attempt.asks_to_compact = true,
                Step::Summarize(plan) => {
                    self.summarize(attempt, plan, &mut recovery).await?;
                    continue;
                }
            }
            attempt.draft.view.limit_breakpoints(MAX_BREAKPOINTS.saturating_sub(self.settings.preamble().breakpoints));
            let mut body = request::build(attempt, self.raised_max_tokens);
            if let Some((_, error)) = refused.iter().find(|(earlier, _)| *earlier == Fingerprint::of(attempt, &body)) {
                recovery.next_guess(attempt, error).map_err(Halt::Transport)?;
                continue;
            }

            body.set_messages(std::mem::take(&mut attempt.draft.view.messages));
            let sent = self.send(&body, true).await;
            attempt.draft.view.messages = body.take_messages();
            match sent {
                Ok(received) if self.accept(attempt, &received) => return Ok(received),
                Ok(_) => self.saver.save(self.conversation).await.map_err(Halt::Other)?,
                // The same history has just been accepted, so a refusal is about the higher limit.
                Err(Halt::Transport(error)) if self.raised_max_tokens.is_none() => {
                    let fingerprint = Fingerprint::of(attempt, &body);
                    self.recover(attempt, &mut recovery, &error)?;
                    refused.push((fingerprint, error));
                }
                Err(halt) => return Err(halt),
            }
        }
    }

    fn recover(
        &mut self,
        attempt: &mut Attempt<'a>,
        recovery: &mut Recovery<'a>,
        error: &TransportError,
    ) -> Result<(), Halt> {
        let Err(error) = recovery.answer(attempt, error) else { return Ok(()) };
        if recovery.was_cut_short() {
            // The next run goes on from here.
            attempt.commit(self.conversation);
        }
        Err(Halt::Transport(error))
    }

    /// Learns from a reply, and commits the attempt. Gives `false` if the reply was only a compaction.
    fn accept(&mut self, attempt: &mut Attempt<'a>, received: &Received) -> bool {
        let Ok(reply) = Reply::read(&received.wire) else { return true };
        let compaction = reply.blocks().rfind(|block| block.kind() == Kind::Compaction);
        let has_summary = compaction.and_then(BlockRef::summary).is_some();
        let is_pause = attempt.uses(Feature::Compaction)
            && reply.stop_reason() == StopReason::Paused
            && compaction.is_some()
            && reply.blocks().count() == 1;

        for feature in
            [Feature::Cache, Feature::Compaction, Feature::ThinkingBinding, Feature::ToolChanges, Feature::AsyncTools]
        {
            if attempt.uses(feature) {
                attempt.known.note_proof(feature);
            }
        }
        if attempt.uses(Feature::Clearing) && reply.reports_clearing() {
            attempt.known.note_proof(Feature::Clearing);
        } else if attempt.uses(Feature::Clearing) && compaction.is_none() {
            attempt.known.note_lack(Feature::Clearing);
            withdraw_server_clearing(&mut attempt.draft);
        }
        if std::mem::take(&mut attempt.asks_to_compact) {
            attempt.has_compacted = true;
            attempt.known.ignores_compaction |= compaction.is_none();
        } else if is_pause && !has_summary {
            // Nothing has changed, so sending again would end the same way. The limit on requests must see it.
            attempt.commit(self.conversation);
            return true;
        }

        let plan = if is_pause { SummaryPlan::for_compaction(&attempt.draft, &attempt.limits()) } else { None };
        let is_answer = !is_pause || has_summary && plan.is_none();
        if let (Some(plan), Some(block), true) = (plan, compaction, has_summary) {
            plan.apply_compaction(&mut attempt.draft, block.0.clone());
        } else if compaction.is_none() {
            self.measure(attempt, &reply);
        }
        attempt.commit(self.conversation);
        is_answer
    }

    fn measure(&self, attempt: &mut Attempt<'a>, reply: &Reply<'_>) {
        let Some(tokens) = reply.context_tokens() else { return };
        let estimate =
            attempt.draft.size().tokens + reply.blocks().map(|block| Size::of_block(block).tokens).sum::<u64>();
        // Some gateways make their usage up. Only the server's own trimming explains a count this low.
        let is_trimmed =
            self.settings.body().has_context_management() || attempt.draft.view.last_compaction().is_some();
        if tokens < estimate / 8 && !is_trimmed {
            return;
        }
        if reply.stop_reason() == StopReason::ContextWindowExceeded && tokens >= MIN_FILLED_WINDOW {
            attempt.narrow_window(tokens);
        }
        let matters = tokens.max(estimate) > attempt.window() / 2 && tokens.abs_diff(estimate) > estimate / 10;
        attempt.measure = Some(Measure { tokens, estimate, matters });
    }

    /// Asks the model for a summary. If it gives none, excerpts stand in.
    async fn summarize(
        &mut self,
        attempt: &mut Attempt<'a>,
        plan: SummaryPlan,
        recovery: &mut Recovery<'a>,
    ) -> Result<(), Halt> {
        let mut summary = None;
        if let Some(length) = plan.request_length {
            let mut body = request::build_for_summary(attempt);
            // A user's message may not follow a change to the tools.
            let length = length - usize::from(length > 0 && attempt.draft.view.is_tool_change(length - 1));
            let history = attempt.draft.view.messages.iter().take(length).cloned();
            body.set_messages(history.chain([message(Role::User, SUMMARY_INSTRUCTION)]).collect());
            match self.send(&body, false).await {
                Ok(received) => summary = summary_in(&received.wire),
                Err(Halt::Transport(error)) if error.is_too_long() => return self.recover(attempt, recovery, &error),
                Err(Halt::Transport(error)) if is_about_history(&error) && !recovery.is_guessing() => {
                    let before = (attempt.draft.revision, attempt.drops_stale_thinking);
                    if recovery.answer(attempt, &error).is_ok()
                        && before != (attempt.draft.revision, attempt.drops_stale_thinking)
                    {
                        return Ok(());
                    }
                }
                Err(Halt::Transport(error)) if is_bad_request(&error) => {}
                Err(halt) => return Err(halt),
            }
        }
        let is_paid_for = summary.is_some();
        plan.apply(&mut attempt.draft, summary);
        if is_paid_for && !recovery.is_guessing() {
            attempt.commit(self.conversation);
            self.saver.save(self.conversation).await.map_err(Halt::Other)?;
        }
        Ok(())
    }

    /// Makes one request, and counts its usage.
    async fn send(&mut self, body: &Body, is_for_user: bool) -> Result<Received, Halt> {
        let settings = self.settings;
        if settings.token_budget.is_some_and(|budget| self.usage.total_tokens() >= budget) {
            return Err(Halt::BudgetReached);
        }
        let has_streamed = AtomicBool::new(false);
        let on_text = |text: &str| {
            if is_for_user {
                has_streamed.store(true, Ordering::Relaxed);
                settings.emit(Event::Text(text));
            }
        };
        let lost_tries = Mutex::new(Vec::new());
        let [has_thought, has_shown_input] = [AtomicBool::new(false), AtomicBool::new(false)];
        let on_notice = |notice: Notice<'_>| match notice {
            Notice::Usage(usage) => lost_tries.lock().unwrap_or_else(PoisonError::into_inner).push(usage.clone()),
            Notice::Retry(error, delay) => {
                has_thought.store(false, Ordering::Relaxed);
                settings.emit(Event::Retry { error, delay });
            }
            Notice::Piece(Piece::Thinking(thinking)) if is_for_user && !thinking.is_empty() => {
                has_thought.store(true, Ordering::Relaxed);
                settings.emit(Event::Thinking(thinking));
            }
            Notice::Piece(Piece::Input { id, name, json }) if is_for_user && !json.is_empty() => {
                has_shown_input.store(true, Ordering::Relaxed);
                settings.emit(Event::Input { id, name, json });
            }
            Notice::Piece(_) => {}
        };
        // The messages are lent by the conversation, so a change is made to a copy.
        let mut json = Cow::Borrowed(body.json());
        if self.conversation.index().has_had_background_call() && !offers_wait_tool(&json) {
            remove_statuses(json.to_mut());
        }
        for hook in &settings.before_request {
            hook(json.to_mut());
        }
        let sending = self.transport.send(Request::new(&json, body.betas()).on_text(&on_text).on_notice(&on_notice));
        #[cfg(feature = "tracing")]
        let sending = super::trace::in_request_span(body, sending);
        let sent = sending.await;

        let lost_tries = lost_tries.into_inner().unwrap_or_else(PoisonError::into_inner);
        let reply = sent.as_ref().ok().and_then(|wire| Reply::read(wire).ok());
        for usage in lost_tries.iter().chain(reply.as_ref().map(Reply::usage)) {
            self.usage.add_reply(usage);
            self.conversation.usage_mut().add_reply(usage);
        }
        let (has_streamed, has_streamed_thinking) = (has_streamed.into_inner(), has_thought.into_inner());
        if sent.is_err() && (has_streamed || has_streamed_thinking || has_shown_input.into_inner()) {
            settings.emit(Event::Discarded);
        }
        sent.map(|wire| Received { wire, has_streamed, has_streamed_thinking }).map_err(Halt::Transport)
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

pub(super) fn is_bad_request(error: &TransportError) -> bool {
    error.refusal().is_bad_request()
}

fn is_about_history(error: &TransportError) -> bool {
    matches!(error.reading(), Cause::Blocks(_) | Cause::BoundThinking(_))
}

fn summary_in(wire: &Value) -> Option<String> {
    let reply = Reply::read(wire).ok()?;
    let text: String = reply.texts().collect();
    let is_usable = matches!(reply.stop_reason(), StopReason::EndTurn | StopReason::MaxTokens) && !is_blank(&text);
    if is_usable { Some(text.trim().to_owned()) } else { None }
}
