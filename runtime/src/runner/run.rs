//! One run of the loop: what to do after each reply.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;

use super::background::deliver;
use super::calls::Calls;
use super::event::Event;
use super::exchange::{Exchange, Exchanged};
use super::outcome::{Outcome, RunError, Stop};
use super::saver::Saver;
use super::sender::{Halt, Received, Sender};
use super::settings::Settings;
use super::target::Target;
use crate::conversation::{Change, Conversation};
use crate::store::Journal;
use crate::transport::{ErrorCause, Transport, TransportError, TransportErrorKind};
use crate::turn::{Driver, Jobs, Turn};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::mend::{Mended, mend};
use crate::wire::anthropic::reply::{Reply, StopReason};
use crate::wire::anthropic::results::unanswered;
use crate::wire::anthropic::usage::Usage;

/// How many summaries a run may buy before its first reply. Each reply allows one more.
const FIRST_SUMMARIES: usize = 8;

/// A run in progress, from [`Runner::start`](crate::Runner::start).
#[must_use]
pub struct Run<'a, T> {
    transport: &'a T,
    settings: &'a Settings,
    saver: Saver<'a>,
    conversation: &'a mut Conversation,
    requests: usize,
    summaries_left: usize,
    /// The place among the targets of the model that is asked first.
    model: usize,
    usage: Usage,
    text: String,
    final_text: String,
    /// Why the last reply was discarded, while it is being asked for again.
    retry: Option<Retry>,
    /// The settings' turn, with what this run adds to its context.
    turn: Turn,
    child_usage: Arc<Mutex<Usage>>,
    jobs: Arc<Jobs>,
    #[cfg(feature = "tracing")]
    span: tracing::Span,
}

