//! A `#[toolbox] impl` block.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{ItemImpl, Meta, Path, parse_quote};

use super::docs::docs;
use super::entries::{Entry, Key, entries, ungrouped};
use super::function::{take_tool_attribute, tool};
use super::options::{KEYS as TOOL_KEYS, read_options};
use crate::errors::Errors;
use crate::idents::qualify_associated_types;
use crate::model::{Function, ImplBlock, METHOD_MARKER, Options, Place, Tool};

const BLOCK_KEYS: [Key; 3] =
    [("as_tool", "as_tool = \"pull_request\""), ("part", "part = admin"), ("include", "include(admin, billing)")];

/// The block that `#[toolbox]` stands on, or `None` if the item is no `impl` block.
pub fn impl_block(keys: TokenStream, item: TokenStream, errors: &mut Errors) -> Option<ImplBlock> {
    let known: Vec<Key> = BLOCK_KEYS.into_iter().chain(TOOL_KEYS.into_iter().filter(|key| key.0 != "name")).collect();
    let mut entries = entries(keys, "toolbox", &known, errors);
    let (part, includes) = take_parts(&mut entries, errors);
    let is_one_tool = entries.iter().any(|entry| entry.name == "as_tool");
    for entry in entries.extract_if(.., |entry| !is_one_tool && entry.name != "crate") {
        errors
            .at(&entry.key, format!("`{}` is a key of one tool; put it in a `#[tool]`, or add `as_tool`", entry.name));
    }
    let options = read_options(entries, errors);
    let krate = options.krate.clone();

    // The header is parsed with an empty body, so that no method's body is.
    let mut header: Vec<TokenTree> = ungrouped(item).into_iter().collect();
    let body = header.pop();
    let (Some(TokenTree::Group(body)), Ok(parsed)) = (body, syn::parse2::<ItemImpl>(quote!(#(#header)* {}))) else {
        errors.at(TokenStream::new(), "`#[toolbox]` goes on an `impl` block; use `#[tool]` on a function");
        return None;
    };

    let mut tools = Vec::new();
    let items = (|input: ParseStream<'_>| items(input, &mut tools, errors)).parse2(body.stream()).ok()?;
    if tools.is_empty() {
        errors.at(&parsed.self_ty, "this `#[toolbox]` block has no tools; put `#[tool]` on a method");
    }
    let trait_path = parsed.trait_.as_ref().map(|(path, _)| path.clone());
    if let Some(path) = &trait_path {
        qualify_argument_types(&mut tools, path, body.stream());
    }
    let as_tool = if is_one_tool { Some(one_tool(&parsed, options, &mut tools)) } else { None };
    let mut rebuilt = Group::new(Delimiter::Brace, items);
    rebuilt.set_span(body.span());
    Some(ImplBlock {
        item: quote!(#(#header)* #rebuilt),
        generics: parsed.generics,
        self_ty: *parsed.self_ty,
        trait_path,
        krate,
        part,
        includes,
        as_tool,
        tools,
    })
}

/// Reads and removes `part` and `include`.
fn take_parts(entries: &mut Vec<Entry>, errors: &mut Errors) -> (Option<Ident>, Vec<Ident>) {
    let (mut part, mut includes) = (None, Vec::new());
    for entry in entries.extract_if(.., |entry| matches!(entry.name, "part" | "include")) {
        if entry.name == "part" {
            let name = entry.expect(entry.path().and_then(|path| path.get_ident().cloned()), errors);
            // It is a part all the same, and must not clash with the main block.
            part = Some(name.unwrap_or_else(|| Ident::new("_unnamed", entry.key.span())));
        } else {
            let names =
                entry.words().and_then(|words| words.into_iter().map(|(_, name)| syn::parse2(name).ok()).collect());
            includes = entry.expect(names, errors).unwrap_or_default();
        }
    }
    (part, includes)
}

/// The tool of `as_tool`. Its description stands for those of its actions.
fn one_tool(block: &ItemImpl, options: Options, actions: &mut [Tool]) -> Tool {
    for action in actions {
        action.options.flags.push("short_description");
        action.options.flags.extend(
            options.flags.iter().filter(|flag| matches!(**flag, "undocumented_arguments" | "strict" | "blocking")),
        );
    }
    let name = Ident::new("tool", options.name.as_ref().map_or_else(Span::call_site, Spanned::span));
    Tool {
        function: parse_quote!(fn #name() {}),
        attribute: Span::call_site(),
        place: Place::Block,
        options,
        docs: docs(&block.attrs),
        arguments: Vec::new(),
        callable: false,
        is_mutating: false,
    }
}

/// Outside a trait's `impl`, its `Self::Id` must be written `<Self as Trait>::Id`.
fn qualify_argument_types(tools: &mut [Tool], path: &Path, body: TokenStream) {
    let tokens: Vec<String> = body.into_iter().map(|token| token.to_string()).collect();
    let names: Vec<&str> = tokens.windows(2).filter(|pair| pair[0] == "type").map(|pair| pair[1].as_str()).collect();
    for argument in tools.iter_mut().flat_map(|tool| &mut tool.arguments) {
        if let Ok(ty) = syn::parse2(qualify_associated_types(argument.ty.to_token_stream(), path, &names)) {
            argument.ty = ty;
        }
    }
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
