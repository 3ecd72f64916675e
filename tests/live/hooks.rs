use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{BoxTransport, Decision, Event, Failure, Runner, ScriptedTransport, ToolResult, Transport, tools};

use crate::common::*;
use crate::{MODEL, asked, run, runner};

fn limited() -> toolwright::Tool {
    echo(holding(json!({ "type": "integer", "maximum": 5 })))
}

#[test]
fn a_hook_can_refuse_a_call_or_answer_it() {
    let log = Log::default();
    let toolbox = builder([log.tool("delete"), log.tool("read")])
        .around_call(|call, _, next| async move {
            if call.name() == "delete" { next.refuse("It is Friday.") } else { next.answer("From memory.") }
        })
        .build()
        .unwrap();
    let results = answer(&toolbox, &calling(&["delete", "read"]));
    assert_eq!(results[0].failure(), Some(Failure::Denied));
    assert_eq!([results[0].text(), results[1].text()], ["Tool `delete` did not run. It is Friday.", "From memory."]);
    assert!(log.events().is_empty());
}

#[test]
fn changed_input_is_checked_again_and_the_first_hook_is_outermost() {
    let change = |change: fn(i64) -> i64| {
        move |_, input: Value, next: toolwright::Next| async move {
            next.run(json!({ "value": change(input["value"].as_i64().unwrap()) })).await
        }
    };
    let toolbox = builder(limited()).around_call(change(|n| n + 1)).around_call(change(|n| n * 2)).build().unwrap();
    assert_eq!(call_in(&toolbox, json!({ "value": 1 })).text(), r#"{"value":4}"#);
    assert_eq!(call_in(&toolbox, json!({ "value": 2 })).failure(), Some(Failure::InvalidInput));
}

#[test]
fn a_hook_can_retry_and_the_other_hooks_see_each_try_and_one_result() {
    let log = Log::default();
    let (tries, before, after) = (Log::default(), log.clone(), log.clone());
    let flaky = tool_of("flaky", move |_| {
        tries.push("try");
        let is_first = tries.events().len() == 1;
        async move { if is_first { Err("busy".into()) } else { Ok("Done.") } }
    });
    let toolbox = builder(flaky)
        .around_call(|_, input, next| async move {
            let first = next.run(input.clone()).await;
            if first.is_error() { next.run(input).await } else { first }
        })
        .before_call(move |_, _| before.push("before"))
        .after_call(move |_, result, _| after.push(result.text()));
    call_in(&toolbox.build().unwrap(), json!({}));
    assert_eq!(log.events(), ["before", "before", "Done."]);
}

#[test]
fn a_retry_that_cannot_start_does_not_say_that_the_call_did_not_run() {
    let control = toolwright::Control::new();
    let stopper = control.clone();
    let pay = tool_of("pay", move |_| {
        stopper.cancel();
        async { Err::<(), toolwright::BoxError>("paid, but the receipt has failed".into()) }
    });
    let toolbox = builder(pay).around_call(|_, input, next| async move {
        next.run(input.clone()).await;
        next.run(input).await
    });
    let script = ScriptedTransport::new().call("pay", json!({}));
    let mut conversation = asked();
    run(&toolwright::Runner::new(script, toolbox.build().unwrap(), crate::MODEL).control(control), &mut conversation);
    let result = conversation.calls().next().unwrap().result().unwrap();
    assert_eq!(result.failure(), Some(Failure::Interrupted));
    assert_has(result.text(), &["a person stopped", "effect is unknown"]);
}

#[test]
fn a_cached_result_gets_the_id_of_its_new_call() {
    let (log, cache) = (Log::default(), Arc::new(Mutex::new(HashMap::<String, ToolResult>::new())));
    let toolbox = builder(log.tool("read").sequential()).around_call(move |_, input, next| {
        let cache = cache.clone();
        async move {
            if let Some(hit) = cache.lock().unwrap().get(&input.to_string()) {
                return hit.clone();
            }
            let result = next.run(input.clone()).await;
            cache.lock().unwrap().insert(input.to_string(), result.clone());
            result
        }
    });
    let results = answer(&toolbox.build().unwrap(), &calling(&["read", "read"]));
    assert_eq!((results[1].id(), results[1].text(), log.events().len()), ("2", "read ran", 1));
}

#[test]
fn a_hook_that_panics_gives_an_error_and_no_hook_sees_a_denied_call() {
    let toolbox = builder([returning("a", ()), returning("b", ()).approval()])
        .approval(|_, _| async { Decision::Deny("No.".into()) })
        .around_call(|_, _, _| async { panic!("oh no") });
    let results = answer(&toolbox.build().unwrap(), &calling(&["a", "b"]));
    assert_eq!([results[0].failure(), results[1].failure()], [Some(Failure::Panic), Some(Failure::Denied)]);
}

#[test]
fn a_hook_changes_each_request_and_not_the_conversation() {
    let script = ScriptedTransport::new().call("a", json!({})).text("Done.");
    let runner = runner(&script, returning("a", ()))
        .before_request(|body| body["metadata"] = json!({ "user_id": "ada" }))
        .before_request(|body| body["messages"][0]["content"] = body["metadata"]["user_id"].clone());
    let mut conversation = asked();
    run(&runner, &mut conversation);
    assert!(script.requests().iter().all(|request| request["messages"][0]["content"] == "ada"));
    assert_eq!(conversation.messages()[0]["content"], "Go.");
}

#[test]
fn added_hooks_keep_the_earlier_ones() {
    let log = Log::default();
    let on_text = |name: &'static str| {
        let log = log.clone();
        move |event: Event<'_>| {
            if let Event::Text(_) = event {
                log.push(name);
            }
        }
    };
    let on_save = |name: &'static str| {
        let log = log.clone();
        move |_| {
            log.push(name);
            async { Ok(()) }
        }
    };
    let runner = runner(&ScriptedTransport::new().text("Hello."), tools![]);
    let runner = runner.on_event(on_text("replaced")).on_event(on_text("log")).and_on_event(on_text("ui"));
    run(&runner.and_checkpoint(on_save("file")).and_checkpoint(on_save("audit")), &mut asked());
    assert_eq!(log.events(), ["log", "ui", "file", "audit"]);
}

#[test]
fn of_two_approval_hooks_the_stricter_holds() {
    let deny = || Decision::Deny("Never.".into());
    let cases = [
        (Decision::Allow, Decision::Allow, "ran"),
        (Decision::Allow, deny(), "Never."),
        (deny(), Decision::Allow, "Never."),
        (Decision::Later, deny(), "Never."),
        (Decision::Later, Decision::Allow, "approval"),
    ];
    for (first, second, expected) in cases {
        let toolbox = builder(Log::default().tool("pay").approval())
            .and_approval(move |_, _| std::future::ready(first.clone()))
            .and_approval(move |_, _| std::future::ready(second.clone()));
        assert_has(call_in(&toolbox.build().unwrap(), json!({})).text(), &[expected]);
    }
}

#[test]
fn a_transport_can_be_chosen_at_run_time() {
    let script = ScriptedTransport::new().text("One.").text("Two.");
    let transports = [BoxTransport::new(script.clone()), BoxTransport::new(Arc::new(Spy::new(script)))];
    for (transport, expected) in transports.into_iter().zip(["One.", "Two."]) {
        assert!(!transport.caches_by_default());
        assert_eq!(run(&Runner::new(transport, toolbox(tools![]), MODEL), &mut asked()).text(), expected);
    }
}
