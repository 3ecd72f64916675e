//! The MCP client, and what the server says of itself. `client.py` tests the server's protocol.

#[path = "../common/mod.rs"]
mod common;

mod config;
mod faults;
mod hosted;
mod http;
mod info;
mod mock;
mod oauth;
mod official;
mod questions;
mod remote;
mod served;
