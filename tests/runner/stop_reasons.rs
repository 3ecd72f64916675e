use serde_json::{Value, json};
use toolwright::{Rule, Runner, ScriptedTransport, Stop, TransportError};

use crate::common::*;
use crate::{asked, run, runner};

/// The stop, the messages that were kept after the question, and the requests.
fn after(replies: &[Value]) -> (Stop, Vec<Value>, Vec<Value>) {
    let log = Log::default();
    let script = replies.iter().cloned().fold(ScriptedTransport::new(), ScriptedTransport::reply);
    let mut conversation = asked("Go.");
    let outcome = run(&runner(&script, log.tool("a")).max_tokens(100), &mut conversation);
    assert!(log.events().is_empty(), "a tool ran");
    let kept = conversation.messages()[1..].to_vec();
    conversation.push_user("Go on.").unwrap();
    (outcome.stop().clone(), kept, script.requests())
}

#[test]
fn each_stop_has_its_outcome_and_a_reply_with_calls_is_discarded() {
    let other = |reason: &str| Stop::Other(Some(reason.into()));
    for (reason, stop, with_call) in [
        ("end_turn", Stop::Finished, other("end_turn")),
        ("stop_sequence", Stop::Finished, other("stop_sequence")),
        ("model_context_window_exceeded", Stop::ContextWindowExceeded, Stop::ContextWindowExceeded),
        ("server_timeout", other("server_timeout"), other("server_timeout")),
    ] {
        let (plain, kept, _) = after(&[reply(reason, [text("Hi")])]);
        assert_eq!((plain, kept.len()), (stop, 1));
        let (cut, kept, _) = after(&[reply(reason, [text("Hi"), tool_use("1", "a", json!({}))])]);
        assert_eq!((cut, kept.len()), (with_call, 0));
    }
    assert_eq!(after(&[json!({ "content": [], "stop_reason": null })]).0, Stop::Other(None));
    let mut refusal = reply("refusal", [text("I")]);
    refusal["stop_details"] = json!({ "category": "cyber", "explanation": null });
    assert!(
        matches!(after(&[refusal]).0, Stop::Refusal { category: Some(category), explanation: None, .. } if category == "cyber")
    );
}

#[test]
fn an_empty_turn_and_unsigned_thinking_are_left_out() {
    assert!(after(&[reply("end_turn", [text(" ")])]).1.is_empty());
    assert!(
        after(&[reply("max_tokens", [json!({ "type": "thinking", "thinking": "Hm", "signature": "" })])]).1.is_empty()
    );
}

#[test]
fn a_cut_off_call_is_asked_for_once_more_with_a_higher_limit() {
    let cut = reply("max_tokens", [tool_use("1", "a", json!({}))]);
    let limits =
        |requests: Vec<Value>| requests.iter().map(|request| request["max_tokens"].clone()).collect::<Vec<_>>();
    let (stop, kept, requests) = after(&[cut.clone(), cut.clone()]);
    assert_eq!((stop, kept.len(), limits(requests)), (Stop::MaxTokens, 0, vec![json!(100), json!(200)]));
    let (stop, kept, requests) = after(&[reply("max_tokens", [text("Once upon")])]);
    assert_eq!((stop, kept.len(), requests.len()), (Stop::MaxTokens, 1, 1));

    let script = ScriptedTransport::new().reply(cut.clone()).call("a", json!({})).reply(cut);
    let runner = runner(&script, returning("a", ())).max_tokens(100);
    let mut conversation = asked("Go.");
    run(&runner.clone().max_iterations(2), &mut conversation);
    assert_eq!(run(&runner.retry_max_tokens(0), &mut conversation).stop(), &Stop::MaxTokens);
    assert_eq!(limits(script.requests()), [100, 200, 100]);
}

#[test]
fn paused_and_compacted_turns_are_resent_and_failed_schemas_discarded() {
    let (search, found) = (
        json!({ "type": "server_tool_use", "id": "s" }),
        json!({ "type": "web_search_tool_result", "tool_use_id": "s" }),
    );
    let (stop, kept, requests) = after(&[
        reply("schema_enforcement_failed", [tool_use("1", "a", json!({}))]),
        reply("compaction", [json!({ "type": "compaction", "content": "So far." })]),
        reply("pause_turn", [search.clone()]),
        reply("end_turn", [found, text("Done.")]),
    ]);
    assert!(stop == Stop::Finished && kept.len() == 3 && kept.iter().all(|message| message["role"] == "assistant"));
    assert_eq!(requests[0], requests[1]);

    let mut conversation = asked("Go.");
    run(
        &runner(&ScriptedTransport::new().reply(reply("pause_turn", [search])), returning("a", ())).max_iterations(1),
        &mut conversation,
    );
    assert_eq!(conversation.push_user("Well?").unwrap_err().rule(), Rule::ServerCallPending);
}

