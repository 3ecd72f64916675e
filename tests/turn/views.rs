use serde_json::json;
use toolwright::{CacheTtl, Conversation, McpServer, Runner, ScriptedTransport, ToolSearch, Toolbox};

use crate::common::*;

fn whole(log: &Log) -> toolwright::ToolboxBuilder {
    builder([log.tool("list"), log.tool("refund")]).cache_control(CacheTtl::OneHour)
}

#[test]
fn a_view_is_the_toolbox_that_would_have_been_built_without_them() {
    let log = Log::default();
    let server = McpServer::new("wiki", "https://example.com").authorization_token("secret");
    let web = json!({ "type": "web_search_20250305", "name": "web_search" });
    let all = whole(&log).server_tool(web).mcp_server(server).build().unwrap();
    let expected = builder(log.tool("list")).cache_control(CacheTtl::OneHour).build().unwrap();
    for view in [all.without(["refund", "web_search", "wiki"]).unwrap(), all.only(["list"]).unwrap()] {
        assert_eq!(view.definitions(), expected.definitions());
        assert!(view.mcp_servers().is_empty() && view.betas().is_empty());
        let results = answer(&view, &calling(&["refund", "refunds", "list"]));
        assert_eq!(results[1].text(), "There is no tool named \"refunds\". The tools are `list`.");
    }
    assert_eq!(log.events(), ["list", "list"]);
    assert_eq!(all.without(["list"]).unwrap().mcp_servers(), all.mcp_servers());
}

#[test]
fn a_view_that_would_hide_nothing_or_break_a_rule_is_refused() {
    let all = builder(returning("refund", "").defer_loading()).tool_search(ToolSearch::Bm25).build().unwrap();
    assert_has(all.without(["refunds"]).unwrap_err(), &["did you mean `refund`"]);
    assert_has(all.only(["refund"]).unwrap_err(), &["keep the search tool"]);
}

#[test]
fn a_runner_takes_another_toolbox() {
    let all: Toolbox = whole(&Log::default()).build().unwrap();
    let spy = Spy::new(ScriptedTransport::new().text("Hello."));
    let runner = Runner::new(spy.clone(), all.clone(), "claude-test").toolbox(all.only(["list"]).unwrap());
    let mut conversation = Conversation::new();
    conversation.push_user("Hi.").unwrap();
    pollster::block_on(runner.run(&mut conversation)).unwrap();
    assert!(!spy.sent()[0].to_string().contains("refund"));
}
