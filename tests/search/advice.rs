//! Advice that a reviewer would give.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwright::{AdviceKind, Tool, Toolbox, Tools};

use crate::common::*;
use crate::corpora::{lines, texts, tool_from};
use crate::described;

fn advice(tools: impl Into<Tools>, kind: AdviceKind) -> String {
    let all = toolbox(tools).advice();
    all.iter().filter(|advice| advice.kind() == kind).map(|advice| format!("{advice}\n")).collect()
}

fn string(description: &str) -> Tool {
    foreign(holding(json!({ "type": "string", "description": description })))
}

#[test]
fn a_description_says_when_to_use_the_tool() {
    let found = |description: &str| advice(described("weather", description), AdviceKind::NoWhenToUse);
    assert_has(found("Gets the weather. It returns degrees. It is fast."), &["`weather`", "add a sentence"]);
    assert_eq!(found("Gets the weather. Use it when the user plans a trip.") + &found("查询天气"), "");
}

#[test]
fn a_string_that_lists_its_values_should_be_an_enum() {
    for description in [
        "Either 'asc' or 'desc'.",
        "The order (asc, desc)",
        "Can be 'asc' or 'desc'.",
        "Sorting. One of: `asc`, `desc`.",
    ] {
        assert_has(advice(string(description), AdviceKind::ListedValues), &["`value`", "`asc`, `desc`", "enum"]);
    }
    for description in [
        "A city, such as Rome or Oslo.",
        "The project (name or ID)",
        "Codes: en, fr, etc.",
        "City, country.",
        "Must be unique, lowercase.",
    ] {
        assert_eq!(advice(string(description), AdviceKind::ListedValues), "");
    }
}

#[test]
fn a_required_argument_is_not_described_as_optional() {
    for description in
        ["Optional. A note.", "A note (optional)", "Size. Default: 10.", "The page. Defaults to the first."]
    {
        assert_has(advice(string(description), AdviceKind::RequiredButOptional), &["`value` is required", "`Option`"]);
    }
    for description in ["A name, with an optional title.", "The host. The port defaults to 443."] {
        assert_eq!(advice(string(description), AdviceKind::RequiredButOptional), "");
    }
}

#[test]
fn nested_input_has_an_example() {
    let tool = foreign(holding(json!({ "type": "array", "items": { "properties": { "a": {}, "b": {} } } })));
    assert_has(advice(tool.clone(), AdviceKind::NoExample), &["`value`", "add an `example`"]);
    assert_eq!(advice(tool.example(json!({ "value": [] })), AdviceKind::NoExample), "");
}

#[test]
fn names_show_siblings_and_a_missing_namespace() {
    let tools = ["create_pr", "merge_pr", "get_weather", "get_time"].map(|name| described(name, ""));
    let found = advice(tools, AdviceKind::Siblings);
    assert_has(&found, &["`create_pr`", "`merge_pr`", "as_tool"]);
    assert_eq!(found.lines().count(), 1);

    let many: Tools = (0..20).map(|number| described(&format!("get_thing{number}"), "")).collect();
    assert_has(advice(many.clone(), AdviceKind::NoNamespace), &["20 tools", ".prefix("]);
    assert_eq!(advice(many.prefix("shop_"), AdviceKind::NoNamespace), "");
}

#[test]
fn health_data_is_reported_only_in_a_strict_schema() {
    let tool =
        echo(json!({ "type": "object", "properties": { "patientName": { "enum": ["HIV positive", "other"] } } }));
    assert_has(advice(tool.clone().strict(), AdviceKind::HealthData), &["`patientName`", "HIV positive", "`strict`"]);
    assert_eq!(advice(tool, AdviceKind::HealthData), "");
}

#[test]
fn asks_and_not_for_are_held_against_the_descriptions() {
    let tools = |ask: &str, not_for: &str| {
        let track = described("track", "Look up where a parcel is.").asks([ask]).not_for([not_for]);
        [track, described("refund", "Pay money back.")]
    };
    let kinds = [AdviceKind::AskFitsAnother, AdviceKind::NotForFitsBest];
    let [ask, not_for] = kinds.map(|kind| advice(tools("I want my money back.", "Send a parcel."), kind));
    assert_has(ask, &["tool `track`", "I want my money back.", "ranks `refund` first"]);
    assert_has(not_for, &["tool `track`", "Send a parcel."]);
    assert_eq!(kinds.map(|kind| advice(tools("Where is my parcel?", "I want my money back."), kind)), ["", ""]);

    let weather =
        described("weather", "The sky right now. It gives no more, and not a forecast.").not_for(["The forecast?"]);
    assert_eq!(advice(weather, AdviceKind::NotForFitsBest), "");

    let denied = builder(tools("Money back!", "Hello")).deny(AdviceKind::AskFitsAnother).build();
    assert_has(denied.unwrap_err(), &["`track`", "ranks `refund` first"]);
}

/// Prints the findings of each rule on real tools, a toolbox for each server, and the 30 that are to be read.
#[test]
#[ignore = "needs TOOLWRIGHT_CORPORA"]
fn real_tools_get_advice() {
    let mut servers: BTreeMap<String, BTreeMap<String, Value>> = BTreeMap::new();
    for row in ["github", "docker", "toucan"].into_iter().flat_map(|file| lines(&format!("tools-{file}.jsonl"))) {
        servers.entry(row["server"].to_string()).or_default().insert(tool_from(&row).name().to_owned(), row);
    }
    let mut found: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut add = |server: &str, toolbox: &Toolbox, kinds: &[AdviceKind]| {
        for advice in toolbox.advice().into_iter().filter(|advice| kinds.contains(&advice.kind())) {
            found.entry(format!("{:?}", advice.kind())).or_default().push(format!("{server} {advice}"));
        }
    };
    use AdviceKind::*;
    for (server, rows) in &servers {
        let kinds = [NoWhenToUse, ListedValues, RequiredButOptional, NoExample, Siblings, NoNamespace];
        add(server, &toolbox(rows.values().map(tool_from).collect::<Tools>()), &kinds);
        for strict in rows.values().filter_map(|row| Toolbox::new(tool_from(row).strict()).ok()) {
            add(server, &strict, &[HealthData]);
        }
    }
    // No real tool has asks. Here each tool's `not_for` is an ask of the next.
    let rows = lines("search-metatool.jsonl");
    let with_requests =
        |(row, next): (&Value, &Value)| tool_from(row).asks(texts(&row["asks"])).not_for(texts(&next["asks"]));
    let tools: Tools = rows.iter().zip(rows.iter().cycle().skip(1)).map(with_requests).collect();
    add("MetaTool", &toolbox(tools), &[AskFitsAnother, NotForFitsBest]);

    for (kind, findings) in &mut found {
        println!("{kind}: {} findings", findings.len());
        if std::env::var_os("TOOLWRIGHT_SAMPLE").is_some() {
            fastrand::Rng::with_seed(2).shuffle(findings);
            findings.iter().take(30).for_each(|finding| println!("  {finding}"));
        }
    }
    assert!(["NoWhenToUse", "ListedValues", "Siblings"].iter().all(|kind| found[*kind].len() >= 30));
}
