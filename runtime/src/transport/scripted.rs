//! A transport for testing agents offline.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use toolwright_core::internal::util::yield_now;
use toolwright_core::internal::wire::{Kind, MessageRef};

use super::error::{TransportError, TransportErrorKind};
use super::send::{Request, Transport};
use crate::wire::anthropic::body::messages_of;
use crate::wire::anthropic::check::check_messages;
use crate::wire::anthropic::errors::invalid_request;
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::transcript::{calls_reply, text_reply};

/// A [`Transport`] that returns prepared replies in order, for testing an agent offline.
///
/// Like the API, it answers 400 to a request whose messages fail [`check_messages`]. Clones share
/// one script, so keep one to read the [`requests`](Self::requests). [`Runner`](crate::Runner) has an example.
#[derive(Clone, Default)]
#[must_use]
pub struct ScriptedTransport(Arc<Mutex<Script>>);

type ReplyWith = Arc<dyn Fn(&Value) -> ScriptedTransport + Send + Sync>;

#[derive(Default)]
struct Script {
    replies: VecDeque<Result<Value, TransportError>>,
    requests: Vec<Value>,
    calls: usize,
    reply_with: Option<ReplyWith>,
    piece_chars: Option<usize>,
}

impl ScriptedTransport {
    /// An empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a final answer.
    pub fn text(self, text: &str) -> Self {
        self.reply(text_reply(text))
    }

    /// Adds a reply that calls one tool. The ids are `toolu_1`, `toolu_2` and so on. A runner gives
    /// another to a call whose id its conversation has already.
    pub fn call(self, name: &str, input: Value) -> Self {
        self.calls([(name, input)])
    }

    /// Adds a reply that calls several tools at once.
    pub fn calls(self, calls: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Self {
        let mut numbered = Vec::new();
        for (name, input) in calls {
            self.script().calls += 1;
            numbered.push((format!("toolu_{}", self.script().calls), name.into(), input));
        }
        self.reply(calls_reply(numbered))
    }

    /// Sets the tokens of the reply that was added last.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        if let Some(Ok(Value::Object(reply))) = self.script().replies.back_mut() {
            reply.insert("usage".into(), json!({ "input_tokens": input_tokens, "output_tokens": output_tokens }));
        }
        self
    }

    /// Streams the text, the thinking and the calls' input of every reply, in pieces of this many characters.
    /// A run can be cancelled between two pieces.
    pub fn in_pieces(self, chars: usize) -> Self {
        self.script().piece_chars = Some(chars.max(1));
        self
    }

    /// Answers each request for which no reply is left. `reply` gets the request's body, and returns a script
    /// whose first reply is used. This suits sub-agents that ask at the same time, in no fixed order.
    ///
    /// ```
    /// use toolwright::{ScriptedTransport, serde_json::json};
    ///
    /// let transport = ScriptedTransport::new().reply_with(|body| match body["messages"].as_array().map(Vec::len) {
    ///     Some(1) => ScriptedTransport::new().call("get_time", json!({})),
    ///     _ => ScriptedTransport::new().text("It is late.").usage(900, 5),
    /// });
    /// ```
    pub fn reply_with(self, reply: impl Fn(&Value) -> Self + Send + Sync + 'static) -> Self {
        self.script().reply_with = Some(Arc::new(reply));
        self
    }

    /// Adds any reply, as the API's JSON.
    pub fn reply(self, reply: Value) -> Self {
        self.script().replies.push_back(Ok(reply));
        self
    }

    /// Adds a failure.
    pub fn error(self, error: TransportError) -> Self {
        self.script().replies.push_back(Err(error));
        self
    }

    /// The body of every request so far.
    pub fn requests(&self) -> Vec<Value> {
        self.script().requests.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_reply(&self, body: &Value) -> Result<Value, TransportError> {
        let mut script = self.script();
        script.requests.push(body.clone());
        if let Err(error) = check_messages(messages_of(body)) {
            return Err(TransportError::api(400, &invalid_request(error.to_string()).to_string()));
        }
        if let Some(reply) = script.replies.pop_front() {
            return reply;
        }
        let (count, reply_with) = (script.requests.len(), script.reply_with.clone());
        // The function may use a clone of this transport.
        drop(script);
        reply_with.and_then(|reply| reply(body).script().replies.pop_front()).unwrap_or_else(|| {
            let message =
                format!("the script has no reply for request {count}; add one with `text`, `call` or `reply`");
            Err(TransportError::new(TransportErrorKind::Other, message))
        })
    }
}

impl Transport for ScriptedTransport {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let reply = self.next_reply(request.body())?;
        let piece_chars = self.script().piece_chars;
        if let Some(chars) = piece_chars {
            stream(&reply, chars, request).await;
        }
        Ok(reply)
    }
}

async fn stream(reply: &Value, chars: usize, request: Request<'_>) {
    for block in MessageRef(reply).blocks() {
        let whole: Vec<char> = match block.kind() {
            Kind::Text => block.text().unwrap_or_default().chars().collect(),
            Kind::Thinking => block.0["thinking"].as_str().unwrap_or_default().chars().collect(),
            Kind::Call => block.0["input"].to_string().chars().collect(),
            _ => continue,
        };
        for piece in whole.chunks(chars).map(String::from_iter) {
            match block.kind() {
                Kind::Text => request.emit_text(&piece),
                Kind::Thinking => request.emit_thinking(&piece),
                _ => request.emit_input(block.id().unwrap_or_default(), block.name().unwrap_or_default(), &piece),
            }
            yield_now().await;
        }
        request.emit(Piece::BlockEnd);
    }
}

/// Without the requests, which may hold an MCP server's token.
impl fmt::Debug for ScriptedTransport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ScriptedTransport")
            .field("replies_left", &self.script().replies.len())
            .finish_non_exhaustive()
    }
}
