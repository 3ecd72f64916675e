#![allow(dead_code, reason = "these types never get as far as a call")]

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{ProblemKind, Tool, Toolbox, Tools, tools};

use crate::bare;
use crate::common::*;
use crate::zoo::{FlatEnum, Internal, Tree};

fn found(tools: impl Into<Tools>) -> Vec<(ProblemKind, String)> {
    let error = Toolbox::new(tools).unwrap_err();
    let place = |problem: &toolwright::Problem| {
        format!("{} {}", problem.tool().unwrap_or(""), problem.path().unwrap_or("")).trim().to_owned()
    };
    error.problems().iter().map(|problem| (problem.kind(), place(problem))).collect()
}

fn with_property(property: Value) -> Tool {
    echo(json!({ "type": "object", "properties": { "a": property } }))
}

#[test]
fn every_problem_at_once() {
    #[derive(Deserialize, JsonSchema)]
    struct Renamed {
        #[serde(rename = "max stops")]
        stops: u8,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Loose {
        labels: Vec<HashMap<String, u8>>,
        extra: Value,
        tree: Tree,
    }
    bare! {
        fn a_key(#[arg(flatten)] _input: Renamed) {}
        fn b_union(#[arg(flatten)] _shape: Internal) {}
        fn c_union(#[arg(flatten)] _shape: FlatEnum) {}
        #[tool(strict)] fn d_strict(_loose: Loose) {}
        #[tool(example = { "n": 300 })] fn e_example(_n: u8) {}
        #[tool(allowed_callers(code_execution_20260120))] fn f_recursive(_tree: Tree) {}
        fn g_default(#[arg(default = 0, minimum = 1)] _n: u8) {}
        fn h_keyword(#[arg(max_length = 3)] _list: Vec<u8>) {}
        fn i_clash(_start: u8, #[arg(flatten)] _range: std::ops::Range<u8>) {}
        #[tool(approval)] fn j_approval() {}
    }
    use ProblemKind::*;
    let tools =
        tools![a_key, b_union, c_union, d_strict, e_example, f_recursive, g_default, h_keyword, i_clash, j_approval];
    let expected = [
        (Schema, "a_key max stops"),
        (Schema, "b_union _shape"),
        (Schema, "c_union _shape"),
        (Strict, "d_strict loose.labels[]"),
        (Strict, "d_strict loose.extra"),
        (Strict, "d_strict loose.tree"),
        (Example, "e_example"),
        (Options, "f_recursive"),
        (Schema, "g_default n"),
        (Schema, "h_keyword list"),
        (Schema, "i_clash start"),
        (MissingApprovalHook, "j_approval"),
    ];
    assert_eq!(found(tools.clone()), expected.map(|(kind, place)| (kind, place.to_owned())));
    assert_has(
        Toolbox::new(tools).unwrap_err(),
        &["key and value structs", "union at the root", "from 0 to 255", "`max_items`"],
    );
}

#[test]
fn written_schemas_must_be_valid() {
    for schema in [
        json!(true),
        json!({ "type": "array" }),
        json!({ "anyOf": [{ "required": ["a"] }, { "required": ["b"] }] }),
        json!({ "$ref": "#" }),
    ] {
        assert_eq!(found(echo(schema))[0].0, ProblemKind::Schema);
    }
    for property in [
        json!({ "type": "int" }),
        json!({ "required": true }),
        json!({ "items": [] }),
        json!({ "$ref": "https://example.com/s" }),
        json!(5),
    ] {
        assert_eq!(found(with_property(property).unchecked_input())[0].0, ProblemKind::Schema);
    }
}

#[test]
fn what_cannot_be_enforced_fails_unless_the_tool_opts_out() {
    for property in [json!({ "pattern": "^(?=a)" }), json!({ "dependencies": { "a": ["b"] } })] {
        assert_has(
            Toolbox::new(with_property(property.clone())).unwrap_err(),
            &["at `a`", "cannot enforce", "unchecked_input"],
        );
        let unchecked = with_property(property.clone()).unchecked_input();
        assert_eq!(schema(unchecked.clone())["properties"]["a"], property);
        assert_eq!(ok(unchecked.clone(), json!({ "b": "1" })), r#"{"b":"1"}"#);
        assert_has(problems(unchecked, json!([])), &["expected an object"]);
    }
    assert_eq!(
        ok(with_property(json!({ "type": "string", "format": "email" })), json!({ "a": "no" })),
        r#"{"a":"no"}"#
    );
}

#[test]
fn a_schema_that_explodes_or_loops_is_refused() {
    let mut schema = json!({ "properties": { "a": { "$ref": "#/$defs/0" } }, "$defs": { "40": {} } });
    for level in 0..40 {
        let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
        schema["$defs"][level.to_string()] = json!({ "properties": { "l": next, "r": next } });
    }
    assert_has(Toolbox::new(echo(schema)).unwrap_err(), &["simplify"]);

    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Endless {
        Again(Box<Endless>),
        End(u8),
    }
    bare! { fn endless(_value: Endless) {} }
    assert_has(Toolbox::new(tools![endless]).unwrap_err(), &["never end"]);
}

#[test]
fn the_limits_of_a_request_name_the_tools_and_can_move() {
    let strict = |count: usize, property: Value, required: &[&str]| -> Tools {
        let tool = echo(json!({ "properties": { "a": property, "b": property }, "required": required })).strict();
        (0..count).flat_map(|index| Tools::from(tool.clone()).prefix(&format!("t{index}_"))).collect()
    };
    let (text, union) = (json!({ "type": "string" }), json!({ "type": ["string", "null"] }));
    for (fits, property, required, message) in [
        (20, &text, &["a", "b"][..], "21 strict tools"),
        (12, &text, &[], "26 optional parameters"),
        (8, &union, &["a", "b"], "18 union parameters"),
    ] {
        toolbox(strict(fits, property.clone(), required));
        let over = builder(strict(fits + 1, property.clone(), required));
        assert_has(over.clone().build().unwrap_err(), &[message, "`t3_echo`"]);
        over.clone().max_strict_tools(21).max_optional_parameters(26).max_union_parameters(18).build().unwrap();
        over.send_strict(false).build().unwrap();
    }
}

#[test]
fn forbidden_combinations() {
    let tool = || with_property(json!({ "type": "string" }));
    assert_has(Toolbox::new(tool().defer_loading()).unwrap_err(), &["every tool is deferred"]);
    assert_has(
        Toolbox::new(tool().strict().allowed_callers(["code_execution_20250825"])).unwrap_err(),
        &["strict tool"],
    );
    assert_has(Toolbox::new(tool().allowed_callers(["code"])).unwrap_err(), &["is no caller"]);
}

#[test]
fn a_struct_with_no_fields_is_strict_once_it_is_closed() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Open {}
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Closed {}
    bare! { #[tool(strict)] fn open(_options: Open) {} #[tool(strict)] fn closed(_options: Closed) {} }
    assert_has(Toolbox::new(tools![open]).unwrap_err(), &["at `options`", "deny_unknown_fields"]);
    assert_eq!(ok(tools![closed], json!({ "options": {} })), "");
}

#[test]
fn a_tool_added_twice_has_its_problems_listed_once() {
    let tool = with_property(json!({})).strict();
    let error = builder(tool.clone()).tools(tool).build().unwrap_err();
    let kinds: Vec<_> = error.problems().iter().map(|problem| problem.kind()).collect();
    assert_eq!(kinds, [ProblemKind::Strict, ProblemKind::DuplicateName]);
}
