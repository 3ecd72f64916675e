//! The rules that need a type or a constant, as `const` items for rustc to judge. `cargo check`
//! evaluates items, but not inline `const` blocks.

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, GenericParam};

use super::tokens::{ends, probe, text};
use crate::check::{description_message, suggest, undocumented_message};
use crate::idents::{find_ident, replace_idents};
use crate::model::{Argument, Docs, ImplBlock, Role, Text, Tool};
use crate::rules::names::TOOL_NAME_RULE;

struct Assertions<'a> {
    block: Option<&'a ImplBlock>,
    items: TokenStream,
}

pub fn assertions(tool: &Tool, block: Option<&ImplBlock>) -> TokenStream {
    let mut assertions = Assertions { block, items: TokenStream::new() };
    assertions.constants(tool);
    assertions.strict_arguments(tool);
    assertions.required_in_examples(tool);
    assertions.shared_keys(tool);
    assertions.items
}

impl Assertions<'_> {
    fn constants(&mut self, tool: &Tool) {
        let (options, ident) = (&tool.options, &tool.function.sig.ident);
        if let Some(Text::Constant(name)) = &options.name {
            let message = format!("the API refuses this name for the tool `{ident}`; {TOOL_NAME_RULE}");
            let value = text(name);
            self.refuse(quote!(!__tw::is_tool_name(#value)), name, &message, &[]);
        }
        let description = match (&options.description, &tool.docs) {
            (Some(Text::Constant(constant)), _) => Some((text(constant), constant.clone())),
            (None, Docs::Included(docs)) => Some((docs.clone(), ident.to_token_stream())),
            _ => None,
        };
        if !options.has("short_description")
            && let Some((value, place)) = description
        {
            self.refuse(quote!(__tw::is_short(#value)), place, &description_message(tool, "too short"), &[]);
        }
        if let Docs::Included(docs) = &tool.docs
            && !options.has("undocumented_arguments")
        {
            for argument in tool.properties().filter(|argument| matches!(argument.docs, Docs::None)) {
                let key = &argument.key;
                let name = argument.name.as_ref().map(|name| syn::ext::IdentExt::unraw(name).to_string());
                let unlisted = quote!(!__tw::may_list(#docs, #key) && !__tw::may_list(#docs, #name));
                self.refuse(unlisted, &argument.name, &undocumented_message(tool, argument), &argument.cfgs);
            }
        }
    }

    fn strict_arguments(&mut self, tool: &Tool) {
        if !tool.options.has("strict") {
            return;
        }
        let is_sent = |argument: &&Argument| matches!(argument.role, Role::Property | Role::Flattened);
        for argument in tool.arguments.iter().filter(is_sent).filter(|argument| argument.with.is_none()) {
            let message = format!(
                "strict mode cannot express a map or any-JSON value, which argument `{}` of tool `{}` is; take a list \
                 of key and value structs, such as `Vec<Entry>`, or remove `strict`",
                argument.key.value(),
                tool.label()
            );
            self.refuse(probe(tool, argument, "IS_FREE_FORM"), &argument.ty, &message, &argument.cfgs);
        }
    }

    fn required_in_examples(&mut self, tool: &Tool) {
        let keys: Vec<String> = tool.properties().map(|argument| argument.key.value()).collect();
        for example in &tool.options.examples {
            // A misspelt key has its own error, and counts as the key that was meant.
            let given: Vec<String> = example.keys.iter().filter_map(|key| suggest(&key.value(), &keys).1).collect();
            for argument in tool.properties().filter(|argument| !argument.has_default()) {
                let key = argument.key.value();
                if !given.contains(&key) && !example.keys.iter().any(|written| written.value() == key) {
                    let message = format!("this example lacks `{key}`, which tool `{}` requires; add it", tool.label());
                    let is_option = probe(tool, argument, "IS_OPTION");
                    self.refuse(quote!(!#is_option), &example.object, &message, &argument.cfgs);
                }
            }
        }
    }

    /// Compares each of an action's arguments with the first of that key. `build()` judges the types that this cannot.
    fn shared_keys(&mut self, action: &Tool) {
        let Some(ImplBlock { as_tool: Some(whole), tools, .. }) = self.block else { return };
        let is_plain = |argument: &&Argument| argument.with.is_none() && argument.cfgs.is_empty();
        let earlier = tools.iter().take_while(|other| !std::ptr::eq(*other, action));
        let earlier = earlier.filter(|other| !other.function.attrs.iter().any(|attr| attr.path().is_ident("cfg")));
        for argument in action.properties().filter(is_plain) {
            let key = argument.key.value();
            let first = earlier.clone().find_map(|other| {
                Some((other, other.properties().filter(is_plain).find(|same| same.key.value() == key)?))
            });
            let Some((other, same)) = first else { continue };
            let message = format!(
                "in tool `{}`, action `{}` takes `{key}` as another type; use one type, or give this argument another \
                 key with `#[arg(rename = \"...\")]`",
                whole.label(),
                other.label()
            );
            let (one, other) = (probe(action, argument, "JSON_TYPE"), probe(other, same, "JSON_TYPE"));
            self.refuse(quote!(__tw::differ(#one, #other)), &argument.ty, &message, &[]);
        }
    }

    /// Fails the build with `message`, at `place`, if `condition` holds.
    fn refuse(&mut self, condition: TokenStream, place: impl ToTokens, message: &str, cfgs: &[Attribute]) {
        let Some(condition) = self.outside_impl(condition) else { return };
        let (first, last) = ends(place);
        let mut message = Group::new(Delimiter::Parenthesis, quote!("{}", #message));
        message.set_span(last);
        let panic = quote_spanned!(first=> ::core::panic! #message);
        self.items.extend(quote!(#(#cfgs)* const _: () = if #condition { #panic };));
    }

    /// `tokens` as they read outside the `impl` block, or `None` if they depend on its
    /// parameters. `build()` checks those.
    fn outside_impl(&self, tokens: TokenStream) -> Option<TokenStream> {
        let Some(ImplBlock { generics, self_ty, .. }) = self.block else { return Some(tokens) };
        let tokens = replace_idents(tokens, &|ident, _| (ident == "Self").then(|| self_ty.to_token_stream()));
        let is_parameter = |ident: &syn::Ident| {
            generics.params.iter().any(|param| match param {
                GenericParam::Type(param) => param.ident == *ident,
                GenericParam::Const(param) => param.ident == *ident,
                GenericParam::Lifetime(param) => param.lifetime.ident == *ident,
            })
        };
        if find_ident(tokens.clone(), &is_parameter).is_some() { None } else { Some(tokens) }
    }
}
