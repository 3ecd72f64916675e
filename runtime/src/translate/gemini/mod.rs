//! Gemini's `generateContent`.

mod contents;
mod reply;
mod request;

pub(crate) use self::reply::continuation;
pub(crate) use self::request::GenerateContent;
