//! Finds and rewrites the identifiers in tokens.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Path;

/// The first identifier in `tokens` that `is_wanted` picks.
pub fn find_ident(tokens: TokenStream, is_wanted: &dyn Fn(&Ident) -> bool) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) => is_wanted(&ident).then_some(ident),
        TokenTree::Group(group) => find_ident(group.stream(), is_wanted),
        _ => None,
    })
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

/// Rewrites `Self::Name` as `<Self as Trait>::Name`, for each of `names`.
pub fn qualify_associated_types(tokens: TokenStream, trait_path: &Path, names: &[&str]) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut qualified = TokenStream::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_named = || tokens.get(index + 3).is_some_and(|name| names.contains(&name.to_string().as_str()));
        match token {
            TokenTree::Ident(own) if own == "Self" && is_named() => qualified.extend(quote!(<#own as #trait_path>)),
            TokenTree::Group(group) => {
                let mut inner =
                    Group::new(group.delimiter(), qualify_associated_types(group.stream(), trait_path, names));
                inner.set_span(group.span());
                inner.to_tokens(&mut qualified);
            }
            _ => token.to_tokens(&mut qualified),
        }
    }
    qualified
}
