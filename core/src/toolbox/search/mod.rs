//! Finds tools by what a user or a model asks for.

mod local;
mod ranking;
mod terms;

pub use self::local::Candidates;
pub(super) use self::local::search_tool;
pub(super) use self::ranking::{Match, Ranking};
pub(super) use self::terms::terms;
