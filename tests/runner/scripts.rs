//! What a `ScriptedTransport` can play.

use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::json;
use toolwright::{Control, Conversation, Event, Outcome, Runner, ScriptedTransport, Stop};

use crate::common::*;

fn runner(script: ScriptedTransport) -> Runner<ScriptedTransport> {
    Runner::new(script, toolbox(foreign(json!({}))), "claude-sonnet-5-6")
}

fn ask(runner: &Runner<ScriptedTransport>, question: &str) -> (Outcome, Conversation) {
    let mut conversation = Conversation::new();
    conversation.push_user(question).unwrap();
    (block_on(runner.run(&mut conversation)).unwrap(), conversation)
}

#[test]
fn a_reply_has_several_calls_and_its_usage() {
    let calls = [("echo", json!({ "n": 1 })), ("echo", json!({ "n": 2 }))];
    let script = ScriptedTransport::new().calls(calls).usage(100, 20).text("Done.").usage(150, 3);
    let (outcome, conversation) = ask(&runner(script), "Go.");
    assert_has(&conversation.messages()[2], &["toolu_1", "toolu_2"]);
    assert_eq!((outcome.usage().input_tokens(), outcome.usage().output_tokens()), (250, 23));
}

#[test]
fn pieces_arrive_one_at_a_time_and_a_cancel_falls_between_them() {
    let (pieces, control) = (Arc::new(Mutex::new(Vec::new())), Control::new());
    let script = ScriptedTransport::new().call("echo", json!({ "n": 1 })).text("Größe 42, bitte").in_pieces(4);
    let (seen, stop) = (pieces.clone(), control.clone());
    let runner = runner(script).control(control).on_event(move |event| match event {
        Event::Text(piece) | Event::Input { json: piece, .. } => {
            seen.lock().unwrap().push(piece.to_owned());
            if piece.contains("42") {
                stop.cancel();
            }
        }
        _ => {}
    });
    assert!(matches!(ask(&runner, "Go.").0.stop(), Stop::Cancelled));
    assert_eq!(*pieces.lock().unwrap(), [r#"{"n""#, ":1}", "Größ", "e 42"]);
}

#[test]
fn a_function_answers_once_the_script_has_run_out() {
    let repeat =
        |body: &serde_json::Value| ScriptedTransport::new().text(body["messages"][0]["content"].as_str().unwrap());
    let runner = runner(ScriptedTransport::new().text("First.").reply_with(repeat));
    assert_eq!(
        ["One?", "Two?", "Three?"].map(|question| ask(&runner, question).0.text().to_owned()),
        ["First.", "Two?", "Three?"]
    );
}
