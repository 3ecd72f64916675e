//! A request in another API's form, and where each of its messages has come from.

use super::json::Json;
use crate::transport::{ErrorCause, TransportError, TransportErrorKind};
use crate::wire::anthropic::refusal::Path;

pub(crate) struct Written<'a> {
    /// All but the messages.
    pub(super) fields: Json<'a>,
    /// That API's name for the messages.
    pub(super) key: &'static str,
    pub(super) messages: Vec<Message<'a>>,
}

pub(super) struct Message<'a> {
    pub(super) json: Json<'a>,
    pub(super) source: Source,
}

/// The places in Claude's request that a message stands for.
pub(super) enum Source {
    SystemPrompt,
    /// We have added it.
    None,
    Whole(Path),
    /// One for each item of the message's list of this name.
    Parts(&'static str, Vec<Path>),
}

impl<'a> Message<'a> {
    pub(super) fn new(json: Json<'a>, source: Source) -> Self {
        Self { json, source }
    }
}

/// For a request that is not sent. `repair` says what to do instead.
pub(super) fn lacks(api: &str, what: &str, repair: &str) -> TransportError {
    TransportError::new(TransportErrorKind::Other, format!("{api} lacks {what}; {repair}"))
        .with_cause(ErrorCause::Rejected)
}
