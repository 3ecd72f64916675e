//! A model that a runner can ask, with all that follows from the settings for it.

use super::memory::Memory;
use super::preamble::Preamble;
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::profile::Profile;

pub(super) struct Target {
    /// What every request starts from.
    pub(super) body: Body,
    pub(super) profile: Profile,
    pub(super) preamble: Preamble,
    pub(super) memory: Memory,
    pub(super) caches_by_default: bool,
}

impl Target {
    pub(super) fn model(&self) -> &str {
        self.body.model()
    }
}
