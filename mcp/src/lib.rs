// The README's first example needs the client.
#![cfg_attr(any(feature = "client", not(doctest)), doc = include_str!("../README.md"))]
#![cfg_attr(not(any(feature = "client", not(doctest))), doc = "toolwright and the Model Context Protocol.")]

mod approval;
mod catalog;
mod content;
mod progress;
#[cfg(feature = "client")]
mod remote;
mod request;
mod rounds;
mod server;
mod stdio;
#[cfg(feature = "opentelemetry")]
mod trace;

pub use rmcp;

#[cfg(feature = "oauth")]
pub use crate::remote::OAuth;
#[cfg(feature = "client")]
pub use crate::remote::{Question, Remote, RemoteConfig, RemoteError};
pub use crate::request::McpRequest;
pub use crate::server::Server;
