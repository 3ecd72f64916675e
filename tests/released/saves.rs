//! Every state that format 1 can hold. Each is a file that the release saved, and one with what it sent on loading it.

use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Conversation, Decision, Document, Failure, Image, Output, PausedTurn, Runner, ScriptedTransport, SearchResult,
    Stop, Tool, Toolbox, TurnOutcome,
};

use crate::common::*;
use crate::{fixture, pinned};

const FROM_CODE: &str = "code_execution_20260120";

fn shop(log: &Log) -> Toolbox {
    let media = Output::from("Chart:").and(Image::bytes(GIF)).and(Document::text("Terms").title("T"));
    builder([
        log.tool("read"),
        log.tool("refund").approval().allowed_callers(["direct", FROM_CODE]),
        log.tool("commit").sequential(),
        hanging("hang"),
        hanging("slow").timeout(Duration::from_millis(1)),
        tool_of("fail", |_| async { Err::<(), _>("out of stock".into()) }),
        tool_of("crash", |_| async { Ok(Vec::<String>::new().pop().expect("on purpose")) }),
        returning("media", media),
        returning("hits", vec![SearchResult::new("wiki/1", "Page", "Text.")]),
        returning("load", Output::tool_references(["read"])),
        returning("empty", ()),
        returning("broken", Image::bytes([])),
        echo(json!({ "properties": { "n": { "type": "integer" } } })).approval(),
        Tool::computer(|_, _| async { Ok(Image::bytes(GIF)) }),
        Tool::browser(|_, _| async { Ok(Output::from("Clicked.").and(Output::browser_state(vec![], vec![]))) })
            .approval(),
    ])
    .approval(|_, input| async move { if input["n"] == 0 { Decision::Deny("No.".into()) } else { Decision::Later } })
    .citations(true)
    .build()
    .unwrap()
}

/// A reply whose turn pauses with every failure, kind of content, caller and state.
fn every_call() -> Value {
    let names = [
        "screenshot",
        "media",
        "hits",
        "load",
        "empty",
        "nobody",
        "echo",
        "echo",
        "read",
        "fail",
        "crash",
        "slow",
        "broken",
        "echo",
        "refund",
        "refund",
        "refund",
        "click",
        "commit",
    ];
    let mut reply = calling(&names);
    let calls = &mut reply["content"];
    calls[0]["toolset_name"] = json!("computer");
    calls[6]["input"] = json!({ "n": "many" });
    calls[7]["input"] = json!({ "n": 0 });
    calls[8]["caller"] = json!({ "type": "from_the_future" });
    calls[13]["input"] = json!({ "n": "7" });
    calls[16]["caller"] = json!({ "type": FROM_CODE, "tool_id": "srvtoolu_1" });
    calls[17]["toolset_name"] = json!("browser");
    reply["container"] = json!({ "id": "box_1" });
    reply
}

fn decide_some(paused: &mut PausedTurn) {
    paused.decide("15", Decision::Allow).unwrap();
    paused.decide("16", Decision::Deny("Once is enough.".into())).unwrap();
}

fn allow_the_rest(paused: &mut PausedTurn) {
    let ids: Vec<String> = paused.pending().map(|call| call.id().to_owned()).collect();
    for id in ids {
        paused.decide(&id, Decision::Allow).unwrap();
    }
}

fn runner(spy: &Spy, log: &Log) -> Runner<Spy> {
    Runner::new(spy.clone(), shop(log), "claude-sonnet-5-6").system("You run a shop.")
}

/// The conversation after one question that got these replies.
fn after(replies: &[Value]) -> Conversation {
    let script = replies.iter().cloned().fold(ScriptedTransport::new(), ScriptedTransport::reply);
    let runner = runner(&Spy::new(script), &Log::default()).max_iterations(replies.len());
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    if replies.first() == Some(&calling(&["read", "hang"])) {
        drop_when_stuck(runner.run(&mut conversation));
    } else {
        block_on(runner.run(&mut conversation)).unwrap();
    }
    conversation
}

