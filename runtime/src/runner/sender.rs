//! Makes one request: passes its pieces on as events, and counts its usage.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;

use super::attempt::Attempt;
use super::event::Event;
use super::outcome::RunError;
use super::saver::Saver;
use super::settings::Settings;
use crate::conversation::Conversation;
use crate::transport::{Notice, Request, Transport, TransportError};
use crate::util::guard::{now_if, sleep};
use crate::wire::anthropic::async_tools::{offers_wait_tool, remove_statuses};
use crate::wire::anthropic::body::{Body, model_of};
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::reply::Reply;
use crate::wire::anthropic::usage::Usage;

/// A server that asks for a longer wait is not well again after a short one.
const MAX_RESEND_DELAY: Duration = Duration::from_secs(5);

pub(super) struct Sender<'a, T> {
    pub(super) transport: &'a T,
    pub(super) settings: &'a Settings,
    pub(super) saver: Saver<'a>,
    pub(super) conversation: &'a mut Conversation,
    pub(super) usage: &'a mut Usage,
    /// How many more summaries the run may buy.
    pub(super) summaries_left: &'a mut usize,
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

impl<T: Transport> Sender<'_, T> {
    pub(super) async fn send(
        &mut self,
        attempt: &mut Attempt<'_>,
        body: &Body,
        is_for_user: bool,
    ) -> Result<Received, Halt> {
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
        let (lost_tries, other_model) = (Mutex::new(Vec::new()), Mutex::new(None));
        let [has_thought, has_shown_input] = [AtomicBool::new(false), AtomicBool::new(false)];
        let on_notice = |notice: Notice<'_>| match notice {
            Notice::Usage(usage) => lost_tries.lock().unwrap_or_else(PoisonError::into_inner).push(usage.clone()),
            Notice::Model(model) => {
                *other_model.lock().unwrap_or_else(PoisonError::into_inner) = Some(model.to_owned())
            }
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
        let request = Request::new(&json, body.betas()).on_text(&on_text).on_notice(&on_notice);
        let sending = async {
            match &attempt.target.fallback {
                Some(fallback) => fallback.transport.send(request).await,
                None => self.transport.send(request).await,
            }
        };
        #[cfg(feature = "tracing")]
        let sending = super::trace::in_request_span(body, sending);
        let sent = sending.await;

        let other_model = other_model.into_inner().unwrap_or_else(PoisonError::into_inner);
        let model = other_model.as_deref().or(model_of(&json)).unwrap_or_default();
        attempt.is_rerouted = model != body.model();
        let lost_tries = lost_tries.into_inner().unwrap_or_else(PoisonError::into_inner);
        let reply = sent.as_ref().ok().and_then(|wire| Reply::read(wire).ok());
        for usage in lost_tries.iter().chain(reply.as_ref().map(Reply::usage)) {
            let usage = Usage::of_reply(model, usage);
            self.conversation.add_usage(&usage);
            *self.usage += usage;
        }
        let (has_streamed, has_streamed_thinking) = (has_streamed.into_inner(), has_thought.into_inner());
        if sent.is_err() && (has_streamed || has_streamed_thinking || has_shown_input.into_inner()) {
            settings.emit(Event::Discarded);
        }
        sent.map(|wire| Received { wire, has_streamed, has_streamed_thinking }).map_err(Halt::Transport)
    }

    /// Before the request goes again unchanged.
    pub(super) async fn wait(&self, error: &TransportError) {
        let asked = error.retry_after().unwrap_or_default().min(MAX_RESEND_DELAY);
        let delay = self.settings.resend_delay.max(asked);
        self.settings.emit(Event::Retry { error, delay });
        if now_if(!delay.is_zero()).is_some() {
            sleep(delay).await;
        }
    }

    pub(super) async fn save(&mut self) -> Result<(), Halt> {
        self.saver.save(self.conversation).await.map_err(Halt::Other)
    }
}
