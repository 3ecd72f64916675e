//! The loop on OpenAI's APIs and on Gemini.

#[path = "../common/mod.rs"]
mod common;

mod errors;
mod features;
mod mock;
mod moving;
mod outside;
mod recorded;
mod requests;
mod small_models;
mod streams;

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{
    Client, Conversation, Event, Outcome, Request, RunError, Runner, Stop, Toolbox, Transport, TransportError,
};

use crate::common::*;
use crate::mock::{DIALECTS, Dialect, Mock, block_on, events};

fn runner(mock: &Mock, toolbox: Toolbox) -> Runner<Client> {
    Runner::new(mock.client(), toolbox, mock.dialect.model()).resend_delay(Duration::ZERO)
}

/// Each API, plain and streamed.
fn each(toolbox: Toolbox, test: impl Fn(&Mock, Runner<Client>)) {
    for (dialect, is_stream) in DIALECTS.into_iter().flat_map(|dialect| [(dialect, false), (dialect, true)]) {
        println!("{dialect:?}, streamed: {is_stream}");
        let mock = Mock::new(dialect);
        test(&mock, runner(&mock, toolbox.clone()).stream(is_stream));
    }
}

fn weather() -> Toolbox {
    toolbox(returning("weather", "Sunny."))
}

fn says(words: &str) -> Value {
    reply("end_turn", [text(words)])
}

fn calls(id: &str, name: &str, input: Value) -> Value {
    reply("tool_use", [text("One moment."), tool_use(id, name, input)])
}

fn ask(runner: &Runner<impl Transport>, conversation: &mut Conversation) -> Result<Outcome, RunError> {
    conversation.push_user("Go on.").unwrap();
    block_on(runner.run(conversation))
}

fn reloaded(conversation: &Conversation) -> Conversation {
    serde_json::from_value(json!(conversation)).unwrap()
}

/// One request, without a runner.
fn send(client: &Client, model: &str, mut body: Value) -> Result<Value, TransportError> {
    (body["model"], body["max_tokens"]) = (model.into(), 100.into());
    if body.get("messages").is_none() {
        body["messages"] = json!([{ "role": "user", "content": "Hi." }]);
    }
    block_on(client.send(Request::new(&body, &[])))
}

fn completion(content: &str, prompt_tokens: u64) -> Value {
    json!({ "choices": [{ "message": { "content": content }, "finish_reason": "stop" }], "usage": { "prompt_tokens": prompt_tokens } })
}

/// The messages, under whichever name the API has for them.
fn history(body: &Value) -> &[Value] {
    ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array()).unwrap()
}
