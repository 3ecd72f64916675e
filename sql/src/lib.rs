#![doc = include_str!("../README.md")]

mod connect;
mod database;
mod error;
mod in_flight;
mod lease;
mod list;
mod postgres;
mod schema;
mod store;
mod text;
mod write;

pub use sqlx;

pub use crate::lease::SqlLease;
pub use crate::store::SqlStore;
