use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use pollster::block_on;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{
    Conversation, Decision, Event, Failure, RespondError, Rule, RunError, Runner, ScriptedTransport, Stop, Toolbox,
    tools,
};

use crate::common::*;
use crate::{allow, bare, pending, reloaded, results, runner};

fn paused_on(runner: &Runner<ScriptedTransport>) -> Conversation {
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().stop(), &Stop::AwaitingApproval);
    conversation
}

fn saving(runner: Runner<ScriptedTransport>) -> (Runner<ScriptedTransport>, Arc<Mutex<Vec<Conversation>>>) {
    let saves: Arc<Mutex<Vec<Conversation>>> = Arc::default();
    let store = saves.clone();
    let runner = runner.checkpoint(move |conversation| {
        store.lock().unwrap().push(reloaded(&conversation));
        async { Ok(()) }
    });
    (runner, saves)
}

#[test]
fn a_call_that_waits_does_so_in_every_checkpoint_of_a_dropped_run() {
    let log = Log::default();
    let (runner, saves) = saving(runner(&log, &["slow_refund", "refund"]));
    let mut conversation = paused_on(&runner);
    saves.lock().unwrap().clear();
    block_on(runner.run(&mut conversation)).unwrap();
    allow(&mut conversation, "1");
    drop_when_stuck(runner.run(&mut conversation));
    assert!(saves.lock().unwrap().iter().all(|save| pending(save).contains(&"2".to_owned())));

    let last_save = saves.lock().unwrap().pop().unwrap();
    assert_eq!(last_save, conversation);
    assert_has(&results(&conversation)[0], &["effect is unknown"]);
    assert_has(&results(&conversation)[1], &["did not run"]);
    allow(&mut conversation, "2");
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().text(), "Done.");
    assert_eq!(log.events(), ["ask 1", "ask 2", "slow_refund", "refund"]);
}

#[test]
fn a_call_beside_a_slow_tool_is_saved_as_waiting_at_once() {
    let (runner, saves) = saving(runner(&Log::default(), &["hang", "refund", "commit"]));
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    drop_when_stuck(runner.run(&mut conversation));
    assert_eq!((pending(&conversation), saves.lock().unwrap().last()), (vec!["2".to_owned()], Some(&conversation)));
    assert_has(&results(&conversation)[2], &["did not run"]);
}

#[test]
fn an_allowed_call_outlasts_a_save_that_fails_or_is_dropped() {
    let log = Log::default();
    let runner = runner(&log, &["refund"]);
    let mut conversation = paused_on(&runner);
    allow(&mut conversation, "1");
    let before = conversation.clone();
    drop_when_stuck(runner.clone().checkpoint(|_| std::future::pending()).run(&mut conversation));
    assert!(block_on(runner.clone().checkpoint(|_| async { Err("disk full".into()) }).run(&mut conversation)).is_err());
    assert_eq!(conversation, before);
    block_on(runner.run(&mut conversation)).unwrap();
    assert_eq!(log.events(), ["ask 1", "refund"]);
}

#[test]
fn a_call_has_not_started_while_its_hook_decides_and_is_saved_as_started_before_it_runs() {
    let log = Log::default();
    let script = ScriptedTransport::new().reply(calling(&["refund"])).text("Done.");
    let deciding = builder(log.tool("refund").approval()).approval(|_, _| std::future::pending());
    let (runner, saves) = saving(Runner::new(script.clone(), deciding.clone().build().unwrap(), "m"));
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    drop_when_stuck(runner.run(&mut conversation));
    let mut conversation = saves.lock().unwrap().pop().unwrap();
    assert_has(&results(&conversation)[0], &["did not run"]);

    let seen = log.clone();
    let allowing = deciding.approval(|_, _| async { Decision::Allow }).build().unwrap();
    let runner = Runner::new(script, allowing, "m").checkpoint(move |saved| {
        seen.push(&results(&saved)[0][..10]);
        async { Ok(()) }
    });
    block_on(runner.max_iterations(0).run(&mut conversation)).unwrap();
    assert_eq!(log.events(), ["This call ", "This call ", "refund", "refund ran"]);
}

