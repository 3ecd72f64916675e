//! Spans and token rewriting.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};

use crate::model::{Argument, Tool};

/// The user's location for errors, marked as generated so that their lints pass over it.
pub fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// Generated spans at the first and the last of `tokens`. An expression that starts with one and
/// ends with the other has its errors underline all of `tokens`.
pub fn ends(tokens: impl ToTokens) -> (Span, Span) {
    let spans: Vec<Span> = tokens.into_token_stream().into_iter().map(|token| token.span()).collect();
    let place = |span: Option<&Span>| span.copied().map_or_else(Span::call_site, generated_at);
    (place(spans.first()), place(spans.last()))
}

/// `__tw::Probe::<Type>::MEMBER` for an argument, located at its type.
pub fn probe(tool: &Tool, argument: &Argument, member: &str) -> TokenStream {
    let lifetimes: Vec<&Ident> = tool.function.sig.generics.lifetimes().map(|param| &param.lifetime.ident).collect();
    // The function's lifetimes are not in scope beside it, and can be inferred.
    let ty = replace_idents(argument.ty.to_token_stream(), &|ident, is_lifetime| {
        (is_lifetime && lifetimes.contains(&ident)).then(|| Ident::new("_", ident.span()).into_token_stream())
    });
    let (first, last) = ends(&argument.ty);
    let member = Ident::new(member, last);
    quote_spanned!(first=> __tw::Probe::<#ty>::#member)
}

/// Rewrites identifiers. `replace` is also told whether the identifier names a lifetime.
pub fn replace_idents(tokens: TokenStream, replace: &dyn Fn(&Ident, bool) -> Option<TokenStream>) -> TokenStream {
    let mut after_quote = false;
    let rewrite = |token: TokenTree| {
        let is_quote = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        let is_lifetime = std::mem::replace(&mut after_quote, is_quote);
        match &token {
            TokenTree::Ident(ident) => replace(ident, is_lifetime).unwrap_or_else(|| token.clone().into()),
            TokenTree::Group(group) => {
                let mut rewritten = Group::new(group.delimiter(), replace_idents(group.stream(), replace));
                rewritten.set_span(group.span());
                rewritten.into_token_stream()
            }
            _ => token.into(),
        }
    };
    tokens.into_iter().map(rewrite).collect()
}

/// A constant that must be a `&str`. Every use has this form, so that rustc reports a constant
/// of another type once.
pub fn text(constant: impl ToTokens) -> TokenStream {
    quote!(__tw::text(#constant))
}

/// An argument's default as the type that holds the argument, in one form for the same reason.
pub fn default_value(tool: &Tool, argument: &Argument, default: &TokenStream) -> TokenStream {
    let storage = probe(tool, argument, "STORAGE");
    if default.is_empty() {
        quote!(__tw::type_default(#storage))
    } else {
        quote!(__tw::default_value(#storage, #default))
    }
}
