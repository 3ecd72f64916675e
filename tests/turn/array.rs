use serde_json::{Value, json};
use toolwright::{
    CacheTtl, Decision, Failure, McpServer, Output, Tool, ToolChoice, ToolChoiceError, ToolSearch, Toolbox, Tools,
};

use crate::common::*;

fn web_search() -> Value {
    json!({ "type": "web_search_20250305", "name": "web_search", "max_uses": 2 })
}

#[test]
fn groups_search_and_the_cache_breakpoint() {
    let group = Tools::from([returning("issues", "ok"), returning("pulls", ())]).prefix("z_").defer_loading();
    let toolbox = builder(group)
        .tool_search(ToolSearch::Bm25)
        .server_tool(web_search())
        .cache_control(CacheTtl::OneHour)
        .build()
        .unwrap();
    let deferred = |name| json!({ "name": name, "input_schema": { "type": "object" }, "defer_loading": true });
    assert_eq!(
        toolbox.definitions(),
        [
            json!({ "type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25" }),
            json!({ "type": "web_search_20250305", "name": "web_search", "max_uses": 2, "cache_control": { "type": "ephemeral", "ttl": "1h" } }),
            deferred("z_issues"),
            deferred("z_pulls"),
        ]
    );
    assert_eq!(
        answer(&toolbox, &calling(&["z_issues", "web_search"]))
            .iter()
            .map(|result| result.failure())
            .collect::<Vec<_>>(),
        [None, Some(Failure::UnknownTool)]
    );
}

#[test]
fn raw_entries_are_checked_against_the_rest() {
    let error = |builder: toolwright::ToolboxBuilder| builder.build().unwrap_err();
    let with = |key: &str, value: Value| {
        let mut entry = web_search();
        entry[key] = value;
        builder(returning("z", ())).server_tool(entry)
    };
    assert_has(
        error(builder(returning("web_search", ())).server_tool(web_search())),
        &["a server tool has the same name"],
    );
    assert_has(error(Toolbox::builder().server_tool(json!("web_search"))), &["no server tool"]);
    assert_has(
        error(with("cache_control", json!({ "type": "ephemeral" })).cache_control(CacheTtl::OneHour)),
        &["1h before 5m"],
    );
    let hidden_search =
        json!({ "type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex", "defer_loading": true });
    assert_has(error(with("max_uses", json!(1)).server_tool(hidden_search)), &["cannot be deferred"]);
}

#[test]
fn one_declaration_gives_all_three_parts_of_the_mcp_connector() {
    let server = McpServer::new("wiki", "https://example.com/mcp").authorization_token("t0ken").only(["read"]);
    let builder = Toolbox::builder().mcp_server(server.clone());
    let toolbox = builder.clone().build().unwrap();
    assert_eq!(
        toolbox.mcp_servers(),
        [json!({ "type": "url", "url": "https://example.com/mcp", "name": "wiki", "authorization_token": "t0ken" })]
    );
    assert_eq!(
        toolbox.definitions(),
        [
            json!({ "type": "mcp_toolset", "mcp_server_name": "wiki", "default_config": { "enabled": false }, "configs": { "read": { "enabled": true } } })
        ]
    );
    assert_eq!(toolbox.betas(), ["mcp-client-2026-11-21"]);
    assert!(!format!("{server:?} {builder:?} {toolbox:?} {:?}", toolbox.turn()).contains("t0ken"));
    assert_has(
        builder.mcp_server(McpServer::new("wiki", "http://example.com")).build().unwrap_err(),
        &["same name", "https://"],
    );
    assert_has(Toolbox::builder().mcp_server(server.defer_loading()).build().unwrap_err(), &["every tool is deferred"]);
}

