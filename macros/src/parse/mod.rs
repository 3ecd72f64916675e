//! Tokens in, model out. Parsing goes on after a mistake, so that the tool still exists.

mod argument;
mod docs;
mod entries;
mod function;
mod impl_block;
mod options;

pub use function::free_function;
pub use impl_block::impl_block;

use proc_macro2::{TokenStream, TokenTree};
use syn::Ident;

/// The first identifier in `tokens` that `is_wanted` picks.
pub fn find_ident(tokens: TokenStream, is_wanted: &dyn Fn(&Ident) -> bool) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) => is_wanted(&ident).then_some(ident),
        TokenTree::Group(group) => find_ident(group.stream(), is_wanted),
        _ => None,
    })
}
