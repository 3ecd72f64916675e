//! One schema that says what two say together.

use serde_json::{Value, json};

use super::Shaper;
use super::unions::union;
use crate::json::{Object, elements, members};
use crate::schema::keywords::{constraint, type_value, types, union_of};

/// Keywords whose meaning depends on their neighbours, and those neighbours.
const ENTANGLED: [(&str, &[&str]); 4] = [
    ("patternProperties", &["additionalProperties"]),
    ("prefixItems", &["items", "prefixItems"]),
    ("if", &["if", "then", "else"]),
    ("contains", &["contains", "minContains", "maxContains"]),
];

impl Shaper<'_> {
    /// Both schemas are in plain form. The notes of `outer` come first.
    pub(in crate::schema) fn merge(&mut self, outer: Value, inner: Value) -> Value {
        let (Value::Object(outer), Value::Object(inner)) = (outer, inner) else {
            return false.into();
        };
        let ((outer, outer_notes), (inner, inner_notes)) = (split(outer), split(inner));
        let merged = match (outer.is_empty(), inner.is_empty()) {
            (true, _) => inner.into(),
            (_, true) => outer.into(),
            _ => self.bounded(|shaper| shaper.intersect(outer.into(), inner.into())),
        };
        annotated(annotated(merged, inner_notes), outer_notes)
    }

    /// Applies `unevaluatedProperties`, now that each object lists all of its keys.
    pub(super) fn with_other_keys(&mut self, schema: Value, others: &Value) -> Value {
        let mut schema = self.opened(schema);
        if let Some((keyword, branches)) = union_of(&schema) {
            let close = |branch: &Value| self.bounded(|shaper| shaper.with_other_keys(branch.clone(), others));
            schema[keyword] = branches.iter().map(close).collect();
        } else if let Value::Object(keywords) = &mut schema {
            let lists_all = !["allOf", "if", "dependentSchemas"].iter().any(|keyword| keywords.contains_key(*keyword));
            keywords
                .entry(if lists_all { "additionalProperties" } else { "unevaluatedProperties" })
                .or_insert(others.clone());
        }
        schema
    }

    fn intersect(&mut self, outer: Value, inner: Value) -> Value {
        if outer.get("$ref").is_some() || inner.get("$ref").is_some() {
            let (outer, inner) = (self.opened(outer), self.opened(inner));
            return self.merge(outer, inner);
        }
        if let Some((keyword, branches)) = union_of(&outer) {
            return union(keyword, branches.iter().map(|branch| self.merge(branch.clone(), inner.clone())).collect());
        }
        if let Some((keyword, branches)) = union_of(&inner) {
            return union(keyword, branches.iter().map(|branch| self.merge(outer.clone(), branch.clone())).collect());
        }
        let clashes = |one: &Value, other: &Value| {
            let has_any = |neighbours: &[&str]| neighbours.iter().any(|keyword| other.get(keyword).is_some());
            ENTANGLED.iter().any(|(keyword, neighbours)| one.get(keyword).is_some() && has_any(neighbours))
        };
        if clashes(&outer, &inner) || clashes(&inner, &outer) {
            return with_conjunct(outer, inner);
        }
        self.intersect_keywords(&outer, &inner).unwrap_or(false.into())
    }

    /// `None` if no value can satisfy both.
    fn intersect_keywords(&mut self, outer: &Value, inner: &Value) -> Option<Value> {
        let mut merged = outer.clone();
        let mut unmerged = Object::new();
        for (keyword, theirs) in members(inner) {
            let Some(ours) = outer.get(keyword) else {
                merged[keyword] = theirs.clone();
                continue;
            };
            let is_lower = ours.as_f64() < theirs.as_f64();
            merged[keyword] = match keyword.as_str() {
                _ if ours == theirs => continue,
                "properties" | "format" => continue,
                "type" => common_types(outer, inner)?,
                "required" => elements(ours)
                    .iter()
                    .chain(elements(theirs).iter().filter(|name| !elements(ours).contains(name)))
                    .cloned()
                    .collect(),
                "items" | "additionalProperties" | "propertyNames" => self.merge(ours.clone(), theirs.clone()),
                "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
                    if is_lower { theirs } else { ours }.clone()
                }
                "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
                    if is_lower { ours } else { theirs }.clone()
                }
                _ => {
                    unmerged.insert(keyword.clone(), theirs.clone());
                    continue;
                }
            };
        }
        if let Some(properties) = merged.get_mut("properties") {
            *properties = self.intersect_properties(outer, inner).into();
        }
        Some(if unmerged.is_empty() { merged } else { with_conjunct(merged, unmerged.into()) })
    }

    fn intersect_properties(&mut self, outer: &Value, inner: &Value) -> Object {
        let schema_of = |object: &Value, key: &str| {
            let listed = object["properties"].get(key).or_else(|| object.get("additionalProperties"));
            listed.cloned().unwrap_or_else(|| json!({}))
        };
        let mut properties = Object::new();
        for (key, _) in members(&outer["properties"]).chain(members(&inner["properties"])) {
            properties.entry(key).or_insert_with(|| self.merge(schema_of(outer, key), schema_of(inner, key)));
        }
        properties
    }
}

/// Splits keywords into constraints and notes.
fn split(keywords: Object) -> (Object, Object) {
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

fn with_conjunct(mut schema: Value, conjunct: Value) -> Value {
    schema["allOf"] = elements(&schema["allOf"]).iter().cloned().chain([conjunct]).collect();
    schema
}

fn common_types(outer: &Value, inner: &Value) -> Option<Value> {
    let (outer, inner) = (types(outer), types(inner));
    let allows = |names: &[&str], name: &str| names.contains(&name) || name == "integer" && names.contains(&"number");
    let common: Vec<&str> = (outer.iter().chain(inner.iter().filter(|name| !outer.contains(name))).copied())
        .filter(|name| allows(&outer, name) && allows(&inner, name))
        .collect();
    (!common.is_empty()).then(|| type_value(&common))
}
