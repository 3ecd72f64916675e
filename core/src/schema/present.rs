//! The last pass before a schema is sent: the API's rules for any schema, and a fixed order.

use serde_json::Value;

use super::fault::Fault;
use super::input::numeric_range;
use super::keywords::{required_set, types, union_of};
use super::walk::{child_path, for_each_child, path_under};
use crate::rules::names::{PROPERTY_KEY_RULE, is_property_key};
use crate::util::json::{Object, members, quoted};

const LEADING: [&str; 5] = ["type", "description", "enum", "properties", "required"];

/// `None` if the root is anything but a plain object.
pub(super) fn require_object(root: &mut Value, faults: &mut Vec<Fault>) -> Option<()> {
    let problem = if union_of(root).is_some() || root.get("allOf").is_some() {
        "the API refuses a union (`oneOf`, `anyOf` or `allOf`) at the root of a schema; move it into a property"
    } else if root.is_object() && matches!(types(root)[..], [] | ["object"]) {
        root["type"] = "object".into();
        return Some(());
    } else {
        "the API requires `\"type\": \"object\"` at the root of a schema; move the value into a property"
    };
    faults.push(Fault::new("", problem));
    None
}

pub(super) fn present(root: &mut Value, faults: &mut Vec<Fault>) {
    present_at(root, "", faults);
}

fn present_at(schema: &mut Value, path: &str, faults: &mut Vec<Fault>) {
    for (key, _) in members(&schema["properties"]).filter(|(key, _)| !is_property_key(key)) {
        let message =
            format!("the API refuses the property key {}; {PROPERTY_KEY_RULE} (see `#[serde(rename)]`)", quoted(key));
        faults.push(Fault::new(&child_path(path, key), message));
    }
    // Some models write properties in the schema's order, and cannot go back for a required one.
    if let Some(Value::Object(properties)) = schema.get_mut("properties").map(Value::take) {
        let keys = required_set(schema);
        let (mut required, optional): (Object, Object) =
            properties.into_iter().partition(|(key, _)| keys.contains(key.as_str()));
        required.extend(optional);
        schema["properties"] = required.into();
    }
    let Value::Object(keywords) = schema else { return };
    let (mut leading, rest): (Object, Object) =
        std::mem::take(keywords).into_iter().partition(|(keyword, _)| LEADING.contains(&keyword.as_str()));
    keywords.extend(LEADING.into_iter().filter_map(|keyword| leading.remove_entry(keyword)));
    keywords.extend(rest);
    keywords.retain(|keyword, value| match (keyword.as_str(), &*value) {
        ("format", Value::String(format)) => numeric_range(format).is_none(),
        ("required", Value::Array(names)) => !names.is_empty(),
        _ => true,
    });
    for (keyword, value) in keywords {
        for_each_child(keyword, value, &mut |child, label| {
            present_at(child, &path_under(path, keyword, label), faults)
        });
    }
}
