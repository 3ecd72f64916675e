//! Rewrites a schema into the subset that strict mode accepts.

use serde_json::{Value, json};

use super::fault::Fault;
use super::input::canonical;
use super::keywords::{TYPES, literals, required_set, type_name, types};
use super::walk::{for_each_child, for_each_schema, path_under};
use crate::rules::pattern::refused_by_strict;
use crate::util::json::{Object, elements, members};

const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// What a strict schema uses of the limits that the API sets for a whole request.
#[derive(Clone, Copy, Default)]
pub(crate) struct StrictCost {
    pub(crate) optional_parameters: usize,
    pub(crate) unions: usize,
}

/// What one request may hold.
#[derive(Clone, Copy)]
pub(crate) struct StrictLimits {
    pub(crate) tools: usize,
    pub(crate) cost: StrictCost,
}

impl StrictCost {
    /// The API's limits for one request.
    pub(crate) const MAX: Self = Self { optional_parameters: 24, unions: 16 };
    pub(crate) const MAX_TOOLS: usize = 20;

    /// Of a schema as it is sent.
    pub(crate) fn of(strict: &Value) -> Self {
        let mut cost = Self::default();
        for_each_schema(strict, "", &mut |schema, _| {
            let required = required_set(schema);
            cost.optional_parameters +=
                members(&schema["properties"]).filter(|(key, _)| !required.contains(key.as_str())).count();
            cost.unions += usize::from(schema.get("anyOf").is_some() || schema["type"].is_array());
        });
        cost
    }
}

pub(super) fn rewrite(full: &Value, faults: &mut Vec<Fault>) -> (Value, StrictCost) {
    if literals(full).is_some() {
        faults.push(Fault::new(
            "",
            "strict mode cannot express an `enum` or `const` at the root; move it into a property",
        ));
    }
    let strict = rewrite_at(full, "", is_accepted, faults);
    let cost = StrictCost::of(&strict);
    (strict, cost)
}

/// Whether an API's strict mode takes this keyword of this schema, with this value.
type Accepts = fn(&Value, &str, &Value) -> bool;

pub(super) fn rewrite_at(schema: &Value, path: &str, is_accepted: Accepts, faults: &mut Vec<Fault>) -> Value {
    if let Some((what, repair)) = inexpressible(schema) {
        faults.push(Fault::new(path, format!("strict mode cannot express {what}; {repair}, or remove `strict`")));
        return json!({});
    }
    let mut kept = Object::new();
    let mut moved: Vec<String> = Vec::new();
    for (keyword, value) in members(schema) {
        match keyword.as_str() {
            "$defs" | "additionalProperties" => {}
            "items" if value == false => moved.push("no further items".into()),
            _ if is_accepted(schema, keyword, value) => {
                let mut value = value.clone();
                for_each_child(keyword, &mut value, &mut |child, label| {
                    *child = rewrite_at(child, &path_under(path, keyword, label), is_accepted, faults);
                });
                kept.insert(if keyword == "oneOf" { "anyOf" } else { keyword }.into(), value);
            }
            _ => moved.push(format!("{keyword}: {value}")),
        }
    }
    if types(schema).contains(&"object") {
        kept.entry("properties").or_insert(json!({}));
        kept.insert("additionalProperties".into(), false.into());
    }
    if let Some(positions) = kept.remove("prefixItems") {
        let rest = kept.remove("items");
        kept.insert("items".into(), tuple_items(elements(&positions), rest, &mut moved));
    }
    let has_its_type =
        |value: &Value| schema["type"] == type_name(value) || value.is_number() && schema["type"] == "number";
    if let Some(values) = literals(schema).filter(|values| !values.iter().all(has_its_type)) {
        // The values say all that the other constraints could.
        kept.retain(|keyword, _| keyword == "description" || keyword == "default");
        kept.extend(typed_literals(values));
    }
    if kept.contains_key("anyOf") {
        kept.retain(|keyword, value| {
            let stays = keyword == "anyOf" || keyword == "description";
            if !stays {
                moved.push(format!("{keyword}: {value}"));
            }
            stays
        });
    }
    describe(&mut kept, &moved);
    kept.into()
}

/// Adds the constraints that an API has no keyword for to the description.
pub(super) fn describe(keywords: &mut Object, moved: &[String]) {
    if !moved.is_empty() {
        let own =
            keywords.get("description").and_then(Value::as_str).map(|text| format!("{text}\n")).unwrap_or_default();
        keywords.insert("description".into(), format!("{own}{{{}}}", moved.join(", ")).into());
    }
}

