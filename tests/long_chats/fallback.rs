use std::task::Poll;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Event, MemoryStore, Profile, Request, RunError, Runner, ScriptedTransport, Store, ToolChoice, Transport,
    TransportError, TransportErrorKind, tools,
};

use crate::api::{Api, Edits, bad_request, support_agent};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

const SMALL: &str = "claude-haiku-4-5";

fn overloaded() -> TransportError {
    TransportError::api(529, "Overloaded")
}

fn logging<T: Transport>(runner: Runner<T>, log: &Log) -> Runner<T> {
    let log = log.clone();
    runner.on_event(move |event| match event {
        Event::Fallback { from, model, .. } => log.push(format!("{from} > {model}")),
        Event::Text(text) => log.push(text),
        Event::Discarded => log.push("discarded"),
        _ => {}
    })
}

#[test]
fn only_an_outage_goes_to_the_next_model() {
    let spend_limit =
        json!({ "error": { "message": "No.", "details": { "error_code": "enforced_spend_limit_reached" } } });
    for (error, falls_back) in [
        (overloaded(), true),
        (TransportError::api(429, "Slow down"), true),
        (TransportError::api(200, r#"{"error": {"type": "overloaded_error", "message": "Overloaded"}}"#), true),
        (bad_request("Too many tokens, please wait before trying again."), true),
        (TransportError::new(TransportErrorKind::Connection, "Refused."), true),
        (TransportError::api(401, "invalid x-api-key"), false),
        (TransportError::api(429, &spend_limit.to_string()), false),
        (bad_request("temperature: too high"), false),
        (bad_request("No."), false),
    ] {
        let (first, second) = (Api::new(99_000, Edits::Ignores), ScriptedTransport::new().text("Here."));
        first.fail_next(vec![error.clone(); 20]);
        let mut chat = Chat::new(&first, MODEL, tools![]).with(|runner| runner.fallback(second.clone(), SMALL));
        chat.conversation.push_user("Go.").unwrap();
        match chat.run() {
            Ok(outcome) => assert!(falls_back && outcome.text() == "Here.", "{error}"),
            Err(got) => {
                assert!(!falls_back && second.requests().is_empty() && got.to_string() == error.to_string(), "{error}")
            }
        }
    }
}

#[test]
fn a_run_stays_with_the_model_that_answers_and_the_next_starts_with_the_first() {
    struct Breaking(ScriptedTransport);

    impl Transport for Breaking {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            self.0.send(request).await.inspect_err(|_| request.emit_text("Half"))
        }
    }
    let first = Breaking(ScriptedTransport::new().error(overloaded()).text("A.").error(overloaded()));
    let second = ScriptedTransport::new().error(overloaded()).error(overloaded());
    let third = ScriptedTransport::new().call("lookup", json!({})).text("C.").error(TransportError::api(503, "Last."));
    let log = Log::default();
    let runner = Runner::new(first, toolbox(lookup(1)), "a").fallback(second, "b").fallback(third, "c");
    let (runner, mut conversation) = (logging(runner, &log), toolwright::Conversation::new());
    let mut ask = || {
        conversation.push_user("Go.").unwrap();
        block_on(runner.run(&mut conversation))
    };
    assert!(ask().is_ok() && ask().is_ok());
    assert_eq!(log.events(), ["Half", "discarded", "a > b", "b > c", "C.", "A."]);
    assert_has(ask().unwrap_err(), &["Last."]);
}

#[test]
fn each_model_has_its_own_window_trims_thinking_and_usage_in_a_store() {
    let thinking = |window: u64| {
        let mut api = Api::new(window, Edits::Ignores).answering(|messages, request| {
            let mut reply = support_agent(messages, request);
            reply["content"].as_array_mut().unwrap().insert(0, text(&"y".repeat(1500)));
            reply
        });
        api.thinks = true;
        api
    };
    let (large, small, store) = (thinking(1_000_000), thinking(10_000), MemoryStore::new());
    let runner = Chat::new(&large, MODEL, lookup(4000)).runner.fallback(small.clone(), "claude-haiku-5-5");
    let turns = |count: usize, is_down: bool| {
        large.fail_next(vec![overloaded(); if is_down { count } else { 0 }]);
        for _ in 0..count {
            let mut chat = block_on(store.open("chat")).unwrap();
            chat.conversation_mut().push_user("And?").unwrap();
            block_on(runner.run_stored(&mut chat)).unwrap();
            let saved = block_on(store.read("chat")).unwrap().unwrap();
            assert_eq!(&serde_json::from_value::<toolwright::Conversation>(json!(saved)).unwrap(), chat.conversation());
            block_on(chat.close()).unwrap();
        }
    };
    turns(15, false);
    turns(1, true);
    let summaries = small.stats().summaries;
    turns(1, true);
    assert!(summaries > 0 && small.stats().summaries <= summaries + 1);
    turns(1, false);
    turns(1, true);
    turns(1, false);
    assert_eq!((large.stats().seen.len(), large.seen().matches(&"x".repeat(4000)).count()), (79, 20));
    // All of its own thinking and none of the other's, with no refusal but for the outage and the unknown window.
    assert_eq!(
        (large.seen().matches("signature").count(), large.stats().refusals.len(), small.stats().refusals.len()),
        (33, 3, 1)
    );
    let usage = block_on(store.read("chat")).unwrap().unwrap().usage();
    let inputs: Vec<u64> = usage.by_model().map(|(_, usage)| usage.total_tokens() - usage.output_tokens()).collect();
    assert_eq!(inputs, [small.stats().input_tokens, large.stats().input_tokens]);
}

#[test]
fn a_fallback_gets_only_the_settings_that_it_takes() {
    let first = ScriptedTransport::new().error(overloaded());
    let (small, unforced) = (ScriptedTransport::new().error(overloaded()), Api::new(99_000, Edits::Ignores));
    unforced.fail_next([bad_request("output_config.effort: Extra inputs are not permitted")]);
    Chat::new(&first, "claude-opus-5", [lookup(1), returning("build", ()).background()])
        .with(|runner| {
            let runner = runner
                .field("thinking", json!({ "type": "adaptive" }))
                .field("output_config", json!({ "effort": "high" }));
            runner
                .max_tokens(100_000)
                .tool_choice(ToolChoice::any())
                .fallback(small.clone(), SMALL)
                .fallback(unforced.clone(), MODEL)
        })
        .turns(1);
    let parts = |body: &Value| {
        json!([
            body["model"],
            body["max_tokens"],
            body["thinking"]["type"],
            body["output_config"],
            body["tool_choice"]["type"],
            body["tools"][2]["name"]
        ])
    };
    assert_eq!(parts(&small.requests()[0]), json!([SMALL, 64_000, null, null, "any", null]));
    assert_eq!(parts(&unforced.stats().last_body), json!([MODEL, 100_000, "adaptive", null, "auto", "wait"]));
}

#[test]
fn a_background_call_goes_on_under_a_model_without_async_tools() {
    let second = ScriptedTransport::new().text("Soon.").text("Built.");
    let watched = second.clone();
    let build = tool_of("build", move |_| {
        let watched = watched.clone();
        std::future::poll_fn(move |context| {
            context.waker().wake_by_ref();
            if watched.requests().is_empty() { Poll::Pending } else { Poll::Ready(Ok("All green.")) }
        })
    });
    let first = ScriptedTransport::new().call("build", json!({})).error(overloaded());
    let mut chat = Chat::new(&first, MODEL, build.background()).with(|runner| runner.fallback(second.clone(), SMALL));
    chat.conversation.push_user("Build.").unwrap();
    assert_eq!(chat.run().unwrap().text(), "Built.");
    let sent = second.requests()[1].to_string();
    assert!(sent.contains("All green.") && !sent.contains("status") && !sent.contains("wait_2026"), "{sent}");
}

#[test]
fn a_message_that_is_too_long_only_for_the_fallback_ends_in_the_outage() {
    let (first, second) = (ScriptedTransport::new().error(overloaded()), Api::new(5000, Edits::Ignores));
    let profile = Profile::for_model("local").with_context_window(5000);
    let mut chat =
        Chat::new(&first, MODEL, tools![]).with(|runner| runner.fallback(second, "local").profile("local", profile));
    chat.conversation.push_user("z".repeat(90_000)).unwrap();
    assert!(matches!(chat.run(), Err(RunError::Transport(error)) if error.status() == Some(529)));
}

fn thought(signature: &str) -> Value {
    json!({ "type": "thinking", "thinking": "Hm.", "signature": signature })
}

#[test]
fn manual_thinking_waits_for_the_next_turn_after_a_change_of_model() {
    let call = reply("tool_use", [thought("first"), tool_use("1", "lookup", json!({}))]);
    let first = ScriptedTransport::new().reply(call).error(overloaded()).error(overloaded());
    let second = ScriptedTransport::new().text("A.").text("B.");
    let thinking = json!({ "type": "enabled", "budget_tokens": 2000 });
    Chat::new(&first, "claude-sonnet-4-5", lookup(1))
        .with(|runner| runner.field("thinking", thinking.clone()).fallback(second.clone(), SMALL))
        .turns(2);
    assert_eq!([&second.requests()[0]["thinking"], &second.requests()[1]["thinking"]], [&Value::Null, &thinking]);
}

#[test]
fn a_fallbacks_thinking_stays_out_after_an_edit() {
    let first = ScriptedTransport::new().text("A.").error(overloaded()).text("C.");
    let second = ScriptedTransport::new().reply(reply("end_turn", [thought("second"), text("B.")]));
    let mut chat = Chat::new(&first, "claude-sonnet-4-6", tools![]).with(|runner| runner.fallback(second, SMALL));
    chat.turns(2);
    chat.conversation.edit(|messages| drop(messages.drain(..2))).unwrap();
    chat.turns(1);
    assert!(!first.requests()[2].to_string().contains("signature"));
}

#[test]
fn a_fallback_learns_its_own_output_limit_and_leaves_the_first_models_container_alone() {
    let mut done = reply("end_turn", [text("A.")]);
    done["container"] = json!({ "id": "box-1" });
    let first = ScriptedTransport::new().reply(done).error(overloaded()).error(overloaded()).text("D.");
    let second = Api::new(99_000, Edits::Ignores).refusing(|body| match body["max_tokens"].as_u64() {
        Some(4097..) => {
            Some(bad_request("max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens"))
        }
        _ => body.get("container").map(|_| bad_request("Container box-1 not found")),
    });
    Chat::new(&first, MODEL, lookup(1)).with(|runner| runner.fallback(second.clone(), "local")).turns(4);
    assert_eq!((second.stats().refusals.len(), &first.requests()[3]["container"]), (2, &json!("box-1")));
}
