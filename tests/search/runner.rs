//! The local search in the loop, on servers with and without tool references.

use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{Conversation, Runner, ScriptedTransport, ToolChoice, Toolbox, Transport, TransportError};

use crate::api::{Api, Edits, bad_request};
use crate::common::*;
use crate::local::deferred_shop;

const CLAUDE: &str = "claude-sonnet-5-6";

fn shop() -> Toolbox {
    deferred_shop().local_search().build().unwrap()
}

fn script() -> ScriptedTransport {
    ScriptedTransport::new()
        .call("search_tools", json!({ "query": "forecast" }))
        .call("search_tools", json!({ "query": "parcel" }))
        .call("track", json!({}))
        .text("It is near.")
}

fn ask<T: Transport>(runner: &Runner<T>, conversation: &mut Conversation) {
    conversation.push_user("Where is my parcel?").unwrap();
    assert_eq!(block_on(runner.run(conversation)).unwrap().text(), "It is near.");
}

fn names(request: &Value) -> Vec<&str> {
    request["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn on_claude_the_tools_never_change() {
    let script = script();
    ask(&Runner::new(script.clone(), shop(), CLAUDE), &mut Conversation::new());
    let requests = script.requests();
    assert!(requests.iter().all(|request| request["tools"] == json!(shop().definitions())));
    let reference = json!([{ "type": "tool_reference", "tool_name": "weather" }]);
    assert_eq!(requests[1]["messages"][2]["content"][0]["content"], reference);
}

#[test]
fn elsewhere_a_request_holds_only_what_was_found() {
    let (script, mut conversation) = (script().text("It is near.").text("It is near."), Conversation::new());
    let runner = Runner::new(script.clone(), shop(), "qwen3").send_tool_changes(true);
    ask(&runner, &mut conversation);

    // What is loaded belongs to the chat, and outlasts a save.
    let mut loaded: Conversation = serde_json::from_value(json!(conversation)).unwrap();
    ask(&runner, &mut loaded);
    ask(&runner, &mut Conversation::new());

    let (requests, all) = (script.requests(), ["greet", "search_tools", "weather", "track"]);
    for (request, count) in requests.iter().zip([2, 3, 4, 4, 4, 2]) {
        assert_eq!(names(request), all[..count]);
        assert!(!request.to_string().contains("tool_reference") && !request.to_string().contains("defer_loading"));
    }
    assert_has(&requests[1]["messages"][2], &["now loaded", "`weather`"]);
}

#[test]
fn a_fallback_gets_what_the_first_model_has_found() {
    let first = ScriptedTransport::new()
        .call("search_tools", json!({ "query": "parcel" }))
        .error(TransportError::api(529, "Overloaded"));
    let second = ScriptedTransport::new().text("It is near.");
    ask(&Runner::new(first, shop(), CLAUDE).fallback(second.clone(), "qwen3"), &mut Conversation::new());
    assert_eq!(names(&second.requests()[0]), ["greet", "search_tools", "track"]);
}

#[test]
fn a_forced_tool_is_sent() {
    let script = ScriptedTransport::new().text("It is near.");
    ask(&Runner::new(script.clone(), shop(), "qwen3").tool_choice(ToolChoice::tool("track")), &mut Conversation::new());
    assert_eq!(names(&script.requests()[0]), ["greet", "search_tools", "track"]);
}

#[test]
fn a_server_that_refuses_either_half_gets_neither() {
    for (refused, words) in [
        ("defer_loading", "tools.0.custom.defer_loading: Extra inputs are not permitted"),
        (
            "tool_reference",
            "messages.2.content.0.content.0: Input tag 'tool_reference' does not match any expected tag",
        ),
        ("tool_reference", "Bad request"),
    ] {
        let mut api = Api::new(100_000, Edits::Ignores)
            .refusing(move |body| body.to_string().contains(refused).then(|| bad_request(words)))
            .answering(|messages, _| match messages.len() {
                1 => reply("tool_use", [tool_use("a", "search_tools", json!({ "query": "parcel" }))]),
                3 => reply("tool_use", [tool_use("b", "track", json!({}))]),
                _ => reply("end_turn", [text("It is near.")]),
            });
        api.thinks = true;
        ask(&Runner::new(api.clone(), shop(), CLAUDE).resend_delay(Duration::ZERO), &mut Conversation::new());
        assert_eq!(names(&api.stats().last_body), ["greet", "search_tools", "track"], "{words}");
    }
}
