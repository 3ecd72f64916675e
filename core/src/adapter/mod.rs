//! A toolbox for an API other than Claude's.

mod api;
mod catalog;

pub use self::api::Adapter;
