use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::{AdviceKind, Tool, tool, tools};

use crate::bare;
use crate::common::*;
use crate::zoo::{Filters, Keywords, Tree, Unit};

#[test]
fn the_exact_bytes_of_a_definition() {
    /// Find a flight. Use it before any booking. It does not hold seats.
    #[tool]
    fn find(
        /** For the forecast. */
        _unit: Option<Unit>,
        /** What to match. */
        _filters: Filters,
    ) {
    }
    let expected = json!({
        "name": "find",
        "description": "Find a flight. Use it before any booking. It does not hold seats.",
        "input_schema": {
            "type": "object",
            "properties": {
                "filters": {
                    "type": "object",
                    "description": "What to match.",
                    "properties": {
                        "airlines": { "type": "array", "items": { "type": "string", "pattern": "^[A-Z]{2}$" }, "maxItems": 3 },
                        "maxStops": { "type": "integer", "minimum": 0, "maximum": 255, "default": 0 },
                        "budget": { "type": "number", "minimum": 0.5, "maximum": 10 },
                    },
                    "required": ["airlines"],
                },
                "unit": {
                    "type": "string",
                    "description": "For the forecast.\nA unit of temperature.\ncelsius: Water freezes at zero.\nfahrenheit: As in the US.",
                    "enum": ["kelvin", "celsius", "fahrenheit"],
                },
            },
            "required": ["filters"],
        },
    });
    assert_eq!(definition(tools![find]).to_string(), expected.to_string());
}

#[test]
fn only_recursive_types_stay_references_and_keep_their_descriptions() {
    bare! { fn walk(/** The root. */ _tree: Tree) {} }
    let schema = schema(tools![walk]);
    assert_eq!(schema["properties"]["tree"], json!({ "description": "The root.", "$ref": "#/$defs/Tree" }));
    assert_eq!(schema["$defs"]["Tree"]["description"], "A node.");
    assert_eq!(
        schema["$defs"]["Tree"]["properties"]["next"],
        json!({ "description": "The next one.", "$ref": "#/$defs/Tree" })
    );
}

#[test]
fn clean_up_leaves_names_and_values_alone() {
    bare! { fn take(_value: Keywords) {} }
    let keys: Vec<_> =
        schema(tools![take])["properties"]["value"]["properties"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(keys, ["title", "type", "format", "properties", "default"]);

    let data = json!({ "title": "T", "format": "uint32", "$schema": "s", "$ref": "nowhere", "items": true });
    let property = json!({ "default": data, "const": data, "enum": [data] });
    assert_eq!(schema(echo(json!({ "properties": { "a": property } })))["properties"]["a"], property);
}

#[test]
fn a_written_schema_keeps_its_nulls_and_authored_titles() {
    let written = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Arguments",
        "properties": {
            "due_date": { "title": "Due Date", "type": ["string", "null"] },
            "size": { "title": "In metres", "$ref": "#/definitions/Size" },
        },
        "definitions": { "Size": { "title": "Size", "type": "number", "format": "double" } },
    });
    assert_eq!(
        schema(echo(written.clone())),
        json!({ "type": "object", "properties": { "due_date": { "type": ["string", "null"] }, "size": { "type": "number", "description": "In metres" } } })
    );
    assert_eq!(ok(echo(written), json!({ "due_date": null })), r#"{"due_date":null}"#);
}

#[test]
fn strict_moves_constraints_into_the_description_and_still_enforces_them() {
    #[derive(Deserialize, JsonSchema)]
    struct Word(#[schemars(regex(pattern = r"\bcat\b"))] String);
    bare! { #[tool(strict)] fn take(/** How many. */ #[arg(minimum = 1, maximum = 9)] _count: u32, word: Word) -> String { word.0 } }
    assert_eq!(
        schema(tools![take]),
        json!({
            "type": "object",
            "properties": {
                "count": { "type": "integer", "description": "How many.\n{minimum: 1, maximum: 9}" },
                "word": { "type": "string", "description": r#"{pattern: "\\bcat\\b"}"# },
            },
            "required": ["count", "word"],
            "additionalProperties": false,
        })
    );
    assert_eq!(problems(tools![take], json!({ "count": 10, "word": "cats" })).lines().count(), 2);

    let plain = builder(tools![take]).send_strict(false).build().unwrap().definitions()[0].clone();
    assert!(plain.get("strict").is_none() && plain["input_schema"]["properties"]["count"]["maximum"] == 9);
}

#[test]
fn advice() {
    let described = |name: &str, description: &str| {
        Tool::new(name, description, json!({}), |_, _| async { Ok(()) }).allow_short_description()
    };
    bare! { fn find_flights(/** Documented. */ _filters: Filters) {} }
    let mut tools = tools![find_flights];
    tools.extend([
        described("w", "Reads the weather in one city right now."),
        described("tool1", "Sends mail."),
        described("read_weather", "Reads the weather in one city right now, quickly.").defer_loading(),
    ]);
    let advice = toolbox(tools.clone()).advice();
    let about = |kind| {
        advice
            .iter()
            .filter(|advice| advice.kind() == kind)
            .map(|advice| advice.tool().unwrap_or("*"))
            .collect::<Vec<_>>()
    };
    assert_eq!(about(AdviceKind::VagueName), ["tool1", "w"]);
    assert_eq!(about(AdviceKind::OverlappingDescriptions), ["w"]);
    assert_eq!(about(AdviceKind::UndocumentedFields), ["find_flights"]);
    assert_eq!(
        (about(AdviceKind::NoToolSearch), about(AdviceKind::Size).len(), about(AdviceKind::ManyTools).len()),
        (vec!["*"], 4, 0)
    );
    assert_has(
        advice.iter().map(ToString::to_string).collect::<String>(),
        &["`filters.airlines`", "that of `read_weather`", " bytes"],
    );

    tools.extend((0..30).map(|index| described(&format!("list_{index}"), "")));
    assert!(toolbox(tools).advice().iter().any(|advice| advice.kind() == AdviceKind::ManyTools));
}
