//! The attribute macros of [toolwright](https://docs.rs/toolwright), which documents them.
//!
//! A macro cannot tell which crate it was imported from, so `toolwright` and `toolwright-core` each have a pair.

#![expect(missing_docs, reason = "documented where they are re-exported, so that the examples compile")]

mod check;
mod errors;
mod expand;
mod idents;
mod model;
mod parse;
mod rules;

use proc_macro::TokenStream;
use syn::{Path, parse_quote};

use crate::errors::Errors;

#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand_tool(keys, item, &parse_quote!(::toolwright))
}

#[proc_macro_attribute]
pub fn toolbox(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand_toolbox(keys, item, &parse_quote!(::toolwright))
}

#[proc_macro_attribute]
pub fn core_tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand_tool(keys, item, &parse_quote!(::toolwright_core))
}

#[proc_macro_attribute]
pub fn core_toolbox(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand_toolbox(keys, item, &parse_quote!(::toolwright_core))
}

/// Gives the core the source of `rules/`, so that both crates apply one text.
#[doc(hidden)]
#[proc_macro]
pub fn __shared_rules(_: TokenStream) -> TokenStream {
    rules::SOURCE.parse().unwrap_or_default()
}

fn expand_tool(keys: TokenStream, item: TokenStream, home: &Path) -> TokenStream {
    if keys.to_string() == model::METHOD_MARKER {
        return item;
    }
    let mut errors = Errors::default();
    let mut output = match parse::free_function(keys.into(), item.clone().into(), &mut errors) {
        Some(tool) => {
            check::tool(&tool, &mut errors);
            expand::free_function(&tool, home)
        }
        None => item.into(),
    };
    output.extend(errors.into_tokens());
    output.into()
}

fn expand_toolbox(keys: TokenStream, item: TokenStream, home: &Path) -> TokenStream {
    let mut errors = Errors::default();
    let mut output = match parse::impl_block(keys.into(), item.clone().into(), &mut errors) {
        Some(block) => {
            check::impl_block(&block, &mut errors);
            expand::impl_block(&block, home)
        }
        None => item.into(),
    };
    output.extend(errors.into_tokens());
    output.into()
}
