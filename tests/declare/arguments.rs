#![expect(clippy::too_many_arguments, reason = "one tool shows every kind of argument")]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{tool, tools};

use crate::bare;
use crate::common::*;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Point {
    x: i8,
    y: i8,
}

#[test]
fn none_at_all() {
    bare! { fn ping() -> &'static str { "pong" } }
    assert_eq!(schema(tools![ping]), json!({ "type": "object", "properties": {} }));
    assert_eq!(ok(tools![ping], json!({})), "pong");
}

#[test]
fn borrowed() {
    bare! {
        fn all(a: &str, b: &[u8], c: &Point, d: Option<&str>, e: Option<&[&str]>, f: Option<&Point>, g: &Path, h: Cow<'_, str>) -> String {
            format!("{a} {b:?} {} {d:?} {e:?} {:?} {} {h}", c.x + c.y, f.map(|point| point.x), g.display())
        }
    }
    let mut input = json!({ "a": "a", "b": [1, 2], "c": { "x": 1, "y": 2 }, "g": "/g", "h": "h" });
    assert_eq!(ok(tools![all], input.clone()), "a [1, 2] 3 None None None /g h");
    (input["d"], input["e"], input["f"]) = (json!("d"), json!(["e"]), json!({ "x": 4, "y": 0 }));
    assert_eq!(ok(tools![all], input), r#"a [1, 2] 3 Some("d") Some(["e"]) Some(4) /g h"#);
}

#[test]
fn aliases_and_lifetimes() {
    type Text<'a> = &'a str;
    type Bytes<'a> = &'a [u8];
    type Maybe = Option<u8>;
    #[tool(allow(short_description, undocumented_arguments))]
    async fn pick<'a>(text: Text<'a>, bytes: Bytes<'_>, fallback: &'a str, skip: Maybe) -> &'a str {
        text.get(bytes.len() + usize::from(skip.unwrap_or(0))..).unwrap_or(fallback)
    }
    assert_eq!(schema(tools![pick])["required"], json!(["text", "bytes", "fallback"]));
    assert_eq!(ok(tools![pick], json!({ "text": "hello", "bytes": [1, 2], "fallback": "" })), "llo");
}

