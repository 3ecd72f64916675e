//! Each API's JSON, in and out, and its rules. Nothing outside this folder names a key of it.

pub(crate) mod anthropic;
#[cfg(feature = "client")]
pub(crate) mod decoder;
