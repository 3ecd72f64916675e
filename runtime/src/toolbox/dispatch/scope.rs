//! What holds for every call of one turn.

use std::any::TypeId;

use crate::tool::{Call, TypeMap};
use crate::toolbox::entry::Entry;

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) context: TypeMap,
    pub(crate) disabled: Vec<String>,
    /// Whether a call can be left to wait for a decision.
    pub(crate) can_pause: bool,
}

impl Scope {
    pub(crate) const EMPTY: Self = Self { context: TypeMap::EMPTY, disabled: Vec::new(), can_pause: false };

    /// The name of a type that the tool takes as `#[context]`, and that is not here.
    #[inline]
    pub(crate) fn missing_context(&self, entry: &Entry) -> Option<&'static str> {
        let is_missing = |id: TypeId| id != TypeId::of::<Call>() && self.context.get(id).is_none();
        entry.context.iter().find(|(id, _)| is_missing(*id)).map(|(_, name)| *name)
    }

    #[inline]
    pub(super) fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == name)
    }
}
