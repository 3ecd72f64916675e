//! Each API's JSON, in and out, and its rules. Nothing outside this folder names a key of it.

pub(crate) mod anthropic;
#[cfg(feature = "gemini")]
pub(crate) mod gemini;
#[cfg(feature = "openai")]
pub(crate) mod openai;
#[cfg(any(feature = "gemini", feature = "openai"))]
pub(crate) mod other;
