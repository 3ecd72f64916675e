use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Event, McpServer, Request, RunError, Runner, ScriptedTransport, Stop, ToolChoice, Transport, TransportError, tools,
};

use crate::common::*;
use crate::{asked, bare, run, runner};

#[test]
fn history_is_whole_and_append_only() {
    let kept = [
        json!({ "type": "thinking", "thinking": "", "signature": "sig" }),
        json!({ "type": "from_the_future", "data": [1.5] }),
        json!({ "type": "tool_use", "id": "1", "name": "a", "input": {}, "new_field": true }),
    ];
    let mut first = reply("tool_use", [&[text("\n")], &kept[..]].concat());
    first["container"] = json!({ "id": "box_1" });
    let script = ScriptedTransport::new().reply(first).call("a", json!({})).text("Done.");
    let mut conversation = asked("Go.");
    let outcome = run(
        &runner(&script, returning("a", "A")).system("Be brief.").field("metadata", json!({ "user_id": "u" })),
        &mut conversation,
    );
    assert_eq!((outcome.stop(), outcome.text()), (&Stop::Finished, "Done."));
    assert_eq!(conversation.messages()[1], json!({ "role": "assistant", "content": kept }));
    let requests = script.requests();
    for (request, length) in requests.iter().zip([1, 3, 5]) {
        assert_eq!(request["messages"], json!(conversation.messages()[..length]));
        assert_eq!(request["tools"].to_string(), requests[0]["tools"].to_string());
        assert_eq!((&request["system"], &request["metadata"]["user_id"]), (&json!("Be brief."), &json!("u")));
        assert_eq!(request["container"], if length == 1 { json!(null) } else { json!("box_1") });
    }
}

#[test]
fn steps_events_context_and_usage() {
    bare! { fn whoami(#[context] user: &&'static str) -> &'static str { user } }
    let with_usage = |mut reply: Value, tokens: u64| {
        reply["usage"] = json!({ "input_tokens": tokens, "output_tokens": 1, "cache_read_input_tokens": null, "server_tool_use": { "web_search_requests": 1 } });
        reply
    };
    let first = reply("tool_use", [text("Let me see."), tool_use("1", "whoami", json!({}))]);
    let script =
        ScriptedTransport::new().reply(with_usage(first, 10)).reply(with_usage(reply("end_turn", [text("Ada.")]), 20));
    let log = Log::default();
    let seen = log.clone();
    let runner = runner(&script, tools![whoami]).context("ada").on_event(move |event| match event {
        Event::Text(text) => seen.push(text),
        Event::Call { name, id, .. } => seen.push(format!("call {name} {id}")),
        Event::Result { result, .. } => seen.push(format!("result {}", result.text())),
        _ => {}
    });
    let mut conversation = asked("Who am I?");
    let mut run = runner.start(&mut conversation);
    assert!(block_on(run.step()).unwrap().is_none());
    assert_eq!((run.conversation().messages().len(), run.usage().input_tokens()), (3, 10));
    let usage = block_on(run.step()).unwrap().unwrap().usage().clone();
    assert_eq!((usage.input_tokens(), usage.output_tokens(), usage.cache_read_input_tokens()), (30, 2, 0));
    assert_eq!(usage.as_json()["server_tool_use"]["web_search_requests"], 2);
    assert_eq!(log.events(), ["Let me see.", "call whoami 1", "result ada", "Ada."]);
    assert!(matches!(block_on(run.step()), Err(RunError::NothingToAnswer)));
}

#[test]
fn a_forced_choice_is_checked_first_and_holds_for_the_first_turn_only() {
    let script = ScriptedTransport::new().call("a", json!({})).text("Done.");
    let runner = runner(&script, returning("a", ())).tool_choice(ToolChoice::tool("a").disable_parallel_tool_use());
    let refused = block_on(runner.clone().field("model", "claude-opus-5-6").run(&mut asked("Go.")));
    assert!(matches!(refused, Err(RunError::ToolChoice(_))) && script.requests().is_empty());
    assert!(matches!(
        block_on(runner.clone().field("tools", json!([])).run(&mut asked("Go."))),
        Err(RunError::ReservedField(_))
    ));

    let mut conversation = asked("Go.");
    run(&runner.clone().max_iterations(1), &mut conversation);
    run(&runner, &mut conversation);
    assert_eq!(script.requests()[0]["tool_choice"]["name"], "a");
    assert_eq!(script.requests()[1]["tool_choice"], json!({ "type": "auto", "disable_parallel_tool_use": true }));
}

#[tokio::test]
async fn a_transport_of_ones_own_gets_the_betas_and_can_be_spawned() {
    struct Spy(Arc<Mutex<Value>>);
    impl Transport for Spy {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            *self.0.lock().unwrap() = json!([
                request.betas(),
                request.body()["mcp_servers"][0]["name"],
                format!("{request:?}").contains("t0ken")
            ]);
            Ok(reply("end_turn", []))
        }
    }
    let seen = Arc::default();
    let toolbox = builder(tools![])
        .mcp_server(McpServer::new("wiki", "https://example.com").authorization_token("t0ken"))
        .build()
        .unwrap();
    let runner = Runner::new(Spy(Arc::clone(&seen)), toolbox, "m").beta("a-beta").checkpoint(|_| async { Ok(()) });
    tokio::spawn(async move { runner.run(&mut asked("Go.")).await }).await.unwrap().unwrap();
    assert_eq!(*seen.lock().unwrap(), json!([["mcp-client-2026-11-21", "a-beta"], "wiki", false]));
}

#[test]
fn the_scripted_transport_refuses_what_the_api_would() {
    let body = json!({ "messages": [calling(&["a"])] });
    let error = block_on(ScriptedTransport::new().text("Hi").send(Request::new(&body, &[]))).unwrap_err();
    assert_eq!((error.status(), error.error_type()), (Some(400), Some("invalid_request_error")));
}
