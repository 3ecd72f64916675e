//! The typed transcript, a user's files, and typed input.

use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    CallStatus, Control, Conversation, Decision, Document, Effort, Entry, Failure, Image, MemoryStore, Output, Rule,
    RunError, Runner, ScriptedTransport, Stop, Store, Thinking, Tool, Toolbox,
};

use crate::common::*;

const MODEL: &str = "claude-sonnet-5-6";

fn statuses(conversation: &Conversation) -> Vec<(&str, CallStatus)> {
    conversation.calls().map(|call| (call.name(), call.status())).collect()
}

fn asked() -> Conversation {
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    conversation
}

fn asking(tools: Vec<Tool>) -> Toolbox {
    builder(tools).approval(async |_, _| Decision::Later).build().unwrap()
}

#[test]
fn entries_follow_each_call_to_its_end() {
    let tools = vec![
        returning("read", "Read."),
        returning("pay", "Paid.").approval().sequential(),
        returning("mail", "Sent.").sequential(),
    ];
    let mut first = calling(&["read", "nothing", "pay", "mail"]);
    let thinking = json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" });
    first["content"].as_array_mut().unwrap().insert(0, thinking);
    let runner = Runner::new(ScriptedTransport::new().reply(first).text("Done."), asking(tools), MODEL);
    let mut conversation = asked();
    block_on(runner.run(&mut conversation)).unwrap();
    conversation.queue_user("Hurry.").unwrap();

    use CallStatus::*;
    assert_eq!(
        statuses(&conversation),
        [("read", Succeeded), ("nothing", Failed), ("pay", AwaitingApproval), ("mail", Waiting)]
    );
    assert_eq!(conversation.calls().filter(|call| call.result().is_some()).count(), 2);
    assert!(matches!(conversation.entries().nth(1), Some(Entry::Thinking { text: "Hm.", message: 1, .. })));
    assert!(matches!(conversation.entries().next_back(), Some(Entry::User { text: "Hurry.", message: 3, .. })));

    let id = conversation.calls().find_map(|call| call.pending()).unwrap().id().to_owned();
    conversation.clear_queued();
    conversation.paused_mut().unwrap().decide(&id, Decision::Deny("No.".into())).unwrap();
    block_on(runner.run(&mut conversation)).unwrap();
    assert_eq!(statuses(&conversation)[2..], [("pay", Denied), ("mail", Succeeded)]);
    assert_eq!(conversation.calls().next_back().unwrap().result().unwrap().text(), "Sent.");
    assert!(!json!(conversation).to_string().contains("Hurry."));
}

#[test]
fn a_calls_output_has_no_note_for_the_model() {
    let broken = tool_of("broken", |_| async { Err::<String, toolwright::BoxError>("No.".into()) });
    let tools = asking(vec![returning("read", "[1]"), broken, returning("pay", "Paid.\nThanks.").approval()]);
    let mut transport = ScriptedTransport::new();
    for name in ["read", "read", "broken", "broken", "pay", "pay"] {
        transport = transport.call(name, json!({}));
    }
    let runner = Runner::new(transport.text("Done."), tools, MODEL).note_repeated_calls(true);
    let mut conversation = asked();
    while block_on(runner.run(&mut conversation)).unwrap().stop() == &Stop::AwaitingApproval {
        let waiting = conversation.calls().next_back().unwrap();
        assert_eq!(waiting.output(), None);
        let id = waiting.id().to_owned();
        conversation.paused_mut().unwrap().allow_with(&id, json!({ "to": "a\nb" })).unwrap();
    }
    let outputs: Vec<String> = conversation.calls().map(|call| call.output().unwrap()).collect();
    assert_eq!(outputs, ["[1]", "[1]", "No.", "No.", "Paid.\nThanks.", "Paid.\nThanks."]);
    let with_notes = conversation.calls().filter(|call| call.result().unwrap().text() != call.output().unwrap());
    assert_eq!(with_notes.count(), 4);
}

