//! Makes someone else's schema valid JSON Schema, where it is only nearly so.

use std::collections::HashSet;

use serde_json::Value;

use crate::schema::fault::Fault;
use crate::schema::keywords::{Holds, UNCHECKED, constraint, required_keys, type_value, types};
use crate::schema::metaschema::check_keyword;
use crate::util::json::{Object, elements, excerpt, members};

/// Normalizes the keywords of one schema, whose subschemas are done already. `original` is the schema as it was given.
pub(super) fn normalize(mut schema: Value, original: &Value, path: &str, unchecked: &mut Vec<Fault>) -> Value {
    normalize_type(&mut schema);
    normalize_required(&mut schema, original);
    let Value::Object(keywords) = schema else { return schema };
    let mut mended = Object::new();
    for (keyword, mut value) in keywords {
        if let (Some(Holds::Count | Holds::Number | Holds::Positive), Some(text)) =
            (constraint(&keyword), value.as_str())
            && let Ok(number) = text.parse()
        {
            value = Value::Number(number);
        }
        match check_keyword(&keyword, &value) {
            Ok(()) => drop(mended.insert(keyword, value)),
            // Serializers write null for a keyword that is not set.
            Err(_) if value.is_null() || constraint(&keyword).is_none() => {}
            Err(expected) => {
                let value = excerpt(&value.to_string(), 40);
                unchecked.push(Fault::new(path, format!("`{keyword}` is {value}, where JSON Schema has {expected}")));
                mended.insert(UNCHECKED.into(), true.into());
            }
        }
    }
    mended.into()
}

/// Takes the names that programming languages use, and OpenAPI's `nullable`.
fn normalize_type(schema: &mut Value) {
    let mut names: Vec<&'static str> = Vec::new();
    let null = if schema["nullable"] == true && schema.get("type").is_some() { Some("null") } else { None };
    for name in types(schema).into_iter().chain(null) {
        let name = match name.to_lowercase().as_str() {
            "object" | "dict" | "map" => "object",
            "array" | "list" => "array",
            "string" | "str" => "string",
            "integer" | "int" => "integer",
            "number" | "float" | "double" => "number",
            "boolean" | "bool" => "boolean",
            "null" | "none" => "null",
            _ => return,
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if elements(&schema["type"]).contains(&Value::Null) && !names.contains(&"null") {
        names.push("null");
    }
    if !names.is_empty() {
        schema["type"] = type_value(&names);
    }
}

/// Draft 3 put `"required": true` on the property itself.
fn normalize_required(schema: &mut Value, original: &Value) {
    let has_properties = schema.get("properties").is_some();
    let marked = members(&original["properties"])
        .filter(|(_, property)| has_properties && property["required"] == true)
        .map(|(key, _)| key.as_str());
    let mut seen = HashSet::new();
    let keys: Vec<Value> =
        required_keys(schema).chain(marked).filter(|key| seen.insert(*key)).map(Value::from).collect();
    if !keys.is_empty() {
        schema["required"] = keys.into();
    } else if schema["required"].is_boolean() {
        schema["required"] = Value::Null;
    }
}
