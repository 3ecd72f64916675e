use serde_json::{Value, json};
use toolwright::{AdviceKind, Decision, ProblemKind, Tool, Toolbox, Tools};

use crate::common::*;

fn named(name: &str) -> Tool {
    Tool::foreign(name, "", json!({}), |_, call| async move { Ok(call.name().to_owned()) })
}

fn unchecked(tool: Tool) -> Vec<String> {
    let advice = toolbox(tool).advice().into_iter();
    advice.filter(|advice| advice.kind() == AdviceKind::Unchecked).map(|advice| advice.to_string()).collect()
}

#[test]
fn names_are_adapted_stay_apart_and_come_back() {
    let long = "x".repeat(200);
    let names = ["a.b", "a/b", "a_b", "c.d", "", "天气", "预报", &long, &format!("{long}y")];
    let toolbox = toolbox(names.iter().map(|name| named(name)).collect::<Tools>().prefix("p_"));
    toolbox.definitions().iter().for_each(assert_api_accepts);
    let run = |name: &str| pollster::block_on(toolbox.call(name, &json!({}))).text().to_owned();
    let mut reached: Vec<String> = toolbox.tools().map(|tool| run(tool.name())).collect();
    reached.sort_by_key(|name| names.iter().position(|other| other == name));
    assert_eq!(reached, names);
    assert_eq!([run("p_a_b"), run("p_c_d")], ["a_b", "c.d"]);

    let reversed = names.iter().rev().map(|name| named(name)).collect::<Tools>().prefix("p_");
    assert_eq!(Toolbox::new(reversed).unwrap().definitions(), toolbox.definitions());
    let twice = Toolbox::new([named("a.b"), named("a.b")]).unwrap_err();
    assert_eq!(twice.problems()[0].kind(), ProblemKind::DuplicateName);
}

fn odd_keys() -> Tool {
    foreign(json!({
        "properties": {
            "$top": { "type": "integer" },
            "rows": { "items": { "$ref": "#/$defs/row" } },
            "free": { "type": "object" },
            "a b": { "type": "string" },
            "a_b": { "type": "boolean" },
        },
        "required": ["$top"],
        "$defs": { "row": { "type": "object", "properties": { "@id": { "type": "integer" } } } },
    }))
}

