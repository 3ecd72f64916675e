//! Runs that an interface shows and steers.

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod background;
mod blocking;
mod control;
mod decisions;
mod endings;
mod events;
mod hooks;
mod scope;
#[cfg(feature = "tracing")]
mod spans;
mod sub_agents;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Conversation, Decision, MemoryStore, Outcome, Runner, ScriptedTransport, Store, Toolbox, Tools, Transport,
    check_messages,
};

const MODEL: &str = "claude-sonnet-5-6";

fn asked() -> Conversation {
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    conversation
}

/// Its approval hook leaves every call for later.
fn waiting_toolbox(tools: impl Into<Tools>) -> Toolbox {
    common::builder(tools).approval(|_, _| async { Decision::Later }).build().unwrap()
}

fn runner(script: &ScriptedTransport, tools: impl Into<Tools>) -> Runner<ScriptedTransport> {
    Runner::new(script.clone(), waiting_toolbox(tools), MODEL)
}

/// The conversation as another process would load it, from JSON and then from a store.
#[track_caller]
fn reloaded(conversation: &Conversation) -> Conversation {
    let loaded: Conversation = serde_json::from_value(json!(conversation)).unwrap();
    assert_eq!(&loaded, conversation);
    check_messages(loaded.messages()).unwrap();
    let store = MemoryStore::new();
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = loaded;
    block_on(chat.close()).unwrap();
    let stored = block_on(store.open("chat")).unwrap().conversation().clone();
    assert_eq!(&stored, conversation);
    stored
}

#[track_caller]
fn run(runner: &Runner<impl Transport>, conversation: &mut Conversation) -> Outcome {
    let outcome = block_on(runner.run(conversation)).unwrap();
    *conversation = reloaded(conversation);
    outcome
}

/// Every `tool_result` block, in order.
fn results(conversation: &Conversation) -> Vec<Value> {
    let blocks = conversation.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
    blocks.filter(|block| block["type"] == "tool_result").cloned().collect()
}

fn pending(conversation: &Conversation) -> Vec<String> {
    conversation.paused().into_iter().flat_map(|paused| paused.pending()).map(|call| call.id().to_owned()).collect()
}

fn both(first: impl Into<Tools>, second: impl Into<Tools>) -> Tools {
    first.into().into_iter().chain(second.into()).collect()
}
