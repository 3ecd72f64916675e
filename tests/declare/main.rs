//! Code that `#[tool]` and `#[toolbox]` must take, each piece proved by calling it.

#[path = "../common/mod.rs"]
mod common;

mod arguments;
mod docs;
mod functions;
mod methods;
mod returns;
mod state;
