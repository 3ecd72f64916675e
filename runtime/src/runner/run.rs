//! One run of the loop: what to do after each reply.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::wire::{MessageRef, Reply, StopReason};
use toolwright_core::internal::{CancelGuard, Driver, Jobs, TurnExt};
use toolwright_core::{RespondError, Turn};

use super::calls::Calls;
use super::event::Event;
use super::exchange::{Exchange, Exchanged};
use super::listener::Listener;
use super::outcome::{Outcome, RunError, Stop};
use super::saver::Saver;
use super::scope::{RunOrigin, RunScope, without_result};
use super::sender::{Halt, Received, Sender};
use super::settings::Settings;
use super::target::Target;
use crate::conversation::{Change, Conversation, End, LastRun};
use crate::store::Journal;
use crate::transport::{ErrorCause, Transport, TransportError, TransportErrorKind};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::mend::{Mended, mend};
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::saved_result::saved_result;
use crate::wire::anthropic::transcript::{text_reply, unanswered};
use crate::wire::anthropic::usage::Usage;

/// How many summaries a run may buy before its first reply. Each reply allows one more.
const FIRST_SUMMARIES: usize = 8;

/// A run in progress, from [`Runner::start`](crate::Runner::start).
#[must_use]
pub struct Run<'a, T> {
    /// First, so that tools on threads hear of it before anything else is dropped.
    _cancels: CancelGuard,
    transport: &'a T,
    pub(super) settings: &'a Settings,
    pub(super) journal: Option<&'a Journal>,
    pub(super) scope: Arc<RunScope>,
    pub(super) conversation: &'a mut Conversation,
    has_begun: bool,
    requests: usize,
    summaries_left: usize,
    /// The place among the targets of the model that is asked first.
    model: usize,
    text: String,
    final_text: String,
    /// Why the last reply was discarded, while it is being asked for again.
    retry: Option<Retry>,
    /// The settings' turn, with this run's scope.
    turn: Turn,
    pub(super) jobs: Arc<Jobs>,
    #[cfg(feature = "tracing")]
    span: tracing::Span,
}

/// `Ok(None)` if the run goes on.
pub(super) type Ended = Result<Option<Stop>, RunError>;

pub(super) fn is_failed_save(ended: &Ended) -> bool {
    matches!(ended, Err(RunError::Store(_) | RunError::Checkpoint(_)))
}

/// Gives the conversation its usage however a step ends, also if it is dropped.
struct UsageGuard<'r, 'a, T> {
    run: &'r mut Run<'a, T>,
    is_settled: bool,
}

impl<T> Drop for UsageGuard<'_, '_, T> {
    fn drop(&mut self) {
        self.run.scope.settle(self.run.conversation);
        if !self.is_settled {
            self.run.leave_control();
        }
    }
}

/// Each is tried once in a row.
#[derive(Clone, Copy, PartialEq)]
enum Retry {
    /// It was cut off inside a call, so this is the `max_tokens`.
    WithLimit(u64),
    SchemaFailed,
    /// It could not be mended.
    Unusable,
}

/// What a reply calls for.
enum Action {
    RunCalls,
    /// Keep the reply, and send again with no new user message.
    Continue,
    /// Discard the reply, and ask for it again.
    Retry(Retry),
    Stop(Stop),
    DiscardAndStop(Stop),
}

impl<'a, T: Transport> Run<'a, T> {
    pub(super) fn new(
        transport: &'a T,
        settings: &'a Settings,
        conversation: &'a mut Conversation,
        origin: RunOrigin<'a>,
    ) -> Self {
        conversation.start_run();
        let (journal, scope) = (origin.journal, Arc::new(RunScope::new(settings, conversation, origin)));
        Self {
            _cancels: CancelGuard(scope.cancel.clone()),
            turn: scope.turn(settings),
            #[cfg(feature = "tracing")]
            span: super::trace::run_span(settings, &scope),
            scope,
            jobs: Arc::new(Jobs::new()),
            transport,
            settings,
            journal,
            conversation,
            has_begun: false,
            requests: 0,
            model: 0,
            summaries_left: FIRST_SUMMARIES,
            text: String::new(),
            final_text: String::new(),
            retry: None,
        }
    }

