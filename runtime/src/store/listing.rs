//! Finding conversations.

use std::time::SystemTime;

use serde_json::{Map, Value};

use crate::conversation::{Conversation, End};

/// What a stored conversation waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The user's next message. Its last run has finished, or has stopped on purpose.
    Idle,
    /// A decision on at least one call.
    AwaitingApproval,
    /// A run. If nobody holds it, its last run has failed or its worker has died.
    Unfinished,
    /// A person. The [sweep](crate::Runner::sweep) has given up on it, or its row cannot be read.
    Failed,
}

impl Status {
    /// A name to store.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::AwaitingApproval => "awaiting_approval",
            Self::Unfinished => "unfinished",
            Self::Failed => "failed",
        }
    }

    /// The reverse of [`as_str`](Self::as_str).
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Idle, Self::AwaitingApproval, Self::Unfinished, Self::Failed]
            .into_iter()
            .find(|status| status.as_str() == name)
    }

    pub(crate) fn of(conversation: &mut Conversation) -> Self {
        let is_waiting = conversation.paused().is_some_and(|paused| paused.pending().next().is_some());
        let has_work = conversation.paused().is_some()
            || conversation.needs_reply()
            || !conversation.queued().is_empty()
            || conversation.awaits_answer()
            || conversation.index().background_calls().next().is_some();
        match conversation.last_run().end {
            _ if is_waiting => Self::AwaitingApproval,
            End::GivenUp => Self::Failed,
            End::Stopped => Self::Idle,
            // The second release recorded no end, but such a reply always ended its run.
            End::None if conversation.is_cut_off() => Self::Idle,
            _ if has_work => Self::Unfinished,
            _ => Self::Idle,
        }
    }
}

/// Which conversations to [`list`](crate::Store::list).
///
/// ```
/// use toolwright::store::{Query, Status};
///
/// let inbox = Query::new().with_status(Status::AwaitingApproval).with_metadata("owner", "ada");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Query {
    status: Option<Status>,
    metadata: Map<String, Value>,
    after: Option<String>,
    limit: usize,
}

impl Query {
    /// The first 1,000 of all conversations.
    pub fn new() -> Self {
        Self { status: None, metadata: Map::new(), after: None, limit: 1000 }
    }

    /// Only those with this status.
    pub fn with_status(self, status: Status) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Only those whose metadata has this value at this key. Several must all match.
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Only those after this id. For the next page, give the last id of this one.
    pub fn with_after(self, id: impl Into<String>) -> Self {
        Self { after: Some(id.into()), ..self }
    }

    /// At most this many.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// The status to match.
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    /// The metadata to match.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.metadata
    }

    /// The id to start after.
    pub fn after(&self) -> Option<&str> {
        self.after.as_deref()
    }

    /// The most to list.
    pub fn limit(&self) -> usize {
        self.limit
    }
}

impl Default for Query {
    fn default() -> Self {
        Self::new()
    }
}

/// One conversation in a [list](crate::Store::list).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    id: String,
    status: Status,
    metadata: Map<String, Value>,
    is_held: bool,
    updated_at: SystemTime,
}

impl Listing {
    /// For the author of a store.
    pub fn new(
        id: String,
        status: Status,
        metadata: Map<String, Value>,
        is_held: bool,
        updated_at: SystemTime,
    ) -> Self {
        Self { id, status, metadata, is_held, updated_at }
    }

    /// The id to open it with.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it waits for.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Its [metadata](Conversation::metadata).
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.metadata
    }

    /// Whether a worker holds it.
    pub fn is_held(&self) -> bool {
        self.is_held
    }

    /// When it was last written, by the store's clock.
    pub fn updated_at(&self) -> SystemTime {
        self.updated_at
    }

    /// The id breaks a tie, so that pages neither overlap nor leave a gap.
    pub(super) fn recency(&self) -> (SystemTime, &str) {
        (self.updated_at, &self.id)
    }
}
