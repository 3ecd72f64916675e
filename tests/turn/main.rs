//! Answering a whole reply. Most of these run on `pollster`, with no tokio in sight.

#[path = "../common/mod.rs"]
mod common;

mod approval;
mod array;
mod getters;
mod hooks;
mod lock;
mod marks;
mod messages;
mod property;
mod replies;
mod results;
mod running;
mod toolsets;
mod views;
