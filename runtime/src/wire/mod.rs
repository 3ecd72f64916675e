//! Each API's JSON, in and out, and its rules. Nothing outside this folder names a key of it.

pub(crate) mod anthropic;
#[cfg(feature = "gemini")]
#[path = "../../../core/src/wire/gemini.rs"]
pub(crate) mod gemini;
#[cfg(feature = "openai")]
#[path = "../../../core/src/wire/openai.rs"]
pub(crate) mod openai;
#[cfg(any(feature = "gemini", feature = "openai"))]
#[path = "../../../core/src/wire/other.rs"]
pub(crate) mod other;
