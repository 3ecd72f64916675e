//! The HTTP client, against a server on loopback.

#[path = "../common/mod.rs"]
mod common;

#[cfg(feature = "clouds")]
mod clouds;
mod exact_input;
mod faults;
mod gateways;
mod local_model;
mod recorded;
mod server;
mod settings;
mod streams;
