//! Doc attributes.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, LitStr, Meta};

use super::entries::ungrouped;
use crate::model::Docs;
use crate::rules::docs::clean;

pub fn docs(attrs: &[Attribute]) -> Docs {
    let mut pieces: Vec<TokenStream> = Vec::new();
    let mut literals: Vec<(String, Span)> = Vec::new();
    for attr in attrs {
        let Meta::NameValue(doc) = &attr.meta else { continue };
        if !doc.path.is_ident("doc") {
            continue;
        }
        let mut piece = ungrouped(doc.value.to_token_stream());
        if let Ok(literal) = syn::parse2::<LitStr>(piece.clone()) {
            let text = without_stars(&literal.value());
            piece = text.to_token_stream();
            literals.push((text, literal.span()));
        }
        pieces.push(piece);
    }
    if literals.len() < pieces.len() {
        return Docs::Included(quote!(::core::concat!(#(#pieces, "\n"),*)));
    }
    let lines: Vec<&str> = literals.iter().map(|(text, _)| text.as_str()).collect();
    let cleaned = clean(&lines.join("\n"));
    if cleaned.text.is_empty() && cleaned.arguments.is_empty() {
        return Docs::None;
    }
    let line_of = |name: &str| {
        let starts_entry = |line: &str| line.trim_start_matches([' ', '*', '-', '+', '`']).starts_with(name);
        let found = literals.iter().rfind(|(text, _)| text.lines().any(starts_entry));
        found.map_or_else(|| attrs[0].span(), |(_, span)| *span)
    };
    let entries = cleaned.arguments.into_iter().map(|entry| {
        let span = line_of(&entry.name);
        (entry, span)
    });
    Docs::Known { text: cleaned.text, entries: entries.collect(), links: cleaned.links }
}

/// Removes the column of `*` that decorates a `/** */` comment.
fn without_stars(comment: &str) -> String {
    let Some((first, rest)) = comment.trim_end().split_once('\n') else {
        return comment.into();
    };
    let lines: Option<Vec<&str>> = rest.lines().map(|line| line.trim_start().strip_prefix('*')).collect();
    lines.map_or_else(|| comment.into(), |lines| format!("{first}\n{}", lines.join("\n")))
}
