//! What one write does.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Map, Value};
use toolwright_core::internal::util::MAX_DEPTH;

use super::error::{StoreError, StoreErrorKind};
use super::listing::Status;

/// A stored conversation: short ASCII names, each with a JSON text. Neither holds a NUL character.
pub type Parts = BTreeMap<String, String>;

/// For the author of a [`Store`](crate::Store): what one write does. Doing it twice is the same as doing it once.
#[derive(Clone)]
pub struct Changes {
    /// `None` removes the part.
    pub(super) parts: BTreeMap<String, Option<String>>,
    pub(super) status: Status,
    pub(super) metadata: Option<Map<String, Value>>,
}

impl Changes {
    /// The parts to add or replace.
    pub fn written(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts.iter().filter_map(|(name, text)| Some((name.as_str(), text.as_deref()?)))
    }

    /// The names of the parts to remove. Some may not be there.
    pub fn removed(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter(|(_, text)| text.is_none()).map(|(name, _)| name.as_str())
    }

    /// What a listing shows from now on.
    pub fn status(&self) -> Status {
        self.status
    }

    /// All of the metadata, if it has changed. It is among the parts too; this copy is for listings.
    pub fn metadata(&self) -> Option<&Map<String, Value>> {
        self.metadata.as_ref()
    }

    /// JSON can be written deeper than it can be read, and such a chat would never open again.
    pub(super) fn check_depth(&self) -> Result<(), StoreError> {
        let may_be_deep = |text: &str| text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() > MAX_DEPTH;
        for (name, text) in self.written() {
            if may_be_deep(text) && serde_json::from_str::<Value>(text).is_err() {
                let message = format!(
                    "the conversation's part `{name}` is nested deeper than {MAX_DEPTH} levels, and could not be read \
                     back; remove that value with `set_metadata` or `edit`, and save again"
                );
                return Err(StoreError::new(StoreErrorKind::InvalidInput, message));
            }
        }
        Ok(())
    }
}

/// Only the names: the texts hold all that was said.
impl fmt::Debug for Changes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Changes")
            .field("parts", &self.parts.keys())
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}
