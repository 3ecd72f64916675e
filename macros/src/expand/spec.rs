//! The static table that describes a tool to the runtime.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::handler::handler;
use super::tokens::{default_value, flattened_key, probe, text};
use crate::model::{Argument, Docs, Keyword, KeywordValue, Role, Tool};

pub fn spec(tool: &Tool) -> TokenStream {
    let options = &tool.options;
    let name = tool.name().map_or_else(|| text(&options.name), ToTokens::into_token_stream);
    let description = match &options.description {
        Some(description) => {
            let description = text(description);
            quote!(__tw::Doc::Text(#description))
        }
        None => doc(&tool.docs),
    };
    let location = quote_spanned!(tool.attribute=> file: ::core::file!(), line: ::core::line!());
    let arguments = tool.arguments.iter().filter_map(|argument| self::argument(tool, argument));
    let handler = handler(tool);

    let mut rest = TokenStream::new();
    if let Docs::Included(docs) = &tool.docs {
        rest.extend(quote!(included_docs: #docs,));
    }
    if !options.flags.is_empty() {
        let mut flags = options.flags.clone();
        flags.sort_unstable();
        flags.dedup();
        let flags = flags.iter().map(|flag| format_ident!("{flag}"));
        rest.extend(quote!(flags: __tw::Flags { #(#flags: true,)* ..__tw::Flags::NONE },));
    }
    if let Some(timeout) = options.timeout_ms {
        rest.extend(quote!(timeout_ms: #timeout,));
    }
    if !options.callers.is_empty() {
        let callers = &options.callers;
        rest.extend(quote!(callers: &[#(#callers),*],));
    }
    if !options.examples.is_empty() {
        let examples = options.examples.iter().map(|example| &example.object);
        rest.extend(quote!(examples: &[#(|| __tw::json!(#examples)),*],));
    }
    quote! {
        __tw::Spec {
            name: #name,
            description: #description,
            #location,
            parameters: &[#(#arguments),*],
            run: #handler,
            #rest
            ..__tw::Spec::BLANK
        }
    }
}

fn doc(docs: &Docs) -> TokenStream {
    match docs {
        Docs::None => quote!(__tw::Doc::Text("")),
        Docs::Known { text, .. } => quote!(__tw::Doc::Text(#text)),
        Docs::Included(docs) => quote!(__tw::Doc::Markdown(#docs)),
    }
}

fn argument(tool: &Tool, argument: &Argument) -> Option<TokenStream> {
    let Argument { cfgs, key, .. } = argument;
    let (schema, shared) = (probe(tool, argument, "SCHEMA"), probe(tool, argument, "SHARED"));
    let parameter = match argument.role {
        Role::Broken => return None,
        Role::State => quote!(State(#shared)),
        Role::Context => quote!(Context(#shared)),
        Role::Flattened => {
            let key = flattened_key(tool, argument);
            quote!(Flattened(#key, #schema))
        }
        Role::Property => {
            let description = match (&argument.docs, tool.listed_description(argument)) {
                (Docs::None, Some(listed)) => quote!(__tw::Doc::Text(#listed)),
                (docs, _) => doc(docs),
            };
            let name = argument.name.as_ref().map(|name| syn::ext::IdentExt::unraw(name).to_string());
            let optional = match argument.default {
                Some(_) => quote!(true),
                None => probe(tool, argument, "IS_OPTION"),
            };
            let default = argument.default.iter().map(|default| {
                let (storage, value) = (probe(tool, argument, "STORAGE"), default_value(tool, argument, default));
                quote!(("default", || #storage.shown(#value)))
            });
            let keywords = argument.keywords.iter().map(keyword).chain(default);
            quote! {
                Property(__tw::Property {
                    name: #name,
                    key: #key,
                    description: #description,
                    optional: #optional,
                    schema: #schema,
                    keywords: &[#(#keywords),*],
                })
            }
        }
    };
    Some(quote!(#(#cfgs)* __tw::Parameter::#parameter))
}

fn keyword(Keyword { keyword, value, .. }: &Keyword) -> TokenStream {
    let value = match value {
        KeywordValue::Integer(integer) => match i64::try_from(*integer) {
            Ok(signed) => Literal::i64_suffixed(signed).into_token_stream(),
            Err(_) => Literal::u64_suffixed(*integer as u64).into_token_stream(),
        },
        KeywordValue::Float(float) => Literal::f64_suffixed(*float).into_token_stream(),
        KeywordValue::NumberConstant(constant) => return quote!((#keyword, || __tw::number(#constant))),
        KeywordValue::Text(value) => text(value),
    };
    quote!((#keyword, || __tw::Value::from(#value)))
}
