//! The static table that describes a tool to the runtime.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::handler::handler;
use super::tokens::{about_function, beside_function, default_value, ends, flattened_key, probe, text};
use crate::model::{Argument, Docs, ImplBlock, Keyword, KeywordValue, Place, Role, Text, Tool};

pub fn spec(tool: &Tool, block: Option<&ImplBlock>) -> TokenStream {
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
    let handler = handler(tool, block);

    let mut extras = TokenStream::new();
    if let Docs::Included(docs) = &tool.docs {
        extras.extend(quote!(included_docs: || __tw::clean(#docs),));
    }
    if options.name.is_some() && tool.place != Place::Block {
        let function = format!("::{}", syn::ext::IdentExt::unraw(&tool.function.sig.ident));
        extras.extend(quote!(function: ::core::concat!(::core::module_path!(), #function),));
    }
    let links = links(tool);
    if !links.is_empty() {
        extras.extend(quote!(links: &[#(#links),*],));
    }
    if !links.is_empty() || may_link_at_run_time(tool) {
        extras.extend(quote!(follows_links: __tw::Links::ON,));
    }
    if options.has("strict") {
        extras.extend(quote!(strict: __tw::Strict::ON,));
    }
    if options.has("blocking") {
        extras.extend(quote!(blocking: __tw::Blocking::ON, as_task: __tw::AsTask::ON,));
    }
    if tool.is_mutating {
        extras.extend(quote!(is_mutating: true,));
    }
    if options.has("output_schema")
        && let syn::ReturnType::Type(_, returned) = &tool.function.sig.output
    {
        let ty = beside_function(tool, returned);
        extras.extend(
            quote_spanned!(ends(returned).0=> output_schema: || __tw::Probe::<#ty>::NEW.parts().value.output_schema(),),
        );
    }
    if let Some(timeout) = options.timeout_ms {
        extras.extend(quote!(timeout: __tw::Some(__tw::Timeout::new(::core::time::Duration::from_millis(#timeout))),));
    }
    if !options.callers.is_empty() {
        let callers = &options.callers;
        extras.extend(quote!(callers: &[#(#callers),*],));
    }
    if !options.examples.is_empty() {
        let examples = options.examples.iter().map(|example| &example.object);
        extras.extend(quote!(examples: &[#(|| __tw::json!(#examples)),*],));
    }
    if !options.asks.is_empty() || !options.not_for.is_empty() {
        let (asks, not_for) = (options.asks.iter().map(text), options.not_for.iter().map(text));
        extras.extend(quote!(asks: &[#(#asks),*], not_for: &[#(#not_for),*],));
    }
    let extras = if extras.is_empty() {
        quote!(__tw::None)
    } else {
        quote!(__tw::Some(&__tw::Extras { #extras ..__tw::Extras::NONE }))
    };
    let flags = flags(tool);
    quote! {
        __tw::Spec {
            name: #name,
            description: #description,
            #location,
            parameters: &[#(#arguments),*],
            run: #handler,
            flags: #flags,
            extras: #extras,
        }
    }
}

fn flags(tool: &Tool) -> TokenStream {
    let mut flags = tool.options.flags.clone();
    // These two bring code, so they are among the extras.
    flags.retain(|flag| !["strict", "blocking"].contains(flag));
    if flags.is_empty() {
        return quote!(__tw::Flags::NONE);
    }
    flags.sort_unstable();
    flags.dedup();
    let flags = flags.iter().map(|flag| format_ident!("{flag}"));
    quote!(__tw::Flags { #(#flags: true,)* ..__tw::Flags::NONE })
}

/// Those in the docs that the model reads.
fn links(tool: &Tool) -> Vec<TokenStream> {
    let mut all = Vec::new();
    if let Docs::Known { links, entries, .. } = &tool.docs {
        for (text, path) in links {
            // Beside a `description`, only the `# Arguments` list is sent.
            if tool.options.description.is_none() || entries.iter().any(|(entry, _)| entry.text.contains(text)) {
                all.push(quote!((#text, #path)));
            }
        }
    }
    for argument in tool.properties() {
        if let Docs::Known { links, .. } = &argument.docs {
            all.extend(links.iter().map(|(text, path)| quote!((#text, #path))));
        }
    }
    all
}

/// Whether the description may hold a link that only the runtime reads: it is not known here, or keeps its brackets.
fn may_link_at_run_time(tool: &Tool) -> bool {
    match (&tool.options.description, &tool.docs) {
        (Some(Text::Literal(text)), _) => text.value().contains("[`"),
        (None, Docs::Known { text, .. }) => text.contains("[`"),
        (None, Docs::None) => false,
        (Some(Text::Constant(_)), _) | (None, Docs::Included(_)) => true,
    }
}

fn doc(docs: &Docs) -> TokenStream {
    match docs {
        Docs::None => quote!(__tw::Doc::Text("")),
        Docs::Known { text, .. } => quote!(__tw::Doc::Text(#text)),
        Docs::Included(docs) => quote!(__tw::Doc::Markdown(|| __tw::clean(#docs))),
    }
}

fn argument(tool: &Tool, argument: &Argument) -> Option<TokenStream> {
    let cfgs = &argument.cfgs;
    let (schema, shared) = (probe(tool, argument, "SCHEMA"), probe(tool, argument, "SHARED"));
    let parameter = match argument.role {
        Role::Broken => return None,
        Role::State => quote!(State(#shared)),
        Role::Context => quote!(Context(#shared)),
        Role::Flattened => {
            let key = flattened_key(tool, argument);
            quote!(Flattened(#key, #schema, __tw::Syntax::FULL))
        }
        Role::Property => property(tool, argument),
    };
    Some(quote!(#(#cfgs)* __tw::Parameter::#parameter))
}

fn property(tool: &Tool, argument: &Argument) -> TokenStream {
    let description = match &argument.docs {
        Docs::Known { text, .. } => text,
        Docs::None => tool.listed_description(argument).unwrap_or_default(),
        Docs::Included(_) => "",
    };
    let text = format!("{}\n{description}", argument.key.value());
    let optional = if argument.has_default() { quote!(true) } else { probe(tool, argument, "IS_OPTION") };
    let schema = match &argument.with {
        Some(function) => {
            let schema = about_function("schema_of_parameter", quote!(__tw_generator,), function);
            quote!(|__tw_generator| #schema)
        }
        None => probe(tool, argument, "SCHEMA"),
    };
    let has_pattern = argument.keywords.iter().any(|keyword| keyword.keyword == "pattern");
    let syntax = if has_pattern || argument.with.is_some() {
        quote!(__tw::Some(__tw::Syntax::FULL))
    } else {
        probe(tool, argument, "SYNTAX")
    };
    let extras = property_extras(tool, argument);
    quote!(Property(__tw::Property { text: #text, optional: #optional, schema: #schema, syntax: #syntax, extras: #extras }))
}

fn property_extras(tool: &Tool, argument: &Argument) -> TokenStream {
    let name = argument.name.as_ref().map(|name| syn::ext::IdentExt::unraw(name).to_string());
    let name = name.filter(|name| *name != argument.key.value()).map(|name| quote!(__tw::Some(#name)));
    let included_docs = match &argument.docs {
        Docs::Included(docs) => Some(quote!(__tw::Some(|| __tw::clean(#docs)))),
        _ => None,
    };
    let keywords: Vec<TokenStream> = argument.keywords.iter().map(keyword).chain(default(tool, argument)).collect();
    let aliases = &argument.aliases;
    if name.is_none() && included_docs.is_none() && keywords.is_empty() && aliases.is_empty() {
        return quote!(__tw::None);
    }
    let [name, included_docs] = [name, included_docs].map(|field| field.unwrap_or_else(|| quote!(__tw::None)));
    quote!(__tw::Some(&__tw::PropertyExtras {
        name: #name,
        aliases: &[#(#aliases),*],
        included_docs: #included_docs,
        keywords: &[#(#keywords),*],
    }))
}

/// After `with`, a default is not in the form that the model sends, so it is not shown.
fn default(tool: &Tool, argument: &Argument) -> Option<TokenStream> {
    let storage = probe(tool, argument, "STORAGE");
    let (keyword, value) = match (&argument.default, &argument.default_with) {
        _ if argument.with.is_some() => return None,
        (Some(default), _) => (quote!("default"), default_value(tool, argument, default)),
        (None, Some(function)) => {
            (quote!(__tw::DEFAULT_WITH), about_function("default_with", quote!(#storage,), function))
        }
        (None, None) => return None,
    };
    Some(quote!((#keyword, || #storage.shown(#value))))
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
