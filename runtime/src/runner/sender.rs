//! Makes one request: passes its pieces on as events, and counts its usage.

use std::borrow::Cow;
use std::pin::pin;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright_core::internal::util::{now_if, sleep, unless};
use toolwright_core::internal::wire::Reply;
use toolwright_core::internal::{ToolCall, cancelled_before_start};

use super::attempt::Attempt;
use super::event::Event;
use super::listener::Listener;
use super::outcome::RunError;
use super::saver::Saver;
use super::settings::Settings;
use crate::conversation::Conversation;
use crate::transport::{ErrorCause, Notice, Request, Transport, TransportError};
use crate::wire::anthropic::body::{Body, model_of};
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::statuses::{offers_wait_tool, remove_statuses};

/// A server that asks for a longer wait is not well again after a short one.
const MAX_RESEND_DELAY: Duration = Duration::from_secs(5);

pub(super) struct Sender<'a, T> {
    pub(super) transport: &'a T,
    pub(super) settings: &'a Settings,
    pub(super) saver: Saver<'a>,
    pub(super) conversation: &'a mut Conversation,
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
    /// With the text that was shown.
    Cancelled(String),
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
        let (settings, scope) = (self.settings, self.saver.scope);
        if scope.cancel.is_cancelled() {
            return Err(Halt::Cancelled(String::new()));
        }
        if scope.is_over_budget() {
            return Err(Halt::BudgetReached);
        }
        // The messages are lent by the conversation, so a change is made to a copy.
        let mut json = Cow::Borrowed(body.json());
        if self.conversation.index().has_had_background_call() && !offers_wait_tool(&json) {
            remove_statuses(json.to_mut());
        }
        for hook in &settings.before_request {
            hook(json.to_mut());
        }

        let listener = Listener::new(settings, scope, model_of(&json).unwrap_or_default(), is_for_user);
        let (on_text, on_notice) =
            (|text: &str| listener.show(Piece::Text(text)), |notice: Notice<'_>| listener.hear(notice));
        let request = Request::new(&json, body.betas()).on_text(&on_text).on_notice(&on_notice);
        let sending = async {
            match &attempt.target.fallback {
                Some(fallback) => fallback.transport.send(request).await,
                None => self.transport.send(request).await,
            }
        };
        #[cfg(feature = "tracing")]
        let sending = super::trace::in_request_span(body, &attempt.target.profile, scope, sending);
        let sent = unless(scope.cancel.cancelled(), pin!(sending)).await.map(|sent| sent.or_else(as_reply));

        if let Some(Ok(reply)) = sent.as_ref().and_then(|sent| sent.as_ref().ok()).map(Reply::read) {
            listener.hear(Notice::Usage(reply.usage()));
        }
        let heard = listener.finish();
        attempt.is_rerouted = heard.model != body.model();
        match sent {
            Some(Ok(wire)) => {
                Ok(Received { wire, has_streamed: heard.has_text, has_streamed_thinking: heard.has_thinking })
            }
            Some(Err(error)) => {
                if heard.has_text || heard.has_thinking || !heard.calls.is_empty() {
                    scope.emit(Event::Discarded);
                }
                Err(Halt::Transport(error))
            }
            None => {
                for (id, name) in &heard.calls {
                    scope.emit_result(name, &cancelled_before_start(&ToolCall::from_program(id, name, &Value::Null)));
                }
                Err(Halt::Cancelled(heard.text))
            }
        }
    }

    /// Before the request goes again unchanged.
    pub(super) async fn wait(&self, error: &TransportError) {
        let asked = error.retry_after().unwrap_or_default().min(MAX_RESEND_DELAY);
        let delay = self.settings.resend_delay.max(asked);
        self.settings.emit(Event::Retry { error, delay });
        if now_if(!delay.is_zero()).is_some() {
            unless(self.saver.scope.cancel.cancelled(), sleep(delay)).await;
        }
    }

    pub(super) async fn save(&mut self) -> Result<(), Halt> {
        self.saver.save(self.conversation).await.map_err(Halt::Other)
    }
}

/// Some servers give as an error what Claude gives as the reason why a reply has stopped.
fn as_reply(error: TransportError) -> Result<Value, TransportError> {
    let reason = match error.error_cause() {
        Some(ErrorCause::Refused) => "refusal",
        Some(ErrorCause::MalformedCall) => "schema_enforcement_failed",
        _ => return Err(error),
    };
    Ok(
        json!({ "role": "assistant", "content": [], "stop_reason": reason, "stop_details": { "explanation": error.message() } }),
    )
}
