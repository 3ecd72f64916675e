//! The schema of a function's arguments.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::fault::Fault;
use super::input_schema::InputSchema;
use super::keywords::{types, union_of};
use super::origin::Origin;
use super::shape::{Shaper, without_null};
use super::syntax::Syntax;
use crate::util::json::{Object, members, object};

pub(crate) struct Argument<'a> {
    pub(crate) key: &'a str,
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    /// `None` if its schema can hold no pattern and no rustdoc.
    pub(crate) syntax: Option<&'static Syntax>,
    pub(crate) is_flattened: bool,
    pub(crate) is_optional: bool,
    /// Its description, and what `#[arg]` adds.
    pub(crate) keywords: Object,
}

/// A struct whose fields stand at the root of the input.
pub(crate) struct Flattened {
    pub(crate) argument: String,
    share: Share,
}

enum Share {
    All,
    /// A struct gets the keys that it lists.
    Only(Vec<String>),
    /// A map gets the keys that no other argument lists.
    Except(Vec<String>),
}

impl Flattened {
    /// The struct's share of the input, which is copied only if other arguments share the root.
    pub(crate) fn share<'a>(&self, input: &'a Value) -> Cow<'a, Value> {
        let (keys, are_own) = match &self.share {
            Share::All => return Cow::Borrowed(input),
            Share::Only(keys) => (keys, true),
            Share::Except(keys) => (keys, false),
        };
        let own = members(input).filter(|(key, _)| keys.contains(key) == are_own);
        Cow::Owned(own.map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

pub(crate) fn schema_for_arguments(
    arguments: &[Argument<'_>],
    faults: &mut Vec<Fault>,
) -> Option<(InputSchema, Vec<Flattened>)> {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let types: Vec<Value> = arguments.iter().map(|argument| (argument.schema)(&mut generator).to_value()).collect();
    let mut document = object([("properties", object([]))]);
    for (argument, schema) in arguments.iter().zip(&types) {
        document["properties"][argument.key] =
            object([("allOf", vec![schema.clone(), argument.keywords.clone().into()].into())]);
    }
    document["$defs"] = generator.take_definitions(false).into();

    let syntax = arguments.iter().find_map(|argument| argument.syntax).unwrap_or(Syntax::PLAIN);
    let mut shaper = Shaper::new(&document, Origin::Derived, syntax, faults)?;
    let mut root = object([("type", "object".into()), ("properties", object([]))]);
    let mut owners: Vec<(String, &str)> = Vec::new();
    let mut maps: Vec<&str> = Vec::new();
    let mut other_keys: Option<Value> = None;
    for (argument, schema) in arguments.iter().zip(&types) {
        let mut part = if argument.is_flattened {
            flattened(&mut shaper, argument, schema)
        } else {
            property(&mut shaper, argument, schema)
        };
        if part["additionalProperties"].is_object() || part.get("patternProperties").is_some() {
            maps.push(argument.key);
        }
        // What a part says of keys that it does not list must not reach the other arguments.
        if let Some(others) = part.as_object_mut().and_then(|part| part.remove("additionalProperties")) {
            other_keys = other_keys.filter(|earlier| earlier != false).or(Some(others));
        }
        for (key, _) in members(&part["properties"]) {
            if root["properties"].get(key).is_some() {
                shaper.faults.push(Fault::new(
                    key,
                    "two arguments have this key; give one another with `#[arg(rename)]` or `#[serde(rename)]`",
                ));
            }
            owners.push((key.clone(), argument.key));
        }
        root = shaper.merge(root, part);
    }
    if let (Some(root), Some(others)) = (root.as_object_mut(), other_keys) {
        root.insert("additionalProperties".into(), others);
    }

    let share = |argument: &Argument<'_>| {
        let keys = |are_own: bool| {
            owners.iter().filter(|(_, owner)| (*owner == argument.key) == are_own).map(|(key, _)| key.clone()).collect()
        };
        let share = match arguments {
            [_] => Share::All,
            _ if maps.contains(&argument.key) => Share::Except(keys(false)),
            _ => Share::Only(keys(true)),
        };
        Flattened { argument: argument.key.to_owned(), share }
    };
    let flattened = arguments.iter().filter(|argument| argument.is_flattened).map(share).collect();
    let schema = InputSchema::from_shaped(shaper.finish(root), Origin::Derived, syntax, faults)?;
    check_defaults(&schema, arguments, faults);
    Some((schema, flattened))
}

/// A default never passes the checker on a call, so it does here.
fn check_defaults(schema: &InputSchema, arguments: &[Argument<'_>], faults: &mut Vec<Fault>) {
    for argument in arguments.iter().filter(|argument| argument.is_optional) {
        // A struct may serialize in another shape than it is read in.
        let default = argument.keywords.get("default").filter(|default| !default.is_object());
        if let Some(problem) = default.and_then(|default| schema.checker.refuses_property(argument.key, default)) {
            faults.push(Fault::new(
                argument.key,
                format!("its default breaks its own constraints ({problem}); change one of them"),
            ));
        }
    }
}

/// An object that holds just this argument.
fn property(shaper: &mut Shaper<'_>, argument: &Argument<'_>, schema: &Value) -> Value {
    let mut schema = shaper.shape(schema, argument.key);
    if argument.is_optional {
        schema = without_null(schema);
    }
    for keyword in argument.keywords.keys() {
        let (wanted, repair): (&[&str], _) = match keyword.as_str() {
            "minimum" | "maximum" => (
                &["integer", "number"],
                "numbers; a string takes `min_length` and `max_length`, a list `min_items` and `max_items`",
            ),
            "minLength" | "maxLength" | "pattern" => {
                (&["string"], "strings; a list takes `min_items` and `max_items`, a number `minimum` and `maximum`")
            }
            "minItems" | "maxItems" => (&["array"], "lists; a string takes `min_length` and `max_length`"),
            _ => continue,
        };
        if !may_be(&schema, wanted) {
            shaper.faults.push(Fault::new(
                argument.key,
                format!("`{keyword}` would check nothing here, since it applies only to {repair}"),
            ));
        }
    }
    let schema = shaper.merge(argument.keywords.clone().into(), schema);
    for (low, high) in [("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")] {
        if schema[high].is_number() && schema[low].as_f64() > schema[high].as_f64() {
            shaper.faults.push(Fault::new(
                argument.key,
                format!(
                    "`{low}` is {} and `{high}` is {}, so no value can pass; correct them",
                    schema[low], schema[high]
                ),
            ));
        }
    }
    let required = if argument.is_optional { &[] } else { std::slice::from_ref(&argument.key) };
    object([("properties", object([(argument.key, schema)])), ("required", required.into())])
}

fn flattened(shaper: &mut Shaper<'_>, argument: &Argument<'_>, schema: &Value) -> Value {
    let schema = shaper.shape(schema, "");
    let schema = shaper.opened(schema);
    if types(&schema) == ["object"] {
        return schema;
    }
    let problem = match union_of(&schema) {
        Some(_) => {
            "the API refuses a union at the root of a schema, and this flattened type is or flattens an enum or an \
             `Option`"
        }
        None => "only a struct or a map can be flattened",
    };
    shaper
        .faults
        .push(Fault::new(argument.key, format!("{problem}; remove `#[arg(flatten)]`, so that it is one property")));
    object([])
}

fn may_be(schema: &Value, wanted: &[&str]) -> bool {
    match (union_of(schema), types(schema)) {
        (Some((_, branches)), _) => branches.iter().any(|branch| may_be(branch, wanted)),
        (None, types) => types.is_empty() || types.iter().any(|name| wanted.contains(name)),
    }
}
