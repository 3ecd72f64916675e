//! Code that `#[tool]` and `#[toolbox]` must take, each piece proved by calling it.

#[path = "../common/mod.rs"]
mod common;

mod actions;
mod aliases;
mod arguments;
mod asks;
mod blocks;
mod builtin;
mod conversions;
mod docs;
mod functions;
mod links;
mod methods;
mod returns;
mod state;
