//! Seeded properties over the zoo, with `jsonschema` as the oracle.

use fastrand::Rng;
use serde_json::{Value, json};
use toolwright::{Failure, ProblemKind, Toolbox};

use crate::common::*;
use crate::generate::{any_value, instance};
use crate::zoo::{Fit, zoo};

const CASES: usize = 300;

fn oracle(schema: &Value) -> jsonschema::Validator {
    jsonschema::draft202012::options().should_validate_formats(false).build(schema).unwrap()
}

fn inputs(schema: &Value, slips: u8) -> Vec<Value> {
    let mut rng = Rng::with_seed(7);
    (0..CASES).map(|_| instance(&mut rng, schema, schema, slips, 8)).collect()
}

/// The checker alone, without a Rust type's parser behind it.
fn checker(schema: &Value, repairs: bool) -> Toolbox {
    builder(echo(schema.clone())).repair_input(repairs).allow_unknown_keys(true).build().unwrap()
}

/// Schemas as programs write them, with the keywords that schemars seldom does.
fn written_schemas() -> Vec<Value> {
    let values = json!([
        { "oneOf": [{ "type": "integer" }, { "type": "number", "minimum": 5 }] },
        { "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 7, "multipleOf": 0.5 },
        { "allOf": [{ "type": ["string", "integer"], "pattern": "^[a-z0-9]" }, { "type": ["string", "number"], "pattern": "2", "maximum": 7 }] },
        { "enum": [1, 12, "a", null, [1], { "a": 1 }] },
        { "type": "object", "minProperties": 1, "maxProperties": 2, "propertyNames": { "maxLength": 1 }, "additionalProperties": true },
        { "type": "object", "required": ["a"], "not": { "properties": { "a": { "type": "string" } } }, "properties": { "a": true, "name": false } },
        { "allOf": [{ "type": "object", "properties": { "a": { "type": "integer" } }, "additionalProperties": false }, { "properties": { "name": { "type": "string" } } }] },
        { "type": "object", "properties": { "a": { "type": "integer" } }, "patternProperties": { "^a|7": { "minimum": 3 } }, "additionalProperties": { "type": "string" } },
        { "type": "object", "properties": { "a": {}, "name": {} }, "oneOf": [{ "required": ["a"] }, { "required": ["name"] }], "unevaluatedProperties": false },
        { "type": "array", "prefixItems": [{ "type": "integer" }], "items": false },
        { "type": "array", "items": { "anyOf": [{ "$ref": "#" }, { "$ref": "#/properties/value" }, { "type": "integer" }] }, "uniqueItems": true },
    ]);
    values
        .as_array()
        .unwrap()
        .iter()
        .map(|value| json!({ "type": "object", "properties": { "value": value }, "required": ["value"] }))
        .collect()
}

#[test]
fn every_schema_passes_the_metaschema() {
    assert!(zoo().len() >= 30);
    for (name, fit, tool) in zoo() {
        let strict = (fit != Fit::NotStrict).then(|| schema(tool.clone().strict()));
        for schema in strict.into_iter().chain([schema(tool)]) {
            assert!(jsonschema::draft202012::meta::is_valid(&schema), "{name}: {schema}");
            let text = schema.to_string().replace("\"uniqueItems\":true", "");
            assert!(
                !["$schema", "uint", "int16", "double", ":true", "allOf"].iter().any(|noise| text.contains(noise)),
                "{name}: {text}"
            );
        }
    }
}

#[test]
fn the_checker_agrees_with_the_oracle() {
    let derived = zoo().into_iter().map(|(.., tool)| schema(tool));
    for original in derived.chain(written_schemas()) {
        let toolbox = checker(&original, false);
        let (of_original, of_sent) = (oracle(&original), oracle(&toolbox.definitions()[0]["input_schema"]));
        let mut accepted = 0;
        for input in inputs(&original, 10) {
            let result = call_in(&toolbox, input.clone());
            assert_eq!(!result.is_error(), of_original.is_valid(&input), "{original}\n{input}\n{}", result.text());
            assert_eq!(of_sent.is_valid(&input), of_original.is_valid(&input), "{original}\n{input}");
            accepted += usize::from(!result.is_error());
        }
        assert!((1..CASES).contains(&accepted), "{accepted} accepted by {original}");
    }
}

#[test]
fn what_passes_the_checker_deserializes_or_gives_a_clear_error() {
    for (name, fit, tool) in zoo() {
        let (schema, toolbox) = (schema(tool.clone()), toolbox(tool));
        let (oracle, checker) = (oracle(&schema), crate::common::toolbox(echo(schema.clone())));
        let mut parsed = 0;
        for input in inputs(&schema, 5) {
            let result = call_in(&toolbox, input.clone());
            parsed += usize::from(!result.is_error());
            if fit == Fit::Exact {
                assert_eq!(
                    result.is_error(),
                    call_in(&checker, input.clone()).is_error(),
                    "{name}: {input}\n{}",
                    result.text()
                );
            }
            if result.is_error() && oracle.is_valid(&input) {
                assert_eq!(result.failure(), Some(Failure::InvalidInput));
                let is_rust = |word: &str| {
                    ["u8", "u32", "i64", "u64", "f32", "struct", "enum", "variant", "sequence"].contains(&word)
                };
                assert!(
                    !result.text().split(|char: char| !char.is_alphanumeric()).any(is_rust),
                    "{name}: {}",
                    result.text()
                );
                assert!(
                    result.text().contains("\n- value") || result.text().contains("unknown key"),
                    "{name}: {}",
                    result.text()
                );
            }
        }
        assert!(parsed > 0, "{name} never parsed");
    }
}

#[test]
fn a_repair_never_alters_valid_input_and_always_gives_valid_input() {
    for original in zoo().into_iter().map(|(.., tool)| schema(tool)).chain(written_schemas()) {
        let (toolbox, validator) = (checker(&original, true), oracle(&original));
        for input in inputs(&original, 15) {
            let result = call_in(&toolbox, input.clone());
            assert!(!(result.is_error() && validator.is_valid(&input)), "{original}\n{input}\n{}", result.text());
            if !result.is_error() {
                let seen: Value = serde_json::from_str(result.text()).unwrap();
                assert!(validator.is_valid(&seen), "{original}\n{input} became {seen}");
                // `const` compares numbers by value, so that 12.0 is 12.
                assert!(
                    !validator.is_valid(&input) || input == seen || oracle(&json!({ "const": input })).is_valid(&seen),
                    "{input} became {seen}"
                );
            }
        }
    }
}

#[test]
fn no_json_value_panics() {
    let mut rng = Rng::with_seed(11);
    for (name, _, tool) in zoo() {
        let toolbox = toolbox(tool);
        for _ in 0..CASES {
            let value = any_value(&mut rng, 3);
            for input in [json!({ "value": value }), json!({ "value": value.to_string() }), value] {
                let failure = call_in(&toolbox, input.clone()).failure();
                assert!(matches!(failure, None | Some(Failure::InvalidInput)), "{name}: {input}");
            }
        }
    }
}

#[test]
fn whatever_builds_from_a_random_schema_passes_the_metaschema() {
    let keywords = [
        "type",
        "properties",
        "items",
        "anyOf",
        "allOf",
        "not",
        "$ref",
        "required",
        "enum",
        "minimum",
        "maxLength",
        "pattern",
        "title",
        "prefixItems",
        "additionalProperties",
        "unevaluatedProperties",
        "const",
        "default",
    ];
    fn random(rng: &mut Rng, keywords: &[&str], depth: u8) -> Value {
        let member = |rng: &mut Rng| {
            let keyword = *rng.choice(keywords).unwrap();
            let value = match keyword {
                _ if depth == 0 || rng.u8(..20) == 0 => any_value(rng, 1),
                "type" => rng.choice(["object", "array", "string", "integer"]).into(),
                "properties" => json!({ "a": random(rng, keywords, depth - 1) }),
                "anyOf" | "allOf" | "prefixItems" => {
                    json!([random(rng, keywords, depth - 1), random(rng, keywords, depth - 1)])
                }
                "$ref" => rng.choice(["#", "#/properties/a"]).into(),
                "required" | "enum" => json!(["a"]),
                "minimum" | "maxLength" => 2.into(),
                "pattern" | "title" => "a".into(),
                _ => random(rng, keywords, depth - 1),
            };
            (keyword, value)
        };
        (0..rng.u8(..3)).map(|_| member(rng)).collect()
    }
    let (mut rng, mut built) = (Rng::with_seed(3), 0);
    for _ in 0..2000 {
        let schema = json!({ "properties": { "a": random(&mut rng, &keywords, 3) } });
        for tool in [echo(schema.clone()), echo(schema.clone()).unchecked_input(), echo(schema.clone()).strict()] {
            let Ok(toolbox) = Toolbox::new(tool) else { continue };
            built += 1;
            let definition = &toolbox.definitions()[0];
            assert!(
                jsonschema::draft202012::meta::is_valid(&definition["input_schema"]),
                "{schema} became {definition}"
            );
            if definition["strict"] == true {
                crate::strict_rules::assert_accepted(&definition["input_schema"]);
            }
            assert_ne!(call_in(&toolbox, json!({ "a": any_value(&mut rng, 2) })).failure(), Some(Failure::Panic));
        }
    }
    assert!(built > 1000, "only {built} built");
}

#[test]
fn strict_schemas_follow_the_rules_and_lose_no_valid_input() {
    for (name, fit, tool) in zoo() {
        let built = Toolbox::new(tool.clone().strict());
        if fit == Fit::NotStrict {
            assert_eq!(built.unwrap_err().problems()[0].kind(), ProblemKind::Strict, "{name}");
            continue;
        }
        let toolbox = built.unwrap();
        let strict = &toolbox.definitions()[0]["input_schema"];
        crate::strict_rules::assert_accepted(strict);
        let (full, strict) = (schema(tool), oracle(strict));
        let full_oracle = oracle(&full);
        for input in inputs(&full, 0).into_iter().filter(|input| full_oracle.is_valid(input)) {
            assert!(strict.is_valid(&input), "{name}: {input}");
        }
    }
}
