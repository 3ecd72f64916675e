//! A schema in the keywords that Gemini lists.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::fault::Fault;
use super::keywords::{required_keys, required_set};
use super::strict::describe;
use super::walk::{for_each_child, for_each_schema};
use crate::util::json::{Object, elements, members};

const KEYWORDS: [&str; 17] = [
    "$defs",
    "$ref",
    "type",
    "format",
    "title",
    "description",
    "enum",
    "items",
    "prefixItems",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "anyOf",
    "properties",
    "additionalProperties",
    "required",
];

/// A request is refused if the bounds on its lists add up to about 960.
const MAX_ITEMS_IN_ALL: u64 = 900;
const ITEM_COUNTS: [&str; 2] = ["minItems", "maxItems"];

/// For each `$ref`, the references in its target.
type Graph = BTreeMap<String, BTreeSet<String>>;

pub(crate) fn rewrite(full: &Value, faults: &mut Vec<Fault>) -> Value {
    let mut schema = rewrite_at(full);
    let all = graph(&schema, references);
    for (reference, _) in all.iter().filter(|(reference, inner)| leads_to(&all, inner, reference)) {
        if let Some(target) = schema.pointer_mut(&reference[1..]) {
            break_cycles(target, &|property| leads_to(&all, &references(property), reference));
        }
    }
    let left = graph(&schema, required_references);
    if left.iter().any(|(reference, inner)| leads_to(&left, inner, reference)) {
        let message =
            "a type holds itself with no object in between, which Gemini cannot express; wrap it in an object";
        faults.push(Fault::new("", message));
    }
    schema
}

/// Moves the largest bounds on lists into descriptions, until the rest fit in one request.
pub(crate) fn fit_item_counts(schemas: Vec<&mut Value>) {
    let mut counts: Vec<u64> = Vec::new();
    for schema in &schemas {
        for_each_schema(schema, "", &mut |schema, _| {
            counts.extend(ITEM_COUNTS.iter().filter_map(|keyword| schema[keyword].as_u64()));
        });
    }
    counts.sort_unstable();
    let mut sum: u64 = 0;
    for count in counts {
        sum = sum.saturating_add(count);
        if sum > MAX_ITEMS_IN_ALL {
            return schemas.into_iter().for_each(|schema| move_item_counts(schema, count));
        }
    }
}

fn move_item_counts(schema: &mut Value, from: u64) {
    let Value::Object(keywords) = schema else { return };
    let mut moved = Vec::new();
    for keyword in ITEM_COUNTS {
        if let Some(count) = keywords.get(keyword).and_then(Value::as_u64).filter(|count| *count >= from) {
            keywords.remove(keyword);
            moved.push(format!("{keyword}: {count}"));
        }
    }
    describe(keywords, &moved);
    for (keyword, value) in keywords {
        for_each_child(keyword, value, &mut |child, _| move_item_counts(child, from));
    }
}

fn rewrite_at(schema: &Value) -> Value {
    let mut kept = Object::new();
    let mut moved: Vec<String> = Vec::new();
    if schema == false {
        moved.push("no value is valid".into());
    }
    let has = |keyword: &str| schema.get(keyword).is_some();
    for (keyword, value) in members(schema) {
        // A union takes the place of a `$ref` with siblings. Its branches are looser here, so several may fit.
        let own = match keyword.as_str() {
            "const" if !has("enum") => "enum",
            "oneOf" if !has("anyOf") => "anyOf",
            other => other,
        };
        let is_kept = match own {
            "$ref" => !has("anyOf") && !has("oneOf"),
            "additionalProperties" => !has("patternProperties"),
            _ => KEYWORDS.contains(&own),
        };
        if !is_kept {
            moved.push(format!("{keyword}: {value}"));
            continue;
        }
        let mut value = if keyword == "const" { json!([value]) } else { value.clone() };
        if own != "additionalProperties" || !value.is_boolean() {
            for_each_child(own, &mut value, &mut |child, _| *child = rewrite_at(child));
        }
        kept.insert(own.into(), value);
    }
    describe(&mut kept, &moved);
    if kept.len() > 1
        && let Some(reference) = kept.remove("$ref")
    {
        kept.insert("anyOf".into(), json!([{ "$ref": reference }]));
    }
    kept.into()
}

/// Gemini takes a cycle only through an optional property.
fn break_cycles(schema: &mut Value, is_in_cycle: &dyn Fn(&Value) -> bool) {
    let keys = required_keys(schema).map(str::to_owned);
    let (loosened, required): (Vec<String>, Vec<String>) =
        keys.partition(|key| is_in_cycle(&schema["properties"][key]));
    let Value::Object(keywords) = schema else { return };
    if !loosened.is_empty() {
        keywords.insert("required".into(), required.into());
        describe(keywords, &[format!("also required: {}", Value::from(loosened))]);
    }
    for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| *keyword != "$defs" && *keyword != "properties") {
        for_each_child(keyword, value, &mut |child, _| break_cycles(child, is_in_cycle));
    }
}

fn graph(root: &Value, inner: fn(&Value) -> BTreeSet<String>) -> Graph {
    let target = |reference: &str| root.pointer(reference.strip_prefix('#')?);
    references(root).into_iter().filter_map(|reference| Some((reference.clone(), inner(target(&reference)?)))).collect()
}

fn references(schema: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for_each_schema(schema, "", &mut |schema, _| found.extend(schema["$ref"].as_str().map(str::to_owned)));
    found
}

/// Those that stand under no optional property.
fn required_references(schema: &Value) -> BTreeSet<String> {
    let required = required_set(schema);
    let properties = members(&schema["properties"]).filter(|(key, _)| required.contains(key.as_str()));
    let lists = elements(&schema["anyOf"]).iter().chain(elements(&schema["prefixItems"]));
    let children = properties.map(|(_, property)| property).chain(lists).chain(schema.get("items"));
    children.flat_map(required_references).chain(schema["$ref"].as_str().map(str::to_owned)).collect()
}

fn leads_to(graph: &Graph, from: &BTreeSet<String>, goal: &str) -> bool {
    let mut seen: BTreeSet<&String> = from.iter().collect();
    let mut next: Vec<&String> = from.iter().collect();
    while let Some(reference) = next.pop() {
        if reference == goal {
            return true;
        }
        next.extend(graph.get(reference).into_iter().flatten().filter(|inner| seen.insert(inner)));
    }
    false
}
