//! The smallest form of a union.

use std::collections::HashSet;

use serde_json::Value;

use super::merge::annotated;
use crate::schema::keywords::{literals, type_value, types, union_of};
use crate::util::json::{Object, members, object};

pub(super) fn union(keyword: &str, branches: Vec<Value>) -> Value {
    let mut flat: Vec<Value> = Vec::new();
    for branch in branches.into_iter().filter(|branch| branch != false) {
        match union_of(&branch) {
            Some(("anyOf", inner)) if keyword == "anyOf" && members(&branch).count() == 1 => {
                flat.extend_from_slice(inner)
            }
            _ => flat.push(branch),
        }
    }
    join_string_literals(&mut flat);
    match flat.as_mut_slice() {
        [] => false.into(),
        [only] => only.take(),
        _ => object([(keyword, flat.into())]),
    }
}

/// Turns the branches of documented unit variants into one `enum`, with the meanings in its description.
fn join_string_literals(branches: &mut Vec<Value>) {
    let is_plain = |branch: &Value| {
        literals(branch).is_some_and(|values| values.iter().all(Value::is_string))
            && members(branch).all(|(keyword, _)| matches!(keyword.as_str(), "type" | "const" | "enum" | "description"))
    };
    let plain: Vec<&Value> = branches.iter().filter(|branch| is_plain(branch)).collect();
    if plain.len() < 2 && plain.iter().all(|only| only.get("const").is_none()) {
        return;
    }
    let mut values: Vec<Value> = Vec::new();
    let mut seen: HashSet<&str> = HashSet::new();
    let mut meanings: Vec<String> = Vec::new();
    for branch in plain {
        let own = literals(branch).unwrap_or_default();
        let names: Vec<&str> = own.iter().filter_map(Value::as_str).collect();
        // In a `oneOf`, a value that two branches share matches neither.
        if names.iter().any(|name| seen.contains(name)) {
            return;
        }
        values.extend_from_slice(own);
        seen.extend(&names);
        meanings.extend(branch["description"].as_str().map(|meaning| format!("{}: {meaning}", names.join(", "))));
    }
    let mut joined = object([("type", "string".into()), ("enum", values.into())]);
    if !meanings.is_empty() {
        joined["description"] = meanings.join("\n").into();
    }
    let first = branches.iter().position(is_plain).unwrap_or_default();
    branches.retain(|branch| !is_plain(branch));
    branches.insert(first, joined);
}

/// The schema of an optional property, where leaving it out already says `None`.
pub(in crate::schema) fn without_null(mut schema: Value) -> Value {
    let kept_types: Vec<&str> = types(&schema).into_iter().filter(|name| *name != "null").collect();
    if !kept_types.is_empty() {
        schema["type"] = type_value(&kept_types);
    }
    let branches = union_of(&schema).map(|(keyword, branches)| (keyword, branches.to_vec()));
    let Value::Object(mut keywords) = schema else { return schema };
    keywords.retain(|keyword, value| !(keyword == "default" && value.is_null()));
    if let Some(Value::Array(values)) = keywords.get_mut("enum")
        && values.len() > 1
    {
        values.retain(|value| !value.is_null());
    }
    let Some((keyword, mut branches)) = branches else { return keywords.into() };
    branches.retain(|branch| *branch != object([("type", "null".into())]));
    let notes: Object = keywords.into_iter().filter(|(other, _)| other != keyword).collect();
    annotated(union(keyword, branches), notes)
}
