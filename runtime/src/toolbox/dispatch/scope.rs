//! What holds for every call of one turn.

use crate::tool::TypeMap;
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
        entry.context.iter().find(|wanted| !(wanted.is_in)(&self.context)).map(|wanted| wanted.name)
    }

    #[inline]
    pub(super) fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == name)
    }
}