#[test]
fn an_approval_is_not_used_up_where_its_call_cannot_run() {
    struct User;
    bare! { #[tool(approval)] fn refund(#[context] _user: &User) -> &'static str { "Refunded." } }
    let script = ScriptedTransport::new().reply(calling(&["refund"])).text("Done.");
    let with_tool = builder(tools![refund]).approval(|_, _| async { Decision::Later }).build().unwrap();
    let runner = Runner::new(script.clone(), with_tool.clone(), "m");
    let mut conversation = paused_on(&runner.clone().context(User));
    allow(&mut conversation, "1");
    let before = conversation.clone();

    let error = block_on(runner.run(&mut conversation)).unwrap_err();
    assert!(matches!(error, RunError::Turn(RespondError::MissingContext { .. })));
    assert_has(error, &["`refund`", "::User`", ".context(..)"]);
    assert_has(
        block_on(Runner::new(script, toolbox(tools![]), "m").run(&mut conversation)).unwrap_err(),
        &["no such tool"],
    );
    assert!(block_on(with_tool.turn().resume(conversation.paused().unwrap().clone())).is_err());
    assert_eq!(conversation, before);
    block_on(runner.context(User).run(&mut conversation)).unwrap();
    assert_eq!(results(&conversation), ["Refunded."]);
}

#[test]
fn the_approver_sees_what_the_tool_gets_and_no_input_that_it_would_refuse() {
    static TICKETS: AtomicU32 = AtomicU32::new(0);
    fn ticket() -> u32 {
        TICKETS.fetch_add(1, Ordering::Relaxed)
    }
    #[derive(Deserialize, JsonSchema)]
    struct Terms {
        #[serde(default = "ticket")]
        ticket: u32,
    }
    bare! {
        #[tool(approval)]
        fn refund(on: Option<chrono::NaiveDate>, #[arg(default = true)] shipping: bool, terms: Terms) -> Value {
            json!({ "on": on, "terms": { "ticket": terms.ticket }, "shipping": shipping })
        }
    }
    let asked: Arc<Mutex<Vec<Value>>> = Arc::default();
    let seen = asked.clone();
    let toolbox: Toolbox = (builder(tools![refund]).approval(move |_, input| {
        seen.lock().unwrap().push(input);
        async { Decision::Allow }
    }))
    .build()
    .unwrap();
    let input = |on: &str| json!({ "on": on, "terms": {} });
    let calls = [tool_use("1", "refund", input("2026-02-30")), tool_use("2", "refund", input("2026-02-28"))];
    let mut results = answer(&toolbox, &reply("tool_use", calls));
    results.push(call_in(&toolbox, input("2026-02-28")));
    assert_eq!(results[0].failure(), Some(Failure::InvalidInput));
    let got: Vec<Value> = results[1..].iter().map(|result| serde_json::from_str(result.text()).unwrap()).collect();
    assert_eq!(*asked.lock().unwrap(), got);
    assert!(got[0]["shipping"] == true && got[0]["terms"] != got[1]["terms"]);
}

#[test]
fn each_call_is_reported_and_asked_about_once() {
    let (log, events) = (Log::default(), Log::default());
    let seen = events.clone();
    let runner = runner(&log, &["refund", "refund"]).on_event(move |event| match event {
        Event::Call { id, .. } => seen.push(format!("call {id}")),
        Event::AwaitingApproval { id, .. } => seen.push(format!("waits {id}")),
        Event::Result { result, .. } => seen.push(format!("result {}", result.id())),
        _ => {}
    });
    let mut conversation = paused_on(&runner);
    block_on(runner.run(&mut conversation)).unwrap();
    let mut polled = conversation.clone();
    for id in ["2", "1"] {
        allow(&mut conversation, id);
        conversation = reloaded(&conversation);
        block_on(runner.run(&mut conversation)).unwrap();
    }
    assert_eq!(events.events(), ["call 1", "call 2", "waits 1", "waits 2", "result 2", "result 1"]);
    assert_eq!(log.events(), ["ask 1", "ask 2", "refund", "refund"]);

    block_on(runner.ask_again(true).run(&mut polled)).unwrap();
    assert_eq!(log.events()[4..], ["ask 1", "ask 2"]);
}

#[test]
fn a_push_abandons_only_the_calls_that_nobody_has_allowed() {
    let log = Log::default();
    let runner = runner(&log, &["refund", "refund"]);
    let mut conversation = paused_on(&runner);
    allow(&mut conversation, "1");
    let mut abandoned = conversation.clone();
    assert_eq!(conversation.push_user(" ").unwrap_err().rule(), Rule::Blank);
    assert_eq!(conversation, abandoned);
    conversation.push_user("Any news?").unwrap();
    let mut conversation = reloaded(&conversation);
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().stop(), &Stop::Finished);
    assert_eq!(
        (&results(&conversation)[0], &conversation.messages()[3]["content"]),
        (&"refund ran".into(), &json!("Any news?"))
    );
    assert_has(&results(&conversation)[1], &["did not run"]);

    abandoned.abandon_paused();
    block_on(runner.run(&mut abandoned)).unwrap();
    assert_eq!(log.events(), ["ask 1", "ask 2", "refund"]);
}