/// Where sub-agents put their usage. It travels in the context.
pub(super) struct ChildUsage(pub(super) Arc<Mutex<Usage>>);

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
        journal: Option<&'a Journal>,
    ) -> Self {
        conversation.start_run();
        let child_usage: Arc<Mutex<Usage>> = Arc::default();
        let mut turn = settings.turn.clone().context(ChildUsage(child_usage.clone()));
        if let Some(hook) = settings.on_event.clone() {
            turn = turn.on_progress(move |call, done, total, message| {
                hook(Event::Progress { id: call.id(), name: call.name(), done, total, message });
            });
        }
        Self {
            turn,
            child_usage,
            jobs: Arc::new(Jobs::new()),
            #[cfg(feature = "tracing")]
            span: super::trace::run_span(settings.body().model()),
            transport,
            settings,
            saver: Saver { settings, journal },
            conversation,
            requests: 0,
            model: 0,
            summaries_left: FIRST_SUMMARIES,
            usage: Usage::default(),
            text: String::new(),
            final_text: String::new(),
            retry: None,
        }
    }

    /// Sends one request and answers the calls in its reply, or goes on with a paused turn. Gives
    /// the outcome once the run has ended.
    ///
    /// # Errors
    ///
    /// See [`RunError`]. After one from the transport, another step sends the request again.
    pub async fn step(&mut self) -> Result<Option<Outcome>, RunError> {
        #[cfg(feature = "tracing")]
        let span = self.span.clone();
        let stepping = self.step_beside_jobs();
        #[cfg(feature = "tracing")]
        let stepping = tracing::Instrument::instrument(stepping, span);
        let mut stop = stepping.await;
        self.count_children();
        if !matches!(stop, Ok(None) | Err(RunError::Store(_) | RunError::Checkpoint(_))) {
            let saved = self.save_late_usage().await;
            stop = stop.and_then(|stop| saved.map(|()| stop));
        }
        #[cfg(feature = "tracing")]
        self.record_step(&stop);
        let stop = stop?;
        Ok(stop.map(|stop| Outcome {
            stop,
            text: self.text.clone(),
            final_text: self.final_text.clone(),
            usage: self.usage.clone(),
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
        &self.usage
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

    /// A run stops only when its background calls have ended. After a final answer, the model sees each result too.
    async fn advance_and_settle(&mut self) -> Result<Option<Stop>, RunError> {
        let stop = self.advance().await;
        let mut fatal = None;
        while self.jobs.has_any() && !matches!(stop, Ok(None)) {
            // A transport's error may be tried again by the next step, while they go on.
            let is_over = matches!(stop, Ok(Some(_)) | Err(RunError::Fatal { .. }));
            if is_over {
                self.jobs.next_result().await;
            }
            match self.deliver_results().await {
                Err(error @ RunError::Fatal { .. }) => fatal = fatal.or(Some(error)),
                Err(error) => return Err(stop.err().unwrap_or(error)),
                Ok(()) if fatal.is_none() && matches!(stop, Ok(Some(Stop::Finished))) => return Ok(None),
                Ok(()) => {}
            }
            if !is_over {
                break;
            }
        }
        fatal.map_or(stop, Err)
    }

    async fn deliver_results(&mut self) -> Result<(), RunError> {
        // One that needs no wait ends here, before the model hears of it as running.
        poll_fn(|context| {
            self.jobs.poll(context);
            Poll::Ready(())
        })
        .await;
        let (has_any, fatal) = deliver(self.settings, &self.jobs, self.conversation);
        if has_any {
            self.saver.save(self.conversation).await?;
        }
        fatal.map_or(Ok(()), Err)
    }

    fn count_children(&mut self) {
        let usage = std::mem::take(&mut *self.child_usage.lock().unwrap_or_else(PoisonError::into_inner));
        if !usage.replies().is_empty() {
            self.conversation.add_usage(&usage);
            self.usage += usage;
        }
    }

    /// A sub-agent, a broken stream or a summary may have cost something since the last save.
    async fn save_late_usage(&mut self) -> Result<(), RunError> {
        if self.conversation.has_unsaved_usage() { self.saver.save(self.conversation).await } else { Ok(()) }
    }

    #[cfg(feature = "tracing")]
    fn record_step(&self, stop: &Result<Option<Stop>, RunError>) {
        if !matches!(stop, Ok(None)) {
            super::trace::record_usage(&self.span, &self.usage);
        }
        if let Err(error) = stop {
            let kind = format!("{error:?}");
            super::trace::record_error(&self.span, kind.split(['(', ' ']).next().unwrap_or_default());
        }
    }

    async fn advance(&mut self) -> Result<Option<Stop>, RunError> {
        let settings = self.settings;
        settings.check()?;
        if let Some(paused) = self.conversation.paused() {
            settings.turn.check_allowed_calls(paused).map_err(RunError::Turn)?;
            let driver = self.turn.clone().drive_paused(paused.clone()).asking_again(settings.asks_again);
            let has_wait_tool = self.may_offer_wait_tool();
            return self.answer_calls(driver, has_wait_tool).await;
        }
        // A turn that the server has paused is sent again as it is.
        let is_paused_by_server = self.conversation.needs_reply() && self.conversation.index().history().is_paused();
        if !is_paused_by_server {
            self.deliver_results().await?;
        }
        self.conversation.deliver_queued();
        self.saver.save_to_store(self.conversation).await?;
        if !self.conversation.needs_reply() {
            return Err(RunError::NothingToAnswer);
        }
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
                saver: self.saver,
                conversation: self.conversation,
                usage: &mut self.usage,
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
        if !has_streamed_thinking {
            for thinking in reply.thinking().filter(|thinking| !thinking.is_empty()) {
                settings.emit(Event::Thinking(thinking));
            }
        }
        if !has_streamed {
            for text in reply.texts().filter(|text| !text.is_empty()) {
                settings.emit(Event::Text(text));
            }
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
                self.keep(mended.message, None);
                self.conversation.apply(Change::Append { message: unanswered(&mended.calls), ends_turn: false });
                let has_pending_server_call = reply.has_pending_server_call(&mended.calls);
                let driver = self.turn.clone().drive(mended.calls, has_pending_server_call);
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
        self.saver.save(self.conversation).await?;
        Ok(stop)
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
        let calls = Calls { settings: self.settings, saver: self.saver, conversation: self.conversation, driver };
        let stop = calls.answer(&mut self.text).await?;
        if let Some(Stop::EndedByTool { .. }) = stop {
            // A message that had to wait for these calls is answered in the same run.
            if self.conversation.deliver_queued() {
                return Ok(None);
            }
            self.final_text.clone_from(&self.text);
        }
        Ok(stop)
    }

    pub(super) async fn finish(&mut self) -> Result<Outcome, RunError> {
        loop {
            if let Some(outcome) = self.step().await? {
                return Ok(outcome);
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

    fn keep(&mut self, message: Option<serde_json::Value>, stop: Option<&Stop>) {
        let Some(message) = message else { return };
        let is_cut_off = matches!(stop, Some(Stop::MaxTokens | Stop::ContextWindowExceeded));
        self.target().add_reply(&self.turn.toolbox, self.conversation, message, stop.is_some() && !is_cut_off);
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
            .field("usage", &self.usage)
            .finish_non_exhaustive()
    }
}