#[test]
fn an_edit_hides_neither_the_kind_of_an_error_nor_the_text_that_ends_a_run() {
    let control = Control::new();
    let stopper = control.clone();
    let slow = tool_of("slow", move |_| {
        stopper.cancel();
        std::future::pending::<Result<String, toolwright::BoxError>>()
    });
    let tools = asking(vec![returning("submit", "[1]").approval().ends_run(), slow.approval()]);
    let edited = |name: &str| {
        let runner = Runner::new(ScriptedTransport::new().call(name, json!({})), tools.clone(), MODEL);
        let mut conversation = asked();
        block_on(runner.run(&mut conversation)).unwrap();
        conversation.paused_mut().unwrap().allow_with("toolu_1", json!({ "other": 1 })).unwrap();
        let runner = runner.control(control.clone()).cancel_grace(Duration::ZERO);
        (block_on(runner.run(&mut conversation)).unwrap(), conversation)
    };
    assert_eq!(edited("submit").0.text(), "[1]");
    assert_eq!(statuses(&edited("slow").1), [("slow", CallStatus::Interrupted)]);
}

#[test]
fn a_tools_own_text_stays_where_it_only_looks_like_a_note() {
    for own in
        ["[The approver changed this call's input to: x] Real.", "Log:\n[This same call has now failed 2 times]\nReal."]
    {
        let tool = tool_of("log", move |_| async move { Err::<(), toolwright::BoxError>(own.into()) });
        let runner = Runner::new(ScriptedTransport::new().call("log", json!({})).text("Done."), toolbox(tool), MODEL);
        let mut conversation = asked();
        block_on(runner.run(&mut conversation)).unwrap();
        assert_eq!(conversation.calls().next().unwrap().output().unwrap(), own);
    }
}

#[test]
fn a_reader_tells_a_running_call_from_an_interrupted_one() {
    let inner = Runner::new(ScriptedTransport::new().call("slow", json!({})), toolbox(hanging("slow")), MODEL);
    let agent = inner.into_tool("slow", "").allow_short_description();
    for (tool, after_crash) in [
        (hanging("slow"), CallStatus::Interrupted),
        (hanging("slow").background(), CallStatus::Interrupted),
        (agent, CallStatus::Waiting),
    ] {
        let store = MemoryStore::new();
        // Ids that start alike lie between this one and its start.
        for number in 0..30 {
            let mut other = block_on(store.open(&format!("chat-a{number}"))).unwrap();
            other.conversation_mut().push_user("Hi.").unwrap();
            block_on(other.close()).unwrap();
        }
        let transport = ScriptedTransport::new().call("slow", json!({ "task": "Go." })).text("It runs.");
        let runner = Runner::new(transport, toolbox(tool), MODEL);
        let mut chat = block_on(store.open("chat-b")).unwrap();
        chat.conversation_mut().push_user("Go.").unwrap();
        drop_when_stuck(runner.run_stored(&mut chat));
        let read = || block_on(store.read("chat-b")).unwrap().unwrap();
        assert_eq!(statuses(&read()), [("slow", CallStatus::Running)]);
        store.expire("chat-b");
        assert_eq!(statuses(&read()), [("slow", after_crash)]);
        assert!(block_on(store.listing("chat-c")).unwrap().is_none());
    }
}

#[test]
fn a_call_stays_interrupted_while_the_next_run_asks_about_it() {
    struct Silent;
    impl toolwright::Transport for Silent {
        async fn send(&self, _: toolwright::Request<'_>) -> Result<Value, toolwright::TransportError> {
            std::future::pending().await
        }
    }
    let (store, tools) = (MemoryStore::new(), toolbox(hanging("slow")));
    let calling = || Runner::new(ScriptedTransport::new().call("slow", json!({})), tools.clone(), MODEL);
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = asked();
    drop_when_stuck(calling().run_stored(&mut chat));
    store.expire("chat");

    let (mut chat, read) = (block_on(store.open("chat")).unwrap(), || block_on(store.read("chat")).unwrap().unwrap());
    drop_when_stuck(Runner::new(Silent, tools.clone(), MODEL).run_stored(&mut chat));
    assert_eq!(statuses(&read()), [("slow", CallStatus::Interrupted)]);
    drop_when_stuck(calling().run_stored(&mut chat));
    assert_eq!(statuses(&read()), [("slow", CallStatus::Interrupted), ("slow", CallStatus::Running)]);
}

