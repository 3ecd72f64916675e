//! OpenAI's two APIs, which many other servers speak too.

mod chat;
mod chat_reply;
mod common;
mod responses;
mod responses_reply;
mod servers;
mod text_calls;
mod think_tags;

pub(crate) use self::chat::Chat;
pub(crate) use self::responses::Responses;
pub use self::servers::OpenAiServer;
