//! The trait.

use std::time::Duration;

use toolwright_core::internal::util::{now_if, sleep};

use super::changes::Parts;
use super::chat::Chat;
use super::decode::decode;
use super::error::StoreError;
use super::lease::Lease;
use super::listing::{Listing, Query};
use crate::conversation::Conversation;

/// Keeps conversations, and lets one worker at a time hold each. See the [module](crate::store) for an example.
///
/// To a store, a conversation is a set of named texts, its [`Parts`], which it need not understand.
/// A conversation exists from its first write on.
pub trait Store: Send + Sync {
    /// The hold on one conversation.
    type Lease: Lease;

    /// Holds the conversation with this id, or a new one, until the chat is closed.
    ///
    /// # Errors
    ///
    /// If another worker holds it ([`StoreError::is_busy`]), if it is damaged, or if the store fails.
    fn open(&self, id: &str) -> impl Future<Output = Result<Chat, StoreError>> + Send {
        async move {
            let (lease, parts) = self.acquire(id).await?;
            match decode(id, &parts) {
                Ok(conversation) => Ok(Chat::new(id, conversation, lease, parts)),
                Err(error) => {
                    // The damage is the error to report, and a lease lapses by itself.
                    let _ = lease.release().await;
                    Err(error)
                }
            }
        }
    }

    /// As [`open`](Self::open), but waits up to `limit` for another worker to close it. Those that wait form no queue.
    ///
    /// # Errors
    ///
    /// As `open`. It is still busy if the time has passed.
    fn open_waiting(&self, id: &str, limit: Duration) -> impl Future<Output = Result<Chat, StoreError>> + Send {
        async move {
            let (started, mut pause) = (now_if(true), Duration::from_millis(5));
            loop {
                let opened = self.open(id).await;
                let left = started.map_or(Duration::ZERO, |started| limit.saturating_sub(started.elapsed()));
                if left.is_zero() || !opened.as_ref().is_err_and(StoreError::is_busy) {
                    return opened;
                }
                sleep(pause.min(left)).await;
                pause = (2 * pause).min(Duration::from_millis(250));
            }
        }
    }

    /// The conversation as it was last saved, without holding it. Its [`calls`](Conversation::calls) tell one that is
    /// running from one that was interrupted; in its `messages` both read as interrupted.
    ///
    /// # Errors
    ///
    /// If it is damaged, or the store fails.
    fn read(&self, id: &str) -> impl Future<Output = Result<Option<Conversation>, StoreError>> + Send {
        async move {
            let mut parts = self.read_parts(id).await?;
            while !parts.is_empty() {
                let mut conversation = decode(id, &parts)?;
                if !conversation.has_started_calls() {
                    return Ok(Some(conversation));
                }
                // The conversation is whole without this, so a failure is no reason to withhold it.
                if self.listing(id).await.is_ok_and(|listing| listing.is_some_and(|listing| listing.is_held())) {
                    conversation.mark_held();
                    return Ok(Some(conversation));
                }
                // The run may have ended well since the first read.
                let earlier = std::mem::replace(&mut parts, self.read_parts(id).await?);
                if earlier == parts {
                    return Ok(Some(conversation));
                }
            }
            Ok(None)
        }
    }

    /// The listing of one conversation: what it waits for, and whether a worker holds it.
    ///
    /// # Errors
    ///
    /// If the store fails.
    fn listing(&self, id: &str) -> impl Future<Output = Result<Option<Listing>, StoreError>> + Send {
        async move {
            // Without its last character, an id sorts just before itself.
            let mut before = id.to_owned();
            before.pop();
            let mut query = if before.is_empty() { Query::new() } else { Query::new().with_after(before) };
            loop {
                query = query.with_limit(20);
                let page = self.list(&query).await?;
                let Some(last) = page.last() else { return Ok(None) };
                if last.id() >= id {
                    return Ok(page.into_iter().find(|listing| listing.id() == id));
                }
                query = query.with_after(last.id());
            }
        }
    }

    /// The conversations that match, in the order of their ids.
    ///
    /// # Errors
    ///
    /// If the store fails.
    fn list(&self, query: &Query) -> impl Future<Output = Result<Vec<Listing>, StoreError>> + Send;

    /// The conversations that match, the one written last first. For the next page, give the last listing of this one.
    ///
    /// A store that does not implement this reads all that match, and sorts them.
    ///
    /// # Errors
    ///
    /// If the store fails.
    fn list_recent(
        &self,
        query: &Query,
        after: Option<&Listing>,
    ) -> impl Future<Output = Result<Vec<Listing>, StoreError>> + Send {
        async move {
            let (mut all, mut next) = (Vec::new(), query.clone().with_limit(1000));
            loop {
                let page = self.list(&next).await?;
                let Some(last) = page.last() else { break };
                next = next.with_after(last.id());
                all.extend(page);
            }
            if let Some(after) = after {
                all.retain(|listing| listing.recency() < after.recency());
            }
            all.sort_by(|a, b| b.recency().cmp(&a.recency()));
            all.truncate(query.limit());
            Ok(all)
        }
    }

    /// Deletes a conversation, a damaged one too, and says whether there was one.
    ///
    /// # Errors
    ///
    /// If a worker holds it ([`StoreError::is_busy`]), or the store fails.
    fn delete(&self, id: &str) -> impl Future<Output = Result<bool, StoreError>> + Send;

    /// For implementers: takes the lease, and then reads the parts. There are none for a new conversation.
    ///
    /// Once this has succeeded, no earlier lease on this id may write again, even after a `delete`.
    ///
    /// # Errors
    ///
    /// [`Busy`](super::StoreErrorKind::Busy) at once, if a lease on it has not lapsed.
    fn acquire(&self, id: &str) -> impl Future<Output = Result<(Self::Lease, Parts), StoreError>> + Send;

    /// For implementers: the parts as one write left them, or none.
    ///
    /// # Errors
    ///
    /// If the store fails.
    fn read_parts(&self, id: &str) -> impl Future<Output = Result<Parts, StoreError>> + Send;
}