#[test]
fn anthropic_tools_run_under_approval_and_the_cap() {
    let bash = Tool::bash(|input, _| async move { Ok(input["command"].as_str().unwrap_or("").repeat(100)) }).approval();
    let others = [Tool::text_editor(|_, _| async { Ok(()) }), Tool::memory(|_, _| async { Ok(()) })];
    let toolbox = builder(bash).tools(others).max_result_bytes(100);
    let toolbox = toolbox
        .approval(|_, input| async move {
            if input["command"] == "ls" { Decision::Allow } else { Decision::Deny(String::new()) }
        })
        .build()
        .unwrap();
    assert_eq!(toolbox.definitions()[0], json!({ "type": "bash_20250124", "name": "bash" }));
    assert_eq!(toolbox.definitions()[2]["name"], "str_replace_based_edit_tool");
    let results = answer(
        &toolbox,
        &reply("tool_use", ["ls", "rm"].map(|command| tool_use(command, "bash", json!({ "command": command })))),
    );
    assert!(results[0].text().starts_with("lsls") && results[0].text().contains("[Cut"));
    assert_eq!(results[1].failure(), Some(Failure::Denied));
}

#[test]
fn a_toolset_runs_in_order_and_stops_after_a_failure() {
    let log = Log::default();
    let seen = log.clone();
    let browser = Tool::browser(move |_, call| {
        seen.push(format!("{}.{}", call.toolset().unwrap(), call.name()));
        async move {
            if call.name() == "type" {
                Err("no field".into())
            } else {
                Ok(Output::from("done").and(Output::browser_state(vec![], vec![])))
            }
        }
    });
    let toolbox = toolbox([browser.clone(), log.tool("click")]);
    assert_eq!(toolbox.definitions()[0], json!({ "type": "browser_toolset_20260801" }));
    let mut reply = calling(&["click", "type", "click", "click", "click", "browser"]);
    (0..3).for_each(|index| reply["content"][index]["toolset_name"] = json!("browser"));
    reply["content"][4]["toolset_name"] = json!("computer");
    let results = answer(&toolbox, &reply);
    assert_eq!(log.events(), ["browser.click", "browser.type", "click"]);
    use Failure::*;
    assert_eq!(
        results.iter().map(|result| result.failure()).collect::<Vec<_>>(),
        [None, Some(Error), Some(Unavailable), None, Some(UnknownTool), Some(UnknownTool)]
    );
    assert_eq!(json!(results[2])["toolset_name"], "browser");

    assert_has(Toolbox::new([browser.clone(), log.tool("browser")]).unwrap_err(), &["same name"]);
    assert_has(Toolbox::new([browser.defer_loading(), log.tool("a")]).unwrap_err(), &["a toolset takes no"]);
}

#[test]
fn tool_choice() {
    let tools = toolbox([returning("get_weather", ()), Tool::computer(|_, _| async { Ok(()) })]);
    let forced = ToolChoice::tool("get_weather").disable_parallel_tool_use();
    assert_eq!(json!(forced), json!({ "type": "tool", "name": "get_weather", "disable_parallel_tool_use": true }));
    assert_eq!(json!(ToolChoice::none().disable_parallel_tool_use()), json!({ "type": "none" }));
    for model in ["claude-opus-5-6", "claude-sonnet-5-5-20261001", "us.anthropic.claude-fable-5-1-v1:0"] {
        assert_has(ToolChoice::any().check(&tools, model, None).unwrap_err(), &[model, "`auto` with `strict`"]);
        assert_eq!(
            forced
                .clone()
                .skip_model_check()
                .check(&tools, model, None)
                .and(ToolChoice::auto().check(&tools, model, None)),
            Ok(())
        );
    }
    for model in ["claude-haiku-5-5", "claude-opus-5", "claude-opus-5-50", "llama"] {
        assert_eq!(forced.check(&tools, model, Some(&json!({ "type": "adaptive" }))), Ok(()));
    }
    assert_eq!(
        forced.check(&tools, "llama", Some(&json!({ "type": "enabled" }))),
        Err(ToolChoiceError::ManualThinking)
    );
    assert_has(ToolChoice::tool("weather").check(&tools, "llama", None).unwrap_err(), &["did you mean `get_weather`?"]);
    assert!(matches!(
        ToolChoice::tool("computer").check(&tools, "llama", None),
        Err(ToolChoiceError::NotDirect { .. })
    ));

    let from_code = toolbox(returning("a", ()).allowed_callers(["code_execution_20260120"]));
    assert!(matches!(ToolChoice::tool("a").check(&from_code, "llama", None), Err(ToolChoiceError::NotDirect { .. })));
    assert_has(
        ToolChoice::auto().disable_parallel_tool_use().check(&from_code, "llama", None).unwrap_err(),
        &["code-execution"],
    );
}
