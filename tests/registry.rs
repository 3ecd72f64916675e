//! `registered()` sees the whole program, so it has a test binary to itself.

use strict_2021 as _;
use toolwright::{Conversation, Runner, ScriptedTransport, Toolbox, tool};

#[tool(allow(short_description))]
fn top_level() -> u8 {
    1
}

#[test]
fn finds_functions_everywhere_but_no_methods() {
    #[tool(allow(short_description))]
    fn in_a_body() {}

    let toolbox = Toolbox::registered().unwrap();
    let names: Vec<_> = toolbox.tools().map(|tool| tool.name()).collect();
    assert_eq!(names, ["count_letters", "first_word", "in_a_body", "repeat", "shout", "top_level"]);
    assert_eq!(pollster::block_on(toolbox.call("top_level", &serde_json::json!({}))).text(), "1");
}

#[test]
fn a_runner_takes_the_tools_of_a_crate_that_knows_only_the_core() {
    let toolbox =
        Toolbox::builder().tools(core_only::functions()).tools(core_only::Counter(6).into_tools()).build().unwrap();
    let script = ScriptedTransport::new()
        .call("shout", serde_json::json!({ "text": "hi" }))
        .call("count", serde_json::json!({}))
        .text("Done.");
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    pollster::block_on(Runner::new(script, toolbox, "claude-sonnet-5-6").run(&mut conversation)).unwrap();
    assert_eq!(conversation.messages()[2]["content"][0]["content"], "HI (shout)");
    assert_eq!(conversation.messages()[4]["content"][0]["content"], "7");
}