#[test]
fn keys_are_adapted_and_come_back_only_where_the_schema_lists_them() {
    let sent = definition(odd_keys());
    assert_api_accepts(&sent);
    assert_eq!(sent["input_schema"]["required"], json!(["_top"]));
    let spaced = sent["input_schema"]["properties"].as_object().unwrap().keys().nth(3).unwrap();
    let input = json!({ "_top": 1, "rows": [{ "_id": 2 }, "{\"_id\": \"3\"}"], "free": { "_top": 4 }, spaced: "x", "a_b": true });
    let seen =
        json!({ "$top": 1, "rows": [{ "@id": 2 }, { "@id": 3 }], "free": { "_top": 4 }, "a b": "x", "a_b": true });
    assert_eq!(ok(odd_keys(), input), seen.to_string());
    assert_eq!(ok(odd_keys().unchecked_input(), json!({ "_top": "x" })), r#"{"$top":"x"}"#);
}

#[test]
fn errors_use_the_key_that_the_model_knows_and_the_original_is_checked_too() {
    assert_eq!(problems(odd_keys(), json!({})), "_top: required but missing; expected an integer");
    assert_has(problems(odd_keys(), json!({ "$top": "many" })), &["_top: expected an integer"]);
    assert_has(problems(odd_keys(), json!({ "$top": 1, "_top": 2 })), &["\"_top\" came under two names"]);
    assert_has(Toolbox::new(odd_keys().example(json!({ "$top": 1 }))).unwrap_err(), &["_top: required"]);
}

#[test]
fn the_approver_sees_what_the_handler_gets() {
    let log = Log::default();
    let seen = log.clone();
    let toolbox = builder(Tools::from(odd_keys()).map(Tool::approval)).approval(move |_, input| {
        seen.push(input.to_string());
        async { Decision::Allow }
    });
    assert_eq!([call_in(&toolbox.build().unwrap(), json!({ "_top": "1" })).text()], log.events()[..]);
}

#[test]
fn an_open_object_takes_unknown_keys_and_valid_input_is_untouched() {
    let tool = foreign(json!({ "properties": { "n": { "type": "integer" } } }));
    for input in [json!({ "n": 12.0, "other": null }), json!({ "query": { "n": 1 } })] {
        assert_eq!(ok(tool.clone(), input.clone()), input.to_string());
    }
    assert_eq!(ok(tool, json!({ "n": "12" })), r#"{"n":12}"#);
    let closed = foreign(json!({ "properties": { "n": {} }, "additionalProperties": false }));
    assert_has(problems(closed, json!({ "m": 1 })), &["m: unknown key"]);
}

#[test]
fn a_union_at_the_root_is_sent_as_an_object_and_still_checked() {
    let shape = |kind: &str, size: &str| json!({ "properties": { "kind": { "const": kind }, size: { "type": "number" } }, "required": ["kind", size] });
    let tool = foreign(json!({
        "oneOf": [{ "$ref": "#/$defs/circle" }, shape("square", "side")],
        "allOf": [{ "properties": { "fill": { "type": "string" } } }],
        "$defs": { "circle": shape("circle", "radius") },
    }));
    let sent = schema(tool.clone());
    assert_api_accepts(&definition(tool.clone()));
    assert_eq!(sent["required"], json!(["kind"]));
    assert_eq!(sent["properties"]["kind"], json!({ "anyOf": [{ "const": "circle" }, { "const": "square" }] }));
    assert_has(
        sent["description"].as_str().unwrap(),
        &[r#"exactly one of: {kind: "circle", radius}, {kind: "square", side}"#],
    );
    assert_eq!(ok(tool.clone(), json!({ "kind": "circle", "radius": "2" })), r#"{"kind":"circle","radius":2}"#);
    assert_eq!(
        problems(tool, json!({ "kind": "square", "radius": 2 })),
        "side: required but missing; expected a number"
    );

    let either = foreign(json!({ "anyOf": [{ "required": ["id"] }, { "required": ["email"] }] }));
    assert_has(problems(either, json!({})), &[r#"an object with "id" or"#, "email"]);
}

#[test]
fn what_is_nearly_json_schema_is_mended() {
    for (given, sent) in [
        (json!({ "minimum": 0, "exclusiveMinimum": true }), json!({ "exclusiveMinimum": 0 })),
        (json!({ "maximum": 5, "exclusiveMaximum": false }), json!({ "maximum": 5 })),
        (json!({ "items": [{ "type": "number" }] }), json!({ "prefixItems": [{ "type": "number" }] })),
        (json!({ "type": "int", "description": null, "minimum": "1" }), json!({ "type": "integer", "minimum": 1 })),
        (json!({ "type": "STRING", "nullable": true }), json!({ "type": ["string", "null"], "nullable": true })),
        (
            json!({ "properties": { "a": { "required": true } } }),
            json!({ "properties": { "a": {} }, "required": ["a"] }),
        ),
        (json!({ "required": ["a", "a"], "examples": "x" }), json!({ "required": ["a"] })),
        (json!("string"), json!({ "type": "string" })),
    ] {
        assert_eq!(schema(foreign(holding(given.clone())))["properties"]["value"], sent);
        assert_eq!(unchecked(foreign(holding(given))), [""; 0]);
    }
    for empty in [Value::Null, json!({}), json!(true), json!({ "type": ["object", "null"] })] {
        assert_eq!(schema(foreign(empty)), json!({ "type": "object" }));
    }
    assert_has(Toolbox::new(foreign(json!({ "type": "string" }))).unwrap_err(), &["allows none"]);
}

#[test]
fn what_cannot_be_enforced_is_advice_and_never_refuses_valid_input() {
    let unknown = [
        json!({ "pattern": "^(?=a)" }),
        json!({ "pattern": r"^\p{Letter}+$" }),
        json!({ "$ref": "http://127.0.0.1:9/schema" }),
        json!({ "type": "datetime" }),
    ];
    for part in unknown {
        assert_has(unchecked(foreign(holding(part.clone()))).concat(), &["at `value`", "the tool must check it"]);
        for around in [
            part.clone(),
            json!({ "not": part }),
            json!({ "oneOf": [part, { "type": "string" }] }),
            json!({ "if": part, "then": false }),
            json!({ "if": part, "else": false }),
        ] {
            assert_api_accepts(&definition(foreign(holding(around.clone()))));
            assert_eq!(ok(foreign(holding(around)), json!({ "value": "a" })), r#"{"value":"a"}"#);
        }
    }
    let keys = foreign(json!({ "patternProperties": { "^(?!x)": {} }, "additionalProperties": false }));
    assert_eq!(ok(keys, json!({ "a": 1 })), r#"{"a":1}"#);
    let rest = foreign(holding(json!({ "type": "string", "pattern": "(?=a)", "maxLength": 1 })));
    assert_has(problems(rest, json!({ "value": "aa" })), &["at most 1 character"]);
}

#[test]
fn patterns_are_read_as_in_javascript() {
    let tool = foreign(holding(json!({ "pattern": r"^\<(?<word>\w+)\s\S$" })));
    assert!(!call(tool.clone(), json!({ "value": "<ab\u{a0}é" })).is_error());
    assert_has(problems(tool, json!({ "value": "ab c" })), &[r"matching ^\<(?<word>"]);
}

#[test]
fn the_rules_of_style_are_advice() {
    let advice = toolbox(foreign(holding(json!({})))).advice();
    let kinds: Vec<AdviceKind> = advice.iter().map(|advice| advice.kind()).collect();
    assert_eq!(kinds, [AdviceKind::UndocumentedFields, AdviceKind::ShortDescription, AdviceKind::Size]);
}

#[test]
fn strict_and_code_callers_look_through_references() {
    let mut given = holding(json!({ "$ref": "#/definitions/n" }));
    given["definitions"] = json!({ "n": { "type": "integer" } });
    crate::strict_rules::assert_accepted(&schema(foreign(given.clone()).strict()));
    toolbox(foreign(given).allowed_callers(["code_execution_20260120"]));
    let recursive = foreign(holding(json!({ "items": { "$ref": "#" } }))).allowed_callers(["code_execution_20260120"]);
    assert_has(Toolbox::new(recursive).unwrap_err(), &["recursive"]);
}
