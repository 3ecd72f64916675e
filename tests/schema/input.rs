use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use toolwright::tools;

use crate::bare;
use crate::common::*;
use crate::zoo::{Closed, External, Filters, Internal, Tree, Unit, Untagged};

bare! {
    fn byte(n: u8) -> u8 { n }
    fn flag(on: bool) -> bool { on }
    fn code(text: String) -> String { text }
    fn unit(unit: Option<Unit>) -> String { format!("{unit:?}") }
    fn search(filters: Filters) -> String { format!("{:?} {}", filters.airlines, filters.max_stops) }
    fn shape(shape: Internal) -> String { format!("{shape:?}") }
    fn nothing() {}
    fn tree(_tree: Tree) {}
}

#[test]
fn what_has_one_meaning_is_repaired() {
    assert_eq!(ok(tools![byte], json!({ "n": "12" })), "12");
    assert_eq!(ok(tools![byte], json!({ "n": 12.0 })), "12");
    assert_eq!(ok(tools![flag], json!({ "on": "true" })), "true");
    assert_eq!(ok(tools![code], json!({ "text": "007" })), "007");
    assert_eq!(ok(tools![unit], json!({ "unit": "CELSIUS" })), "Some(Celsius)");
    assert_eq!(ok(tools![unit], json!({ "unit": null })), "None");
    assert_eq!(
        ok(tools![search], json!({ "filters": r#"{"airlines": "[\"AZ\"]", "maxStops": null}"# })),
        r#"["AZ"] 0"#
    );
    assert_eq!(ok(tools![shape], json!({ "shape": r#"{"kind": "Circle", "radius": "2"}"# })), "Circle { radius: 2 }");
    assert_eq!(ok(tools![byte], json!(r#"{"n": 3}"#)), "3");
    assert_eq!([ok(tools![nothing], json!(null)), ok(tools![nothing], json!(""))], ["", ""]);
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused() {
    assert_eq!(
        problems(tools![byte], json!({ "n": "12.5" })),
        "n: expected an integer from 0 to 255, got the string \"12.5\""
    );
    assert_eq!(problems(tools![byte], json!({ "n": 300 })), "n: expected an integer from 0 to 255, got the number 300");
    assert_eq!(problems(tools![code], json!({ "text": 7 })), "text: expected a string, got the number 7");
    assert_eq!(problems(tools![code], json!({ "text": null })), "text: expected a string, got null");
    assert_eq!(problems(tools![nothing], json!([])), "expected an object, got an array of 0 items");
    assert_eq!(
        problems(tools![search], json!({ "filters": [1, []] })),
        "filters: expected an object with \"airlines\", got an array of 2 items"
    );
    assert_has(problems(tools![search], json!({ "filters": "{\"airlines\": [" })), &["which is not valid JSON"]);
    let cases = echo(json!({ "properties": { "size": { "enum": ["mb", "MB"] } } }));
    assert_eq!(ok(cases.clone(), json!({ "size": "MB" })), r#"{"size":"MB"}"#);
    assert_eq!(problems(cases, json!({ "size": "Mb" })), r#"size: expected one of "mb", "MB", got the string "Mb""#);
}

#[test]
fn every_problem_has_its_path() {
    let result = call(
        tools![search],
        json!({ "filters": { "airlines": ["AZ", "alitalia"], "max_stops": 1, "budget": 0 }, "x y": 1 }),
    );
    assert_eq!(
        result.text(),
        "Tool `search` did not run, because its input is invalid. Correct this and call it again:\n- \
         filters.airlines[1]: expected a string matching ^[A-Z]{2}$, got the string \"alitalia\"\n- \
         filters.max_stops: unknown key; did you mean \"maxStops\"?\n- filters.budget: expected a number from 0.5 to \
         10, got the number 0\n- [\"x y\"]: unknown key; the keys are \"filters\""
    );
}

#[test]
fn many_or_long_problems_stay_short() {
    bare! { fn bytes(_list: Vec<u8>) {} }
    let text = problems(tools![bytes], json!({ "list": vec!["é".repeat(10_000); 25] }));
    assert!(text.ends_with("\nand 15 more") && text.lines().count() == 11 && text.len() < 2500, "{text}");
}

#[test]
fn a_union_reports_the_branch_that_was_meant() {
    bare! { fn external(_value: External) {} fn untagged(value: Untagged) -> String { format!("{value:?}") } }
    assert_eq!(
        problems(tools![shape], json!({ "shape": { "kind": "circle" } })),
        "shape.radius: required but missing; expected an integer from 0 to 255"
    );
    assert_eq!(
        problems(tools![shape], json!({ "shape": { "kind": "square" } })),
        r#"shape.kind: expected one of "dot", "circle", "filtered", "shut", got the string "square""#
    );
    assert_has(
        problems(tools![shape], json!({ "shape": { "kind": "dot", "radius": 1 } })),
        &["shape.radius: unknown key"],
    );
    assert_has(
        problems(tools![external], json!({ "value": { "Named": { "a": true } } })),
        &["value.Named.a: expected an integer"],
    );
    assert_has(
        problems(tools![external], json!({ "value": { "Nome": 1 } })),
        &[r#"one of "Nothing", "Other" or an object with "One" or"#],
    );
    assert_eq!(ok(tools![untagged], json!({ "value": "7" })), "Count(7)");
    assert_has(problems(tools![untagged], json!({ "value": [true, 2] })), &["value[1]: expected a boolean"]);
}

#[test]
fn what_only_the_rust_type_knows_is_worded_for_json() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Trip {
        _days: Vec<chrono::NaiveDate>,
    }
    bare! { fn plan(_trip: Trip, _id: uuid::Uuid) {} fn count(_n: u32) {} fn set(_items: BTreeSet<u8>) {} }
    let text = problems(tools![plan], json!({ "trip": { "_days": ["2026-01-31", "soon"] }, "id": "7" }));
    assert_has(
        text,
        &[
            "trip._days[1]: expected a string in the format date, such as \"2026-01-31\", got the string \"soon\"",
            "\nid: expected a string in the format uuid",
        ],
    );
    assert_has(problems(tools![count], json!({ "n": 5_000_000_000u64 })), &["0 to 4294967295"]);
    assert_has(problems(tools![set], json!({ "items": [1, "1"] })), &["[1] repeats"]);
}

#[test]
fn what_only_the_parser_refuses_is_not_called_a_mismatch() {
    bare! { fn stock(_shelves: BTreeMap<u8, u8>) {} fn wide(_n: u64) {} }
    assert_eq!(
        problems(tools![stock], json!({ "shelves": { "1": 1, "300": 2 } })),
        "shelves.300: this key or its value, the number 2, cannot be used here"
    );
    assert_has(problems(tools![wide], json!({ "n": 1e19 })), &["n: expected an integer in plain digits"]);
}

#[test]
fn repairs_can_be_turned_off_and_unknown_keys_allowed() {
    bare! { fn closed(_value: Closed) {} fn map(map: BTreeMap<String, u8>) -> usize { map.len() } }
    let exact = builder(tools![byte]).repair_input(false).build().unwrap();
    assert!(call_in(&exact, json!({ "n": "12" })).is_error());
    assert_eq!(call_in(&exact, json!({ "n": 12.0 })).text(), "12");

    let open = |tools, input| call_in(&builder(tools).allow_unknown_keys(true).build().unwrap(), input);
    assert_eq!(open(tools![byte], json!({ "n": 1, "note": "" })).text(), "1");
    assert!(open(tools![closed], json!({ "value": { "a": true, "c": 1 } })).is_error());
    assert_eq!(ok(tools![map], json!({ "map": { "any key": 1 } })), "1");
}

fn nested(levels: usize, leaf: Value, wrap: fn(Value) -> Value) -> Value {
    (0..levels).fold(leaf, |inner, _| wrap(inner))
}

#[test]
fn input_past_the_limits_is_refused() {
    let chain = |levels| {
        nested(levels, json!({ "label": 1 }), |inner| Value::from_iter([("label", 1.into()), ("next", inner)]))
    };
    assert_eq!(ok(tools![tree], json!({ "tree": chain(62) })), "");
    assert_has(problems(tools![tree], json!({ "tree": chain(63) })), &["limit of 64 levels"]);
    assert!(call(tools![tree], json!({ "tree": chain(100).to_string() })).is_error());
    assert_has(problems(tools![code], json!({ "text": "x".repeat(5 << 20) })), &["limit of 4194304 bytes"]);

    let deep = std::mem::ManuallyDrop::new(nested(100_000, Value::Null, |inner| Value::Array(vec![inner])));
    assert_has(pollster::block_on(toolbox(tools![tree]).call("tree", &deep)).text(), &["limit of 64 levels"]);
}