    /// Sends one request and answers the calls in its reply, or goes on with a paused turn. Returns
    /// the outcome once the run has ended.
    ///
    /// # Errors
    ///
    /// See [`RunError`]. After one from the transport, another step sends the request again.
    pub async fn step(&mut self) -> Result<Option<Outcome>, RunError> {
        #[cfg(feature = "tracing")]
        let span = self.span.clone();
        let mut step = UsageGuard { run: self, is_settled: false };
        let stepping = step.run.step_beside_jobs();
        #[cfg(feature = "tracing")]
        let stepping = tracing::Instrument::instrument(stepping, span);
        let stop = stepping.await;
        step.is_settled = !is_failed_save(&stop);
        drop(step);
        #[cfg(feature = "tracing")]
        self.record_step(&stop);
        let stop = stop?;
        Ok(stop.map(|stop| Outcome {
            stop,
            text: self.text.clone(),
            final_text: self.final_text.clone(),
            usage: self.usage().clone(),
        }))
    }

    /// The conversation so far.
    pub fn conversation(&self) -> &Conversation {
        self.conversation
    }

    /// The conversation, to add a message or decide on a call between steps.
    pub fn conversation_mut(&mut self) -> &mut Conversation {
        self.conversation
    }

    /// The usage so far. It is here after an error too.
    pub fn usage(&self) -> &Usage {
        self.conversation.last_run_usage()
    }

    /// Background calls go on while a step does.
    async fn step_beside_jobs(&mut self) -> Result<Option<Stop>, RunError> {
        let jobs = self.jobs.clone();
        let mut step = pin!(self.advance_and_settle());
        poll_fn(|context| {
            let polled = step.as_mut().poll(context);
            if polled.is_pending() {
                jobs.poll(context);
            }
            polled
        })
        .await
    }

    async fn advance_and_settle(&mut self) -> Ended {
        self.mark(Event::StepStart);
        let ended = self.advance().await;
        self.mark(Event::StepEnd);
        self.settle(ended).await
    }

    fn mark(&self, boundary: Event<'_>) {
        if self.settings.marks_boundaries {
            self.scope.emit(boundary);
        }
    }

    /// The saver, and what it saves.
    pub(super) fn saver(&mut self) -> (Saver<'_>, &mut Conversation) {
        (Saver { settings: self.settings, scope: &self.scope, journal: self.journal }, self.conversation)
    }

    pub(super) async fn save(&mut self) -> Result<(), RunError> {
        let (saver, conversation) = self.saver();
        saver.save(conversation).await
    }

    pub(super) async fn save_to_store(&mut self) -> Result<(), RunError> {
        let (saver, conversation) = self.saver();
        saver.save_to_store(conversation).await
    }

    #[cfg(feature = "tracing")]
    fn record_step(&self, stop: &Result<Option<Stop>, RunError>) {
        if !matches!(stop, Ok(None)) {
            super::trace::record_usage(&self.span, self.usage());
        }
        if let Err(error) = stop {
            let kind = format!("{error:?}");
            super::trace::record_error(&self.span, kind.split(['(', ' ']).next().unwrap_or_default());
        }
    }

    /// Saves what the program has changed, and closes the calls that earlier runs have left open.
    async fn begin(&mut self) -> Result<(), RunError> {
        if let Some(journal) = self.journal {
            journal.save(self.conversation).await.map_err(RunError::Store)?;
        }
        if let Some(control) = &self.scope.control {
            control.stop_taking_decisions();
            control.forget_verdicts();
        }
        for (id, name) in self.conversation.interrupted_calls() {
            self.report_result(&id, &name);
        }
        self.has_begun = true;
        Ok(())
    }

    fn report_result(&self, id: &str, name: &str) {
        let mut blocks = self.conversation.messages().iter().rev().flat_map(|message| MessageRef(message).blocks());
        let result = blocks.find(|block| block.answers() == Some(id)).map_or_else(|| without_result(id), saved_result);
        self.scope.emit_result(name, &result);
    }

