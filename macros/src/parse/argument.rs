//! One argument, with its docs and helper attributes.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Lit, LitStr, Meta, Pat, PatType, Type, UnOp};

use super::docs::docs;
use super::entries::{Entry, Key, entries};
use crate::errors::Errors;
use crate::idents::find_ident;
use crate::model::{Argument, Keyword, KeywordValue, Role, Text};

const KEYS: [Key; 14] = [
    ("default", "default = 10"),
    ("default_with", "default_with = Utc::now"),
    ("with", "with = Version::parse"),
    ("rename", "rename = \"maxStops\""),
    ("alias", "alias = \"dir\""),
    ("flatten", "flatten"),
    ("minimum", "minimum = 1"),
    ("maximum", "maximum = 100"),
    ("min_length", "min_length = 1"),
    ("max_length", "max_length = 100"),
    ("min_items", "min_items = 1"),
    ("max_items", "max_items = 10"),
    ("pattern", "pattern = \"^[A-Z]{3}$\""),
    ("format", "format = \"date\""),
];

/// Reads an argument, and takes from it the attributes that only the macro understands.
pub fn argument(input: &mut PatType, errors: &mut Errors) -> Argument {
    let name = match &*input.pat {
        Pat::Ident(pat) if pat.by_ref.is_none() && pat.subpat.is_none() => Some(pat.ident.clone()),
        _ => None,
    };
    let spelling = name.as_ref().map(|name| name.unraw().to_string()).unwrap_or_default();
    let mut argument = Argument {
        name,
        key: LitStr::new(spelling.strip_prefix('_').unwrap_or(&spelling), input.pat.span()),
        ty: (*input.ty).clone(),
        cfgs: input.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned().collect(),
        role: Role::Property,
        docs: docs(&input.attrs),
        default: None,
        default_with: None,
        with: None,
        aliases: Vec::new(),
        keywords: Vec::new(),
    };
    let mut keys = TokenStream::new();
    for attr in input.attrs.extract_if(.., |attr| is_helper(attr)) {
        read_helper(&attr, &mut argument, &mut keys, errors);
    }
    apply_keys(&mut argument, entries(keys, "arg", &KEYS, errors), errors);

    if argument.name.is_none() && argument.role == Role::Property {
        errors.at(
            &input.pat,
            "the model needs a name for this argument; write `name: Type`, and take it apart in the body",
        );
        argument.role = Role::Broken;
    }
    if let Some(repair) = refused_type(&argument.ty) {
        errors.at(&argument.ty, repair);
        argument.role = Role::Broken;
    }
    argument
}

/// Whether `attr` is the macro's to consume.
fn is_helper(attr: &Attribute) -> bool {
    ["doc", "arg", "state", "context", "serde", "schemars"].iter().any(|name| attr.path().is_ident(name))
}

fn read_helper(attr: &Attribute, argument: &mut Argument, keys: &mut TokenStream, errors: &mut Errors) {
    let name = attr.path().to_token_stream().to_string();
    match (name.as_str(), &attr.meta) {
        ("arg", Meta::List(list)) => {
            list.tokens.to_tokens(keys);
            keys.extend(quote::quote!(,));
        }
        ("arg", _) => errors.at(attr, "`#[arg]` takes keys, such as `#[arg(default = 10)]`"),
        ("state" | "context", meta) => {
            if argument.role != Role::Property {
                errors.at(attr, "an argument takes one `#[state]` or one `#[context]`; remove this one");
            } else if !matches!(meta, Meta::Path(_)) {
                errors.at(attr, format!("`#[{name}]` takes no keys: the argument's type picks the value"));
            }
            argument.role = if name == "state" { Role::State } else { Role::Context };
        }
        ("serde" | "schemars", _) => errors.at(
            attr,
            format!(
                "`#[{name}]` has no effect on an argument; use `#[arg(..)]`, such as `#[arg(rename = \"maxStops\", \
                 default = 1, maximum = 3)]`"
            ),
        ),
        _ => {}
    }
}

