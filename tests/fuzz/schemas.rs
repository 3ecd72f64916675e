use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use toolwright::{AdviceKind, Failure, Toolbox};

use crate::common::*;
use crate::json::{damage, damaged, key, one_of, value};

/// A valid schema. References stand only under `items` and `properties`, so that the oracle ends.
fn subschema() -> impl Strategy<Value = Value> {
    let simple = one_of(json!([
        { "type": "object" }, { "type": "array" }, { "type": ["string", "null"] }, { "type": "integer" },
        { "required": ["a"] }, { "required": ["b", "$c"] }, { "enum": [1, "a", [1]] }, { "const": "a" },
        { "minimum": 1 }, { "exclusiveMaximum": 2 }, { "multipleOf": 2 }, { "maxLength": 1 }, { "pattern": "^a" },
        { "minItems": 2 }, { "uniqueItems": true }, { "maxProperties": 1 }, { "minContains": 0 }, { "maxContains": 1 },
        { "dependentRequired": { "a": ["b"] } }, { "$ref": "#/$defs/small" },
        { "items": { "$ref": "#/properties/value" } }, { "properties": { "b": { "$ref": "#/properties/value" } } },
    ]));
    let leaf = prop_oneof![4 => simple.clone(), 1 => any::<bool>().prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let single = [
            "items",
            "additionalProperties",
            "unevaluatedProperties",
            "unevaluatedItems",
            "propertyNames",
            "contains",
            "not",
            "if",
            "then",
            "else",
        ];
        let part = prop_oneof![
            simple.clone(),
            (select(single.to_vec()), inner.clone()).prop_map(|(keyword, child)| json!({ keyword: child })),
            (select(vec!["allOf", "anyOf", "oneOf", "prefixItems"]), vec(inner.clone(), 1..3))
                .prop_map(|(keyword, children)| json!({ keyword: children })),
            (
                select(vec!["properties", "properties", "patternProperties", "dependentSchemas"]),
                vec((key(), inner), 1..3)
            )
                .prop_map(|(keyword, children)| json!({ keyword: Value::from_iter(children) })),
        ];
        vec(part, 1..5).prop_map(|parts| parts.iter().flat_map(|part| part.as_object().unwrap().clone()).collect())
    })
}

fn schema() -> impl Strategy<Value = Value> {
    subschema().prop_map(|value| {
        let mut schema = holding(value);
        schema["$defs"] = json!({ "small": { "maximum": 1, "properties": { "a": true } } });
        schema
    })
}

proptest! {
    #![proptest_config(crate::config(300))]

    #[test]
    fn the_checker_agrees_with_the_oracle_and_repairs_only_what_is_invalid(schema in schema(), values in vec(value(), 12)) {
        let oracle = jsonschema::draft202012::new(&schema).unwrap();
        for (tool, is_foreign) in [(foreign(schema.clone()), true), (echo(schema.clone()), false)] {
            let build = |repairs| builder(tool.clone()).allow_unknown_keys(true).repair_input(repairs).build();
            let (Ok(exact), Ok(repairing)) = (build(false), build(true)) else {
                prop_assert!(!is_foreign);
                continue;
            };
            assert_api_accepts(&exact.definitions()[0]);
            prop_assert!(exact.advice().iter().all(|advice| advice.kind() != AdviceKind::Unchecked));
            for input in values.iter().map(|value| json!({ "value": value })) {
                let (is_valid, result) = (oracle.is_valid(&input), call_in(&exact, input.clone()));
                prop_assert_eq!(!result.is_error(), is_valid, "{} against {}: {}", input, schema, result.text());
                let seen: Option<Value> = serde_json::from_str(call_in(&repairing, input.clone()).text()).ok();
                prop_assert!(seen.as_ref().is_none_or(|seen| oracle.is_valid(seen)), "{} became {:?}", input, seen);
                // Our own tools get `2.0` as `2`.
                let text = |value: &Value| if is_foreign { value.to_string() } else { value.to_string().replace("2.0", "2") };
                prop_assert!(!is_valid || seen.as_ref().map(text) == Some(text(&input)), "{} became {:?} by {}", input, seen, schema);
            }
        }
    }

    #[test]
    fn whatever_builds_from_a_damaged_schema_is_accepted_by_the_api(
        root in prop_oneof![schema(), subschema()], damage in damage(), draft in 3..9, input in value(),
    ) {
        let mut schema = damaged(root, &damage);
        if schema.is_object() && draft < 8 {
            schema["$schema"] = format!("http://json-schema.org/draft-0{draft}/schema#").into();
        }
        for tool in [foreign(schema.clone()), foreign(schema.clone()).strict(), echo(schema.clone()), echo(schema).strict()] {
            let Ok(toolbox) = Toolbox::new(tool) else { continue };
            assert_api_accepts(&toolbox.definitions()[0]);
            for input in [json!({ "value": input }), input.clone()] {
                prop_assert!(matches!(call_in(&toolbox, input).failure(), None | Some(Failure::InvalidInput)));
            }
        }
    }
}
