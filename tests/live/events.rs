use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Call, Decision, Events, MemoryStore, OwnedEvent, Request, RunError, Runner, ScriptedTransport, Stop, Store,
    Transport, TransportError, tool, tools,
};

use crate::common::*;
use crate::{MODEL, asked, run, runner};

fn read_all(mut events: Events<'_>) -> Vec<OwnedEvent> {
    std::iter::from_fn(|| block_on(events.next())).collect()
}

fn names(events: &[OwnedEvent]) -> Vec<&str> {
    events.iter().map(OwnedEvent::name).collect()
}

#[tool(allow(short_description, undocumented_arguments))]
fn index(steps: u64, #[context] call: &Call) -> &'static str {
    (1..=steps).for_each(|step| call.progress(step, Some(steps), "Indexing"));
    "Indexed."
}

#[test]
fn a_run_is_a_stream_of_json_that_ends_with_its_outcome() {
    let thinking = json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" });
    let calls =
        [thinking, text("On it."), tool_use("1", "index", json!({ "steps": 1 })), tool_use("2", "ask", json!({}))];
    let (script, log) = (ScriptedTransport::new().reply(reply("tool_use", calls)), Log::default());
    let hook_log = log.clone();
    let runner = runner(&script, crate::both(tools![index], log.tool("ask").approval()))
        .on_event(move |event| hook_log.push(json!(event).to_string()));
    let mut conversation = asked();
    let mut events = read_all(runner.events(&mut conversation));

    assert_eq!(
        names(&events),
        ["thinking", "text", "reply", "call", "call", "progress", "result", "awaiting_approval", "end"]
    );
    let progress =
        json!({ "type": "progress", "id": "1", "name": "index", "done": 1, "total": 1, "message": "Indexing" });
    assert_eq!(json!(events[5]), progress);
    let end = events.pop().unwrap();
    assert_eq!(end.as_json()["stop"], "awaiting_approval");
    assert_eq!(end.into_outcome().unwrap().unwrap().stop(), &Stop::AwaitingApproval);
    assert_eq!(log.events(), events.iter().map(|event| json!(event).to_string()).collect::<Vec<_>>());
    assert!(conversation.paused().is_some());
    assert_eq!(json!([Decision::Allow, Decision::Deny("No.".into())]), json!(["allow", { "deny": "No." }]));
}

#[test]
fn a_stored_run_can_be_sent_to_another_thread_and_lets_go_of_its_chat() {
    let store = MemoryStore::new();
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = asked();
    let events =
        runner(&ScriptedTransport::new().error(TransportError::api(529, "Busy")), tools![]).events_stored(chat);
    let last = std::thread::spawn(|| read_all(events)).join().unwrap().pop().unwrap();
    assert_has(json!(last), &["\"error\"", "Busy"]);
    assert!(matches!(last.into_outcome(), Some(Err(RunError::Transport(_)))));
    assert_eq!(block_on(store.open("chat")).unwrap().conversation().messages().len(), 1);
}

/// Sends `pieces` pieces of text, and yields after each if asked to.
struct Talker {
    pieces: u64,
    yields: bool,
    sent: Arc<AtomicU64>,
}

impl Transport for Talker {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        for _ in 0..self.pieces {
            request.emit_text("ab");
            self.sent.fetch_add(1, Ordering::Relaxed);
            if self.yields {
                tokio::task::yield_now().await;
            }
        }
        Ok(reply("end_turn", [text(&"ab".repeat(self.pieces as usize))]))
    }
}

#[test]
fn a_run_keeps_pace_with_its_reader() {
    let sent: Arc<AtomicU64> = Arc::default();
    let talker = Talker { pieces: 1000, yields: true, sent: sent.clone() };
    let mut events = Runner::new(talker, toolbox(tools![]), MODEL).events(asked());
    for read in 1..=10 {
        block_on(events.next()).unwrap();
        assert_eq!(sent.load(Ordering::Relaxed), read);
    }
}

#[test]
fn a_burst_is_joined_and_loses_neither_text_nor_the_last_progress() {
    let talker = Talker { pieces: 20_000, yields: false, sent: Arc::default() };
    let events = read_all(Runner::new(talker, toolbox(tools![]), MODEL).events(asked()));
    let pieces = events.iter().filter(|event| event.name() == "text");
    assert_eq!(pieces.map(|event| event.as_json()["text"].as_str().unwrap().len()).sum::<usize>(), 40_000);
    assert!(events.len() < 300);

    let script = ScriptedTransport::new().call("index", json!({ "steps": 20_000 })).text("Done.");
    let events = read_all(runner(&script, tools![index]).events(asked()));
    assert_eq!(events.iter().rfind(|event| event.name() == "progress").unwrap().as_json()["done"], 20_000);
    assert!(events.len() < 300);
}

