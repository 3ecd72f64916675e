//! Schemas and input that would take exponential or quadratic work. Each of these would never end if it did.

use serde_json::{Value, json};
use toolwright::{Toolbox, tools};

use crate::bare;
use crate::common::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "they are only parsed")]
enum Filter {
    Boosted { inner: Box<Filter>, boost: u32 },
    Named { inner: Box<Filter>, name: String },
    Negated { inner: Box<Filter> },
    Word(String),
}

bare! { fn search(_filter: Filter) {} }

fn nested(levels: usize, leaf: Value, wrap: fn(Value) -> Value) -> Value {
    (0..levels).fold(leaf, |inner, _| wrap(inner))
}

#[test]
fn input_that_would_keep_serde_for_ever_is_refused() {
    let negated = |levels, leaf| json!({ "filter": nested(levels, leaf, |inner| json!({ "inner": inner })) });
    assert_eq!(ok(tools![search], negated(8, json!("word"))), "");
    assert_has(problems(tools![search], negated(60, json!("word"))), &["less deeply nested"]);
    assert_has(problems(tools![search], negated(60, json!(true))), &[".inner.inner: expected"]);
    let boosted = nested(60, json!("word"), |inner| json!({ "inner": inner, "boost": 1 }));
    assert_eq!(ok(tools![search], json!({ "filter": boosted })), "");
}

#[test]
fn overlapping_recursive_branches_are_judged_once() {
    let list = |least| json!({ "type": "array", "items": { "$ref": "#/properties/a" }, "minItems": least });
    let tool = echo(json!({ "properties": { "a": { "anyOf": [list(2), list(1), { "type": "null" }] } } }));
    assert!(!call(tool.clone(), json!({ "a": nested(60, json!(null), |inner| json!([inner])) })).is_error());
    assert_has(problems(tool, json!({ "a": nested(60, json!(1), |inner| json!([inner])) })), &["too many ways"]);
}

/// Each definition refers twice to the next, and the last is a large `enum`.
fn doubling(levels: usize, twice: fn(Value) -> Value) -> Value {
    let mut schema = holding(json!({ "$ref": "#/$defs/0" }));
    for level in 0..levels {
        schema["$defs"][level.to_string()] = twice(json!({ "$ref": format!("#/$defs/{}", level + 1) }));
    }
    schema["$defs"][levels.to_string()] = json!({ "enum": (0..2000).map(|n| format!("v{n}")).collect::<Vec<_>>() });
    schema
}

#[test]
fn references_that_double_are_kept_or_refused() {
    let kinds: [fn(Value) -> Value; 3] = [
        |next| json!({ "properties": { "l": next, "r": next } }),
        |next| json!({ "anyOf": [next, next] }),
        |next| json!({ "allOf": [next, next] }),
    ];
    for (kind, twice) in kinds.into_iter().enumerate() {
        let schema = doubling(40, twice);
        assert_has(Toolbox::new(echo(schema.clone())).unwrap_err(), &["2097152 bytes", "simplify"]);
        let toolbox = toolbox(foreign(schema.clone()));
        assert!(toolbox.definitions()[0].to_string().len() < 2 * schema.to_string().len());
        assert!(!call_in(&toolbox, json!({ "value": "v7" })).is_error());
        assert!(kind == 0 || call_in(&toolbox, json!({ "value": "w" })).text().contains("\"v0\", \"v1\""));
    }
}

#[test]
fn a_long_chain_or_a_loop_of_references_cannot_overflow_the_stack() {
    let chain = doubling(5000, |next| json!({ "allOf": [next, { "minLength": 1 }] }));
    assert_has(problems(foreign(chain), json!({ "value": "v7" })), &["too many ways"]);
    let endless = foreign(holding(json!({ "anyOf": [{ "$ref": "#/properties/value" }, { "type": "integer" }] })));
    assert_eq!(ok(endless, json!({ "value": 1 })), r#"{"value":1}"#);
    let deep = nested(150, json!({}), |inner| json!({ "not": inner }));
    assert!(!call(foreign(holding(deep)), json!({ "value": 1 })).is_error());
}

#[test]
fn a_wide_schema_builds_and_one_past_the_limit_is_refused() {
    let keys: Vec<String> = (0..20_000).map(|n| format!("k{n}")).collect();
    let properties: Value = keys.iter().map(|key| (key.clone(), json!({}))).collect();
    let wide = json!({ "properties": properties, "required": keys });
    for tool in [echo(wide.clone()), foreign(wide)] {
        assert!(!call(tool, properties.clone()).is_error());
    }
    let huge = json!({ "description": "x".repeat(3 << 20) });
    assert_has(Toolbox::new(foreign(huge)).unwrap_err(), &["2097152 bytes"]);
}
