//! The user message that answers a reply.

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::content::ToolResult;
use crate::util::json::is_blank;
use crate::wire::anthropic::blocks::text_block;
use crate::wire::anthropic::message::{Role, message};
use crate::wire::anthropic::results::write_result;
use crate::wire::anthropic::rule::Rule;

/// The user message that answers a reply's calls. It serializes as the API's message.
#[derive(Clone, Debug)]
pub struct UserMessage {
    results: Vec<ToolResult>,
    texts: Vec<String>,
    has_pending_server_call: bool,
}

impl UserMessage {
    pub(super) fn new(results: Vec<ToolResult>, has_pending_server_call: bool) -> Self {
        Self { results, texts: Vec::new(), has_pending_server_call }
    }

    /// One result for each call, in the calls' order.
    pub fn results(&self) -> &[ToolResult] {
        &self.results
    }

    /// Adds the user's own text, after the results. Never put a tool's output here: the model
    /// would take it for the user's words.
    ///
    /// # Errors
    ///
    /// [`Rule::ServerCallPending`] while a server tool waits for these results, and
    /// [`Rule::Blank`] for blank text. The message is then unchanged.
    pub fn push_text(&mut self, text: impl Into<String>) -> Result<(), Rule> {
        let text = text.into();
        if self.has_pending_server_call {
            return Err(Rule::ServerCallPending);
        }
        if is_blank(&text) {
            return Err(Rule::Blank);
        }
        self.texts.push(text);
        Ok(())
    }
}

impl From<&UserMessage> for Value {
    fn from(answer: &UserMessage) -> Self {
        let mut blocks: Vec<Value> = answer.results.iter().map(write_result).collect();
        blocks.extend(answer.texts.iter().cloned().map(text_block));
        message(Role::User, blocks)
    }
}

impl From<UserMessage> for Value {
    fn from(message: UserMessage) -> Self {
        (&message).into()
    }
}

impl Serialize for UserMessage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self).serialize(serializer)
    }
}