fn apply_keys(argument: &mut Argument, entries: Vec<Entry>, errors: &mut Errors) {
    if argument.role != Role::Property
        && let Some(entry) = entries.first()
    {
        errors.at(&entry.key, "the model does not see state or context; remove `#[arg(..)]`");
        return;
    }
    if let Some(flatten) = entries.iter().find(|entry| entry.name == "flatten") {
        if !flatten.is_bare() {
            flatten.report_usage(errors);
        }
        argument.role = Role::Flattened;
        if let Some(other) = entries.iter().find(|entry| entry.name != "flatten") {
            errors.at(
                &other.key,
                format!(
                    "`{}` does not go with `flatten`; put a serde or schemars attribute on the struct's field",
                    other.name
                ),
            );
        }
        return;
    }
    if entries.iter().any(|entry| entry.name == "default")
        && let Some(second) = entries.iter().find(|entry| entry.name == "default_with")
    {
        errors.at(&second.key, "an argument has one default; remove `default` or `default_with`");
    }
    for entry in entries {
        let (keyword, value) = match entry.name {
            "default" if entry.is_bare() => {
                argument.default = Some(TokenStream::new());
                continue;
            }
            "default" => {
                argument.default = entry.expect(entry.expression(), errors).map(ToTokens::into_token_stream);
                continue;
            }
            "default_with" | "with" => {
                let function =
                    entry.expression().filter(|function| matches!(function, Expr::Path(_) | Expr::Closure(_)));
                match entry.expect(function, errors) {
                    Some(function) if entry.name == "with" => argument.with = Some(function),
                    Some(function) => argument.default_with = Some(function),
                    // Without its function, the type may draw errors of its own.
                    None => argument.role = Role::Broken,
                }
                continue;
            }
            "rename" | "alias" => {
                let key = match entry.text() {
                    Some(Text::Literal(key)) => Some(key),
                    _ => None,
                };
                match entry.expect(key, errors) {
                    Some(key) if entry.name == "alias" => argument.aliases.push(key),
                    Some(key) => argument.key = key,
                    None => {}
                }
                continue;
            }
            "minimum" | "maximum" => (entry.name, number(&entry)),
            "min_length" => ("minLength", count(&entry)),
            "max_length" => ("maxLength", count(&entry)),
            "min_items" => ("minItems", count(&entry)),
            "max_items" => ("maxItems", count(&entry)),
            keyword => (keyword, entry.text().map(KeywordValue::Text)),
        };
        if let Some(value) = entry.expect(value, errors) {
            argument.keywords.push(Keyword { key: entry.key, keyword, value });
        }
    }
}

fn number(entry: &Entry) -> Option<KeywordValue> {
    let expression = entry.expression()?;
    let (sign, magnitude) = match &expression {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => (-1, &*unary.expr),
        other => (1, other),
    };
    let Expr::Lit(literal) = magnitude else {
        return Some(KeywordValue::NumberConstant(Box::new(expression)));
    };
    match &literal.lit {
        Lit::Int(integer) => {
            let value = i128::from(sign) * integer.base10_parse::<i128>().ok()?;
            (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&value).then_some(KeywordValue::Integer(value))
        }
        Lit::Float(float) => {
            let value = f64::from(sign) * float.base10_parse::<f64>().ok()?;
            value.is_finite().then_some(KeywordValue::Float(value))
        }
        _ => None,
    }
}

fn count(entry: &Entry) -> Option<KeywordValue> {
    number(entry).filter(|value| !matches!(value, KeywordValue::Float(_) | KeywordValue::Integer(..0)))
}

/// The repair for a type whose spelling alone rules it out. Rustc judges all the others.
fn refused_type(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Group(group) => refused_type(&group.elem),
        Type::Reference(reference) if reference.mutability.is_some() => Some(
            "a tool's argument cannot be `&mut`; take it by value (`mut name: T`), or put shared state behind a lock",
        ),
        Type::Reference(reference)
            if reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident == "static") =>
        {
            Some("a tool's argument lives only as long as the call; remove `'static`")
        }
        _ => find_ident(ty.to_token_stream(), &|ident| ident == "impl")
            .map(|_| "a tool has one schema, so its arguments cannot be `impl Trait`; name the type"),
    }
}
