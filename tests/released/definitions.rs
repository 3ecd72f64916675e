use serde_json::json;
use toolwright::{CacheTtl, Decision, McpServer, Tool, ToolSearch, Toolbox, ToolboxBuilder, tool, tools};

use crate::common::*;
use crate::pinned;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used")]
enum Seat {
    /// Any seat.
    Any,
    /// One seat.
    Exact { row: u8, letter: char },
}

/// Book a flight for the user. Use it once they have chosen one. It does not pay.
#[tool(strict, approval, example = { "flight": "AZ610", "seat": { "kind": "any" } })]
fn book(
    /// The flight's number.
    #[arg(pattern = "^[A-Z]{2}[0-9]+$")]
    _flight: &str,
    /// How many bags.
    #[arg(default = 1, maximum = 3)]
    _bags: u8,
    /// Where to sit.
    _seat: Seat,
) {
}

/// Search for flights between two cities. Use it before booking. It holds no seat.
#[tool(defer_loading, eager_input_streaming, allowed_callers(direct, code_execution_20260120))]
fn search(
    /** The cities, in order. */
    _route: Vec<String>,
    /** The most stops. */
    _stops: Option<u32>,
) {
}

fn everything() -> ToolboxBuilder {
    let editor =
        json!({ "name": "str_replace_based_edit_tool", "max_characters": 100, "type": "text_editor_20250728" });
    let memory = json!({ "type": "memory_20250818", "allowed_callers": ["direct"], "name": "memory" });
    builder(tools![book, search].prefix("air_"))
        .tools(echo(json!({ "properties": { "n": { "type": "integer" } } })).example(json!({ "n": 1 })))
        .tools(Tool::bash(|_, _| async { Ok(()) }).defer_loading().example(json!({ "command": "ls" })))
        .tools(Tool::anthropic(editor, |_, _| async { Ok(()) }))
        .tools(Tool::anthropic(memory, |_, _| async { Ok(()) }))
        .tools([Tool::browser(|_, _| async { Ok(()) }), Tool::computer(|_, _| async { Ok(()) })])
        .tool_search(ToolSearch::Regex)
        .tool_search(ToolSearch::Bm25)
        .server_tool(json!({ "type": "web_search_20250305", "name": "web_search", "max_uses": 3 }))
        .mcp_server(McpServer::new("docs", "https://example.com/a").only(["read"]).authorization_token("t0ken"))
        .mcp_server(McpServer::new("wiki", "https://example.com/b").defer_loading().toolset_field("tools", json!([])))
        .approval(|_, _| async { Decision::Later })
}

#[test]
fn definitions_keep_their_bytes() {
    let sent = |toolbox: Toolbox| json!({ "tools": toolbox.definitions(), "mcp_servers": toolbox.mcp_servers(), "betas": toolbox.betas() });
    let small = || builder(tools![book]).approval(|_, _| async { Decision::Later });
    let all = json!({
        "everything": sent(everything().cache_control(CacheTtl::OneHour).build().unwrap()),
        "cached for five minutes": sent(small().cache_control(CacheTtl::FiveMinutes).build().unwrap()),
        "not sent as strict": sent(small().send_strict(false).build().unwrap()),
    });
    pinned("definitions", &all);
}
