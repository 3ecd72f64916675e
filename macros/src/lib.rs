//! The attribute macros of [toolwright](https://docs.rs/toolwright), which documents them.

mod check;
mod errors;
mod expand;
mod idents;
mod model;
mod parse;
mod rules;

use proc_macro::TokenStream;

use crate::errors::Errors;

#[expect(missing_docs, reason = "documented where `toolwright` re-exports it, so that the examples compile")]
#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    if keys.to_string() == model::METHOD_MARKER {
        return item;
    }
    let mut errors = Errors::default();
    let mut output = match parse::free_function(keys.into(), item.clone().into(), &mut errors) {
        Some(tool) => {
            check::tool(&tool, &mut errors);
            expand::free_function(&tool)
        }
        None => item.into(),
    };
    output.extend(errors.into_tokens());
    output.into()
}

#[expect(missing_docs, reason = "documented where `toolwright` re-exports it, so that the examples compile")]
#[proc_macro_attribute]
pub fn toolbox(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut output = match parse::impl_block(keys.into(), item.clone().into(), &mut errors) {
        Some(block) => {
            check::impl_block(&block, &mut errors);
            expand::impl_block(&block)
        }
        None => item.into(),
    };
    output.extend(errors.into_tokens());
    output.into()
}

/// Gives the runtime crate the source of `rules/`, so that both crates apply one text.
#[doc(hidden)]
#[proc_macro]
pub fn __shared_rules(_: TokenStream) -> TokenStream {
    rules::SOURCE.parse().unwrap_or_default()
}
