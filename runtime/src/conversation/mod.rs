//! The history of a chat.

mod change;
mod index;

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub(crate) use self::change::Change;
use self::index::Index;
use crate::stored::v1;
use crate::turn::PausedTurn;
use crate::wire::anthropic::check::check_messages;
use crate::wire::anthropic::message::{BlockRef, Kind, MessageRef, Role, blocks_mut, message};
use crate::wire::anthropic::message_error::MessageError;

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
    container: Option<String>,
    paused: Option<PausedTurn>,
    /// Of the `tools` and `system` that the last request had.
    prefix_hash: Option<String>,
    /// Set once `tools` or `system` has changed. Every later request must then send `drop_block`.
    drop_stale_thinking: bool,
    /// Whether the last message is a reply that ended the model's turn.
    answered: bool,
    caches: Caches,
}

/// What can be worked out again from the rest. A clone starts without it.
#[derive(Default)]
struct Caches {
    index: Index,
}

impl Clone for Caches {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Caches {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Caches {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("..")
    }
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
        self.push(message(Role::User, text.into()))
    }

    /// Adds any message in the API's form, such as one with an image. It abandons a paused turn,
    /// whose waiting calls stay answered as not run.
    ///
    /// # Errors
    ///
    /// If the API would refuse it: it is blank, say, or a server tool's call is pending and another
    /// run must finish that first. The conversation is then unchanged.
    pub fn push(&mut self, message: Value) -> Result<(), MessageError> {
        let mut history = self.index().history().clone();
        history.push_checked(&message)?;
        history.require_answers()?;
        self.apply(Change::Append { message, ends_turn: false });
        self.apply(Change::SetPaused(None));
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

    /// The only writer. The caller has made sure that the change leaves a valid conversation.
    pub(crate) fn apply(&mut self, change: Change) {
        match change {
            Change::Append { message, ends_turn } => {
                self.messages.push(message);
                self.answered = ends_turn;
            }
            Change::SetResult { index, block } => {
                self.caches.index.note_result(BlockRef(&block));
                if let Some(slot) =
                    self.messages.last_mut().and_then(blocks_mut).and_then(|blocks| blocks.get_mut(index))
                {
                    *slot = block;
                }
            }
            Change::SetPaused(paused) => self.paused = paused,
            Change::SetContainer(container) => self.container = container,
            Change::SetPrefixHash(hash) => self.prefix_hash = Some(hash),
            Change::SetDropStaleThinking(drops) => self.drop_stale_thinking = drops,
        }
    }

    pub(crate) fn prefix_hash(&self) -> Option<&str> {
        self.prefix_hash.as_deref()
    }

    pub(crate) fn drops_stale_thinking(&self) -> bool {
        self.drop_stale_thinking
    }

    pub(crate) fn needs_reply(&self) -> bool {
        !self.messages.is_empty() && !self.answered
    }

    /// Whether the model has done nothing since the user last wrote.
    pub(crate) fn is_at_start_of_turn(&self) -> bool {
        let last = self.messages.iter().map(MessageRef).rfind(|message| message.role() != Some(Role::System));
        last.is_some_and(|last| last.role() == Some(Role::User) && !last.has(Kind::Result))
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = BlockRef<'_>> {
        self.messages.iter().flat_map(|message| MessageRef(message).blocks())
    }

    pub(crate) fn index(&mut self) -> &Index {
        self.caches.index.catch_up(&self.messages);
        &self.caches.index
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
            caches: Caches::default(),
        })
    }
}