/// What `schema` is, if strict mode has no form for it, and the repair.
fn inexpressible(schema: &Value) -> Option<(&'static str, &'static str)> {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let is = |name: &str| types(schema).contains(&name);
    let is_map = has("patternProperties") || schema.get("additionalProperties").is_some_and(|others| others != false);
    let is_unlisted = |name: &Value| name.as_str().is_some_and(|name| schema["properties"].get(name).is_none());
    Some(if has("$ref") {
        ("a recursive type", "take a flat list whose entries refer to each other by id")
    } else if schema == false {
        ("a type that has no values", "leave it out")
    } else if literals(schema)
        .is_some_and(|values| values.is_empty() || values.iter().any(|value| value.is_array() || value.is_object()))
    {
        ("an `enum` or `const` that is empty or holds arrays or objects", "list strings or numbers")
    } else if !["type", "anyOf", "oneOf", "enum", "const"].into_iter().any(has) {
        ("an any-JSON value", "give it a type, or take the JSON as a string")
    } else if is("object") && (is_map || elements(&schema["required"]).iter().any(is_unlisted)) {
        ("a map, or a required key that `properties` does not list", "take a list of key and value structs")
    } else if is("object") && !has("properties") && !has("additionalProperties") {
        (
            "an object that lists no keys, which may be a map",
            "take a list of key and value structs or, for a struct with no fields, add `#[serde(deny_unknown_fields)]`",
        )
    } else if is("array") && !has("prefixItems") && !schema["items"].is_object() {
        ("a list of any-JSON values", "give its items a type")
    } else {
        return None;
    })
}

pub(super) fn is_accepted(schema: &Value, keyword: &str, value: &Value) -> bool {
    let text = if types(schema).contains(&"string") { value.as_str() } else { None };
    match keyword {
        "type" | "description" | "enum" | "const" | "default" | "anyOf" | "oneOf" => true,
        "properties" | "required" => types(schema).contains(&"object"),
        "items" | "prefixItems" => types(schema).contains(&"array"),
        "minItems" => types(schema).contains(&"array") && (value == 0 || value == 1),
        "format" => text.is_some_and(|format| FORMATS.contains(&format)),
        "pattern" => text.is_some_and(|pattern| refused_by_strict(pattern).is_none() && !counts_any_character(pattern)),
        _ => false,
    }
}

/// Whether a `{n,m}` stands on `.`, on a negated class, or on a group that holds one. The API refuses that for some
/// models.
fn counts_any_character(pattern: &str) -> bool {
    // For each open group, whether it has held such a part.
    let mut groups: Vec<bool> = Vec::new();
    let mut last_is_wide = false;
    let mut chars = pattern.chars().peekable();
    while let Some(char) = chars.next() {
        last_is_wide = match char {
            '{' if last_is_wide && chars.peek().is_some_and(|next| next.is_ascii_digit() || *next == ',') => {
                return true;
            }
            '.' => true,
            '\\' => matches!(chars.next(), Some('S' | 'D' | 'W')),
            '[' => {
                let mut is_wide = chars.peek() == Some(&'^');
                while let Some(member) = chars.next().filter(|member| *member != ']') {
                    is_wide |= member == '\\' && matches!(chars.next(), Some('S' | 'D' | 'W'));
                }
                is_wide
            }
            '(' => {
                groups.push(false);
                false
            }
            ')' => groups.pop().unwrap_or_default(),
            _ => false,
        };
        if let Some(holds_wide) = groups.last_mut() {
            *holds_wide |= last_is_wide;
        }
    }
    false
}

/// A tuple goes as a list of any of its items, with their order in the description.
fn tuple_items(positions: &[Value], rest: Option<Value>, moved: &mut Vec<String>) -> Value {
    let mut seen = std::collections::HashSet::new();
    let distinct: Vec<&Value> = positions.iter().chain(&rest).filter(|item| seen.insert(canonical(item))).collect();
    if let [only] = distinct[..] {
        return only.clone();
    }
    moved.push(format!("prefixItems: {}", Value::from(positions)));
    json!({ "anyOf": distinct })
}

/// Values with their type. The API refuses a list of types beside `enum`, so several make a union.
fn typed_literals(values: &[Value]) -> Object {
    let mut branches: Vec<Object> = Vec::new();
    for name in TYPES {
        let own: Vec<Value> = values.iter().filter(|value| type_name(value) == name).cloned().collect();
        if !own.is_empty() {
            let mut branch = Object::from_iter([("type".to_owned(), name.into())]);
            if name != "null" {
                branch.insert("enum".to_owned(), own.into());
            }
            branches.push(branch);
        }
    }
    match branches.as_mut_slice() {
        [only] => std::mem::take(only),
        _ => Object::from_iter([("anyOf".to_owned(), branches.into())]),
    }
}
