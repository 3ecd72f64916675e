use std::error::Error;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Event, Request, RunError, Runner, ScriptedTransport, Transport, TransportError, TransportErrorKind, tools,
};

use crate::common::*;
use crate::{asked, run, runner};

/// Logs the text, the replies and the discards that a user interface would get.
pub fn showing<T: Transport>(runner: Runner<T>, log: &Log) -> Runner<T> {
    let log = log.clone();
    runner.on_event(move |event| match event {
        Event::Text(text) => log.push(text),
        Event::Reply(_) => log.push("reply"),
        Event::Discarded => log.push("discarded"),
        _ => {}
    })
}

#[test]
fn a_discarded_reply_is_reported_after_its_text() {
    let cut = reply("max_tokens", [text("First."), tool_use("1", "a", json!({}))]);
    let (script, log) = (ScriptedTransport::new().reply(cut).text("Second."), Log::default());
    run(&showing(runner(&script, returning("a", ())), &log), &mut asked("Go."));
    assert_eq!(log.events(), ["First.", "reply", "discarded", "Second.", "reply"]);
}

#[test]
fn text_that_a_transport_passed_on_is_not_reported_again() {
    struct Streaming;
    impl Transport for Streaming {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            request.emit_text("Hel");
            request.emit_text("lo.");
            Ok(reply("end_turn", [text("Hello.")]))
        }
    }
    let log = Log::default();
    let runner = showing(Runner::new(Streaming, toolbox(tools![]), "m"), &log);
    assert_eq!(block_on(runner.run(&mut asked("Go."))).unwrap().text(), "Hello.");
    assert_eq!(log.events(), ["Hel", "lo.", "reply"]);
}

#[test]
fn a_disabled_tool_does_not_run_and_a_misspelt_name_sends_nothing() {
    let (script, log) = (ScriptedTransport::new().call("refund", json!({})).text("Sorry."), Log::default());
    let (runner, mut conversation) = (runner(&script, log.tool("refund")), asked("Go."));
    let refused = block_on(runner.clone().disable("refnud").run(&mut conversation));
    assert!(matches!(refused, Err(RunError::Turn(_))) && script.requests().is_empty());
    run(&runner.disable("refund"), &mut conversation);
    assert_has(&conversation.messages()[2], &["switched off"]);
    assert!(log.events().is_empty());
}

#[test]
fn a_message_can_be_added_between_steps() {
    let mut first = calling(&["a"]);
    first["container"] = json!({ "id": "box_1" });
    first["usage"] = json!({ "cache_creation_input_tokens": 7 });
    let script = ScriptedTransport::new().reply(first).text("Done.");
    let (runner, mut conversation) = (runner(&script, returning("a", "A")), asked("Go."));
    assert_eq!(conversation.container(), None);
    let mut run = runner.start(&mut conversation);
    block_on(run.step()).unwrap();
    run.conversation_mut().push_user("Be quick.").unwrap();
    assert_eq!(block_on(run.step()).unwrap().unwrap().usage().cache_creation_input_tokens(), 7);
    assert_eq!(script.requests()[1]["messages"][3]["content"], "Be quick.");
    assert_eq!(conversation.container(), Some("box_1"));
}

#[test]
fn a_transport_error_keeps_its_parts() {
    let own = TransportError::new(TransportErrorKind::Timeout, "too slow").with_request_id("req_1");
    assert_eq!((own.kind(), own.status(), own.request_id()), (TransportErrorKind::Timeout, None, Some("req_1")));
    assert_eq!(own.to_string(), "too slow (request req_1)");

    let wrapped = TransportError::other(std::io::Error::other("no route"));
    assert!(wrapped.kind() == TransportErrorKind::Other && wrapped.source().unwrap().is::<std::io::Error>());

    let body = json!({ "error": { "message": "No.", "details": { "error_code": "a_code" } }, "request_id": "req_2" });
    let api = TransportError::api(429, &body.to_string());
    assert_eq!((api.error_code(), api.request_id(), api.message()), (Some("a_code"), Some("req_2"), "No."));
}