#[test]
fn a_blocking_tools_progress_arrives_while_it_runs() {
    #[tool(blocking, allow(short_description))]
    fn crunch(#[context] call: &Call, #[context] seen: &Arc<std::sync::Barrier>) {
        call.progress(1, None, "Begun");
        seen.wait();
    }
    let seen = Arc::new(std::sync::Barrier::new(2));
    let script = ScriptedTransport::new().call("crunch", json!({})).text("Done.");
    let mut events = runner(&script, tools![crunch]).context(seen.clone()).events(asked());
    while block_on(events.next()).unwrap().name() != "progress" {}
    seen.wait();
    assert_eq!(names(&read_all(events)), ["result", "text", "reply", "end"]);
}

#[test]
fn a_transport_of_ones_own_can_report_all_that_the_client_does() {
    struct Own;
    impl Transport for Own {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            // As a wrapper that changes the body would.
            let body = json!({});
            let request = request.with_body(&body);
            request.report_retry(&TransportError::api(529, "Busy"), Duration::from_millis(1500));
            request.emit_thinking("Hm.");
            request.emit_input("1", "index", "{");
            Ok(reply("end_turn", [json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" })]))
        }
    }
    let events = read_all(Runner::new(Own, toolbox(tools![]), MODEL).events(asked()));
    assert_eq!(names(&events), ["retry", "thinking", "input", "reply", "end"]);
    assert_eq!(events[0].as_json()["delay_ms"], 1500);
}

#[test]
fn a_dropped_stream_leaves_a_conversation_that_goes_on() {
    let script = ScriptedTransport::new().call("hang", json!({})).text("Done.");
    let (runner, mut conversation) = (runner(&script, hanging("hang")), asked());
    let mut events = runner.events(&mut conversation);
    while block_on(events.next()).unwrap().name() != "call" {}
    drop(events);
    assert_eq!(run(&runner, &mut conversation).text(), "Done.");
}

#[test]
fn progress_outside_a_run_goes_nowhere() {
    assert_eq!(ok(tools![index], json!({ "steps": 2 })), "Indexed.");
}

#[test]
fn boundaries_are_reported_on_request_and_events_have_typed_getters() {
    use toolwright::EventKind::*;
    let calls = [text("One."), text("Two."), tool_use("1", "nobody", json!({ "n": 1 }))];
    let script = ScriptedTransport::new().reply(reply("tool_use", calls)).error(TransportError::api(429, "Slow down"));
    let events = read_all(runner(&script, tools![]).boundary_events(true).events(asked()));
    assert_eq!(
        events.iter().map(OwnedEvent::kind).collect::<Vec<_>>(),
        [
            StepStart, BlockStart, Text, BlockEnd, BlockStart, Text, BlockEnd, Reply, Call, Result, StepEnd, StepStart,
            StepEnd, Error
        ]
    );
    assert_eq!((events[2].text(), events[8].id(), events[8].tool_name()), (Some("One."), Some("1"), Some("nobody")));
    assert_eq!(
        (events[8].input(), events[9].failure()),
        (Some(&json!({ "n": 1 })), Some(toolwright::Failure::UnknownTool))
    );
    assert!(events[13].outcome().unwrap().is_err() && events[13].as_json()["kind"] == "rate_limited");
}

#[test]
fn a_slow_reader_makes_no_tool_time_out() {
    #[tool(timeout = "200ms", allow(short_description))]
    async fn quick(#[context] call: &Call) -> &'static str {
        for step in 0..6 {
            call.progress(step, None, "Working");
            tokio::task::yield_now().await;
        }
        "Done."
    }
    let script = ScriptedTransport::new().call("quick", json!({})).text("Fine.");
    let mut events = runner(&script, tools![quick]).events(asked());
    let result = loop {
        match block_on(events.next()).unwrap() {
            event if event.name() == "result" => break event,
            _ => std::thread::sleep(Duration::from_millis(110)),
        }
    };
    assert_eq!(result.text(), Some("Done."));
}
