//! Builds a toolbox, and reports everything that the API would refuse in it.

mod array;
mod builder;
mod error;
mod prepare;

pub use self::builder::{CacheTtl, ToolSearch, ToolboxBuilder};
pub use self::error::{BuildError, Problem, ProblemKind};
