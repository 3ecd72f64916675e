//! A transport for testing agents offline.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::error::{TransportError, TransportErrorKind};
use super::send::{Request, Transport};
use crate::wire::anthropic::body::messages_of;
use crate::wire::anthropic::check::check_messages;
use crate::wire::anthropic::errors::invalid_request;
use crate::wire::anthropic::transcript::{call_reply, text_reply};

/// A [`Transport`] that gives prepared replies in order, for testing an agent offline.
///
/// Like the API, it answers 400 to a request whose messages fail [`check_messages`]. Clones share
/// one script, so keep one to read the [`requests`](Self::requests). [`Runner`](crate::Runner) has an example.
#[derive(Clone, Default)]
#[must_use]
pub struct ScriptedTransport(Arc<Mutex<Script>>);

#[derive(Default)]
struct Script {
    replies: VecDeque<Result<Value, TransportError>>,
    requests: Vec<Value>,
    calls: usize,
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
        self.script().calls += 1;
        let id = format!("toolu_{}", self.script().calls);
        self.reply(call_reply(&id, name, input))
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
}

impl Transport for ScriptedTransport {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let mut script = self.script();
        script.requests.push(request.body().clone());
        if let Err(error) = check_messages(messages_of(request.body())) {
            return Err(TransportError::api(400, &invalid_request(error.to_string()).to_string()));
        }
        let count = script.requests.len();
        let ran_out = || {
            TransportError::new(
                TransportErrorKind::Other,
                format!("the script has no reply for request {count}; add one with `text`, `call` or `reply`"),
            )
        };
        script.replies.pop_front().unwrap_or_else(|| Err(ran_out()))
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