#[test]
fn a_cancelled_call_is_interrupted() {
    let (control, log) = (Control::new(), Log::default());
    let (stopper, seen) = (control.clone(), log.clone());
    let tool = tool_of("slow", move |_| {
        stopper.cancel();
        std::future::pending::<Result<String, toolwright::BoxError>>()
    });
    let toolbox = builder(tool).after_call(move |_, result, _| seen.push(format!("{:?}", result.failure())));
    let runner = Runner::new(ScriptedTransport::new().call("slow", json!({})), toolbox.build().unwrap(), MODEL);
    let mut conversation = asked();
    block_on(runner.control(control).cancel_grace(Duration::ZERO).run(&mut conversation)).unwrap();
    assert_eq!(log.events(), ["Some(Interrupted)"]);
    assert_eq!(conversation.calls().next().unwrap().result().unwrap().failure(), Some(Failure::Interrupted));
}

#[test]
fn a_stopped_sub_agent_is_interrupted_and_says_what_it_did() {
    for (is_its_own_control, hides_errors) in [(false, false), (false, true), (true, false)] {
        let control = Control::new();
        let stopper = control.clone();
        let pay = tool_of("pay", move |_| {
            stopper.cancel();
            async { Ok("Paid.") }
        });
        let mut inner = Runner::new(ScriptedTransport::new().call("pay", json!({})), toolbox(pay), MODEL);
        if is_its_own_control {
            inner = inner.control(control.clone());
        }
        let tools = builder(inner.into_tool("clerk", "").allow_short_description()).hide_error_details(hides_errors);
        let transport = ScriptedTransport::new().call("clerk", json!({ "task": "Go." })).text("It was stopped.");
        let mut runner = Runner::new(transport, tools.build().unwrap(), MODEL);
        if !is_its_own_control {
            runner = runner.control(control);
        }
        let mut conversation = asked();
        block_on(runner.run(&mut conversation)).unwrap();
        assert_eq!(statuses(&conversation), [("clerk", CallStatus::Interrupted)]);
        assert_has(conversation.calls().next().unwrap().result().unwrap().text(), &["a person stopped", "`pay` (1)"]);
    }
}

#[test]
fn a_waiting_call_has_typed_input_and_says_whether_it_is_external() {
    #[derive(serde::Deserialize, Debug)]
    struct Pay {
        cents: u32,
    }
    let outside = || Tool::external("outside", "", json!({ "type": "object" })).allow_short_description();
    let inner = Runner::new(ScriptedTransport::new().call("outside", json!({})), asking(vec![outside()]), MODEL);
    let agent = inner.into_tool("agent", "").allow_short_description();
    let calls = [("pay", json!({ "cents": 5 })), ("outside", json!({})), ("agent", json!({ "task": "Go." }))];
    let first = reply("tool_use", calls.map(|(name, input)| tool_use(name, name, input)));
    let tools = asking(vec![returning("pay", "Paid.").approval(), outside(), agent]);
    let (runner, mut conversation) = (Runner::new(ScriptedTransport::new().reply(first), tools, MODEL), asked());
    block_on(runner.run(&mut conversation)).unwrap();

    let pending: Vec<_> = conversation.calls().filter_map(|call| call.pending()).collect();
    let external: Vec<bool> = pending.iter().map(|call| call.is_external(runner.get_toolbox())).collect();
    assert_eq!(external, [false, true, true]);
    assert_eq!(statuses(&conversation)[2], ("agent", CallStatus::Waiting));
    assert_eq!(pending[0].input_as::<Pay>().unwrap().cents, 5);
    assert_has(pending[1].input_as::<Pay>().unwrap_err(), &["`outside`", "Pay", "`cents`"]);
}

