//! Visits the schemas inside a schema. Property names and the values of `default`, `const` and
//! `enum` are never taken for keywords.

use schemars::Schema;
use serde_json::Value;

use super::keywords::{Holds, constraint};
use crate::util::json::{elements, excerpt, members};

pub(super) fn child_path(path: &str, key: &str) -> String {
    // Every schema below copies the path.
    let key = excerpt(key, 128);
    if path.is_empty() { key } else { format!("{path}.{key}") }
}

/// The path of the input that a subschema describes. `label` is its key or its index.
pub(super) fn path_under(path: &str, keyword: &str, label: &str) -> String {
    match keyword {
        "properties" | "$defs" | "definitions" => child_path(path, label),
        "items" => format!("{path}[]"),
        "prefixItems" => format!("{path}[{label}]"),
        "additionalProperties" | "patternProperties" => child_path(path, "*"),
        _ => path.to_owned(),
    }
}

/// The schema that the fragment of a URI points at.
pub(super) fn at_pointer<'a>(document: &'a Value, fragment: &str) -> Option<&'a Value> {
    // In a URI, a name such as `Météo` is escaped. `Schema::pointer` decodes it.
    let target = <&Schema>::try_from(document).ok()?.pointer(&format!("#{fragment}"))?;
    if target.is_object() || target.is_boolean() { Some(target) } else { None }
}

/// Calls `visit` with `schema` and every schema in it, each with its path.
pub(super) fn for_each_schema(schema: &Value, path: &str, visit: &mut dyn FnMut(&Value, &str)) {
    visit(schema, path);
    for (keyword, value) in members(schema) {
        let mut descend = |child: &Value, label: &str| for_each_schema(child, &path_under(path, keyword, label), visit);
        match constraint(keyword) {
            Some(Holds::Schema) => descend(value, ""),
            Some(Holds::SchemaMap) => members(value).for_each(|(key, child)| descend(child, key)),
            Some(Holds::SchemaList) => {
                elements(value).iter().enumerate().for_each(|(index, child)| descend(child, &index.to_string()));
            }
            _ => {}
        }
    }
}

/// Calls `visit` with each schema that stands directly under `keyword`, and its label.
pub(super) fn for_each_child(keyword: &str, value: &mut Value, visit: &mut dyn FnMut(&mut Value, &str)) {
    match (constraint(keyword), value) {
        (Some(Holds::Schema), child) => visit(child, ""),
        (Some(Holds::SchemaMap), Value::Object(children)) => {
            children.iter_mut().for_each(|(key, child)| visit(child, key))
        }
        (Some(Holds::SchemaList), Value::Array(children)) => {
            children.iter_mut().enumerate().for_each(|(index, child)| visit(child, &index.to_string()));
        }
        _ => {}
    }
}

/// Calls `visit` with the path and the schema of every property, at any depth.
pub(crate) fn for_each_property(schema: &Value, visit: &mut dyn FnMut(&str, &Value)) {
    for_each_schema(schema, "", &mut |object, path| {
        members(&object["properties"]).for_each(|(key, property)| visit(&child_path(path, key), property));
    });
}

/// Calls `rewrite` with every description in a schema.
pub(crate) fn rewrite_descriptions(schema: &mut Value, rewrite: &dyn Fn(&mut String)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(text) if keyword == "description" => rewrite(text),
            _ => for_each_child(keyword, value, &mut |child, _| rewrite_descriptions(child, rewrite)),
        }
    }
}
