//! OpenAI's two APIs, which many other servers speak too.

mod chat;
mod chat_reply;
mod common;
mod servers;
mod text_calls;
mod think_tags;

pub(crate) use self::chat::Chat;
pub use self::servers::OpenAiServer;