#[test]
fn an_edit_that_removes_one_call_keeps_the_approval_of_another() {
    let log = Log::default();
    let runner = runner(&log, &["refund", "refund"]);
    let mut conversation = paused_on(&runner);
    allow(&mut conversation, "2");
    let remove_first = |messages: &mut Vec<Value>| {
        for message in &mut messages[1..] {
            message["content"].as_array_mut().unwrap().remove(0);
        }
    };
    conversation.edit(remove_first).unwrap();
    block_on(runner.run(&mut conversation)).unwrap();
    assert_eq!(results(&conversation), ["refund ran"]);
}

#[test]
fn queued_messages_wait_for_the_turn_and_keep_their_order() {
    let runner = runner(&Log::default(), &["refund"]);
    let mut conversation = paused_on(&runner);
    conversation.queue_user("One.").unwrap();
    conversation.queue_user("Two.").unwrap();
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().stop(), &Stop::AwaitingApproval);
    assert_eq!((conversation.messages().len(), conversation.queued().len(), pending(&conversation).len()), (3, 2, 1));
    let contents = |conversation: &Conversation| {
        json!(conversation.messages()[3..].iter().map(|one| &one["content"]).collect::<Vec<_>>())
    };

    let mut pushed = reloaded(&conversation);
    pushed.push_user("Three.").unwrap();
    assert_eq!((contents(&pushed), pushed.paused()), (json!(["One.", "Two.", "Three."]), None));

    allow(&mut conversation, "1");
    block_on(runner.run(&mut conversation)).unwrap();
    conversation.queue_user("Now.").unwrap();
    assert_eq!(contents(&conversation), json!(["One.", "Two.", [text("Done.")], "Now."]));
    assert_eq!(json!(conversation)["version"], 1);
}

#[test]
fn a_queued_message_waits_for_a_server_tool_too() {
    let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });
    let found = json!({ "type": "web_search_tool_result", "tool_use_id": "s" });
    let script =
        ScriptedTransport::new().reply(reply("pause_turn", [search])).reply(reply("end_turn", [found])).text("Yes.");
    let (runner, mut conversation) = (Runner::new(script, toolbox(tools![]), "m"), Conversation::new());
    conversation.push_user("Go.").unwrap();
    block_on(runner.clone().max_iterations(1).run(&mut conversation)).unwrap();
    conversation.queue_user("Still there?").unwrap();
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().text(), "Yes.");
    assert_eq!(conversation.messages()[3]["content"], "Still there?");
}

#[test]
fn metadata_is_saved_and_never_sent() {
    let script = ScriptedTransport::new().text("Hi.");
    let mut conversation = Conversation::new();
    conversation.set_metadata("owner", "ada");
    conversation.push_user("Hello.").unwrap();
    block_on(Runner::new(script.clone(), toolbox(tools![]), "m").run(&mut conversation)).unwrap();
    assert_eq!(reloaded(&conversation).metadata()["owner"], "ada");
    assert!(!script.requests()[0].to_string().contains("ada"));
    conversation.set_metadata("owner", Value::Null);
    assert_eq!(json!(conversation)["version"], 1);
}

#[test]
fn a_users_message_can_be_queued_after_a_system_message() {
    let log = Log::default();
    let (runner, mut conversation) = (runner(&log, &["refund"]), Conversation::new());
    conversation.push_user("Go.").unwrap();
    pollster::block_on(runner.run(&mut conversation)).unwrap();
    conversation.queue(json!({ "role": "system", "content": "Be brief." })).unwrap();
    conversation.queue_user("Hello?").unwrap();
    allow(&mut conversation, "1");
    pollster::block_on(runner.run(&mut conversation)).unwrap();
    assert_eq!(
        [&conversation.messages()[3]["content"], &conversation.messages()[4]["content"]],
        ["Hello?", "Be brief."]
    );
}
