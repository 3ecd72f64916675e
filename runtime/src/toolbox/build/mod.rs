//! Builds a toolbox, and reports everything that the API would refuse in it.

mod array;
mod array_rules;
mod config;
mod error;
mod prepare;
mod tool_rules;

pub(super) use self::array::{ToolboxInner, assemble};
pub(super) use self::config::Config;
pub use self::error::{BuildError, Problem, ProblemKind};
