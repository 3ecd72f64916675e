//! The keywords of JSON Schema 2020-12, and what each one's value must be.

use std::collections::HashSet;

use serde_json::Value;

use crate::util::json::elements;

pub(super) const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];

/// Our own keyword, for a constraint that could not be read. It is never sent.
pub(super) const UNCHECKED: &str = "$toolwrightUnchecked";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Schema,
    SchemaList,
    SchemaMap,
    Types,
    Names,
    NameLists,
    Count,
    Number,
    Positive,
    Text,
    Flag,
    List,
    Object,
    Anything,
}

/// What a keyword that constrains input holds; `None` for a note such as `description`.
pub(super) fn constraint(keyword: &str) -> Option<Holds> {
    Some(match keyword {
        "items"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "unevaluatedItems"
        | "additionalItems"
        | "propertyNames"
        | "contains"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::SchemaList,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::SchemaMap,
        "type" => Holds::Types,
        "required" => Holds::Names,
        "dependentRequired" => Holds::NameLists,
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" | "minContains"
        | "maxContains" => Holds::Count,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Holds::Number,
        "multipleOf" => Holds::Positive,
        "pattern" | "format" | "$ref" | "$dynamicRef" | "$recursiveRef" => Holds::Text,
        "uniqueItems" => Holds::Flag,
        "enum" => Holds::List,
        "dependencies" => Holds::Object,
        "const" | UNCHECKED => Holds::Anything,
        _ => return None,
    })
}

/// The names in a schema's `type`; none if it has no such keyword.
pub(super) fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        names => elements(names).iter().filter_map(Value::as_str).collect(),
    }
}

/// A `type` keyword for one or more names.
pub(super) fn type_value(names: &[&str]) -> Value {
    match names {
        [name] => (*name).into(),
        names => names.into(),
    }
}

/// The narrowest type that a value has.
pub(super) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "object",
        Value::Array(_) => "array",
        Value::String(_) => "string",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    }
}

/// The keyword and the branches of a schema that is a union.
pub(super) fn union_of(schema: &Value) -> Option<(&'static str, &[Value])> {
    ["anyOf", "oneOf"].into_iter().find_map(|keyword| Some((keyword, elements(schema.get(keyword)?))))
}

/// The values of `enum` or `const`.
pub(super) fn literals(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum").map(elements))
}

pub(super) fn required_keys(schema: &Value) -> impl Iterator<Item = &str> {
    elements(&schema["required"]).iter().filter_map(Value::as_str)
}

pub(super) fn required_set(schema: &Value) -> HashSet<&str> {
    required_keys(schema).collect()
}
