//! A toolbox for an API other than Claude's.

mod api;
mod catalog;
mod deferred;

pub use self::api::Adapter;