#[test]
fn input_that_is_no_object_is_refused_and_can_still_be_replayed() {
    let log = Log::default();
    let script = ScriptedTransport::new().call("a", json!("{\"cut")).text("Sorry.");
    let mut conversation = asked("Go.");
    run(&runner(&script, log.tool("a")), &mut conversation);
    assert_eq!(conversation.messages()[1]["content"][0]["input"], json!({ "INVALID_JSON": "{\"cut" }));
    assert_has(&conversation.messages()[2], &["not valid JSON"]);
    assert!(log.events().is_empty());
}

#[test]
fn an_object_sent_as_a_string_is_kept_as_the_tool_got_it() {
    let script = ScriptedTransport::new().call("echo", json!(r#"{"n": 1}"#)).text("Done.");
    let mut conversation = asked("Go.");
    run(&runner(&script, echo(json!({}))), &mut conversation);
    assert_eq!(conversation.messages()[1]["content"][0]["input"], json!({ "n": 1 }));
    assert_eq!(conversation.messages()[2]["content"][0]["content"], r#"{"n":1}"#);
}

#[test]
fn a_refusal_is_discarded_and_a_failed_schema_is_tried_twice() {
    assert!(after(&[reply("refusal", [text("Here is how to")])]).1.is_empty());
    let failed = reply("schema_enforcement_failed", [text("{")]);
    let (stop, kept, requests) = after(&[failed.clone(), failed.clone(), failed]);
    assert_eq!((stop, kept.len(), requests.len()), (Stop::SchemaFailed, 0, 2));
}

#[test]
fn a_reply_that_cannot_be_mended_is_asked_for_once_more() {
    let nameless = reply("tool_use", [json!({ "type": "tool_use", "id": "1", "input": {} })]);
    let (stop, kept, _) = after(&[nameless.clone(), reply("end_turn", [text("Hi.")])]);
    assert_eq!((stop, kept.len()), (Stop::Finished, 1));
    let script = ScriptedTransport::new().reply(nameless.clone()).reply(nameless);
    assert_has(
        pollster::block_on(runner(&script, returning("a", ())).run(&mut asked("Go."))).unwrap_err(),
        &["lacks its `name`"],
    );
}

#[test]
fn the_higher_limit_stays_within_the_models_and_its_refusal_is_a_stop() {
    let cut = reply("max_tokens", [tool_use("1", "a", json!({}))]);
    let script = ScriptedTransport::new().reply(cut).error(TransportError::api(400, "Too much."));
    let runner = Runner::new(script.clone(), toolbox(returning("a", ())), "claude-sonnet-5-6").max_tokens(100_000);
    assert_eq!(run(&runner, &mut asked("Go.")).stop(), &Stop::MaxTokens);
    assert_eq!(
        script.requests().iter().map(|request| request["max_tokens"].clone()).collect::<Vec<_>>(),
        [100_000, 128_000]
    );
}

#[test]
fn a_text_that_was_cut_off_goes_on_in_the_next_run_unless_the_user_writes() {
    let script =
        ScriptedTransport::new().reply(reply("max_tokens", [text("Once upon")])).text(" a time.").text("Fine.");
    let (runner, mut conversation) = (runner(&script, returning("a", ())), asked("A story."));
    run(&runner, &mut conversation);
    let mut interrupted = conversation.clone();
    assert_eq!((run(&runner, &mut conversation).text(), conversation.messages().len()), (" a time.", 3));
    assert_has(&script.requests()[1]["messages"][2], &["user", "Go on from where it stopped"]);

    interrupted.push_user("Stop.").unwrap();
    run(&runner, &mut interrupted);
    assert_eq!(script.requests()[2]["messages"], json!(interrupted.messages()[..3]));
    assert_eq!(json!(interrupted)["version"], 1);
}

#[test]
fn calls_that_a_gateway_labels_end_turn_run_once_that_is_turned_on() {
    for (stop_reason, ran) in [("end_turn", 1), ("stop_sequence", 0), ("max_tokens", 0)] {
        let log = Log::default();
        let script = ScriptedTransport::new().reply(reply(stop_reason, [tool_use("1", "a", json!({}))])).text("Done.");
        run(&runner(&script, log.tool("a")).run_calls_on_end_turn(true), &mut asked("Go."));
        assert_eq!(log.events().len(), ran);
    }
}

#[test]
fn the_final_text_is_without_what_came_before_a_server_tool() {
    let (search, found) = (
        json!({ "type": "server_tool_use", "id": "s" }),
        json!({ "type": "web_search_tool_result", "tool_use_id": "s" }),
    );
    let answer = reply("end_turn", [text("Let me search."), search, found, text("It is "), text("{}")]);
    let runner = runner(&ScriptedTransport::new().reply(answer.clone()).reply(answer), returning("a", ()));
    let outcome = run(&runner, &mut asked("Go."));
    assert_eq!((outcome.text(), outcome.final_text()), ("Let me search.It is {}", "It is {}"));
    let format = json!({ "format": { "type": "json_schema", "schema": { "type": "object" } } });
    assert_eq!(run(&runner.field("output_config", format), &mut asked("Go.")).text(), "{}");
}
