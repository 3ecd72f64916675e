use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Conversation, Runner, ScriptedTransport, Tool, Tools, TransportError};

use crate::common::*;

fn bash() -> Tool {
    returning("bash", "ran").builtin()
}

fn tools_sent(script: ScriptedTransport, model: &str) -> Vec<Value> {
    let script = script.call("bash", json!({ "command": "ls" })).text("Done.");
    let runner = Runner::new(script.clone(), toolbox(bash()), model).resend_delay(Duration::ZERO);
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    pollster::block_on(runner.run(&mut conversation)).unwrap();
    assert_eq!(conversation.messages()[2]["content"][0]["content"], "ran");
    script.requests().iter().map(|request| request["tools"][0].clone()).collect()
}

#[test]
fn claude_gets_the_type_and_another_model_the_schema() {
    assert_eq!(
        tools_sent(ScriptedTransport::new(), "claude-sonnet-5-6")[0],
        json!({ "type": "bash_20250124", "name": "bash" })
    );
    let plain = tools_sent(ScriptedTransport::new(), "qwen3").remove(0);
    assert!(plain.get("type").is_none());
    assert_api_accepts(&plain);
}

#[test]
fn a_server_that_refuses_the_type_gets_the_schema_from_then_on() {
    for message in ["tools.0.input_schema: Field required", "Unsupported: bash_20250124", "tools[0].type is invalid"] {
        let sent = tools_sent(ScriptedTransport::new().error(TransportError::api(400, message)), "claude-sonnet-5-6");
        assert_eq!(sent.iter().map(|tool| tool["input_schema"].is_object()).collect::<Vec<_>>(), [false, true, true]);
    }
}

#[test]
fn it_is_an_ordinary_tool_where_the_api_would_refuse_the_type() {
    for tools in
        [Tools::from(bash()).prefix("my_"), bash().eager_input_streaming().into(), returning("sh", "").builtin().into()]
    {
        assert_api_accepts(&definition(tools));
    }
    assert_eq!(toolbox(bash()).tools().count(), 1);
}
