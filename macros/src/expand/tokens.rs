//! Spans, and the pieces of generated code that several parts use.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use crate::idents::replace_idents;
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
    let ty = beside_function(tool, &argument.ty);
    let (first, last) = ends(&argument.ty);
    let member = Ident::new(member, last);
    quote_spanned!(first=> __tw::Probe::<#ty>::#member)
}

/// The function's lifetimes are not in scope beside it, and can be inferred.
pub fn beside_function(tool: &Tool, ty: impl ToTokens) -> TokenStream {
    let lifetimes: Vec<&Ident> = tool.function.sig.generics.lifetimes().map(|param| &param.lifetime.ident).collect();
    replace_idents(ty.into_token_stream(), &|ident, is_lifetime| {
        (is_lifetime && lifetimes.contains(&ident)).then(|| Ident::new("_", ident.span()).into_token_stream())
    })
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

/// Tells flattened arguments apart, even those that are patterns and have no name.
pub fn flattened_key(tool: &Tool, argument: &Argument) -> String {
    let place = tool.arguments.iter().position(|other| std::ptr::eq(other, argument));
    argument.name.as_ref().map_or_else(|| format!("argument {}", place.unwrap_or(0) + 1), ToString::to_string)
}

/// A call to a helper of the runtime, whose errors underline the user's `function`.
pub fn about_function(helper: &str, before: TokenStream, function: &Expr) -> TokenStream {
    let helper = Ident::new(helper, generated_at(function.span()));
    quote_spanned!(helper.span()=> __tw::#helper(#before #function))
}
