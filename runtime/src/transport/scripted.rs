//! A transport for testing agents offline.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::error::{TransportError, TransportErrorKind};
use super::send::{Request, Transport};
use crate::content::check_messages;
use crate::util::json::elements;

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
        self.reply(
            json!({ "role": "assistant", "content": [{ "type": "text", "text": text }], "stop_reason": "end_turn" }),
        )
    }

    /// Adds a reply that calls one tool. The ids are `toolu_1`, `toolu_2` and so on.
    pub fn call(self, name: &str, input: Value) -> Self {
        self.script().calls += 1;
        let mut call = json!({ "type": "tool_use", "id": format!("toolu_{}", self.script().calls), "name": name });
        call["input"] = input;
        self.reply(json!({ "role": "assistant", "content": [call], "stop_reason": "tool_use" }))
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
        if let Err(error) = check_messages(elements(&request.body()["messages"])) {
            let body = json!({ "error": { "type": "invalid_request_error", "message": error.to_string() } });
            return Err(TransportError::api(400, &body.to_string()));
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
