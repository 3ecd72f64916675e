//! Calls tools with input that is generated from their schemas.

mod api;
mod edges;
mod formats;
mod random;
mod report;
mod shape;
mod shrink;
mod subject;

pub use self::api::{Check, check_tools};
pub use self::report::{CheckError, Checked};
