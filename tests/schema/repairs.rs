//! Slips in syntax and in nesting.

use serde_json::{Value, json};
use toolwright::{Tool, tools};

use crate::bare;
use crate::common::*;

bare! {
    fn save(text: String) -> String { text }
    fn tag(labels: Vec<String>) -> Vec<String> { labels }
    fn weather(city: String) -> String { city }
}

fn typed(value: Value) -> Tool {
    echo(holding(value))
}

#[track_caller]
fn repaired(schema: Value, sent: Value) -> Value {
    serde_json::from_str::<Value>(&ok(typed(schema), json!({ "value": sent }))).unwrap()["value"].take()
}

#[test]
fn text_that_is_nearly_json_is_read() {
    for (sent, text) in [
        ("{\"text\": \"a\n\tb\"}", "a\n\tb"),
        (r#"{"text": "\d+ \"C:\users\""}"#, r#"\d+ "C:\users""#),
        (r#"{"text": "a,}",}"#, "a,}"),
        (r#"{text: 'it\'s "so" \u00e9'} /* done */"#, r#"it's "so" é"#),
        ("```json\n{\"text\": \"a\"}\n```", "a"),
        (r#""{\"text\": \"twice\"}""#, "twice"),
    ] {
        assert_eq!(ok(tools![save], json!(sent)), text);
        assert!(call_in(&builder(tools![save]).repair_input(false).build().unwrap(), json!(sent)).is_error());
    }
    assert_eq!(repaired(json!({ "type": "array" }), json!("['a', True, None,]")), json!(["a", true, null]));
}

#[test]
fn text_that_was_cut_off_or_has_two_readings_is_refused() {
    for sent in [
        r#"{"text": "a"#,
        r#"{"text": "a""#,
        r#"{"text": "a","#,
        r#"{"text": "C:\data\new"}"#,
        r#"{"text": "a"}{"text": "b"}"#,
    ] {
        assert_has(problems(tools![save], json!(sent)), &["not valid JSON"]);
    }
}

#[test]
fn one_item_is_a_list_of_one_unless_it_may_be_more_or_less() {
    assert_eq!(ok(tools![tag], json!({ "labels": "urgent" })), r#"["urgent"]"#);
    let numbers = json!({ "type": "array", "items": { "type": "integer" } });
    assert_eq!([repaired(numbers.clone(), json!(7)), repaired(numbers.clone(), json!("7"))], [json!([7]), json!([7])]);
    assert_eq!(repaired(json!({ "anyOf": [numbers, { "type": "null" }] }), json!(7)), json!([7]));
    let rows = json!({ "type": "array", "items": { "type": "object", "properties": { "id": {} } } });
    assert_eq!(repaired(rows, json!({ "id": 1 })), json!([{ "id": 1 }]));
    for labels in [json!("a, b"), json!(""), json!("none"), json!("[\"a\", \"b"), json!(null), json!({}), json!(7)] {
        assert_has(problems(tools![tag], json!({ "labels": labels })), &["labels: expected an array"]);
    }
    assert!(call(typed(json!({ "type": "array", "items": numbers })), json!({ "value": [1, 2] })).is_error());
}

#[test]
fn a_level_too_many_is_taken_off() {
    for input in [
        json!({ "query": { "city": "Rome" } }),
        json!({ "arguments": "{\"city\": \"Rome\"}" }),
        json!([{ "city": "Rome" }]),
        json!({ "city": ["Rome"] }),
        json!({ "city": { "city": "Rome" } }),
    ] {
        assert_eq!(ok(tools![weather], input), "Rome");
    }
    for input in [
        json!({ "exclude": { "city": "Rome" } }),
        json!({ "from": { "city": "Rome" }, "to": { "city": "Oslo" } }),
        json!({ "query": { "city": "Rome", "day": 1 } }),
        json!({ "city": ["Rome", "Oslo"] }),
    ] {
        assert!(call(tools![weather], input.clone()).is_error(), "{input}");
    }
    let tree =
        echo(json!({ "type": "object", "properties": { "label": {"type": "integer"}, "next": { "$ref": "#" } } }));
    assert_has(problems(tree, json!({ "nxt": { "label": 1 } })), &["did you mean \"next\""]);
}

#[test]
fn a_missing_level_is_put_in() {
    let tool = typed(json!({ "type": "object", "properties": { "airline": { "type": "string" } } }));
    assert_eq!(ok(tool.clone(), json!({ "airline": "AZ" })), r#"{"value":{"airline":"AZ"}}"#);
    assert!(call(tool, json!({ "airline": "AZ", "value": {} })).is_error());
}

#[test]
fn any_value_may_come_as_text() {
    assert_eq!(repaired(json!({ "type": ["integer", "null"] }), json!("null")), json!(null));
    assert_eq!(repaired(json!({ "enum": ["a", 1] }), json!("1")), json!(1));
    assert_eq!(repaired(json!({ "enum": ["a", 1] }), json!("\"a\"")), json!("a"));
    assert_eq!(repaired(json!({ "type": ["string", "null"] }), json!("null")), json!("null"));
    let optional = |schema: Value| echo(json!({ "properties": { "a": schema } }));
    assert_eq!(ok(optional(json!({ "type": "integer" })), json!({ "a": "null" })), "{}");
    assert_eq!(ok(optional(json!({ "enum": ["none", "all"] })), json!({ "a": "None" })), r#"{"a":"none"}"#);
}

#[test]
fn decoding_text_loses_nothing() {
    let object = || typed(json!({ "type": "object" }));
    assert_has(problems(object(), json!({ "value": r#"{"a": 1, "a": 2}"# })), &["value.a: this key came twice"]);
    assert_has(
        problems(object(), json!({ "value": r#"{"a": [123456789012345678901234]}"# })),
        &["value.a[0]: this number"],
    );
    assert_has(
        problems(typed(json!({ "type": "number" })), json!({ "value": "123456789012345678901234" })),
        &["more digits"],
    );
}
