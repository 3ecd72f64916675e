//! What the API's documentation says strict mode accepts. It shares no code with the rewriter.

use serde_json::Value;

const FORMATS: &str = "date-time time date duration email hostname uri ipv4 ipv6 uuid";

#[track_caller]
pub fn assert_accepted(root: &Value) {
    assert_eq!(root["type"], "object");
    if let Some(reason) = refusal(root) {
        panic!("{reason} in {root}");
    }
}

fn refusal(schema: &Value) -> Option<String> {
    let Some(keywords) = schema.as_object() else { return Some(format!("{schema} as a schema")) };
    let has = |keyword| keywords.contains_key(keyword);
    let is = |name: &str| {
        schema["type"] == name || schema["type"].as_array().is_some_and(|names| names.contains(&name.into()))
    };
    let is_primitive = |value: &Value| !value.is_array() && !value.is_object();
    if !["type", "anyOf", "enum", "const"].into_iter().any(has) {
        return Some("a schema that accepts any value".into());
    }
    if is("object") && !(schema["additionalProperties"] == false && has("properties")) || is("array") && !has("items") {
        return Some("an open object or list".into());
    }
    keywords.iter().find_map(|(keyword, value)| {
        let is_accepted = match keyword.as_str() {
            "description" | "title" => true,
            "anyOf" => return value.as_array().unwrap().iter().find_map(refusal),
            _ if has("anyOf") => false,
            "properties" => return value.as_object().unwrap().values().find_map(refusal),
            "items" => return refusal(value),
            "type" => !(value.is_array() && has("enum")),
            "default" | "required" => true,
            "enum" => value.as_array().unwrap().iter().all(is_primitive),
            "const" => is_primitive(value),
            "additionalProperties" => value == false,
            "minItems" => value == 0 || value == 1,
            "format" => is("string") && FORMATS.split(' ').any(|format| value == format),
            "pattern" => !["\\b", "\\B", "\\1", "(?=", "(?!", "(?<"]
                .iter()
                .any(|feature| value.as_str().unwrap().contains(feature)),
            _ => false,
        };
        (!is_accepted).then(|| format!("`{keyword}: {value}`"))
    })
}

#[test]
fn the_rules_refuse_what_schemars_emits() {
    assert!(refusal(schemars::schema_for!(u8).as_value()).is_some());
    assert!(refusal(&serde_json::json!({ "type": ["string", "null"], "enum": ["a", null] })).is_some());
}
