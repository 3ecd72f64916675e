//! Writes Claude's request for another API, and reads that API's reply as Claude's. It sends nothing.

mod api;
mod errors;
mod fields;
#[cfg(feature = "gemini")]
pub(crate) mod gemini;
mod history;
mod json;
mod models;
#[cfg(feature = "openai")]
pub(crate) mod openai;
mod reply;
mod tools;
mod translator;
mod written;

pub(crate) use self::translator::Translator;
