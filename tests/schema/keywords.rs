//! Conditions, containment, what is left unevaluated, references and older drafts.

use serde_json::{Value, json};

use crate::common::*;

/// `valid` and `invalid` are lists of values.
#[track_caller]
fn judge(draft: Option<&str>, value: Value, valid: Value, invalid: Value) {
    let mut schema = holding(value);
    if let Some(draft) = draft {
        schema["$schema"] = format!("http://json-schema.org/draft-{draft}/schema#").into();
    }
    for tool in [echo(schema.clone()), foreign(schema.clone())] {
        let toolbox = builder(tool).repair_input(false).allow_unknown_keys(true).build().unwrap();
        assert_api_accepts(&toolbox.definitions()[0]);
        for (values, is_valid) in [(&valid, true), (&invalid, false)] {
            for value in values.as_array().unwrap() {
                let result = call_in(&toolbox, json!({ "value": value }));
                assert_eq!(!result.is_error(), is_valid, "{value} against {schema}: {}", result.text());
            }
        }
    }
}

fn shipping() -> Value {
    json!({
        "properties": { "country": { "type": "string" } },
        "if": { "properties": { "country": { "const": "US" } } },
        "then": { "properties": { "zip": { "type": "integer" } }, "required": ["zip"] },
        "else": { "not": { "required": ["zip"] } },
    })
}

#[test]
fn conditions_and_dependencies() {
    let invalid = json!([{ "country": "US" }, { "country": "IT", "zip": 1 }]);
    judge(None, shipping(), json!([{ "country": "US", "zip": 1 }, { "country": "IT" }]), invalid);
    let card =
        json!({ "dependentRequired": { "card": ["cvc"] }, "dependentSchemas": { "cvc": { "maxProperties": 2 } } });
    judge(None, card, json!([{}, { "card": 1, "cvc": 2 }]), json!([{ "card": 1 }, { "cvc": 1, "a": 1, "b": 1 }]));
}

#[test]
fn a_condition_reports_and_repairs_in_its_own_place() {
    let tool = echo(holding(shipping()));
    assert_eq!(
        ok(tool.clone(), json!({ "value": { "country": "US", "zip": "7" } })),
        r#"{"value":{"country":"US","zip":7}}"#
    );
    assert_eq!(
        problems(tool, json!({ "value": { "country": "US" } })),
        "value.zip: required but missing; expected an integer"
    );
}

#[test]
fn contains_counts_the_items_that_fit() {
    let schema = json!({ "type": "array", "contains": { "const": "admin" }, "maxContains": 1 });
    judge(None, schema.clone(), json!([["admin", 1]]), json!([[], ["guest"], ["admin", "admin"]]));
    assert_has(problems(echo(holding(schema)), json!({ "value": [] })), &["holds \"admin\"", "exactly 1"]);
}

#[test]
fn every_branch_that_fits_evaluates_its_keys_and_items() {
    let needs = |key: &str| json!({ "properties": { key: true }, "required": [key] });
    let any = json!({ "anyOf": [needs("a"), needs("b")], "unevaluatedProperties": false });
    judge(None, any, json!([{ "a": 1, "b": 1 }]), json!([{ "a": 1, "c": 1 }]));
    let open = json!({ "required": ["all"], "additionalProperties": true });
    let one = json!({ "oneOf": [needs("a"), open], "unevaluatedProperties": false });
    judge(None, one, json!([{ "a": 1 }, { "all": 1, "c": 1 }]), json!([{ "all": 1, "a": 1 }]));
    let items =
        json!({ "allOf": [{ "prefixItems": [true] }], "contains": { "type": "string" }, "unevaluatedItems": false });
    judge(None, items, json!([[1, "a", "b"]]), json!([[1, "a", 2]]));
}

#[test]
fn references_by_id_anchor_and_dynamic_scope() {
    let by_id = json!({
        "$id": "https://example.com/shop/order",
        "properties": { "total": { "$ref": "../money#amount" } },
        "$defs": { "m": { "$id": "/money", "$defs": { "a": { "$anchor": "amount", "type": "number" } } } },
    });
    judge(None, by_id, json!([{ "total": 1 }]), json!([{ "total": "1" }]));
    let generic = json!({
        "$id": "https://example.com/names",
        "$ref": "list",
        "$defs": {
            "name": { "$dynamicAnchor": "item", "type": "string" },
            "list": { "$id": "list", "items": { "$dynamicRef": "#item" }, "$defs": { "any": { "$dynamicAnchor": "item" } } },
        },
    });
    judge(None, generic, json!([["a"]]), json!([[1]]));
}

#[test]
fn older_drafts_keep_their_meaning() {
    let pair = json!({ "items": [{ "type": "number" }, { "type": "string" }], "additionalItems": false });
    judge(Some("07"), pair, json!([[1, "a"]]), json!([["a"], [1, "a", 2]]));
    let dependencies = json!({ "dependencies": { "a": ["b"], "b": { "required": ["c"] } } });
    judge(Some("07"), dependencies, json!([{ "b": 1, "c": 1 }]), json!([{ "a": 1 }, { "b": 1 }]));
    let list = json!({ "$ref": "#/properties/value/definitions/list", "maxItems": 1, "definitions": { "list": { "type": "array" } } });
    judge(Some("07"), list.clone(), json!([[1, 2]]), json!([1]));
    judge(None, list, json!([[1]]), json!([[1, 2]]));
    judge(Some("04"), json!({ "minimum": 0, "exclusiveMinimum": true }), json!([1]), json!([0]));
}

#[test]
fn strict_describes_a_pattern_that_counts_any_character() {
    let sent = |pattern: &str| {
        schema(echo(holding(json!({ "type": "string", "pattern": pattern }))).strict())["properties"]["value"].clone()
    };
    for pattern in [".{1,50}", "[^/]{3}", r"\S{2,9}", r"(a(b|\D))+x(.a){2}", r"[\W_]{2}"] {
        assert!(sent(pattern)["pattern"].is_null() && sent(pattern)["description"].is_string(), "{pattern}");
    }
    for pattern in ["[a-z]{1,50}", r"\.{2}", "[.]{2}", ".+(ab){2}"] {
        assert_eq!(sent(pattern)["pattern"], pattern);
    }
    crate::bare! { #[tool(strict)] fn title(#[arg(pattern = "^.{1,3}$")] _text: &str) {} }
    assert_has(problems(toolwright::tools![title], json!({ "text": "long" })), &["matching ^.{1,3}$"]);
}