#[test]
fn raw_mutable_and_underscored_names() {
    bare! { fn r#move(r#type: String, mut count: u8, _reason: &str) -> String { count += 1; format!("{type} {count}") } }
    assert_eq!(definition(tools![r#move])["name"], "move");
    assert_eq!(ok(tools![r#move], json!({ "type": "a", "count": 1, "reason": "" })), "a 2");
}

#[test]
fn names_that_generated_code_might_use() {
    bare! { fn input(input: u8, __tw_input: u8, __tw_0: u8, value: u8, parts: u8) -> u8 { input + __tw_input + __tw_0 + value + parts } }
    assert_eq!(ok(tools![input], json!({ "input": 1, "_tw_input": 2, "_tw_0": 3, "value": 4, "parts": 5 })), "15");
}

#[test]
fn cfg_on_an_argument() {
    bare! { #[tool(example = { "size": 1 })] fn sized(#[cfg(not(test))] gone: Missing, #[cfg(not(test))] size: String, #[cfg(test)] size: u8) -> u8 { size } }
    assert_eq!(schema(tools![sized])["required"], json!(["size"]));
    assert_eq!(ok(tools![sized], json!({ "size": 3 })), "3");
}

#[test]
fn defaults() {
    #[derive(Debug, Deserialize, Serialize, JsonSchema)]
    enum Shown {
        A,
        B,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Unshown {
        C,
    }
    const LIMIT: u64 = 5_000_000_000;
    bare! {
        fn all(
            #[arg(default = LIMIT, maximum = LIMIT)] a: u64,
            #[arg(default = "b")] b: String,
            #[arg(default = "c")] c: &str,
            #[arg(default = -1.5)] d: Option<f32>,
            #[arg(default = Shown::B)] e: Shown,
            #[arg(default = Unshown::C)] f: Unshown,
            #[arg(default = [1, 2])] g: &[u8],
            #[arg(default = BTreeMap::<String, u8>::new())] h: BTreeMap<String, u8>,
            #[arg(default)] i: bool,
        ) -> String {
            format!("{a} {b} {c} {d:?} {e:?} {f:?} {g:?} {h:?} {i}")
        }
    }
    let expected = "5000000000 b c Some(-1.5) B C [1, 2] {} false";
    assert_eq!(ok(tools![all], json!({})), expected);
    assert_eq!(ok(tools![all], json!({ "a": null, "d": null })), expected);
    assert!(ok(tools![all], json!({ "a": 1, "b": "x" })).starts_with("1 x c"));
    let schema = schema(tools![all]);
    let shown: Vec<_> =
        schema["properties"].as_object().unwrap().values().map(|property| &property["default"]).collect();
    assert_eq!(json!(shown), json!([LIMIT, "b", "c", -1.5, "B", null, [1, 2], {}, false]));
    assert!(schema.get("required").is_none());
}

#[test]
fn a_whole_number_is_a_default_for_a_float() {
    bare! { fn area(#[arg(default = 2)] width: f64, #[arg(default = 3)] height: f32) -> f64 { width * f64::from(height) } }
    assert_eq!(ok(tools![area], json!({})), "6.0");
}

#[test]
fn keys_become_keywords() {
    bare! {
        fn all(
            #[arg(rename = "maxStops", minimum = -5, maximum = 3)] stops: u8,
            #[arg(min_length = 1, max_length = 3, pattern = "^[A-Z]+$", format = "iata")] _code: &str,
            #[arg(min_items = 1, max_items = 2)] _list: Vec<bool>,
        ) -> u8 { stops }
    }
    assert_eq!(
        schema(tools![all])["properties"],
        json!({
            "maxStops": { "type": "integer", "minimum": 0, "maximum": 3 },
            "code": { "type": "string", "minLength": 1, "maxLength": 3, "pattern": "^[A-Z]+$", "format": "iata" },
            "list": { "type": "array", "items": { "type": "boolean" }, "minItems": 1, "maxItems": 2 },
        })
    );
    assert_eq!(ok(tools![all], json!({ "maxStops": 2, "code": "FCO", "list": [true] })), "2");
}

#[test]
fn flattened_structs_get_only_their_own_keys() {
    bare! {
        fn alone(#[arg(flatten)] Point { x, y }: Point) -> i8 { x + y }
        fn mixed(label: &str, #[arg(flatten)] point: &Point, #[arg(flatten)] rest: BTreeMap<String, bool>) -> String {
            format!("{label} {point:?} {rest:?}")
        }
    }
    assert_eq!(ok(tools![alone], json!({ "x": 1, "y": "2" })), "3");
    assert_eq!(schema(tools![alone])["additionalProperties"], false);
    assert_eq!(
        ok(tools![mixed], json!({ "label": "p", "x": 1, "y": 2, "hot": true })),
        r#"p Point { x: 1, y: 2 } {"hot": true}"#
    );
    assert_has(
        problems(tools![mixed], json!({ "label": "p", "x": 1, "y": 2, "hot": 1 })),
        &["hot: expected a boolean"],
    );
}

#[test]
fn a_reference_may_share_its_lifetime_with_an_invariant_type() {
    #[derive(Deserialize, JsonSchema)]
    struct Query<'a> {
        #[serde(borrow)]
        words: Cow<'a, [Cow<'a, str>]>,
    }
    #[toolwright::tool(allow(short_description, undocumented_arguments))]
    async fn join<'a>(query: &'a Query<'a>) -> String {
        query.words.join(" ")
    }
    assert_eq!(ok(tools![join], json!({ "query": { "words": ["a", "b"] } })), "a b");
}
