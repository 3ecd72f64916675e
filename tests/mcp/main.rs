//! The MCP client, and what the server says of itself. `client.py` tests the server's protocol.

#[path = "../common/mod.rs"]
mod common;

mod config;
mod faults;
mod http;
mod info;
mod official;
mod remote;
mod served;
