//! The closure that reads a call's arguments and runs the function.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ReturnType;

use super::tokens::{about_function, default_value, flattened_key, generated_at, probe};
use crate::model::{Argument, ImplBlock, Role, Tool};

pub fn handler(tool: &Tool, block: Option<&ImplBlock>) -> TokenStream {
    let sig = &tool.function.sig;
    let mut reads = TokenStream::new();
    let mut passed: Vec<TokenStream> = Vec::new();
    // The value is taken last, and only for a call that will run.
    let mut take = TokenStream::new();
    if sig.receiver().is_some() && block.is_some_and(ImplBlock::may_take_turns) {
        take = quote!(let mut __tw_self = __tw_input.held::<Self>(););
        passed.push(if tool.is_mutating {
            quote!(__tw::lend_mut(&mut __tw_self))
        } else {
            quote!(__tw::lend(&mut __tw_self))
        });
    } else if sig.receiver().is_some() {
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
    let finish = if tool.callable { call(tool, block, &passed) } else { quote!(__tw::REFUSED) };

    // Rustc reports a future that is not `Send` here: at the function's name.
    quote_spanned! {generated_at(sig.ident.span())=>
        |__tw_input| __tw::future_must_be_send(async move {
            #reads
            #take
            if __tw_input.is_refused() {
                return __tw::REFUSED;
            }
            #finish
        })
    }
}

/// The expression that fills `local`, and the one that gives it to the function.
fn read_and_pass(tool: &Tool, argument: &Argument, local: &Ident) -> Option<(TokenStream, TokenStream)> {
    let (storage, lend) = (probe(tool, argument, "STORAGE"), probe(tool, argument, "lend"));
    let (lent, own_type) = (quote!(#lend(&mut #local)), probe(tool, argument, "NEW"));
    Some(match argument.role {
        Role::Broken => return None,
        Role::State => (quote!(__tw_input.state(#own_type)), quote!(__tw::checked(#local))),
        Role::Context => (quote!(__tw_input.context(#own_type)), quote!(__tw::checked(#local))),
        Role::Flattened => {
            let key = flattened_key(tool, argument);
            (stored(tool, quote!(__tw_input.flattened(#key, #storage))), lent)
        }
        Role::Property => (stored(tool, read_property(tool, argument)), lent),
    })
}

/// A value with a destructor cannot be lent as `&'a Type<'a>`, which only a named lifetime can ask for.
fn stored(tool: &Tool, read: TokenStream) -> TokenStream {
    if tool.function.sig.generics.lifetimes().next().is_some() { read } else { quote!(__tw::Storage::new(#read)) }
}

fn read_property(tool: &Tool, argument: &Argument) -> TokenStream {
    let (key, storage) = (&argument.key, probe(tool, argument, "STORAGE"));
    let read = match &argument.with {
        Some(function) => {
            let is_option = probe(tool, argument, "IS_OPTION");
            let convert = about_function("convert", quote!(__tw_input, #key, #storage,), function);
            quote!(if #is_option && !__tw_input.has(#key) { #storage.absent() } else { #convert })
        }
        None => quote!(__tw_input.argument(#key, #storage)),
    };
    let default = match (&argument.default, &argument.default_with) {
        (Some(default), _) => default_value(tool, argument, default),
        (None, Some(function)) => about_function("default_with", quote!(#storage,), function),
        (None, None) => return read,
    };
    quote!(if __tw_input.has(#key) { #read } else { __tw::Some(#default) })
}

fn call(tool: &Tool, block: Option<&ImplBlock>, passed: &[TokenStream]) -> TokenStream {
    let sig = &tool.function.sig;
    let mut name = sig.ident.clone();
    name.set_span(generated_at(name.span()));
    let owner = match block.map(|block| &block.trait_path) {
        Some(Some(path)) => quote!(<Self as #path>::),
        Some(None) => quote!(Self::),
        None => quote!(),
    };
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
