//! The history of a chat.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::content::{MessageError, Reply, check_messages, is_blank_text, open_server_calls};
use crate::schema::{Checker, Leniency};
use crate::stored::v1;
use crate::turn::PausedTurn;
use crate::util::json::{elements, is_blank, type_of};

/// A chat that can be saved with serde, loaded in another process, and continued.
///
/// Its [`messages`](Self::messages) are a valid request at every moment, even while tools run: a
/// call that has not finished stands answered by an error, which its result then replaces. So a
/// run can be dropped at any point, and a checkpoint can be loaded after a crash.
///
/// What a release saves, every later release loads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    messages: Vec<Value>,
    pub(crate) container: Option<String>,
    pub(crate) paused: Option<PausedTurn>,
    /// Of the `tools` and `system` that the last request had.
    pub(crate) prefix_hash: Option<String>,
    /// The API does not remember the escape, so every request after a change needs it.
    pub(crate) drop_stale_thinking: bool,
    /// Whether the last message is a reply that ended the model's turn.
    answered: bool,
}

impl Conversation {
    /// An empty conversation.
    pub fn new() -> Self {
        Self::default()
    }

    /// A conversation that starts from the API's `messages` array.
    ///
    /// # Errors
    ///
    /// If the messages fail [`check_messages`].
    pub fn from_messages(messages: Vec<Value>) -> Result<Self, MessageError> {
        check_messages(&messages)?;
        Ok(Self { messages, ..Self::default() })
    }

    /// Adds the user's text.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_user(&mut self, text: impl Into<String>) -> Result<(), MessageError> {
        self.push(json!({ "role": "user", "content": text.into() }))
    }

    /// Adds any message in the API's form, such as one with an image. It abandons a paused turn,
    /// whose waiting calls stay answered as not run.
    ///
    /// # Errors
    ///
    /// If the API would refuse it: it is blank, say, or a server tool's call is pending and another
    /// run must finish that first. The conversation is then unchanged.
    pub fn push(&mut self, message: Value) -> Result<(), MessageError> {
        self.messages.push(message);
        if let Err(error) = check_messages(&self.messages) {
            self.messages.pop();
            return Err(error);
        }
        (self.paused, self.answered) = (None, false);
        Ok(())
    }

    /// The API's `messages` array.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// The id of the code-execution container, which each request carries over.
    pub fn container(&self) -> Option<&str> {
        self.container.as_deref()
    }

    /// The turn that waits for approval.
    pub fn paused(&self) -> Option<&PausedTurn> {
        self.paused.as_ref()
    }

    /// The turn that waits for approval, to [`decide`](PausedTurn::decide) on before the next run.
    pub fn paused_mut(&mut self) -> Option<&mut PausedTurn> {
        self.paused.as_mut()
    }

    pub(crate) fn needs_reply(&self) -> bool {
        !self.messages.is_empty() && !self.answered
    }

    /// Whether the model has done nothing since the user last wrote.
    pub(crate) fn is_at_start_of_turn(&self) -> bool {
        let last = self.messages.iter().rfind(|message| message["role"] != "system");
        last.is_some_and(|last| {
            last["role"] == "user" && elements(&last["content"]).iter().all(|block| type_of(block) != "tool_result")
        })
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Value> {
        self.messages.iter().flat_map(|message| elements(&message["content"]))
    }

    /// Whether a server tool's call would still lack its result after `reply`.
    pub(crate) fn leaves_server_call_open(&self, reply: &Reply<'_>) -> bool {
        !open_server_calls(self.blocks().chain(reply.content)).is_empty()
    }

    /// Appends a reply whole, but for what the API refuses to take back.
    pub(crate) fn append_reply(&mut self, reply: &Reply<'_>, ends_turn: bool) {
        let is_cut_off = ends_turn && !matches!(reply.stop_reason, Some("end_turn" | "stop_sequence"));
        let is_unsigned =
            |block: &Value| type_of(block) == "thinking" && block["signature"].as_str().is_none_or(is_blank);
        let kept = reply.content.iter().filter(|block| !(is_blank_text(block) || is_cut_off && is_unsigned(block)));
        let content: Vec<Value> = kept.cloned().map(with_object_input).collect();
        if !content.is_empty() {
            self.append("assistant", content);
            self.answered = ends_turn;
        }
    }

    pub(crate) fn append(&mut self, role: &str, content: Vec<Value>) {
        let mut message = json!({ "role": role });
        message["content"] = content.into();
        self.messages.push(message);
    }

    /// Replaces a result in the last message, which has not been sent yet.
    pub(crate) fn set_result(&mut self, index: usize, result: Value) {
        if let Some(slot) = self.messages.last_mut().and_then(|message| message.get_mut("content")?.get_mut(index)) {
            *slot = result;
        }
    }
}

impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = v1::Conversation {
            version: v1::Version,
            messages: Cow::Borrowed(&self.messages),
            container: self.container.clone(),
            paused: self.paused.as_ref().map(PausedTurn::to_stored),
            prefix_hash: self.prefix_hash.clone(),
            drop_stale_thinking: self.drop_stale_thinking,
            answered: self.answered,
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = v1::Conversation::deserialize(deserializer)?;
        Ok(Self {
            messages: stored.messages.into_owned(),
            container: stored.container,
            paused: stored.paused.map(PausedTurn::from_stored),
            prefix_hash: stored.prefix_hash,
            drop_stale_thinking: stored.drop_stale_thinking,
            answered: stored.answered,
        })
    }
}

/// The API takes back only an object as `input`, though eager streaming can send anything.
fn with_object_input(mut block: Value) -> Value {
    if type_of(&block) == "tool_use" && !block["input"].is_object() {
        let sent = block["input"].take();
        let repaired = Checker::any_object().check(&sent, Leniency { repairs: true, unknown_keys: true });
        block["input"] = repaired.map_or_else(|_| json!({ "INVALID_JSON": sent }), Cow::into_owned);
    }
    block
}
