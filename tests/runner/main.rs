//! The tool loop, over the scripted transport.

#[path = "../common/mod.rs"]
mod common;

mod builtin;
mod causes;
mod chat_key;
mod cost;
mod entries;
mod events;
mod exits;
mod mending;
mod repeats;
mod requests;
mod saved;
mod scripts;
mod stop_reasons;
mod usage;

use toolwright::{Conversation, Outcome, Runner, ScriptedTransport, Tools, Transport, check_messages};

fn asked(question: &str) -> Conversation {
    let mut conversation = Conversation::new();
    conversation.push_user(question).unwrap();
    conversation
}

fn runner(script: &ScriptedTransport, tools: impl Into<Tools>) -> Runner<ScriptedTransport> {
    Runner::new(script.clone(), common::toolbox(tools), "claude-haiku-4-5")
}

/// The conversation as a new process would load it, once the message check has accepted it.
#[track_caller]
fn reloaded(conversation: &Conversation) -> Conversation {
    let loaded: Conversation = serde_json::from_str(&serde_json::to_string(conversation).unwrap()).unwrap();
    assert_eq!(&loaded, conversation);
    check_messages(loaded.messages()).unwrap();
    loaded
}

#[track_caller]
fn run(runner: &Runner<impl Transport>, conversation: &mut Conversation) -> Outcome {
    let outcome = pollster::block_on(runner.run(conversation)).unwrap();
    *conversation = reloaded(conversation);
    outcome
}
