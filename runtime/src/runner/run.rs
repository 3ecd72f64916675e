//! One run of the loop: what to do after each reply.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::calls::answer_calls;
use super::event::Event;
use super::outcome::{Outcome, RunError, Stop};
use super::prefix::track_prefix;
use super::request;
use super::settings::Settings;
use crate::conversation::{Change, Conversation};
use crate::transport::{Request, Transport, TransportError, TransportErrorKind};
use crate::wire::anthropic::mend::{Mended, mend};
use crate::wire::anthropic::message::{Role, message};
use crate::wire::anthropic::reply::{Reply, StopReason};
use crate::wire::anthropic::usage::Usage;

/// A run in progress, from [`Runner::start`](crate::Runner::start).
#[must_use]
pub struct Run<'a, T> {
    transport: &'a T,
    settings: &'a Settings,
    conversation: &'a mut Conversation,
    requests: usize,
    usage: Usage,
    last_text: String,
    /// The higher `max_tokens`, while asking again for a reply that was cut off inside a call.
    raised_max_tokens: Option<u64>,
}

/// What a reply calls for.
enum Action {
    RunCalls,
    /// Keep the reply, and send again with no new user message.
    Continue,
    /// Discard the reply, and send the same request again.
    Resend,
    /// The same, with this higher `max_tokens`.
    ResendWithLimit(u64),
    Stop(Stop),
    DiscardAndStop(Stop),
}

impl<'a, T: Transport> Run<'a, T> {
    pub(super) fn new(transport: &'a T, settings: &'a Settings, conversation: &'a mut Conversation) -> Self {
        Self {
            transport,
            settings,
            conversation,
            requests: 0,
            usage: Usage::default(),
            last_text: String::new(),
            raised_max_tokens: None,
        }
    }

    /// Sends one request and answers the calls in its reply, or goes on with a paused turn. Gives
    /// the outcome once the run has ended.
    ///
    /// # Errors
    ///
    /// See [`RunError`]. After one from the transport, another step sends the request again.
    pub async fn step(&mut self) -> Result<Option<Outcome>, RunError> {
        let stop = self.advance().await?;
        Ok(stop.map(|stop| Outcome { stop, text: self.last_text.clone(), usage: self.usage.clone() }))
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

    async fn advance(&mut self) -> Result<Option<Stop>, RunError> {
        let settings = self.settings;
        settings.check()?;
        if let Some(paused) = self.conversation.paused().cloned() {
            self.conversation.apply(Change::SetPaused(None));
            return answer_calls(settings, self.conversation, settings.turn.clone().drive_paused(paused)).await;
        }
        if !self.conversation.needs_reply() {
            return Err(RunError::NothingToAnswer);
        }
        if self.requests >= settings.max_iterations {
            return Ok(Some(Stop::IterationLimit));
        }
        let (wire, has_streamed) = self.send().await.map_err(RunError::Transport)?;
        let reply = Reply::read(&wire).map_err(unusable)?;
        let index = self.conversation.index();
        let mended = mend(&reply, index.history().open_server_calls(), &|id| index.has_call(id)).map_err(unusable)?;
        self.usage.add_reply(reply.usage());
        self.last_text = reply.texts().collect();
        if let Some(id) = reply.container() {
            self.conversation.apply(Change::SetContainer(Some(id.to_owned())));
        }
        if !has_streamed {
            for text in reply.texts().filter(|text| !text.is_empty()) {
                settings.emit(Event::Text(text));
            }
        }
        settings.emit(Event::Reply(&wire));

        let action = self.action(&reply, &mended);
        match &action {
            Action::Resend | Action::DiscardAndStop(_) => settings.emit(Event::Discarded),
            Action::ResendWithLimit(limit) => {
                self.raised_max_tokens = Some(*limit);
                settings.emit(Event::Discarded);
            }
            Action::RunCalls | Action::Continue | Action::Stop(_) => {
                let ends_turn = matches!(action, Action::Stop(_));
                if let Some(message) = mended.message {
                    self.conversation.apply(Change::Append { message, ends_turn });
                }
                self.raised_max_tokens = None;
            }
        }
        let stop = match action {
            Action::RunCalls => {
                let message = message(Role::User, vec![Value::Null; mended.calls.len()]);
                self.conversation.apply(Change::Append { message, ends_turn: false });
                let has_pending_server_call = reply.has_pending_server_call(&mended.calls);
                return answer_calls(
                    settings,
                    self.conversation,
                    settings.turn.clone().drive(mended.calls, has_pending_server_call),
                )
                .await;
            }
            Action::Continue | Action::Resend | Action::ResendWithLimit(_) => None,
            Action::Stop(stop) | Action::DiscardAndStop(stop) => Some(stop),
        };
        settings.save(self.conversation).await?;
        Ok(stop)
    }

    /// The reply, and whether the transport has passed its text on already.
    async fn send(&mut self) -> Result<(Value, bool), TransportError> {
        let settings = self.settings;
        if self.requests == 0 {
            track_prefix(settings, self.conversation);
        }
        self.requests += 1;
        let body = request::build(settings, self.conversation, self.raised_max_tokens);
        let has_streamed = AtomicBool::new(false);
        let on_text = |text: &str| {
            has_streamed.store(true, Ordering::Relaxed);
            settings.emit(Event::Text(text));
        };
        let lost = std::sync::Mutex::new(Vec::new());
        let on_usage =
            |usage: &Value| lost.lock().unwrap_or_else(std::sync::PoisonError::into_inner).push(usage.clone());
        let reply =
            self.transport.send(Request::new(body.json(), body.betas()).on_text(&on_text).on_usage(&on_usage)).await;
        for usage in lost.into_inner().unwrap_or_default() {
            self.usage.add_reply(&usage);
        }
        let has_streamed = has_streamed.load(Ordering::Relaxed);
        if reply.is_err() && has_streamed {
            settings.emit(Event::Discarded);
        }
        Ok((reply?, has_streamed))
    }

    fn action(&self, reply: &Reply<'_>, mended: &Mended) -> Action {
        let has_calls = !mended.calls.is_empty();
        let stop = match reply.stop_reason() {
            StopReason::ToolUse if has_calls => return Action::RunCalls,
            StopReason::Paused if !has_calls => return Action::Continue,
            StopReason::SchemaEnforcementFailed => return Action::Resend,
            StopReason::EndTurn => Stop::Finished,
            StopReason::MaxTokens => Stop::MaxTokens,
            StopReason::ContextWindowExceeded => Stop::ContextWindowExceeded,
            StopReason::Refusal => {
                Stop::Refusal { category: reply.refusal_category(), explanation: reply.refusal_explanation() }
            }
            _ => Stop::Other(reply.stop_word()),
        };
        if !has_calls && !mended.leaves_server_call_open {
            return Action::Stop(stop);
        }
        // A call that will get no result would make the API refuse every later request.
        match (stop, self.higher_limit()) {
            (Stop::MaxTokens, Some(limit)) => Action::ResendWithLimit(limit),
            (Stop::Finished, _) => Action::DiscardAndStop(Stop::Other(reply.stop_word())),
            (stop, _) => Action::DiscardAndStop(stop),
        }
    }

    /// The higher `max_tokens`, if it is still to be tried.
    fn higher_limit(&self) -> Option<u64> {
        if self.raised_max_tokens.is_some() || self.requests >= self.settings.max_iterations {
            return None;
        }
        let usual = self.settings.body.max_tokens();
        let higher = self.settings.retry_max_tokens.map_or(usual.saturating_mul(2), u64::from);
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
