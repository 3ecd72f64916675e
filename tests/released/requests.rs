use serde_json::{Value, json};
use toolwright::{
    Conversation, Document, Image, McpServer, Output, Runner, ScriptedTransport, SearchResult, Tool, ToolChoice,
};

use crate::common::*;
use crate::pinned;

fn ask(runner: &Runner<Spy>, conversation: &mut Conversation) {
    conversation.push_user("Go.").unwrap();
    pollster::block_on(runner.run(conversation)).unwrap();
}

#[test]
fn fields_choice_servers_container_and_a_raised_limit() {
    let mut first = calling(&["a"]);
    first["container"] = json!({ "id": "box_1" });
    let script = ScriptedTransport::new()
        .reply(first)
        .reply(reply("max_tokens", [tool_use("2", "a", json!({}))]))
        .reply(reply(
            "pause_turn",
            [json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} })],
        ))
        .reply(reply("end_turn", [json!({ "type": "web_search_tool_result", "tool_use_id": "s" }), text("Done.")]))
        .text("Again.");
    let spy = Spy::new(script);
    let toolbox = builder(returning("a", "A")).mcp_server(McpServer::new("wiki", "https://example.com"));
    let runner = Runner::new(spy.clone(), toolbox.build().unwrap(), "claude-haiku-4-5")
        .field("mcp_servers", json!([{ "type": "url", "url": "https://example.org", "name": "own" }]))
        .system("Be brief.")
        .stream(true)
        .max_tokens(100)
        .tool_choice(ToolChoice::tool("a").disable_parallel_tool_use())
        .beta("a-beta");
    let mut conversation = Conversation::new();
    ask(&runner, &mut conversation);
    ask(&runner.field("container", json!({ "skills": [] })), &mut conversation);
    pinned("requests-fields", &json!(spy.sent()));
}

#[test]
fn the_escape_after_a_change_of_system() {
    let thinking = json!({ "type": "thinking", "thinking": "", "signature": "c2ln" });
    let script = ScriptedTransport::new().reply(reply("end_turn", [thinking, text("Hi.")]));
    let spy = Spy::new(script.text("One.").text("Two.").text("Three."));
    let runner = Runner::new(spy.clone(), toolbox(returning("a", "A")), "claude-sonnet-5-6");
    let mut conversation = Conversation::new();
    ask(&runner, &mut conversation);
    let runner = runner.system("New.");
    ask(&runner, &mut conversation);
    ask(&runner.clone().field("thinking", json!({ "type": "enabled", "budget_tokens": 1024 })), &mut conversation);
    ask(&runner.field("thinking", json!({ "type": "disabled" })), &mut conversation);
    pinned("requests-thinking", &json!(spy.sent()));
}

#[test]
fn every_kind_of_result() {
    let long = "é".repeat(200);
    let hit = |text: &str| SearchResult::new("wiki/1", " ", text);
    let tab = json!({ "tab_id": "t1", "title": "Home", "url": "https://example.com", "active": true });
    let outputs: Vec<Output> = vec![
        ().into(),
        json!({ "n": 1.5 }).into(),
        long.as_str().into(),
        Output::from("A").and(" ").and(Image::bytes(GIF)).and(Image::url("https://example.com/a.png")),
        Output::from(Image::file("file_1")).and(Document::file("file_2")).and(Document::url("https://example.com/a")),
        Output::from(Document::pdf(b"%PDF-").context("C").title("T")).and(Document::text("Terms").title(" ")),
        Output::from(Document::text(&long).title("Long")).and(&long).and(Image::bytes(GIF)),
        vec![hit("x"), hit(" "), hit(&long), hit(&long)].into(),
        Output::tool_references(["t0"]),
        Output::from("text").and(hit("x")),
        Image::bytes(b"no image").into(),
    ];
    let names: Vec<String> = (0..outputs.len()).map(|index| format!("t{index}")).collect();
    let tools: Vec<Tool> = names.iter().zip(outputs).map(|(name, output)| returning(name, output)).collect();
    let browser = Tool::browser(move |_, _| {
        let state = Output::browser_state(vec![tab.clone()], vec![json!({ "type": "tab_opened", "tab_id": "t1" })]);
        async { Ok(Output::from("Clicked.").and(state)) }
    });
    let builder = builder(tools).tools(browser).max_result_bytes(300);

    let mut calls = calling(&[names.iter().map(String::as_str).collect(), vec!["nobody", "click"]].concat());
    calls["content"][names.len() + 1]["toolset_name"] = json!("browser");
    let mut sent: Vec<Value> = Vec::new();
    for citations in [false, true] {
        let spy = Spy::new(ScriptedTransport::new().reply(calls.clone()).text("Done."));
        let toolbox = builder.clone().citations(citations).build().unwrap();
        ask(&Runner::new(spy.clone(), toolbox, "m"), &mut Conversation::new());
        sent.push(spy.sent()[1]["body"]["messages"][2].clone());
    }
    pinned("requests-results", &json!(sent));
}
