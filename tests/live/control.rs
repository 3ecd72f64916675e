use std::future::{pending, poll_fn};
use std::task::Poll;
use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::store::{Query, Status};
use toolwright::{
    Call, Control, ControlError, Decision, Event, MemoryStore, Request, Runner, ScriptedTransport, Stop, Store, Tool,
    Transport, TransportError, tool, tools,
};

use crate::common::*;
use crate::{MODEL, asked, reloaded, results, run, runner};

/// Does `act` at the first event of this type.
fn on<T: Transport>(
    runner: Runner<T>,
    kind: &'static str,
    act: impl Fn(&Control, Value) + Send + Sync + 'static,
) -> Runner<T> {
    let (control, once) = (Control::new(), std::sync::Once::new());
    runner.control(control.clone()).and_on_event(move |event| {
        if json!(event)["type"] == kind {
            once.call_once(|| act(&control, json!(event)));
        }
    })
}

fn cancelling_at<T: Transport>(runner: Runner<T>, kind: &'static str) -> Runner<T> {
    on(runner, kind, |control, _| control.cancel())
}

/// Reports progress, and ends once `log` has an entry.
fn until_logged(name: &str, log: &Log) -> Tool {
    let log = log.clone();
    let run = move |_, call: Call| {
        let log = log.clone();
        call.progress(0, None, "Begun");
        poll_fn(move |context| {
            context.waker().wake_by_ref();
            if log.events().is_empty() { Poll::Pending } else { Poll::Ready(Ok("Built.")) }
        })
    };
    Tool::new(name, "", json!({ "type": "object" }), run).allow_short_description()
}

#[test]
fn a_cancel_keeps_the_text_and_the_usage_and_the_model_hears_of_it() {
    struct Talker;
    impl Transport for Talker {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            request.report_usage(&json!({ "input_tokens": 6000 }));
            request.emit_input("1", "deploy", "{");
            request.emit_text("It begins ");
            pending().await
        }
    }
    let (store, log) = (MemoryStore::new(), Log::default());
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = asked();
    let seen = log.clone();
    let talker = Runner::new(Talker, toolbox(tools![]), MODEL)
        .on_event(move |event| seen.push(json!(event)["type"].as_str().unwrap()));
    let outcome = block_on(cancelling_at(talker, "text").run_stored(&mut chat)).unwrap();
    assert_eq!(
        (outcome.stop(), outcome.text(), outcome.usage().input_tokens()),
        (&Stop::Cancelled, "It begins ", 6000)
    );
    assert_eq!(log.events(), ["input", "text", "result"]);
    assert_eq!(block_on(store.list(&Query::new())).unwrap()[0].status(), Status::Idle);

    let mut conversation = reloaded(&block_on(store.read("chat")).unwrap().unwrap());
    conversation.push_user("Never mind.").unwrap();
    let script = ScriptedTransport::new().text("Fine.");
    run(&runner(&script, tools![]), &mut conversation);
    assert_has(&script.requests()[0], &["It begins", "The user stopped you", "Never mind."]);
    assert_eq!((conversation.messages().len(), conversation.usage().input_tokens()), (4, 6000));
}

#[test]
fn running_calls_hear_of_a_cancel_and_no_other_starts() {
    #[tool(allow(short_description))]
    async fn polite(#[context] call: &Call) -> &'static str {
        call.cancelled().await;
        "Rolled back."
    }
    #[tool(blocking, allow(short_description))]
    fn crunch(#[context] call: &Call) -> &'static str {
        call.progress(0, None, "Begun");
        while !call.is_cancelled() {
            std::thread::yield_now();
        }
        "Gave up."
    }
    let (log, mut conversation) = (Log::default(), asked());
    let mut tools = tools![polite, crunch];
    tools.extend([log.tool("refund").approval(), log.tool("deploy").sequential()]);
    let script = ScriptedTransport::new().reply(calling(&["polite", "refund", "crunch", "deploy"]));
    let runner = cancelling_at(runner(&script, tools).cancel_grace(Duration::MAX), "progress");
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::Cancelled);
    for (result, words) in
        results(&conversation).iter().zip(["Rolled back.", "a person stopped", "Gave up.", "a person stopped"])
    {
        assert_has(result, &[words]);
    }
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::Cancelled);
    assert!(log.events().is_empty() && conversation.paused().is_none() && script.requests().len() == 1);
}

