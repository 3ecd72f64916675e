//! A schema as OpenAI takes it, and input as OpenAI's strict mode writes it.

use serde_json::{Value, json};

use super::fault::Fault;
use super::input_schema::plain;
use super::keywords::{literals, required_set, types};
use super::portable::is_portable;
use super::strict;
use super::walk::for_each_child;
use crate::util::json::{elements, field, members};

const MAX_PROPERTIES: usize = 5000;
const MAX_LEVELS: usize = 10;
const MAX_ENUM_VALUES: usize = 1000;
const MAX_CHARACTERS: usize = 120_000;
/// An enum of more values than this may have only so many characters.
const LARGE_ENUM: (usize, usize) = (250, 15_000);

/// Without `strict` it takes any schema, but wants `properties` at the root, `items` in each array, and patterns that
/// it can compile.
pub(crate) fn loose(full: &Value) -> Value {
    let mut schema = full.clone();
    add_items(&mut schema);
    move_patterns(&mut schema);
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    schema
}

fn add_items(schema: &mut Value) {
    if types(schema).contains(&"array") && schema.get("items").is_none() {
        schema["items"] = json!({});
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        for_each_child(keyword, value, &mut |child, _| add_items(child));
    }
}

fn move_patterns(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    let mut refused: Vec<&str> = Vec::new();
    if keywords.get("pattern").and_then(Value::as_str).is_some_and(|pattern| !is_portable(pattern)) {
        refused.push("pattern");
    }
    if keywords.get("patternProperties").is_some_and(|by_key| members(by_key).any(|(key, _)| !is_portable(key))) {
        // Left alone, the rule for other keys would hold for those too.
        refused.extend(["patternProperties", "additionalProperties"]);
    }
    let mut moved = Vec::new();
    for keyword in refused {
        if let Some(value) = keywords.remove(keyword) {
            moved.push(format!("{keyword}: {value}"));
        }
    }
    strict::describe(keywords, &moved);
    for (keyword, value) in keywords {
        for_each_child(keyword, value, &mut |child, _| move_patterns(child));
    }
}

/// A schema in the strict subset, in which a property can still be optional.
pub(crate) struct Strict(Value);

impl Strict {
    pub(crate) fn new(full: &Value, is_foreign: bool, faults: &mut Vec<Fault>) -> Self {
        let schema = strict::rewrite_at(&plain(full, is_foreign, faults), "", is_accepted, faults);
        Usage::default().check(&schema, faults);
        Self(schema)
    }

    /// Every property is required, and an optional one may be `null`.
    pub(crate) fn to_sent(&self) -> Value {
        let mut schema = self.0.clone();
        require_all(&mut schema);
        schema
    }

    /// Takes out each `null` that stands for a property that was left out.
    pub(crate) fn remove_nulls(&self, input: &mut Value) {
        remove_nulls(&self.0, input);
    }
}

fn is_accepted(schema: &Value, keyword: &str, value: &Value) -> bool {
    let is = |name: &str| types(schema).contains(&name);
    match keyword {
        "default" => false,
        "pattern" if !value.as_str().is_some_and(is_portable) => false,
        "format" if value == "uri" => false,
        "minItems" | "maxItems" => is("array"),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => is("number") || is("integer"),
        _ => strict::is_accepted(schema, keyword, value),
    }
}

fn require_all(schema: &mut Value) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        for_each_child(keyword, value, &mut |child, _| require_all(child));
    }
    let Some(Value::Object(mut properties)) = schema.get_mut("properties").map(Value::take) else { return };
    let required = required_set(schema);
    for (_, property) in properties.iter_mut().filter(|(key, _)| !required.contains(key.as_str())) {
        allow_null(property);
    }
    schema["required"] = properties.keys().cloned().collect();
    schema["properties"] = properties.into();
}

