//! One run of the loop: what to do after each reply.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::calls::answer_calls;
use super::{Event, Outcome, RunError, Runner, Stop, Usage};
use crate::content::Reply;
use crate::conversation::Conversation;
use crate::transport::{Request, Transport, TransportError, TransportErrorKind};
use crate::util::json::is_deeper_than;

/// serde_json reads 128 levels, and a saved conversation puts a few around each reply.
const MAX_REPLY_DEPTH: usize = 120;

/// A run in progress, from [`Runner::start`].
#[must_use]
pub struct Run<'a, T> {
    runner: &'a Runner<T>,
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
    Stop(Stop),
    DiscardAndStop(Stop),
}

impl<'a, T: Transport> Run<'a, T> {
    pub(super) fn new(runner: &'a Runner<T>, conversation: &'a mut Conversation) -> Self {
        Self {
            runner,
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
        let settings = &self.runner.settings;
        settings.check()?;
        if let Some(paused) = self.conversation.paused.take() {
            return answer_calls(settings, self.conversation, settings.turn.clone().drive_paused(paused)).await;
        }
        if !self.conversation.needs_reply() {
            return Err(RunError::NothingToAnswer);
        }
        if self.requests >= settings.max_iterations {
            return Ok(Some(Stop::IterationLimit));
        }
        let (wire, has_streamed) = self.send().await.map_err(RunError::Transport)?;
        let reply = read(&wire).map_err(RunError::Transport)?;
        self.usage.add(&wire["usage"]);
        self.last_text = reply.texts().collect();
        if let Some(id) = wire["container"]["id"].as_str() {
            self.conversation.container = Some(id.to_owned());
        }
        reply
            .texts()
            .filter(|text| !has_streamed && !text.is_empty())
            .for_each(|text| settings.emit(Event::Text(text)));
        settings.emit(Event::Reply(&wire));

        let action = self.action(&reply, &wire["stop_details"]);
        match &action {
            Action::Resend | Action::DiscardAndStop(_) => settings.emit(Event::Discarded),
            kept => {
                self.conversation.append_reply(&reply, matches!(kept, Action::Stop(_)));
                self.raised_max_tokens = None;
            }
        }
        let stop = match action {
            Action::RunCalls => {
                self.conversation.append("user", vec![Value::Null; reply.calls.len()]);
                return answer_calls(settings, self.conversation, settings.turn.clone().drive_reply(&reply)).await;
            }
            Action::Continue | Action::Resend => None,
            Action::Stop(stop) | Action::DiscardAndStop(stop) => Some(stop),
        };
        settings.save(self.conversation).await?;
        Ok(stop)
    }

    /// The reply, and whether the transport has passed its text on already.
    async fn send(&mut self) -> Result<(Value, bool), TransportError> {
        let settings = &self.runner.settings;
        if self.requests == 0 {
            settings.track_prefix(self.conversation);
        }
        self.requests += 1;
        let (mut body, betas) = settings.request(self.conversation);
        if let Some(tokens) = self.raised_max_tokens {
            body["max_tokens"] = tokens.into();
        }
        let has_streamed = AtomicBool::new(false);
        let on_text = |text: &str| {
            has_streamed.store(true, Ordering::Relaxed);
            settings.emit(Event::Text(text));
        };
        let reply = self.runner.transport.send(Request::new(&body, &betas).on_text(&on_text)).await?;
        Ok((reply, has_streamed.load(Ordering::Relaxed)))
    }

    fn action(&mut self, reply: &Reply<'_>, details: &Value) -> Action {
        let has_calls = !reply.calls.is_empty();
        let detail = |key: &str| details[key].as_str().map(str::to_owned);
        let other = Stop::Other(reply.stop_reason.map(str::to_owned));
        let stop = match reply.stop_reason {
            Some("tool_use") if has_calls => return Action::RunCalls,
            Some("pause_turn" | "compaction") if !has_calls => return Action::Continue,
            Some("schema_enforcement_failed") => return Action::Resend,
            Some("end_turn" | "stop_sequence") => Stop::Finished,
            Some("max_tokens") => Stop::MaxTokens,
            Some("model_context_window_exceeded") => Stop::ContextWindowExceeded,
            Some("refusal") => Stop::Refusal { category: detail("category"), explanation: detail("explanation") },
            _ => other.clone(),
        };
        // A call that will get no result would make the API refuse every later request.
        match stop {
            _ if !has_calls && !self.conversation.leaves_server_call_open(reply) => Action::Stop(stop),
            Stop::MaxTokens if self.raise_max_tokens() => Action::Resend,
            Stop::Finished => Action::DiscardAndStop(other),
            _ => Action::DiscardAndStop(stop),
        }
    }

    /// Whether there is a higher limit left to try.
    fn raise_max_tokens(&mut self) -> bool {
        let settings = &self.runner.settings;
        let usual = settings.fields.get("max_tokens").and_then(Value::as_u64).unwrap_or(0);
        let higher = settings.retry_max_tokens.map_or(usual.saturating_mul(2), u64::from);
        higher > usual && self.requests < settings.max_iterations && self.raised_max_tokens.replace(higher).is_none()
    }
}

fn read(wire: &Value) -> Result<Reply<'_>, TransportError> {
    let reply = if is_deeper_than(wire, MAX_REPLY_DEPTH) {
        Err(format!("it is nested deeper than {MAX_REPLY_DEPTH} levels"))
    } else {
        Reply::read(wire)
    };
    reply.map_err(|reason| {
        TransportError::new(
            TransportErrorKind::InvalidReply,
            format!("the server's answer is no usable Messages API reply, since {reason}"),
        )
    })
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