#[test]
fn a_call_that_ignores_a_cancel_is_dropped_after_the_grace_wherever_it_runs() {
    let stubborn = || until_logged("build", &Log::default());
    let inner = ScriptedTransport::new().reply(calling(&["build"]));
    let clerk = Runner::new(inner, toolbox(stubborn()), MODEL).into_tool("build", "").allow_short_description();
    for tool in [stubborn(), stubborn().background(), clerk] {
        let (script, mut conversation) =
            (ScriptedTransport::new().call("build", json!({ "task": "Go." })).text("Soon."), asked());
        let runner = cancelling_at(runner(&script, tool).cancel_grace(Duration::from_millis(5)), "progress");
        assert_eq!(run(&runner, &mut conversation).stop(), &Stop::Cancelled);
        assert_has(results(&conversation).last().unwrap(), &["a person stopped"]);
    }
}

#[test]
fn a_message_reaches_the_next_request() {
    for kind in ["call", "text"] {
        let script = ScriptedTransport::new().call("a", json!({})).text("One.").text("Two.");
        let runner =
            on(runner(&script, returning("a", ())), kind, |control, _| control.queue_user("Skip step B.").unwrap());
        assert_eq!(run(&runner, &mut asked()).text(), if kind == "call" { "One." } else { "Two." });
        assert_has(script.requests().last().unwrap(), &["Skip step B."]);
    }
    let control = Control::new();
    control.queue_user("Late.").unwrap();
    control.cancel();
    assert_eq!(
        [control.queue_user(" "), control.queue_user("Later.")],
        [Err(ControlError::Blank), Err(ControlError::Cancelled)]
    );
    assert_eq!(control.take_queued(), ["Late."]);
}

#[test]
fn a_long_background_call_holds_up_no_message() {
    for waiting in
        [reply("end_turn", [text("Started.")]), reply("tool_use", [text("Started."), tool_use("w", "wait", json!({}))])]
    {
        let log = Log::default();
        let script = ScriptedTransport::new()
            .call("build", json!({}))
            .reply(waiting)
            .call("status", json!({}))
            .text("Done.")
            .text("Done.");
        let (control, runner) =
            (Control::new(), runner(&script, [until_logged("build", &log).background(), log.tool("status")]));
        let (runner, mut conversation) = (runner.control(control.clone()), asked());
        let mut running = Box::pin(runner.run(&mut conversation));
        drop_when_stuck(&mut running);
        control.queue_user("How is it going?").unwrap();
        assert_eq!(block_on(running).unwrap().stop(), &Stop::Finished);
        assert!(
            script.requests()[2].to_string().contains("How is it going?")
                && !script.requests()[2].to_string().contains("Built.")
        );
    }
}

#[test]
fn a_call_is_decided_while_another_keeps_the_run_going() {
    for is_background in [true, false] {
        let log = Log::default();
        let build = if is_background { until_logged("build", &log).background() } else { until_logged("build", &log) };
        let script = ScriptedTransport::new().reply(calling(&["build", "refund"])).text("Done.").text("Done.");
        let (control, seen) = (Control::new(), Log::default());
        let reported = seen.clone();
        let runner =
            runner(&script, [build, log.tool("refund").approval()]).control(control.clone()).on_event(move |event| {
                if let Event::AwaitingApproval { id, .. } = event {
                    reported.push(id);
                }
            });
        let mut conversation = asked();
        let mut running = Box::pin(runner.run(&mut conversation));
        drop_when_stuck(&mut running);
        assert!(seen.events() == ["2"] && control.decide("1", Decision::Allow).is_err());
        control.decide("2", Decision::Allow).unwrap();
        assert_eq!(block_on(running).unwrap().stop(), &Stop::Finished);
        assert!(log.events() == ["refund"] && control.decide("2", Decision::Allow).is_err());
    }
}

#[test]
fn after_a_dropped_run_a_queued_message_comes_before_the_calls_that_had_not_started() {
    let (log, mut conversation) = (Log::default(), asked());
    let script = ScriptedTransport::new().reply(calling(&["slow", "deploy"])).text("Stopped.");
    let runner = runner(&script, [hanging("slow").sequential(), log.tool("deploy").sequential()]);
    drop_when_stuck(runner.run(&mut conversation));
    conversation.queue_user("STOP, do not deploy").unwrap();
    assert_eq!((run(&runner, &mut conversation).text(), log.events().len()), ("Stopped.", 0));
}

#[test]
fn a_truncation_takes_queued_messages_with_it() {
    let (script, mut conversation) = (ScriptedTransport::new().call("refund", json!({})), asked());
    run(&runner(&script, returning("refund", ()).approval()), &mut conversation);
    conversation.queue_user("A secret.").unwrap();
    conversation.truncate(0).unwrap();
    assert!(!json!(conversation).to_string().contains("secret"));
}

