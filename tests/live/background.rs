use std::sync::Arc;

use pollster::block_on;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use toolwright::{
    BoxError, Conversation, Event, Fatal, MemoryStore, RunError, Runner, ScriptedTransport, Stop, Store, Tool, Toolbox,
    TransportError,
};

use crate::common::*;
use crate::{asked, reloaded, results, run, runner};

/// Holds the background tool `export` until it is opened, as by the tool `open`.
#[derive(Clone)]
struct Gate(Arc<Semaphore>);

impl Gate {
    fn new() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    fn open(&self) {
        self.0.add_permits(1);
    }

    fn tools(&self, end: fn() -> Result<&'static str, BoxError>) -> [Tool; 2] {
        let (held, opener) = (self.clone(), self.clone());
        let export = tool_of("export", move |_| {
            let gate = held.clone();
            async move {
                gate.0.acquire().await?.forget();
                end()
            }
        });
        let open = tool_of("open", move |_| {
            opener.open();
            async { Ok("Open.") }
        });
        [export.background(), open]
    }

    /// Opens once the runner has got this many replies.
    fn opening_at(&self, replies: usize, runner: Runner<ScriptedTransport>) -> Runner<ScriptedTransport> {
        let (gate, log) = (self.clone(), Log::default());
        runner.and_on_event(move |event| {
            if let Event::Reply(_) = event {
                log.push("reply");
                if log.events().len() == replies {
                    gate.open();
                }
            }
        })
    }
}

fn exported() -> Result<&'static str, BoxError> {
    Ok("Exported.")
}

fn starting() -> ScriptedTransport {
    ScriptedTransport::new().call("export", json!({}))
}

/// The status of each result of the first call.
fn statuses(conversation: &Conversation) -> Vec<Value> {
    let own = results(conversation).into_iter().filter(|result| result["tool_use_id"] == "toolu_1");
    own.inspect(|result| assert!(result.get("status").is_none() || result.get("is_error").is_none()))
        .map(|result| result["status"].clone())
        .collect()
}

fn offers_wait(request: &Value) -> bool {
    request["tools"].as_array().unwrap().iter().any(|tool| tool["type"] == "wait_20261101")
}

#[test]
fn the_model_goes_on_and_gets_the_result_later() {
    let (script, log) = (starting().call("open", json!({})).text("Done."), Log::default());
    let seen = log.clone();
    let runner = runner(&script, Gate::new().tools(exported)).on_event(move |event| match event {
        Event::Background { name, .. } => seen.push(format!("{name} goes on")),
        Event::Result { result, .. } => seen.push(result.text()),
        _ => {}
    });
    let mut conversation = asked();
    assert_eq!(run(&runner, &mut conversation).text(), "Done.");
    assert_eq!(statuses(&conversation), ["running", "completed"]);
    assert_eq!(log.events(), ["export goes on", "Open.", "Exported."]);
    assert!(script.requests().iter().all(offers_wait));
    assert_has(&script.requests()[2], &["Exported."]);
}

#[test]
fn wait_ends_at_a_result_or_at_its_timeout() {
    let script = starting().call("wait", json!({ "timeout_seconds": 0 })).call("wait", json!({}));
    let (gate, mut conversation) = (Gate::new(), asked());
    let script = script.call("wait", json!({ "timeout_seconds": -1e300 })).text("Done.");
    run(&gate.opening_at(3, runner(&script, gate.tools(|| Err("disk full".into())))), &mut conversation);
    let texts: Vec<Value> = results(&conversation)[1..].iter().map(|result| result["content"].clone()).collect();
    assert_eq!(texts, ["No result is ready yet.", "A result is ready.", "disk full", "No call is running."]);
    assert_eq!(statuses(&conversation), ["running", "failed"]);
}

#[test]
fn a_final_answer_waits_for_the_call_and_the_model_sees_its_result() {
    let (script, gate, mut conversation) = (starting().text("Started.").text("It is ready."), Gate::new(), asked());
    let outcome = run(&gate.opening_at(2, runner(&script, gate.tools(exported))), &mut conversation);
    assert_eq!((outcome.stop(), outcome.text()), (&Stop::Finished, "It is ready."));
    assert_eq!(statuses(&conversation), ["running", "completed"]);
}

#[test]
fn a_run_that_pauses_keeps_the_result_for_the_next() {
    let (script, gate, log) = (starting().call("refund", json!({})).text("Done."), Gate::new(), Log::default());
    let [export, _] = gate.tools(exported);
    let (runner, mut conversation) = (runner(&script, [export, log.tool("refund").approval()]), asked());
    assert_eq!(run(&gate.opening_at(2, runner.clone()), &mut conversation).stop(), &Stop::AwaitingApproval);
    assert_eq!(statuses(&conversation), ["running", "completed"]);
    conversation.paused_mut().unwrap().decide("toolu_2", toolwright::Decision::Allow).unwrap();
    run(&runner, &mut conversation);
    assert_has(&script.requests()[2], &["Exported.", "refund ran"]);
}

#[test]
fn a_call_that_ends_before_the_model_hears_of_it_is_an_ordinary_one() {
    let (script, gate, mut conversation) = (starting().text("Done."), Gate::new(), asked());
    gate.open();
    run(&runner(&script, gate.tools(exported)), &mut conversation);
    assert_eq!(
        results(&conversation),
        [json!({ "type": "tool_result", "tool_use_id": "toolu_1", "content": "Exported." })]
    );
}

