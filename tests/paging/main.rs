//! Large results, of which a request has one page.

#[path = "../long_chats/api.rs"]
mod api;
#[path = "../common/mod.rs"]
mod common;

mod keeping;
mod previews;
mod reading;

use serde_json::{Value, json};
use toolwright::{Conversation, Output, Runner, ScriptedTransport, Stop, Toolbox, Transport};

use crate::common::*;

const MODEL: &str = "claude-sonnet-5-6";
const PAGE: usize = 1000;

fn log(lines: usize) -> String {
    let body: String = (1..lines).map(|line| format!("step {line} é\n")).collect();
    body + "error: linker failed"
}

fn runner<T: Transport>(transport: T, toolbox: Toolbox) -> Runner<T> {
    Runner::new(transport, toolbox, MODEL).page_results(PAGE)
}

#[track_caller]
fn ask(runner: &Runner<impl Transport>, conversation: &mut Conversation) {
    conversation.push_user("Go on.").unwrap();
    assert_eq!(pollster::block_on(runner.run(conversation)).unwrap().stop(), &Stop::Finished);
}

/// The last result of the last request.
fn last_sent(script: &ScriptedTransport) -> Value {
    script.requests().last().unwrap()["messages"].as_array().unwrap().last().unwrap()["content"][0].clone()
}

/// A chat whose call `toolu_1` has returned this, and what the model got.
fn chat_with(output: impl Into<Output>) -> (Conversation, Value) {
    let (script, mut conversation) =
        (ScriptedTransport::new().call("build", json!({})).text("Done."), Conversation::new());
    ask(&runner(script.clone(), toolbox(returning("build", output))), &mut conversation);
    (conversation, last_sent(&script))
}

/// What `read_result` returns, on a new runner and after a save.
fn read(conversation: &Conversation, input: Value) -> Value {
    let script = ScriptedTransport::new().call("read_result", input).text("Done.");
    let toolbox = Toolbox::builder().hide_error_details(true).build().unwrap();
    ask(&runner(script.clone(), toolbox), &mut serde_json::from_value(json!(conversation)).unwrap());
    last_sent(&script)
}

fn content(result: &Value) -> &str {
    result["content"].as_str().unwrap()
}
