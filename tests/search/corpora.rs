//! Real tools and requests, from the folder in `TOOLWRIGHT_CORPORA`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwright::Tool;

use crate::common::*;

pub fn lines(file: &str) -> Vec<Value> {
    let folder = std::env::var("TOOLWRIGHT_CORPORA").expect("TOOLWRIGHT_CORPORA names the folder");
    let text = std::fs::read_to_string(format!("{folder}/{file}")).unwrap();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

pub fn tool_from(row: &Value) -> Tool {
    let (name, description) = (row["name"].as_str().unwrap(), row["description"].as_str().unwrap_or_default());
    let name = name.replace(|char: char| !char.is_ascii_alphanumeric() && char != '-', "_");
    Tool::foreign(name, description, row.get("input_schema").cloned().unwrap_or(json!({})), |_, _| async { Ok(()) })
}

pub fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap())
}

/// The percentage of requests whose tool is among the first five.
fn top_five(what: &str, tools: Vec<Tool>, requests: &[(&str, String)]) -> f64 {
    let (count, toolbox) = (tools.len(), toolbox(tools));
    let found = requests.iter().filter(|(request, name)| toolbox.search(request, 5).contains(&name.as_str())).count();
    let share = 100.0 * found as f64 / requests.len() as f64;
    println!("{what}: {share:.1}% of {} requests, among {count} tools", requests.len());
    share
}

#[test]
#[ignore = "needs TOOLWRIGHT_CORPORA"]
fn the_right_tool_is_in_the_top_five() {
    let rows = lines("search-metatool.jsonl");
    let mut requests = Vec::new();
    for row in &rows {
        requests.extend(texts(&row["requests"]).map(|request| (request, tool_from(row).name().to_owned())));
    }
    let plain = top_five("MetaTool", rows.iter().map(tool_from).collect(), &requests);
    let with_asks = rows.iter().map(|row| tool_from(row).asks(texts(&row["asks"]))).collect();
    let with_asks = top_five("MetaTool with asks", with_asks, &requests);

    let (rows, mut tools, mut requests) = (lines("choice-bfcl.jsonl"), BTreeMap::new(), Vec::new());
    for row in &rows {
        for tool in row["tools"].as_array().unwrap().iter().map(tool_from) {
            tools.entry(tool.name().to_owned()).or_insert(tool);
        }
        requests.push((row["request"].as_str().unwrap(), row["tool"].as_str().unwrap().replace('.', "_")));
    }
    let pooled = top_five("BFCL, all tools together", tools.into_values().collect(), &requests);
    assert!(plain >= 70.0 && with_asks >= 83.0 && pooled >= 90.0);
}
