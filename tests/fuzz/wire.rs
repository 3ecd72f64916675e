//! Streams and saved conversations.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use toolwright::{Conversation, Decision, PausedTurn, Runner, ScriptedTransport, Toolbox, check_messages};

use crate::common::*;
use crate::json::{damage, damaged};
use crate::server::{Response, Server};

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

fn tools() -> Toolbox {
    builder([returning("a", "done"), returning("b", "done").approval()])
        .approval(|_, _| async { Decision::Later })
        .build()
        .unwrap()
}

fn events() -> Value {
    json!([
        { "type": "message_start", "message": { "role": "assistant", "content": [], "usage": { "input_tokens": 5 } } },
        { "type": "content_block_start", "index": 0, "content_block": text("") },
        { "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "Hi" } },
        { "type": "content_block_stop", "index": 0 },
        { "type": "content_block_start", "index": 1, "content_block": tool_use("1", "a", json!({})) },
        { "type": "content_block_delta", "index": 1, "delta": { "type": "input_json_delta", "partial_json": "{\"a\":1,\"a\":2}" } },
        { "type": "content_block_stop", "index": 1 },
        { "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 9 } },
        { "type": "message_stop" },
    ])
}

/// Every saved conversation and turn among the fixtures.
fn saves() -> Vec<Value> {
    let mut saves = Vec::new();
    for folder in ["fixtures", "fixtures/released"] {
        for file in std::fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            saves.extend(serde_json::from_slice::<Value>(&std::fs::read(file.unwrap().path()).unwrap_or_default()));
        }
    }
    saves.retain(|save| {
        serde_json::from_value::<Conversation>(save.clone()).is_ok()
            || serde_json::from_value::<PausedTurn>(save.clone()).is_ok()
    });
    saves.sort_by_key(Value::to_string);
    assert!(saves.len() > 10);
    saves
}

proptest! {
    #![proptest_config(crate::config(200))]

    #[test]
    fn a_damaged_stream_leaves_a_valid_conversation(damage in damage()) {
        let events = damaged(events(), &damage);
        let stream: String = events.as_array().into_iter().flatten().map(|event| format!("data: {event}\n\n")).collect();
        let mut conversation = Conversation::new();
        conversation.push_user("Go.").unwrap();
        RUNTIME.block_on(async {
            let server = Server::start([Response::stream(stream)]).await;
            let runner = Runner::new(server.client().max_retries(0).build().unwrap(), tools(), "claude-test");
            drop(runner.max_iterations(1).run(&mut conversation).await);
            assert_eq!(server.requests().len(), 1);
        });
        prop_assert_eq!(check_messages(conversation.messages()), Ok(()));
    }

    #[test]
    fn a_damaged_save_is_refused_or_saves_again_and_runs(save in select(saves()), damage in damage()) {
        let save = damaged(save, &damage);
        if let Ok(paused) = serde_json::from_value::<PausedTurn>(save.clone()) {
            prop_assert!(serde_json::from_value::<PausedTurn>(json!(paused)).is_ok());
            drop(pollster::block_on(tools().turn().resume(paused)));
        }
        if let Ok(mut conversation) = serde_json::from_value::<Conversation>(save) {
            drop(conversation.push_user("Go on."));
            let runner = Runner::new(ScriptedTransport::new().text("Done."), tools(), "claude-test");
            drop(pollster::block_on(runner.run(&mut conversation)));
            let saved = json!(conversation);
            prop_assert_eq!(json!(serde_json::from_value::<Conversation>(saved.clone()).unwrap()), saved);
        }
    }
}
