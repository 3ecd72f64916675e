//! The limits on one call's input.

pub(super) const MAX_BYTES: usize = 4 << 20;
pub(super) const MAX_DEPTH: usize = 64;
/// How many schemas may be under way at once, each within the last. It bounds the stack.
pub(super) const MAX_NESTING: usize = 400;
