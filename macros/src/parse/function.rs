//! A function and its signature.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, GenericParam, Receiver, ReceiverKind, ReturnType, Safety, Signature, Type};

use super::argument::argument;
use super::docs::docs;
use super::options::options;
use crate::errors::Errors;
use crate::idents::find_ident;
use crate::model::{Argument, Function, Place, Role, Tool};

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self {
            attrs: input.call(Attribute::parse_outer)?,
            vis: input.parse()?,
            sig: input.parse()?,
            body: input.parse::<TokenTree>()?.into(),
        })
    }
}

/// The tool that `#[tool]` stands on, or `None` if the item is no function.
pub fn free_function(keys: TokenStream, item: TokenStream, errors: &mut Errors) -> Option<Tool> {
    let Ok(mut function) = syn::parse2::<Function>(item.clone()) else {
        let repair = if item.into_iter().any(|token| token.to_string() == "impl") {
            "use `#[toolbox]` on an `impl` block, and `#[tool]` on its methods"
        } else {
            "move it to an `fn` or `async fn`"
        };
        errors.at(TokenStream::new(), format!("`#[tool]` goes on a function; {repair}"));
        return None;
    };
    if let Some(second) = take_tool_attribute(&mut function, errors) {
        errors.at(second, REPEATED);
    }
    let own_type = find_ident(function.sig.to_token_stream(), &|ident| ident == "self" || ident == "Self");
    // `self::Type` is a path, not a receiver.
    let own_type = own_type.filter(|ident| ident == "Self" || function.sig.receiver().is_some());
    let place = match own_type {
        Some(ident) => {
            errors.at(ident, "a `#[tool]` method needs `#[toolbox]` on its `impl` block");
            Place::BareImpl
        }
        None if function.body.to_string() == ";" && find_ident(keys.clone(), &|key| key == "external").is_none() => {
            errors.at(
                &function.sig.ident,
                "a tool needs a body; put `#[tool]` on a function that has one, or mark it `external`",
            );
            Place::BareImpl
        }
        None => Place::Free,
    };
    Some(tool(function, keys, Span::call_site(), place, errors))
}

const REPEATED: &str = "`#[tool]` is given twice; put all the keys in one";

/// Removes every `#[tool]` from `function`, and returns the first.
pub fn take_tool_attribute(function: &mut Function, errors: &mut Errors) -> Option<Attribute> {
    let is_tool = |attr: &mut Attribute| attr.path().segments.last().is_some_and(|last| last.ident == "tool");
    let mut found = function.attrs.extract_if(.., is_tool);
    let first = found.next();
    for again in found {
        errors.at(again, REPEATED);
    }
    first
}

pub fn tool(mut function: Function, keys: TokenStream, attribute: Span, place: Place, errors: &mut Errors) -> Tool {
    let options = options(keys, errors);
    let mut callable = check_signature(&function.sig, errors).is_ok();
    let parameters: Vec<syn::Ident> = (function.sig.generics.type_params().map(|param| param.ident.clone()))
        .chain(function.sig.generics.const_params().map(|param| param.ident.clone()))
        .collect();
    let mut arguments = Vec::new();
    let mut is_mutating = false;
    for input in &mut function.sig.inputs {
        match input {
            FnArg::Receiver(receiver) => match borrow_of(receiver) {
                Some(borrow) => is_mutating = borrow == Borrow::Mutable,
                None if place == Place::Toolbox => {
                    errors.at(receiver, "a tool method is called many times, so it takes `&self` or `&mut self`");
                    callable = false;
                }
                None => {}
            },
            FnArg::Typed(input) => {
                let mut argument = argument(input, errors);
                if find_ident(argument.ty.to_token_stream(), &|ident| parameters.contains(ident)).is_some() {
                    argument.role = Role::Broken;
                }
                callable &= argument.role != Role::Broken;
                arguments.push(argument);
            }
        }
    }
    if options.has("external") {
        give_empty_body(&mut function, &arguments, errors);
    }
    if !callable || place == Place::BareImpl {
        // Nothing will call it, and that is the reported mistake's doing.
        function.attrs.push(syn::parse_quote!(#[allow(dead_code)]));
    }
    Tool { docs: docs(&function.attrs), function, attribute, place, options, arguments, callable, is_mutating }
}

/// The function of an `external` tool only declares its arguments. Rust needs a body all the same.
fn give_empty_body(function: &mut Function, arguments: &[Argument], errors: &mut Errors) {
    if function.body.to_string() != ";" {
        errors.at(&function.sig.ident, "an `external` tool does not run here; write `;` in place of its body");
        return;
    }
    if let ReturnType::Type(_, returned) = std::mem::replace(&mut function.sig.output, ReturnType::Default) {
        errors.at(returned, "an `external` tool gets its result from `PausedTurn::answer`; remove the return type");
    }
    let uses = arguments
        .iter()
        .filter_map(|Argument { name, cfgs, .. }| name.as_ref().map(|name| quote!(#(#cfgs)* let _ = #name;)));
    function.body = quote!({ #(#uses)* });
}

/// A signature that no tool can have. Its mistakes have been reported.
struct NotCallable;

fn check_signature(sig: &Signature, errors: &mut Errors) -> Result<(), NotCallable> {
    let mut verdict = Ok(());
    if let Some(param) = sig.generics.params.iter().find(|param| !matches!(param, GenericParam::Lifetime(_))) {
        errors.at(
            param,
            "a tool has one schema, so it cannot have type or const parameters; name the types, or call this function \
             from a tool that does",
        );
        verdict = Err(NotCallable);
    }
    if matches!(sig.safety, Safety::Unsafe(_)) {
        errors.at(
            &sig.safety,
            "a model cannot uphold a safety contract; call this function from a safe tool that checks its input",
        );
        verdict = Err(NotCallable);
    }
    verdict
}

#[derive(PartialEq)]
enum Borrow {
    Shared,
    Mutable,
}

fn borrow_of(receiver: &Receiver) -> Option<Borrow> {
    let mutability = match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => mutability,
        ReceiverKind::Typed(_, ty) => match &**ty {
            Type::Reference(reference) => &reference.mutability,
            _ => return None,
        },
        _ => return None,
    };
    Some(if mutability.is_some() { Borrow::Mutable } else { Borrow::Shared })
}
