//! Builds a toolbox, and reports everything that the API would refuse in it.

mod array;
mod array_rules;
mod builder;
mod error;
mod prepare;
mod tool_rules;

pub use self::builder::{CacheTtl, ToolSearch, ToolboxBuilder};
pub use self::error::{BuildError, Problem, ProblemKind};
