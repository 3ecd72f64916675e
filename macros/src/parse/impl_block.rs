//! A `#[toolbox] impl` block.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{ItemImpl, Meta, parse_quote};

use super::entries::{entries, ungrouped};
use super::function::{take_tool_attribute, tool};
use super::options::CRATE_KEY;
use crate::errors::Errors;
use crate::model::{Function, ImplBlock, METHOD_MARKER, Place, Tool};

/// The block that `#[toolbox]` stands on, or `None` if the item is no `impl` block.
pub fn impl_block(keys: TokenStream, item: TokenStream, errors: &mut Errors) -> Option<ImplBlock> {
    let krate = entries(keys, "toolbox", &[CRATE_KEY], errors).pop();
    let krate = krate.and_then(|entry| entry.expect(entry.path(), errors));

    // The header is parsed with an empty body, so that no method's body is.
    let mut header: Vec<TokenTree> = ungrouped(item).into_iter().collect();
    let body = header.pop();
    let (Some(TokenTree::Group(body)), Ok(parsed)) = (body, syn::parse2::<ItemImpl>(quote!(#(#header)* {}))) else {
        errors.at(TokenStream::new(), "`#[toolbox]` goes on an `impl` block; use `#[tool]` on a function");
        return None;
    };
    if let Some((path, _)) = &parsed.trait_ {
        errors.at(
            path,
            "`#[toolbox]` goes on the type's own `impl` block; move the tools there, and call the trait's methods \
             from them",
        );
    }

    let mut tools = Vec::new();
    let items = (|input: ParseStream<'_>| items(input, &mut tools, errors)).parse2(body.stream()).ok()?;
    if tools.is_empty() {
        errors.at(&parsed.self_ty, "this `#[toolbox]` block has no tools; put `#[tool]` on a method");
    }
    let mut rebuilt = Group::new(Delimiter::Brace, items);
    rebuilt.set_span(body.span());
    Some(ImplBlock {
        item: quote!(#(#header)* #rebuilt),
        generics: parsed.generics,
        self_ty: *parsed.self_ty,
        krate,
        tools,
    })
}

/// Collects the `#[tool]` methods, and passes every other token through.
fn items(input: ParseStream<'_>, tools: &mut Vec<Tool>, errors: &mut Errors) -> syn::Result<TokenStream> {
    let mut items = TokenStream::new();
    while !input.is_empty() {
        if input.fork().parse::<Function>().is_err() {
            items.extend([input.parse::<TokenTree>()?]);
            continue;
        }
        let mut function: Function = input.parse()?;
        let Some(attribute) = take_tool_attribute(&mut function, errors) else {
            function.to_tokens(&mut items);
            continue;
        };
        let keys = match &attribute.meta {
            Meta::Path(_) => TokenStream::new(),
            Meta::List(list) => list.tokens.clone(),
            Meta::NameValue(pair) => pair.value.to_token_stream(),
        };
        let (path, marker) = (attribute.path(), format_ident!("{METHOD_MARKER}"));
        function.attrs.push(parse_quote!(#[#path(#marker)]));
        let tool = tool(function, keys, path.span(), Place::Toolbox, errors);
        tool.function.to_tokens(&mut items);
        tools.push(tool);
    }
    Ok(items)
}
