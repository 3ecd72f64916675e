//! The closure that reads a call's arguments and runs the function.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ReturnType;

use super::tokens::{default_value, flattened_key, generated_at, probe};
use crate::model::{Argument, Place, Role, Tool};

pub fn handler(tool: &Tool) -> TokenStream {
    let sig = &tool.function.sig;
    let mut reads = TokenStream::new();
    let mut passed: Vec<TokenStream> = Vec::new();
    if sig.receiver().is_some() {
        reads.extend(quote!(let __tw_self = __tw_input.receiver::<Self>();));
        passed.push(quote!(__tw::checked(__tw_self)));
    }
    for (index, argument) in tool.arguments.iter().enumerate() {
        let local = format_ident!("__tw_{index}");
        if let Some((read, pass)) = read_and_pass(tool, argument, &local) {
            let cfgs = &argument.cfgs;
            reads.extend(quote!(#(#cfgs)* let mut #local = #read;));
            passed.push(quote!(#(#cfgs)* #pass));
        }
    }
    let finish = if tool.callable { call(tool, &passed) } else { quote!(__tw::REFUSED) };

    // Rustc reports a future that is not `Send` here: at the function's name.
    quote_spanned! {generated_at(sig.ident.span())=>
        |__tw_input| __tw::future_must_be_send(async move {
            #reads
            if __tw_input.is_refused() {
                return __tw::REFUSED;
            }
            #finish
        })
    }
}

/// The expression that fills `local`, and the one that gives it to the function.
fn read_and_pass(tool: &Tool, argument: &Argument, local: &Ident) -> Option<(TokenStream, TokenStream)> {
    let (key, storage, lend) = (&argument.key, probe(tool, argument, "STORAGE"), probe(tool, argument, "lend"));
    let (lent, own_type) = (quote!(#lend(&mut #local)), probe(tool, argument, "NEW"));
    Some(match (argument.role, &argument.default) {
        (Role::Broken, _) => return None,
        (Role::State, _) => (quote!(__tw_input.state(#own_type)), quote!(__tw::checked(#local))),
        (Role::Context, _) => (quote!(__tw_input.context(#own_type)), quote!(__tw::checked(#local))),
        (Role::Flattened, _) => {
            let key = flattened_key(tool, argument);
            (quote!(__tw_input.flattened(#key, #storage)), lent)
        }
        (Role::Property, None) => (quote!(__tw_input.argument(#key, #storage)), lent),
        (Role::Property, Some(default)) => {
            let default = default_value(tool, argument, default);
            let read = quote! {
                if __tw_input.has(#key) { __tw_input.argument(#key, #storage) } else { __tw::Some(#default) }
            };
            (read, lent)
        }
    })
}

fn call(tool: &Tool, passed: &[TokenStream]) -> TokenStream {
    let sig = &tool.function.sig;
    let mut name = sig.ident.clone();
    name.set_span(generated_at(name.span()));
    let owner = if tool.place == Place::Toolbox { quote!(Self::) } else { quote!() };
    let wait = sig.asyncness.map(|_| quote!(.await));
    let returned = match &sig.output {
        ReturnType::Type(_, ty) => ty.to_token_stream(),
        ReturnType::Default => name.to_token_stream(),
    };
    let deprecated = tool.function.attrs.iter().find(|attr| attr.path().is_ident("deprecated"));
    let allow = deprecated.map(|_| quote!(#[allow(deprecated)]));
    let call = quote!(#owner #name(#(#passed),*) #wait);
    // `!` has no alias, and gives rustc nothing to choose a conversion by.
    if returned.to_string() == "!" {
        return quote!(#allow #call;);
    }
    let (at_value, at_error) = blame(returned);
    let to_output = quote_spanned!(at_value=> __tw_parts.value.to_output());
    let to_error = quote_spanned!(at_error=> __tw_parts.error().to_error());
    quote! {
        #allow
        let __tw_returned = #call;
        let __tw_parts = __tw::Probe::of(&__tw_returned).parts();
        __tw_parts.convert(__tw_returned, #to_output, #to_error)
    }
}

/// The tokens of a return type that most likely name its value and its error. Rustc underlines
/// only one token for a method's bound.
fn blame(returned: TokenStream) -> (Span, Span) {
    let tokens: Vec<TokenTree> = returned.into_iter().collect();
    let last_name = |tokens: &[TokenTree]| {
        let name = tokens.iter().rfind(|token| !matches!(token, TokenTree::Punct(_)));
        generated_at(name.map_or_else(Span::call_site, TokenTree::span))
    };
    let before_comma = tokens.split(|token| token.to_string() == ",").next().unwrap_or_default();
    (last_name(before_comma), last_name(&tokens))
}