#[test]
fn a_cancel_holds_if_its_stream_is_dropped_at_once() {
    for last_event in ["text", "call"] {
        let (store, log, control) = (MemoryStore::new(), Log::default(), Control::new());
        let calls = [text("I will."), tool_use("1", "hang", json!({})), tool_use("2", "deploy", json!({}))];
        let script = ScriptedTransport::new().reply(reply("tool_use", calls)).text("Fine.");
        let runner = runner(&script, [hanging("hang").sequential(), log.tool("deploy").sequential()]);
        let mut chat = block_on(store.open("chat")).unwrap();
        *chat.conversation_mut() = asked();
        let mut events = runner.clone().control(control.clone()).events_stored(chat);
        while block_on(events.next()).unwrap().name() != last_event {}
        control.cancel();
        drop(events);
        assert!(block_on(runner.sweep(&store, 3)).unwrap().is_empty());

        let mut conversation = block_on(store.read("chat")).unwrap().unwrap();
        conversation.queue_user("Never mind.").unwrap();
        run(&runner, &mut conversation);
        assert_has(&script.requests()[1], &["The user stopped you"]);
        assert!(log.events().is_empty());
    }
}

#[test]
fn after_a_dropped_run_its_control_takes_no_decision() {
    let (control, mut conversation) = (Control::new(), asked());
    let script = ScriptedTransport::new().reply(calling(&["refund", "hang"]));
    let runner = runner(&script, [returning("refund", "Paid.").approval(), hanging("hang")]).control(control.clone());
    drop_when_stuck(runner.run(&mut conversation));
    assert!(control.decide(&crate::pending(&conversation)[0], Decision::Allow).is_err());
}

#[test]
fn a_call_in_a_sub_agent_is_decided_while_its_other_call_runs() {
    let (log, mut conversation) = (Log::default(), asked());
    let inner = ScriptedTransport::new().reply(calling(&["build", "refund"])).text("Refunded.");
    let clerk = runner(&inner, [until_logged("build", &log), log.tool("refund").approval()]).into_tool("clerk", "");
    let script = ScriptedTransport::new().call("clerk", json!({ "task": "Go." })).text("Done.");
    let runner = on(runner(&script, clerk.allow_short_description()), "awaiting_approval", |control, event| {
        control.decide(event["id"].as_str().unwrap(), Decision::Allow).unwrap();
    });
    assert_eq!(run(&runner, &mut conversation).stop(), &Stop::Finished);
    assert_eq!(log.events().len(), 1);
}

#[test]
fn the_parent_hears_that_a_call_which_was_cut_short_may_have_had_an_effect() {
    let inner = ScriptedTransport::new().reply(calling(&["pay"]));
    let clerk = runner(&inner, until_logged("pay", &Log::default())).into_tool("clerk", "").allow_short_description();
    let (script, mut conversation) = (ScriptedTransport::new().call("clerk", json!({ "task": "Go." })), asked());
    run(&cancelling_at(runner(&script, clerk).cancel_grace(Duration::from_millis(50)), "progress"), &mut conversation);
    assert_has(&results(&conversation)[0], &["`pay` with {} had started, and its effect is unknown"]);
}

#[test]
fn the_model_hears_of_a_cancel_after_earlier_turns_are_removed() {
    let (script, mut conversation) = (ScriptedTransport::new().text("One.").text("Fine."), asked());
    let (runner, control) = (runner(&script, tools![]), Control::new());
    run(&runner, &mut conversation);
    conversation.push_user("Two.").unwrap();
    control.cancel();
    run(&runner.clone().control(control), &mut conversation);
    conversation.edit(|messages| drop(messages.drain(..2))).unwrap();
    conversation.push_user("Three.").unwrap();
    run(&runner, &mut conversation);
    assert_has(&script.requests()[1], &["The user stopped you"]);
}

#[test]
fn a_cancel_that_is_dropped_beside_a_background_call_leaves_valid_requests() {
    let (control, mut conversation) = (Control::new(), asked());
    let waiting = reply("max_tokens", [text("It is")]);
    let script = ScriptedTransport::new().reply(calling(&["build"])).reply(waiting).text("Fine.");
    let runner = runner(&script, hanging("build").background());
    let mut events = runner.clone().control(control.clone()).events(&mut conversation);
    while block_on(events.next()).unwrap().name() != "text" {}
    control.cancel();
    drop(events);
    conversation.push_user("Never mind.").unwrap();
    run(&runner, &mut conversation);
    toolwright::check_messages(script.requests()[2]["messages"].as_array().unwrap()).unwrap();
}
