//! Gives an alias to each property key that the API refuses.

use std::collections::HashMap;

use serde_json::Value;

use crate::rules::names::is_property_key;
use crate::schema::keywords::{UNCHECKED, required_keys};
use crate::schema::walk::{for_each_child, for_each_schema};
use crate::util::alias::aliases;
use crate::util::json::{Object, members};

/// One key has one alias throughout the schema, so that overlapping parts agree.
pub(super) fn find_aliases(root: &Value) -> HashMap<String, String> {
    let mut keys: Vec<String> = Vec::new();
    for_each_schema(root, "", &mut |schema, _| {
        keys.extend(members(&schema["properties"]).map(|(key, _)| key.clone()));
        keys.extend(required_keys(schema).filter(|key| is_property_key(key)).map(str::to_owned));
    });
    aliases(keys.iter().map(String::as_str).collect(), is_property_key, 64)
}

/// Puts the aliases in, and takes our own marks out.
pub(super) fn rewrite_for_sending(schema: &mut Value, aliases: &HashMap<String, String>) {
    let Value::Object(keywords) = schema else { return };
    keywords.retain(|keyword, _| keyword != UNCHECKED);
    for (keyword, value) in keywords {
        for_each_child(keyword, value, &mut |child, _| rewrite_for_sending(child, aliases));
        match (keyword.as_str(), value) {
            _ if aliases.is_empty() => {}
            ("required", keys) => rename_all(keys, aliases),
            ("properties" | "dependentSchemas" | "dependentRequired", Value::Object(by_key)) => {
                *by_key = renamed(std::mem::take(by_key), keyword == "properties", aliases);
            }
            _ => {}
        }
    }
}

fn rename_all(keys: &mut Value, aliases: &HashMap<String, String>) {
    for key in keys.as_array_mut().into_iter().flatten() {
        if let Some(alias) = key.as_str().and_then(|key| aliases.get(key)) {
            *key = alias.as_str().into();
        }
    }
}

fn renamed(by_key: Object, are_properties: bool, aliases: &HashMap<String, String>) -> Object {
    let mut renamed = Object::new();
    for (key, mut value) in by_key {
        rename_all(&mut value, aliases);
        let alias = aliases.get(&key);
        // An alias may say nothing, as for a key in another script.
        if let (true, Some(_), Value::Object(keywords)) = (are_properties, alias, &mut value) {
            keywords.entry("title").or_insert_with(|| key.as_str().into());
        }
        renamed.insert(alias.cloned().unwrap_or(key), value);
    }
    renamed
}
