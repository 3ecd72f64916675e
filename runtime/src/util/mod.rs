//! Helpers that know nothing of tools or of the API.

pub(crate) mod file;
pub(crate) mod tree;