    async fn advance(&mut self) -> Ended {
        let settings = self.settings;
        if !self.has_begun {
            self.begin().await?;
        }
        settings.check()?;
        if self.scope.cancel.is_cancelled() {
            return Ok(Some(Stop::Cancelled));
        }
        self.take_from_control();
        if let Some(paused) = self.conversation.paused() {
            match settings.turn.check_resume(paused) {
                // The user has gone on, so a tool that was withdrawn must not hold the chat up. Its call fails.
                Err(RespondError::MissingTool { .. }) if !self.conversation.queued().is_empty() => {}
                checked => checked.map_err(RunError::Turn)?,
            }
        }
        self.report_abandoned_calls().await?;
        let end = if self.conversation.is_cut_off() {
            End::Continuing
        } else if self.conversation.paused().is_none() && !self.conversation.interrupted_calls().is_empty() {
            End::Recovering
        } else {
            End::None
        };
        if self.conversation.paused().is_some() || self.conversation.needs_reply() {
            self.conversation.apply(Change::SetLastRun(LastRun { end, ..self.conversation.last_run() }));
        }
        if self.conversation.paused().is_some() {
            return self.resume_calls().await;
        }
        // A turn that the server has paused is sent again as it is.
        let is_paused_by_server = self.conversation.needs_reply() && self.conversation.index().history().is_paused();
        if !is_paused_by_server {
            self.deliver_results().await?;
        }
        self.take_from_control();
        self.conversation.deliver_queued();
        if !self.conversation.needs_reply() {
            return self.take_up_answer();
        }
        self.conversation.apply(Change::SetAwaitsAnswer(settings.checks_answer));
        self.save_to_store().await?;
        if self.requests >= settings.max_iterations {
            return Ok(Some(Stop::IterationLimit));
        }
        let raised_max_tokens = match self.retry {
            Some(Retry::WithLimit(tokens)) => Some(tokens),
            _ => None,
        };
        self.requests += 1;
        match self.ask_models(raised_max_tokens).await {
            Ok(received) => self.act_on(received).await,
            Err(Halt::Cancelled(text)) => {
                self.keep_shown_text(text);
                Ok(Some(Stop::Cancelled))
            }
            Err(Halt::BudgetReached) => Ok(Some(Stop::BudgetReached)),
            // The model cannot write that much.
            Err(Halt::Transport(error)) if raised_max_tokens.is_some() && error.refusal().is_bad_request() => {
                self.retry = None;
                Ok(Some(Stop::MaxTokens))
            }
            Err(Halt::Transport(error)) => Err(RunError::Transport(error)),
            Err(Halt::Other(error)) => Err(error),
        }
    }

    pub(super) async fn report_abandoned_calls(&mut self) -> Result<(), RunError> {
        let calls = self.conversation.unreported().to_vec();
        if calls.is_empty() {
            return Ok(());
        }
        self.save_to_store().await?;
        self.conversation.apply(Change::SetUnreported(Vec::new()));
        for (id, name) in calls {
            self.report_result(&id, &name);
        }
        Ok(())
    }

    pub(super) async fn resume_calls(&mut self) -> Ended {
        let Some(paused) = self.conversation.paused().cloned() else { return Ok(None) };
        if let Some(decisions) = &self.scope.decisions {
            paused.pending().for_each(|call| decisions.set_waiting(call.id(), true));
        }
        let driver = self.turn.clone().resuming_driver(paused).asking_again(self.settings.asks_again);
        let has_wait_tool = self.may_offer_wait_tool();
        self.answer_calls(driver, has_wait_tool).await
    }

    /// The conversation ends in the model's answer. A run that died before it could give that to the program, a
    /// sub-agent's or a typed one, ends with it now.
    fn take_up_answer(&mut self) -> Ended {
        let was_typed = self.settings.checks_answer && self.conversation.awaits_answer();
        let last = self.conversation.messages().last().cloned().unwrap_or_default();
        match Reply::read(&last) {
            Ok(reply) if was_typed || self.scope.link.is_some() => {
                self.note_text(&reply);
                Ok(Some(Stop::Finished))
            }
            _ => {
                self.conversation.apply(Change::SetAwaitsAnswer(false));
                Err(RunError::NothingToAnswer)
            }
        }
    }

    /// Keeps what was shown of a reply that a cancel has cut short.
    fn keep_shown_text(&mut self, text: String) {
        let (wire, index) = (text_reply(&text), self.conversation.index());
        let is_free = index.history().open_server_calls().is_empty();
        let mended = Reply::read(&wire).and_then(|reply| mend(&reply, index.history().open_server_calls(), &|_| false));
        if is_free && let Ok(Mended { message: Some(message), .. }) = mended {
            self.conversation.apply(Change::Append { message, ends_turn: false });
        }
        (self.final_text, self.text) = (text.clone(), text);
    }

