//! The rules for putting the keywords of two schemas together.

use serde_json::Value;

use crate::schema::keywords::{constraint, type_value, types};
use crate::util::json::{Object, elements};

/// Keywords whose meaning depends on their neighbours, and those neighbours.
const ENTANGLED: [(&str, &[&str]); 4] = [
    ("patternProperties", &["additionalProperties"]),
    ("prefixItems", &["items", "prefixItems"]),
    ("if", &["if", "then", "else"]),
    ("contains", &["contains", "minContains", "maxContains"]),
];

/// Whether a keyword of `one` would change its meaning beside those of `other`.
pub(super) fn clashes(one: &Value, other: &Value) -> bool {
    let has_any = |neighbours: &[&str]| neighbours.iter().any(|keyword| other.get(keyword).is_some());
    ENTANGLED.iter().any(|(keyword, neighbours)| one.get(keyword).is_some() && has_any(neighbours))
}

/// Splits keywords into constraints and notes.
pub(super) fn split(keywords: Object) -> (Object, Object) {
    keywords.into_iter().partition(|(keyword, _)| constraint(keyword).is_some())
}

/// Adds notes to a schema. A description goes before the one that is there; none is lost.
pub(super) fn annotated(schema: Value, notes: Object) -> Value {
    let Value::Object(mut keywords) = schema else { return schema };
    for (keyword, mut note) in notes {
        if let ("description", Value::String(text), Some(Value::String(own))) =
            (keyword.as_str(), &mut note, keywords.get(&keyword))
        {
            *text =
                if own.lines().next() == Some(text) || own == text { own.clone() } else { format!("{text}\n{own}") };
        }
        keywords.insert(keyword, note);
    }
    keywords.into()
}

pub(super) fn with_conjunct(mut schema: Value, conjunct: Value) -> Value {
    schema["allOf"] = elements(&schema["allOf"]).iter().cloned().chain([conjunct]).collect();
    schema
}

pub(super) fn common_types(outer: &Value, inner: &Value) -> Option<Value> {
    let (outer, inner) = (types(outer), types(inner));
    let allows = |names: &[&str], name: &str| names.contains(&name) || name == "integer" && names.contains(&"number");
    let common: Vec<&str> = (outer.iter().chain(inner.iter().filter(|name| !outer.contains(name))).copied())
        .filter(|name| allows(&outer, name) && allows(&inner, name))
        .collect();
    (!common.is_empty()).then(|| type_value(&common))
}