#[test]
fn a_dropped_run_stops_the_call_and_any_later_run_reports_it_as_failed() {
    let (script, store) = (starting().text("Started."), MemoryStore::new());
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = asked();
    drop_when_stuck(runner(&script, Gate::new().tools(exported)).run_stored(&mut chat));
    let mut conversation = block_on(store.read("chat")).unwrap().unwrap();
    assert_eq!(statuses(&conversation), ["running"]);

    let (script, log) = (ScriptedTransport::new().text("It failed."), Log::default());
    conversation.push_user("Is it ready?").unwrap();
    run(&runner(&script, log.tool("export")), &mut conversation);
    assert_eq!(statuses(&conversation), ["running", "failed"]);
    assert_has(&results(&conversation)[1], &["effect is unknown"]);
    assert!(log.events().is_empty() && offers_wait(&script.requests()[0]));
}

#[test]
fn a_fatal_error_in_the_background_ends_the_run() {
    let script = starting().call("open", json!({})).text("Sorry.");
    let runner = runner(&script, Gate::new().tools(|| Err(Fatal::new("the disk is gone").into())));
    let mut conversation = asked();
    assert!(matches!(block_on(runner.run(&mut conversation)), Err(RunError::Fatal { tool, .. }) if tool == "export"));
    assert_eq!(run(&runner, &mut reloaded(&conversation)).text(), "Sorry.");
}

#[test]
fn on_a_model_without_async_tools_it_is_an_ordinary_call() {
    let (script, gate, mut conversation) = (starting().text("Done."), Gate::new(), asked());
    run(
        &gate.opening_at(1, Runner::new(script.clone(), toolbox(gate.tools(exported)), "claude-haiku-4-5")),
        &mut conversation,
    );
    assert_eq!(statuses(&conversation), [Value::Null]);
    assert!(!script.requests().iter().any(offers_wait));
}

#[test]
fn a_chat_with_such_a_call_goes_on_with_a_model_that_has_none() {
    let mut conversation = asked();
    run(&runner(&starting().call("open", json!({})).text("Done."), Gate::new().tools(exported)), &mut conversation);
    conversation.push_user("Thanks.").unwrap();
    let script = ScriptedTransport::new().text("Welcome.");
    run(&Runner::new(script.clone(), toolbox(Gate::new().tools(exported)), "claude-haiku-4-5"), &mut conversation);
    let request = script.requests()[0].to_string();
    assert!(!request.contains("\"status\"") && request.contains("Exported."), "{request}");
}

#[test]
fn a_server_that_refuses_the_wait_tool_gets_ordinary_calls() {
    for message in ["tools.2: Input tag 'wait_20261101' does not match any tag", "tools.2.input_schema: Field required"]
    {
        let refusal = json!({ "error": { "type": "invalid_request_error", "message": message } });
        let script = ScriptedTransport::new().error(TransportError::api(400, &refusal.to_string()));
        let (script, gate, mut conversation) = (script.call("export", json!({})).text("Done."), Gate::new(), asked());
        run(&gate.opening_at(1, runner(&script, gate.tools(exported))), &mut conversation);
        assert_eq!(statuses(&conversation), [Value::Null]);
        assert_eq!(script.requests().iter().map(offers_wait).collect::<Vec<_>>(), [true, false, false]);
    }
}

#[test]
fn outside_a_run_it_is_an_ordinary_call_and_the_name_wait_is_taken() {
    #[toolwright::tool(background, allow(short_description))]
    async fn export() -> &'static str {
        "Exported."
    }
    assert_eq!(answer(&toolbox(toolwright::tools![export]), &calling(&["export"]))[0].text(), "Exported.");
    let error = Toolbox::builder().tools(toolwright::tools![export]).tools(returning("wait", ())).build().unwrap_err();
    assert_has(error, &["`wait`", "`export` runs in the background", "rename"]);
}

#[test]
fn it_keeps_the_order_of_sequential_calls_and_the_limit_on_concurrency() {
    let log = Log::default();
    for toolbox in [
        builder([hanging("export").background().sequential(), log.tool("next")]),
        builder([hanging("export").background(), log.tool("next").sequential()]),
        builder([hanging("export").background(), log.tool("next")]).max_concurrency(1),
    ] {
        let script = ScriptedTransport::new().reply(calling(&["export", "next"]));
        drop_when_stuck(Runner::new(script, toolbox.build().unwrap(), crate::MODEL).run(&mut asked()));
    }
    assert!(log.events().is_empty());
}

#[test]
fn a_late_result_is_sent_although_the_reply_before_it_is_left_out() {
    let only_thinks = reply("end_turn", [json!({ "type": "thinking", "thinking": "I wait.", "signature": "s" })]);
    let (gate, script) =
        (Gate::new(), ScriptedTransport::new().reply(calling(&["export"])).reply(only_thinks).text("Done."));
    let profile = toolwright::Profile::for_model(crate::MODEL).with_thinking(toolwright::ThinkingPolicy::DropAll);
    let runner = runner(&script, gate.tools(exported)).profile(crate::MODEL, profile);
    assert_eq!(run(&gate.opening_at(2, runner), &mut asked()).text(), "Done.");
    let sent = script.requests().pop().unwrap()["messages"].take();
    let roles: Vec<&Value> = sent.as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "user", "assistant", "user"]);
}
