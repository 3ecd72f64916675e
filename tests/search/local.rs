//! The search as a tool.

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{AdviceKind, Failure, Toolbox, ToolboxBuilder, Tools};

use crate::common::*;
use crate::{described, shop};

pub fn deferred_shop() -> ToolboxBuilder {
    builder(Tools::from(shop()).defer_loading()).tools(described("greet", "Greet whoever has an order."))
}

fn loaded(result: toolwright::ToolResult) -> Vec<Value> {
    json!(result)["content"].as_array().unwrap().iter().map(|block| block["tool_name"].clone()).collect()
}

fn search(toolbox: &Toolbox, query: &str) -> toolwright::ToolResult {
    block_on(toolbox.call("search_tools", &json!({ "query": query })))
}

#[test]
fn it_answers_with_references_to_deferred_tools() {
    let toolbox = deferred_shop().local_search().local_search().build().unwrap();
    assert_eq!(loaded(search(&toolbox, "delivery of an order")), ["track", "refund"]);
    assert_has(search(&toolbox, "zebra").text(), &["No tool matches"]);
    assert_eq!(search(&toolbox, &"x".repeat(501)).failure(), Some(Failure::InvalidInput));
    assert!(toolbox.advice().iter().all(|advice| advice.kind() != AdviceKind::NoToolSearch));
    toolbox.definitions().iter().for_each(assert_api_accepts);
}

#[test]
fn it_finds_no_tool_that_is_hidden_or_switched_off() {
    let toolbox = deferred_shop().local_search().build().unwrap();
    assert_eq!(loaded(search(&toolbox.without(["track"]).unwrap(), "delivery of an order")), ["refund"]);
    let query = json!({ "query": "delivery of an order" });
    assert_eq!(loaded(block_on(toolbox.turn().disable("refund").call("1", "search_tools", &query))), ["track"]);
}

#[test]
fn a_ranking_of_ones_own_loads_only_candidates() {
    let toolbox = deferred_shop()
        .local_search_with(|query, tools| async move {
            assert!(tools.tools().map(|tool| tool.name()).eq(["getHTTPStatus", "refund", "track"]));
            if query.is_empty() {
                return Err("the embeddings are offline".into());
            }
            Ok(["weather", "greet", "nothing", "track", "track", "refund"].map(String::from).into())
        })
        .build()
        .unwrap()
        .without(["weather"])
        .unwrap();
    assert_eq!(loaded(search(&toolbox, "anything")), ["track", "refund"]);
    assert_has(search(&toolbox, "").text(), &["the embeddings are offline"]);
}
