use serde_json::{Value, json};
use toolwright::{Conversation, Decision, Event, Runner, ScriptedTransport, Stop, Tool, Transport, tools};

use crate::common::*;
use crate::{asked, run, runner};

/// Never change this file: it stands for what users have stored.
const FORMAT_1: &str = include_str!("../fixtures/conversation-format-1.json");

fn thinking() -> Value {
    json!({ "type": "thinking", "thinking": "", "signature": "c2ln" })
}

fn noting_changes<T: Transport>(runner: Runner<T>, log: &Log) -> Runner<T> {
    let log = log.clone();
    runner.on_event(move |event| {
        if let Event::ToolsOrSystemChanged = event {
            log.push("changed");
        }
    })
}

fn shop(script: &ScriptedTransport, log: &Log) -> Runner<ScriptedTransport> {
    let toolbox = builder([log.tool("read"), log.tool("refund").approval(), log.tool("commit").sequential()]);
    let toolbox = toolbox.approval(|_, _| async { Decision::Later }).build().unwrap();
    noting_changes(Runner::new(script.clone(), toolbox, "m").system("You run a shop."), log)
}

#[test]
fn format_1_opens_whole_and_goes_on() {
    let mut conversation: Conversation = serde_json::from_str(FORMAT_1).unwrap();
    assert_eq!(json!(conversation), serde_json::from_str::<Value>(FORMAT_1).unwrap());
    assert_eq!(
        conversation.paused().unwrap().pending().map(|call| call.input().clone()).collect::<Vec<_>>(),
        [json!({ "order": 3 })]
    );
    conversation.paused_mut().unwrap().decide("5", Decision::Allow).unwrap();

    let (script, log) = (ScriptedTransport::new().text("Done."), Log::default());
    assert_eq!(run(&shop(&script, &log), &mut conversation).stop(), &Stop::Finished);
    // No "changed": the stored hash is still that of these tools.
    assert_eq!(log.events(), ["refund", "refund", "commit"]);
    assert_eq!(script.requests()[0]["container"], "container_1");
    assert_has(&script.requests()[0]["messages"][2], &["read ran", "no tool named", "Too late."]);
}

#[test]
fn a_later_format_is_refused_with_the_repair() {
    let error =
        serde_json::from_str::<Conversation>(&FORMAT_1.replacen("\"version\": 1", "\"version\": 99", 1)).unwrap_err();
    assert_has(error, &["format 99", "upgrade toolwright"]);
}

#[test]
fn a_changed_description_turns_on_the_escape_for_good() {
    let described =
        |description: &str| Tool::new("a", description, json!({}), |_, _| async { Ok(()) }).allow_short_description();
    let script =
        (0..5).fold(ScriptedTransport::new(), |script, _| script.reply(reply("end_turn", [thinking(), text("Hi")])));
    let (log, mut conversation) = (Log::default(), Conversation::new());
    let manual = json!({ "type": "enabled", "budget_tokens": 1024 });
    let spy = Spy::new(script.clone());
    let runner = |description: &str| Runner::new(spy.clone(), toolbox(described(description)), "claude-sonnet-5-6");
    for runner in [
        runner("Old."),
        runner("Old."),
        runner("New."),
        runner("New.").field("thinking", manual),
        runner("New.").field("thinking", json!({ "type": "disabled" })),
    ] {
        conversation.push_user("Hello").unwrap();
        run(&noting_changes(runner, &log), &mut conversation);
    }
    let beta = ["thinking-binding-controls-2026-08-01"];
    let betas: Vec<Value> = spy.sent().iter().map(|request| request["betas"].clone()).collect();
    assert_eq!(json!(betas), json!([[], [], beta, beta, []]));
    let binding = json!({ "prefix_mismatch_behavior": "drop_block" });
    let requests = script.requests();
    assert_eq!(
        json!(requests.iter().map(|request| &request["thinking"]).collect::<Vec<_>>()),
        json!([null, null, { "type": "adaptive", "block_binding": binding }, { "type": "enabled", "budget_tokens": 1024, "block_binding": binding }, { "type": "disabled" }])
    );
    assert!(!requests[4]["messages"].to_string().contains("signature"));
    assert_eq!(log.events(), ["changed"]);
}

#[test]
fn a_change_needs_no_escape_where_the_model_never_thought() {
    let (script, log) = (ScriptedTransport::new().text("Hi").text("Hi"), Log::default());
    let mut conversation = asked("Hello");
    run(&runner(&script, tools![]), &mut conversation);
    conversation.push_user("Again").unwrap();
    run(&noting_changes(runner(&script, tools![]).system("New."), &log), &mut conversation);
    assert_eq!((script.requests()[1].get("thinking"), log.events().len()), (None, 1));
}
