//! Builds a toolbox, and reports everything that the API would refuse in it.

mod actions;
mod array;
mod array_rules;
mod config;
mod error;
mod links;
mod marks;
mod prepare;
mod tool_rules;
mod view;

pub(crate) use self::array::ToolboxInner;
pub(super) use self::array::assemble;
pub(super) use self::config::Config;
#[cfg(any(feature = "gemini", feature = "openai"))]
pub(crate) use self::error::Reporter;
pub use self::error::{BuildError, Problem, ProblemKind};
pub(crate) use self::links::{FollowLinks, link_follower};
pub(crate) use self::prepare::{PrepareActions, prepare_actions};
pub(super) use self::view::{Selection, view};
