//! What a reply shows of itself while it streams.

#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Thinking(&'a str),
    Input { id: &'a str, name: &'a str, json: &'a str },
    BlockEnd,
}
