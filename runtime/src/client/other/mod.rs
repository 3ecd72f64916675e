//! Clients for the APIs that are not Claude's.

mod endpoint;
#[cfg(feature = "gemini")]
pub(crate) mod gemini;
#[cfg(feature = "openai")]
pub(crate) mod openai;