    fn target(&self) -> &'a Target {
        &self.settings.targets()[self.model]
    }

    /// Asks each model at most once, until one is there to answer.
    async fn ask_models(&mut self, raised_max_tokens: Option<u64>) -> Result<Exchanged, Halt> {
        let (settings, mut models_left) = (self.settings, self.settings.targets().len());
        let mut outage: Option<TransportError> = None;
        loop {
            let target = self.target();
            let raised = match &target.fallback {
                Some(_) => raised_max_tokens.map(|tokens| tokens.min(target.profile.max_output_tokens())),
                None => raised_max_tokens,
            };
            let sender = Sender {
                transport: self.transport,
                settings,
                saver: Saver { settings, scope: &self.scope, journal: self.journal },
                conversation: self.conversation,
                summaries_left: &mut self.summaries_left,
            };
            let error = match Exchange::new(sender, target, raised).receive().await {
                Err(Halt::Transport(error)) => error,
                ended => return ended,
            };
            let another_may_fit = error.is_too_long() && (target.fallback.is_some() || outage.is_some());
            if matches!(error.error_cause(), Some(ErrorCause::RateLimited | ErrorCause::Unavailable)) {
                outage = Some(error.clone());
            } else if !another_may_fit {
                return Err(Halt::Transport(error));
            }
            models_left -= 1;
            if models_left == 0 {
                // A message that is too long only for a fallback can be sent again once the outage is over.
                return Err(Halt::Transport(outage.unwrap_or(error)));
            }
            self.model = (self.model + 1) % settings.targets().len();
            settings.emit(Event::Fallback { from: target.model(), model: self.target().model(), error: &error });
        }
    }

    async fn act_on(&mut self, Exchanged { received, has_wait_tool }: Exchanged) -> Result<Option<Stop>, RunError> {
        let Received { wire, has_streamed, has_streamed_thinking } = received;
        let settings = self.settings;
        let reply = Reply::read(&wire).map_err(unusable)?;
        self.summaries_left += 1;
        self.note_text(&reply);
        if let Some(id) = reply.container() {
            self.target().set_container(self.conversation, Some(id.to_owned()));
        }
        let mut unshown = Vec::new();
        if !has_streamed_thinking {
            unshown.extend(reply.thinking().map(Piece::Thinking));
        }
        if !has_streamed {
            unshown.extend(reply.texts().filter(|text| !text.is_empty()).map(Piece::Text));
        }
        let listener = Listener::new(settings, &self.scope, "", true);
        for piece in unshown {
            listener.show(piece);
            listener.finish();
        }
        settings.emit(Event::Reply(&wire));

        let index = self.conversation.index();
        let mended = match mend(&reply, index.history().open_server_calls(), &|id| index.has_call(id)) {
            Ok(mended) => mended,
            Err(reason) => {
                settings.emit(Event::Discarded);
                let was_retried = self.retry.replace(Retry::Unusable) == Some(Retry::Unusable);
                return if was_retried { Err(unusable(reason)) } else { Ok(None) };
            }
        };
        let action = self.action(&reply, &mended);
        self.retry = None;
        let stop = match action {
            Action::RunCalls => {
                if let last @ LastRun { end: End::Recovering, .. } = self.conversation.last_run() {
                    self.conversation.apply(Change::SetLastRun(LastRun { end: End::None, ..last }));
                }
                self.keep(mended.message, None);
                self.conversation.apply(Change::Append { message: unanswered(&mended.calls), ends_turn: false });
                let has_pending_server_call = reply.has_pending_server_call(&mended.calls);
                let driver = self.turn.clone().driver(mended.calls, has_pending_server_call);
                return self.answer_calls(driver, has_wait_tool).await;
            }
            Action::Continue => {
                self.keep(mended.message, None);
                None
            }
            Action::Stop(stop) => {
                self.keep(mended.message, Some(&stop));
                // A message that had to wait for a server tool is answered in the same run.
                let goes_on = stop == Stop::Finished && self.conversation.deliver_queued();
                if goes_on { None } else { Some(stop) }
            }
            Action::Retry(retry) => {
                self.retry = Some(retry);
                settings.emit(Event::Discarded);
                None
            }
            Action::DiscardAndStop(stop) => {
                settings.emit(Event::Discarded);
                Some(stop)
            }
        };
        let ended = Ok(stop);
        self.record(&ended);
        self.save().await?;
        ended
    }

    /// Whether the next request will offer `wait`, so that the calls of a paused turn can go on in the background.
    fn may_offer_wait_tool(&mut self) -> bool {
        let target = self.target();
        (target.preamble.has_background_tools || self.conversation.index().has_had_background_call())
            && target.profile.has(Feature::AsyncTools)
            && !target.memory.recall(target.model()).lacks.contains(Feature::AsyncTools)
    }

    async fn answer_calls(&mut self, driver: Driver<'static>, has_wait_tool: bool) -> Result<Option<Stop>, RunError> {
        let driver = driver.with_jobs(if has_wait_tool { Some(self.jobs.clone()) } else { None });
        let saver = Saver { settings: self.settings, scope: &self.scope, journal: self.journal };
        let notes_repeats = self.settings.notes_repeated_calls.unwrap_or(self.target().is_translated());
        let stop =
            Calls::new(saver, &self.jobs, self.conversation, driver, notes_repeats).answer(&mut self.text).await?;
        if let Some(Stop::EndedByTool { .. }) = stop {
            // A message that had to wait for these calls is answered in the same run.
            let has_taken = self.take_from_control();
            if self.conversation.deliver_queued() || has_taken {
                return Ok(None);
            }
            self.final_text.clone_from(&self.text);
        }
        Ok(stop)
    }

    pub(super) async fn finish(&mut self) -> Result<Outcome, RunError> {
        loop {
            match self.step().await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => {}
                Err(error) => {
                    // The next run reports the background calls themselves, and knows nothing of what was inside them.
                    self.conversation.index().background_calls().for_each(|id| self.scope.close_calls_inside(id));
                    return Err(error);
                }
            }
        }
    }

    fn note_text(&mut self, reply: &Reply<'_>) {
        if self.settings.body().output_schema().is_some() {
            self.text = reply.texts().next_back().unwrap_or_default().to_owned();
            self.final_text.clone_from(&self.text);
        } else {
            self.text = reply.texts().collect();
            self.final_text = reply.final_text();
        }
    }

    fn keep(&mut self, message: Option<Value>, stop: Option<&Stop>) {
        let Some(message) = message else { return };
        let is_cut_off = matches!(stop, Some(Stop::MaxTokens | Stop::ContextWindowExceeded));
        self.target().add_reply(self.turn.toolbox(), self.conversation, message, stop.is_some() && !is_cut_off);
        if is_cut_off {
            self.conversation.apply(Change::NoteCutOff);
        }
    }

    fn action(&self, reply: &Reply<'_>, mended: &Mended) -> Action {
        let has_calls = !mended.calls.is_empty();
        let stop = match reply.stop_reason() {
            StopReason::ToolUse if has_calls => return Action::RunCalls,
            StopReason::EndTurn if has_calls && self.settings.runs_calls_on_end_turn && !reply.hit_stop_sequence() => {
                return Action::RunCalls;
            }
            StopReason::Paused if !has_calls => return Action::Continue,
            StopReason::SchemaEnforcementFailed if self.retry == Some(Retry::SchemaFailed) => {
                return Action::DiscardAndStop(Stop::SchemaFailed);
            }
            StopReason::SchemaEnforcementFailed => return Action::Retry(Retry::SchemaFailed),
            StopReason::Refusal => {
                let (category, explanation) = (reply.refusal_category(), reply.refusal_explanation());
                return Action::DiscardAndStop(Stop::Refusal { category, explanation });
            }
            StopReason::EndTurn => Stop::Finished,
            StopReason::MaxTokens => Stop::MaxTokens,
            StopReason::ContextWindowExceeded => Stop::ContextWindowExceeded,
            _ => Stop::Other(reply.stop_word()),
        };
        if !has_calls && !mended.leaves_server_call_open {
            return Action::Stop(stop);
        }
        // A call that will get no result would make the API refuse every later request.
        match (stop, self.higher_limit()) {
            (Stop::MaxTokens, Some(limit)) => Action::Retry(Retry::WithLimit(limit)),
            (Stop::Finished, _) => Action::DiscardAndStop(Stop::Other(reply.stop_word())),
            (stop, _) => Action::DiscardAndStop(stop),
        }
    }

    /// The higher `max_tokens`, if it is still to be tried.
    fn higher_limit(&self) -> Option<u64> {
        if matches!(self.retry, Some(Retry::WithLimit(_))) || self.requests >= self.settings.max_iterations {
            return None;
        }
        let usual = self.target().body.max_tokens();
        let twice = usual.saturating_mul(2).min(self.target().profile.max_output_tokens());
        let higher = self.settings.retry_max_tokens.map_or(twice, u64::from);
        if higher > usual { Some(higher) } else { None }
    }
}

fn unusable(reason: String) -> RunError {
    let message = format!("the server's answer is no usable Messages API reply, since {reason}");
    RunError::Transport(TransportError::new(TransportErrorKind::InvalidReply, message))
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Run")
            .field("requests", &self.requests)
            .field("usage", self.conversation.last_run_usage())
            .finish_non_exhaustive()
    }
}
