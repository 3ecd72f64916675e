//! A conversation that this worker holds.

use std::fmt;

use super::changes::Parts;
use super::error::StoreError;
use super::journal::Journal;
use super::lease::Lease;
use crate::conversation::Conversation;

/// A stored conversation that this worker holds, from [`Store::open`](crate::Store::open).
///
/// [`Runner::run_stored`](crate::Runner::run_stored) saves as it goes. Your own changes, such as a
/// message or a decision, are durable once a run has begun, or [`save`](Self::save) or
/// [`close`](Self::close) has succeeded. Dropping a chat releases it without saving.
#[must_use = "`close` it, to save and release it"]
pub struct Chat {
    id: String,
    conversation: Conversation,
    journal: Journal,
}

impl Chat {
    pub(super) fn new(id: &str, mut conversation: Conversation, lease: impl Lease, stored: Parts) -> Self {
        Self { id: id.to_owned(), journal: Journal::new(id, lease, &mut conversation, stored), conversation }
    }

    /// The id that it was opened with.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The conversation.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// The conversation, to add a message or decide on a call. Run it with `run_stored`: a plain `run`
    /// would start calls that the store knows nothing of.
    pub fn conversation_mut(&mut self) -> &mut Conversation {
        &mut self.conversation
    }

    /// Writes what has changed, and keeps holding the conversation.
    ///
    /// # Errors
    ///
    /// If the store fails, and the next save then writes these changes too. If the lease is lost.
    pub async fn save(&mut self) -> Result<(), StoreError> {
        self.journal.save(&mut self.conversation).await
    }

    /// Saves, and lets the next worker in.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save). It releases the chat even then. To retry a failure, call `save` first.
    pub async fn close(mut self) -> Result<(), StoreError> {
        let saved = self.save().await;
        let released = self.journal.release().await;
        saved.and(released)
    }

    pub(crate) fn split(&mut self) -> (&mut Conversation, &Journal) {
        (&mut self.conversation, &self.journal)
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        self.journal.chat_dropped(&mut self.conversation);
    }
}

impl fmt::Debug for Chat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Chat").field("id", &self.id).finish_non_exhaustive()
    }
}
