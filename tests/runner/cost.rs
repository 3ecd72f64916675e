use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Conversation, MemoryStore, Price, Request, Runner, ScriptedTransport, Store, Transport, TransportError,
    TransportErrorKind, Usage, tools,
};

use crate::common::*;

fn costing(mut reply: Value, input: u64, output: u64) -> Value {
    reply["usage"] = json!({ "input_tokens": input, "output_tokens": output, "service_tier": "standard" });
    reply
}

fn tokens_by_model(usage: &Usage) -> Value {
    usage.by_model().map(|(model, usage)| (model.to_owned(), usage.total_tokens())).collect()
}

fn usage_of(usage: Value) -> Usage {
    let mut done = reply("end_turn", [text("Done.")]);
    done["usage"] = usage;
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    let runner = Runner::new(ScriptedTransport::new().reply(done), toolbox(tools![]), "big");
    block_on(runner.run(&mut conversation)).unwrap().usage().clone()
}

struct Breaking;

impl Transport for Breaking {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        request.report_usage(&json!({ "input_tokens": 7 }));
        Err(TransportError::new(TransportErrorKind::Connection, "The stream broke."))
    }
}

#[test]
fn a_chat_keeps_the_usage_of_each_model_with_its_sub_agents_and_broken_streams() {
    let clerk = ScriptedTransport::new().reply(costing(reply("end_turn", [text("Found.")]), 30, 3));
    let clerk = Runner::new(clerk, toolbox(tools![]), "small").into_tool("clerk", "").allow_short_description();
    let script = ScriptedTransport::new().reply(costing(
        reply("tool_use", [tool_use("1", "clerk", json!({ "task": "Go." }))]),
        100,
        10,
    ));
    let store = MemoryStore::new();
    let saved = || block_on(store.read("chat")).unwrap().unwrap();
    let mut chat = block_on(store.open("chat")).unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    let outcome = block_on(Runner::new(script, toolbox(clerk), "big").max_iterations(1).run_stored(&mut chat)).unwrap();
    assert_eq!(tokens_by_model(outcome.usage()), json!({ "big": 110, "small": 33 }));
    assert_eq!(tokens_by_model(&saved().usage()), json!({ "big": 110, "small": 33 }));

    block_on(Runner::new(Breaking, toolbox(tools![]), "big").run_stored(&mut chat)).unwrap_err();
    let mut loaded: Conversation = serde_json::from_value(json!(saved())).unwrap();
    loaded.truncate(1).unwrap();
    assert_eq!(
        (tokens_by_model(&loaded.usage()), loaded.usage().total_tokens()),
        (json!({ "big": 117, "small": 33 }), 150)
    );
}

#[test]
fn the_programs_prices_give_the_cost() {
    let usage = usage_of(json!({
        "input_tokens": 1_000_000, "output_tokens": 100_000, "cache_read_input_tokens": 2_000_000,
        "cache_creation_input_tokens": 3_000_000, "cache_creation": { "ephemeral_1h_input_tokens": 1_000_000 },
        "server_tool_use": { "web_search_requests": 4 },
    }));
    let price =
        Price::per_million_tokens(4.0, 20.0).cache_read(0.5).cache_write(5.0).cache_write_1h(8.0).web_search(0.25);
    assert_eq!(usage.cost(|_| Some(price)), Some(4.0 + 2.0 + 1.0 + 10.0 + 8.0 + 1.0));
    assert_eq!(usage.cost(|_| None), None);
    let earlier: Usage = serde_json::from_value(json!({ "total": { "input_tokens": 5 }, "replies": [] })).unwrap();
    assert_eq!(earlier.cost(|_| Some(price)), None);
}

#[test]
fn an_attempt_that_was_declined_before_any_output_is_free() {
    for (declined, expected) in [(0, json!({ "other": 105 })), (2, json!({ "big": 102, "other": 105 }))] {
        let usage = usage_of(json!({ "input_tokens": 100, "output_tokens": 5, "iterations": [
            { "type": "message", "model": "big-1", "input_tokens": 100, "output_tokens": declined },
            { "type": "fallback_message", "model": "other", "input_tokens": 100, "output_tokens": 5 },
        ] }));
        assert_eq!(tokens_by_model(&usage), expected);
        assert_eq!(usage.total_tokens(), if declined == 0 { 105 } else { 207 });
    }
}
