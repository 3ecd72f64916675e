#![doc = include_str!("../README.md")]

mod chunks;
mod content;
mod ids;
mod live;
mod messages;
mod part;
mod response;
mod route;
mod submission;
mod use_chat;
mod viewer;

pub use crate::response::Body;
pub use crate::use_chat::UseChat;