#[test]
fn a_users_files_are_checked_when_they_are_pushed() {
    let mut conversation = Conversation::new();
    for (content, fault) in [
        (Output::from(Image::bytes("<svg/>")), "JPEG, PNG"),
        (Image::bytes(gif(9000, 1)).into(), "8000 pixels"),
        (Document::pdf("no").into(), "PDF"),
        (Output::tool_references(["a"]), "only text"),
    ] {
        let error = conversation.push_content(content).unwrap_err();
        assert_eq!(error.rule(), Rule::UserContent);
        assert_has(error, &[fault]);
    }
    assert_eq!(conversation.queue_content(" ").unwrap_err().rule(), Rule::Blank);
    assert!(conversation.messages().is_empty());

    conversation
        .push_content(Output::from(Image::bytes(GIF)).and(Document::text("Hi.").title("a")).and("See."))
        .unwrap();
    let entries: Vec<Entry<'_>> = conversation.entries().collect();
    assert!(matches!(
        entries[..],
        [
            Entry::File { media_type: "image/gif", data: Some(_), .. },
            Entry::File { media_type: "text/plain", data: Some("Hi."), title: Some("a"), .. },
            Entry::User { text: "See.", .. }
        ]
    ));
}

#[test]
fn sampling_goes_to_every_model_but_claude() {
    let (bodies, transport) = (Log::default(), ScriptedTransport::new());
    let seen = bodies.clone();
    let runner =
        Runner::new(transport.error(toolwright::TransportError::api(529, "Overloaded")), asking(vec![]), MODEL)
            .fallback(ScriptedTransport::new().text("Hi."), "qwen3")
            .thinking(Thinking::Adaptive)
            .effort(Effort::ExtraHigh)
            .temperature(0.5)
            .top_p(0.9)
            .top_k(4)
            .before_request(move |body| seen.push(body.to_string()));
    block_on(runner.run(&mut asked())).unwrap();
    let bodies: Vec<Value> = bodies.events().iter().map(|body| body.parse().unwrap()).collect();
    let sampling = |body: &Value| json!([body["temperature"], body["top_p"], body["top_k"]]);
    assert_eq!((sampling(&bodies[0]), sampling(&bodies[1])), (json!([null, null, null]), json!([0.5, 0.9, 4])));
    assert_eq!(
        json!([bodies[0]["thinking"]["type"], bodies[0]["output_config"]["effort"]]),
        json!(["adaptive", "xhigh"])
    );
}

#[test]
fn thinking_and_sampling_are_checked_before_anything_is_sent() {
    let runner = |model: &str| Runner::new(ScriptedTransport::new().text("Hi."), asking(vec![]), model);
    let budget = |tokens: u32| runner("claude-haiku-4-5").thinking(Thinking::Budget(tokens));
    for (runner, words) in [
        (budget(1023), "at least 1024"),
        (budget(8192), "raise `max_tokens`"),
        (runner("qwen3").temperature(f64::NAN), "`temperature`"),
        (runner("qwen3").top_p(f64::INFINITY), "`top_p`"),
    ] {
        let error = block_on(runner.run(&mut asked())).unwrap_err();
        assert!(matches!(&error, RunError::InvalidSettings(fault) if fault.contains(words)), "{error}");
    }
    for runner in [
        budget(1024),
        budget(8192).beta("interleaved-thinking-2025-05-14"),
        budget(8192).max_tokens(8193),
        budget(8192).field("thinking", json!({ "type": "enabled", "budget_tokens": 8192 })),
        runner("qwen3").thinking(Thinking::Budget(128)),
        runner("qwen3").temperature(f64::NAN).temperature(0.5),
    ] {
        assert_eq!(block_on(runner.run(&mut asked())).unwrap().text(), "Hi.");
    }
}

#[test]
fn a_withdrawn_tool_holds_a_chat_up_only_until_the_next_message() {
    let all = asking(vec![returning("pay", "Paid.").approval(), returning("read", "Read.")]);
    let transport = ScriptedTransport::new().reply(calling(&["pay"])).text("I cannot.");
    let (runner, mut conversation) = (Runner::new(transport, all.clone(), MODEL), asked());
    block_on(runner.run(&mut conversation)).unwrap();
    let id = conversation.calls().next().unwrap().id().to_owned();
    conversation.paused_mut().unwrap().decide(&id, Decision::Allow).unwrap();

    let runner = runner.toolbox(all.without(["pay"]).unwrap());
    assert!(block_on(runner.run(&mut conversation)).is_err());
    conversation.push_user("Well?").unwrap();
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().stop(), &Stop::Finished);
    assert_eq!(statuses(&conversation), [("pay", CallStatus::Failed)]);
}
