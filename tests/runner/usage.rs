use serde_json::{Value, json};
use toolwright::{ScriptedTransport, Usage, tools};

use crate::common::*;
use crate::{asked, run, runner};

fn costing(mut reply: Value, usage: &Value) -> Value {
    reply["usage"] = usage.clone();
    reply
}

fn usage_of(usage: &Value) -> Usage {
    let script = ScriptedTransport::new().reply(costing(reply("end_turn", [text("Hi.")]), usage));
    run(&runner(&script, tools![]), &mut asked("Go.")).usage().clone()
}

#[test]
fn iterations_are_summed_and_each_reply_is_kept_whole() {
    let mut sent = json!({
        "input_tokens": 23_000,
        "output_tokens": 10,
        "service_tier": "priority",
        "server_tool_use": { "web_search_requests": 1 },
        "iterations": [
            { "type": "compaction", "input_tokens": 180_000, "output_tokens": 3000 },
            { "type": "message", "input_tokens": 23_000, "output_tokens": 10, "cache_read_input_tokens": 5 },
        ],
    });
    let usage = usage_of(&sent);
    assert_eq!((usage.input_tokens(), usage.output_tokens(), usage.total_tokens()), (203_000, 3010, 206_015));
    assert_eq!((usage.replies(), &usage.as_json()["service_tier"]), (&[sent.clone()][..], &json!("priority")));
    assert_eq!(usage.as_json()["server_tool_use"]["web_search_requests"], 1);

    sent["iterations"].as_array_mut().unwrap().pop();
    assert_eq!(usage_of(&sent).input_tokens(), 203_000);
}

#[test]
fn usage_adds_and_serializes() {
    let one =
        usage_of(&json!({ "input_tokens": 2, "cost": 0.25, "cache_creation": { "ephemeral_5m_input_tokens": 1 } }));
    let mut three = one.clone() + &one;
    three += one.clone();
    assert_eq!(three, [&one, &one, &one].into_iter().sum());
    assert_eq!(
        *three.as_json(),
        json!({ "input_tokens": 6, "cost": 0.75, "cache_creation": { "ephemeral_5m_input_tokens": 3 } })
    );
    assert_eq!((serde_json::from_value::<Usage>(json!(three)).unwrap(), three.replies().len()), (three.clone(), 3));
    let huge = usage_of(&json!({ "input_tokens": u64::MAX, "output_tokens": 1 }));
    assert_eq!((huge.clone() + huge).total_tokens(), u64::MAX);
}

#[test]
fn a_budget_ends_the_run_before_the_next_request_and_usage_outlasts_an_error() {
    let mut call = calling(&["a"]);
    call["usage"] = json!({ "input_tokens": 100, "cache_read_input_tokens": 390, "output_tokens": 10 });
    let script = (0..3).fold(ScriptedTransport::new(), |script, _| script.reply(call.clone()));
    let (runner, mut conversation) = (runner(&script, returning("a", ())).token_budget(1000), asked("Go."));
    let outcome = run(&runner, &mut conversation);
    assert_eq!(
        (outcome.stop(), outcome.usage().total_tokens(), conversation.messages().len()),
        (&toolwright::Stop::BudgetReached, 1000, 5)
    );

    assert!(pollster::block_on(runner.run(&mut conversation)).is_err());
    assert_eq!(conversation.last_run_usage().total_tokens(), 500);
}
