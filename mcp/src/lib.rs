#![doc = include_str!("../README.md")]

mod content;
mod server;
mod stdio;

pub use rmcp;

pub use crate::server::Server;
