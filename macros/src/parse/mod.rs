//! Tokens in, model out. Parsing goes on after a mistake, so that the tool still exists.

mod argument;
mod docs;
mod entries;
mod function;
mod impl_block;
mod options;

pub use function::free_function;
pub use impl_block::impl_block;