fn allow_null(schema: &mut Value) {
    let is_null = |schema: &Value| types(schema).contains(&"null");
    if is_null(schema) || elements(&schema["anyOf"]).iter().any(is_null) {
        return;
    }
    let null_type = json!({ "type": "null" });
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.push(null_type);
        return;
    }
    let description = schema.as_object_mut().and_then(|keywords| keywords.remove("description"));
    *schema = json!({ "anyOf": [schema.take(), null_type] });
    if let Some(description) = description {
        schema["description"] = description;
    }
}

fn remove_nulls(schema: &Value, input: &mut Value) {
    if let Some(branch) = elements(&schema["anyOf"]).iter().max_by_key(|branch| fit(branch, input)) {
        return remove_nulls(branch, input);
    }
    match input {
        Value::Object(object) => {
            let (properties, required) = (&schema["properties"], required_set(schema));
            object.retain(|key, value| {
                !value.is_null() || required.contains(key.as_str()) || properties.get(key).is_none()
            });
            for (key, value) in object {
                if let Some(property) = properties.get(key) {
                    remove_nulls(property, value);
                }
            }
        }
        Value::Array(items) if schema.get("items").is_some() => {
            items.iter_mut().for_each(|item| remove_nulls(&schema["items"], item));
        }
        _ => {}
    }
}

/// How well a branch of a union fits. Strict mode writes every key, so the keys and the tags tell which was meant.
fn fit(branch: &Value, input: &Value) -> u8 {
    if let Some(best) = elements(&branch["anyOf"]).iter().map(|inner| fit(inner, input)).max() {
        return best;
    }
    match input {
        Value::Array(items) if branch.get("items").is_some() => {
            items.first().map_or(1, |item| fit(&branch["items"], item).max(1))
        }
        Value::Object(object) => {
            let Some(properties) = field(branch, "properties").as_object() else { return 0 };
            let fits = |(key, value): (&String, &Value)| {
                let property = properties.get(key);
                property.is_some_and(|property| {
                    value.is_null() || literals(property).is_none_or(|tags| tags.contains(value))
                })
            };
            if object.iter().all(fits) { 2 + u8::from(object.len() == properties.len()) } else { 1 }
        }
        _ => 0,
    }
}

/// What a strict schema uses of OpenAI's limits.
#[derive(Default)]
struct Usage {
    properties: usize,
    levels: usize,
    enum_values: usize,
    characters: usize,
    large_enum_characters: usize,
}

impl Usage {
    fn check(mut self, schema: &Value, faults: &mut Vec<Fault>) {
        self.add(schema, 0);
        let limits = [
            (self.properties, MAX_PROPERTIES, "properties"),
            (self.levels, MAX_LEVELS, "levels of objects and lists"),
            (self.enum_values, MAX_ENUM_VALUES, "enum values"),
            (self.characters, MAX_CHARACTERS, "characters of keys and enum values"),
            (self.large_enum_characters, LARGE_ENUM.1, "characters in one large enum"),
        ];
        for (used, limit, what) in limits.into_iter().filter(|(used, limit, _)| used > limit) {
            let message = format!(
                "it has {used} {what}, and OpenAI's strict mode takes {limit}; make it smaller, or remove `strict`"
            );
            faults.push(Fault::new("", message));
        }
    }

    fn add(&mut self, schema: &Value, outer_levels: usize) {
        let levels = outer_levels + usize::from(schema.get("properties").is_some() || schema.get("items").is_some());
        self.levels = self.levels.max(levels);
        let values = literals(schema).unwrap_or_default();
        let characters: usize = values.iter().filter_map(Value::as_str).map(|text| text.chars().count()).sum();
        self.enum_values += values.len();
        self.characters += characters;
        if values.len() > LARGE_ENUM.0 {
            self.large_enum_characters = self.large_enum_characters.max(characters);
        }
        for (key, property) in members(&schema["properties"]) {
            self.properties += 1;
            self.characters += key.chars().count();
            self.add(property, levels);
        }
        for child in elements(&schema["anyOf"]).iter().chain(schema.get("items")) {
            self.add(child, levels);
        }
    }
}
