//! The limits on one call's input.

pub(super) const MAX_BYTES: usize = 4 << 20;
pub(super) const MAX_DEPTH: usize = 64;
