use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Conversation, Decision, Failure, Image, Output, PausedTurn, ScriptedTransport, Stop, Tool, TurnOutcome, tool, tools,
};

use crate::common::*;
use crate::{asked, pending, reloaded, results, run, runner, waiting_toolbox};

#[tool(approval, allow(short_description, undocumented_arguments))]
fn refund(#[arg(maximum = 100)] euros: u32) -> String {
    format!("Paid {euros}.")
}

#[tool(external, allow(short_description, undocumented_arguments))]
fn locate(#[arg(minimum = 1)] metres: u32);

/// The one result, after `decide` and a save.
fn decided(name: &str, input: Value, decide: impl FnOnce(&mut PausedTurn)) -> Value {
    let script = ScriptedTransport::new().call(name, input.clone()).text("Done.");
    let (runner, mut conversation) = (runner(&script, tools![refund, locate]), asked());
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::AwaitingApproval);
    decide(conversation.paused_mut().unwrap());
    assert!(pending(&conversation).is_empty());
    conversation = reloaded(&conversation);
    assert_eq!(run(&runner, &mut conversation).text(), "Done.");
    assert_eq!(conversation.messages()[1]["content"][0]["input"], input);
    results(&conversation).remove(0)
}

#[test]
fn an_edited_call_runs_with_the_new_input_and_the_model_is_told() {
    let result = decided("refund", json!({ "euros": 80 }), |paused| {
        paused.allow_with("toolu_1", json!({ "euros": 30 })).unwrap();
    });
    assert_has(&result["content"], &["approver changed", "30", "Paid 30."]);
    assert!(result.get("is_error").is_none());
}

#[test]
fn an_edit_is_checked_again() {
    let deep = (0..300).fold(json!(1), |inner, _| json!([inner]));
    for edit in [json!({ "euros": 101 }), json!({}), json!(null), json!({ "euros": deep })] {
        let result = decided("refund", json!({ "euros": 80 }), |paused| paused.allow_with("toolu_1", edit).unwrap());
        assert!(result["is_error"] == true && !result.to_string().contains("Paid"), "{result}");
        assert_has(&result["content"], &["approver changed"]);
    }
}

#[test]
fn a_result_made_elsewhere_stands_in_for_any_waiting_call() {
    let result = decided("refund", json!({ "euros": 80 }), |paused| paused.answer("toolu_1", "Paid in cash.").unwrap());
    assert_eq!(result["content"], "Paid in cash.");
    let map = Output::from("Rome").and(Image::bytes(GIF));
    let result = decided("locate", json!({ "metres": 5 }), |paused| paused.answer("toolu_1", map).unwrap());
    assert_eq!([&result["content"][0]["type"], &result["content"][1]["type"]], ["text", "image"]);
}

#[test]
fn a_result_made_elsewhere_obeys_the_rules_of_any_result() {
    let answered =
        |output: Output| decided("locate", json!({ "metres": 5 }), |paused| paused.answer("toolu_1", output).unwrap());
    assert!(answered("x".repeat(300_000).into())["content"].as_str().unwrap().len() < 101_000);
    assert_eq!(answered(Image::bytes(b"no image").into())["is_error"], true);
}

#[test]
fn an_external_tool_never_runs_here() {
    let denied = decided("locate", json!({ "metres": 5 }), |paused| {
        paused.decide("toolu_1", Decision::Deny("No.".into())).unwrap()
    });
    let allowed =
        decided("locate", json!({ "metres": 5 }), |paused| paused.decide("toolu_1", Decision::Allow).unwrap());
    assert!(denied["is_error"] == true && allowed["is_error"] == true);
    assert_has(problems(tools![locate], json!({ "metres": 0 })), &["metres"]);
    let at_run_time = Tool::external("ask_user", "", json!({ "type": "object" })).allow_short_description();
    assert_eq!(call(at_run_time, json!({})).failure(), Some(Failure::Unavailable));
}

#[test]
fn a_message_from_the_user_does_not_take_back_an_edit_or_a_result() {
    let calls = [tool_use("1", "refund", json!({ "euros": 80 })), tool_use("2", "locate", json!({ "metres": 5 }))];
    let script = ScriptedTransport::new().reply(reply("tool_use", calls)).text("Done.");
    let (runner, mut conversation) = (runner(&script, tools![refund, locate]), asked());
    run(&runner, &mut conversation);
    let paused = conversation.paused_mut().unwrap();
    paused.allow_with("1", json!({ "euros": 30 })).unwrap();
    paused.answer("2", "Rome").unwrap();
    assert!(paused.answer("3", "Oslo").is_err() && paused.allow_with("3", json!({})).is_err());
    conversation.push_user("Hello?").unwrap();
    run(&runner, &mut reloaded(&conversation));
    assert_has(&script.requests()[1], &["Paid 30.", "Rome", "Hello?"]);
}

#[test]
fn a_turn_without_a_runner_is_saved_in_the_oldest_format_that_holds_it() {
    let toolbox = waiting_toolbox(tools![refund]);
    let reply = reply("tool_use", [tool_use("1", "refund", json!({ "euros": 80 }))]);
    let Ok(TurnOutcome::Paused(mut paused)) = block_on(toolbox.turn().respond(&reply)) else { panic!() };
    assert_eq!(json!(paused)["version"], 1);
    paused.allow_with("1", json!({ "euros": 30 })).unwrap();
    let mut saved = json!(paused);
    assert_eq!(saved["version"], 2);

    let resumed = block_on(toolbox.turn().resume(serde_json::from_value(saved.clone()).unwrap()));
    let Ok(TurnOutcome::Answered(message)) = resumed else { panic!() };
    assert_has(message.results()[0].text(), &["Paid 30."]);
    saved["extras"][0]["id"] = json!("2");
    assert_has(serde_json::from_value::<PausedTurn>(saved).unwrap_err(), &["damaged"]);
}

#[test]
fn a_saved_turn_of_format_2_goes_on() {
    let inner = runner(&ScriptedTransport::new().text("Refunded."), tools![refund]);
    let script = ScriptedTransport::new().text("Done.");
    let clerk = inner.into_tool("clerk", "").allow_short_description();
    let runner = runner(&script, crate::both(clerk, tools![refund, locate]));
    let mut conversation: Conversation = serde_json::from_str(include_str!("../fixtures/turn-format-2.json")).unwrap();
    assert_eq!(pending(&conversation), ["3/toolu_1"]);
    conversation.paused_mut().unwrap().decide("3/toolu_1", Decision::Allow).unwrap();
    run(&runner, &mut conversation);
    assert_has(&script.requests()[0], &["Paid 30.", "Rome", "Refunded."]);
}