fn states() -> Vec<(&'static str, Conversation)> {
    let thought = reply("end_turn", [json!({ "type": "thinking", "thinking": "", "signature": "c2ln" }), text("Hi.")]);
    let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });

    let mut paused = after(&[every_call()]);
    decide_some(paused.paused_mut().unwrap());

    let mut changed = after(std::slice::from_ref(&thought));
    changed.push_user("Again.").unwrap();
    let other = runner(&Spy::new(ScriptedTransport::new().text("Hello.")), &Log::default()).system("Other.");
    block_on(other.run(&mut changed)).unwrap();

    vec![
        ("empty", Conversation::new()),
        ("asked", after(&[])),
        ("answered", after(&[thought])),
        ("called", after(&[calling(&["read"])])),
        ("interrupted", after(&[calling(&["read", "hang"])])),
        ("server-call", after(&[reply("pause_turn", [search])])),
        ("stale-thinking", changed),
        ("paused", paused),
    ]
}

#[test]
fn every_saved_conversation_opens_whole_and_goes_on() {
    for (name, conversation) in states() {
        // The hash now leaves out cache markers and key order. The resumed requests show that the old one is understood.
        let mut written = json!(conversation);
        if written["prefix_hash"].is_string() {
            written["prefix_hash"] = fixture(&format!("saved-{name}"))["prefix_hash"].clone();
        }
        let saved = pinned(&format!("saved-{name}"), &written);
        let mut loaded: Conversation = serde_json::from_str(&saved).unwrap();
        assert_eq!(format!("{:#}\n", json!(loaded)), saved, "{name}");

        if let Some(paused) = loaded.paused_mut() {
            allow_the_rest(paused);
        } else if name != "server-call" {
            loaded.push_user("Go on.").unwrap();
        }
        let mut last = vec![text("Done.")];
        if name == "server-call" {
            last.insert(0, json!({ "type": "web_search_tool_result", "tool_use_id": "s" }));
        }
        let (spy, log) = (Spy::new(ScriptedTransport::new().reply(reply("end_turn", last))), Log::default());
        let mut stop = Stop::AwaitingApproval;
        while stop == Stop::AwaitingApproval {
            stop = block_on(runner(&spy, &log).run(&mut loaded)).unwrap().stop().clone();
            loaded.paused_mut().map(allow_the_rest);
        }
        assert_eq!(stop, Stop::Finished, "{name}");
        let mut sent = spy.sent().remove(0);
        sent["body"]["tools"] = Value::Null;
        pinned(&format!("resumed-{name}"), &json!({ "ran": log.events(), "sent": sent }));
    }
}

#[test]
fn a_saved_turn_opens_whole_with_every_failure() {
    let toolbox = shop(&Log::default());
    let Ok(TurnOutcome::Paused(mut paused)) = block_on(toolbox.turn().respond(&every_call())) else {
        panic!("not paused")
    };
    decide_some(&mut paused);
    let saved = pinned("saved-turn", &json!(paused));
    let loaded: PausedTurn = serde_json::from_str(&saved).unwrap();
    assert_eq!((&loaded, format!("{:#}\n", json!(loaded))), (&paused, saved));

    let mut outcome = TurnOutcome::Paused(loaded);
    while let TurnOutcome::Paused(mut paused) = outcome {
        allow_the_rest(&mut paused);
        outcome = block_on(toolbox.turn().resume(paused)).unwrap();
    }
    let TurnOutcome::Answered(message) = outcome else { panic!("not answered") };
    pinned("resumed-turn", &json!(message));

    use Failure::*;
    let failures: Vec<Failure> = message.results().iter().filter_map(|result| result.failure()).collect();
    assert_eq!(
        failures,
        [UnknownTool, InvalidInput, Denied, Unavailable, Error, Panic, Timeout, InvalidOutput, Denied]
    );
    let names = pinned("failures", &json!(failures));
    assert_eq!(serde_json::from_str::<Vec<Failure>>(&names).unwrap(), failures);
}
