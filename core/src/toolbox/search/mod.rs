//! Finds tools by what a user or a model asks for.

mod ranking;
mod terms;

pub(super) use self::ranking::Ranking;
