use serde_json::{Value, json};
use toolwright::{Rule, check_messages};

use crate::common::*;

fn user(content: Value) -> Value {
    json!({ "role": "user", "content": content })
}

fn result(fields: Value) -> Value {
    let mut result = json!({ "type": "tool_result", "tool_use_id": "1" });
    result.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    result
}

fn broken(messages: &[Value]) -> Option<(Rule, usize)> {
    check_messages(messages).err().map(|error| (error.rule(), error.message_index()))
}

#[test]
fn placement() {
    let (call, answer) = (calling(&["a"]), result(json!({})));
    let pending = reply("tool_use", [json!({ "type": "server_tool_use", "id": "s" }), tool_use("1", "a", json!({}))]);
    assert_eq!(
        broken(&[call.clone(), user(json!([answer, text("Hi")])), json!({ "role": "system", "content": "New rule." })]),
        None
    );
    assert_eq!(broken(&[user(json!("Hi")), call.clone()]), Some((Rule::UnansweredCall, 1)));
    assert_eq!(broken(&[call.clone(), user(json!("Hi")), user(json!([answer]))]), Some((Rule::UnansweredCall, 0)));
    assert_eq!(broken(&[call.clone(), user(json!([answer, answer]))]), Some((Rule::OrphanResult, 1)));
    assert_eq!(broken(&[call.clone(), user(json!([text("Hi"), answer]))]), Some((Rule::ResultsFirst, 1)));
    assert_eq!(broken(&[pending.clone(), user(json!([answer, text("Hi")]))]), Some((Rule::ServerCallPending, 1)));
    assert_eq!(broken(&[pending, user(json!([answer])), user(json!("Hi"))]), Some((Rule::ServerCallPending, 2)));
    assert_eq!(broken(&[user(json!(" "))]), Some((Rule::Blank, 0)));
    assert_eq!(broken(&[json!(7)]), Some((Rule::Malformed, 0)));
    let running = user(json!([result(json!({ "status": "running" }))]));
    assert_eq!(
        broken(&[
            call.clone(),
            running,
            reply("end_turn", [text("Waiting.")]),
            user(json!([result(json!({ "status": "completed" }))]))
        ]),
        None
    );
    assert_has(check_messages(&[call]).unwrap_err(), &["messages[0].content[0] (call \"1\"): every `tool_use` needs"]);
}

#[test]
fn content() {
    let image = |media_type| json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": "AA==" } });
    let hit = |enabled| json!({ "type": "search_result", "content": [text("x")], "citations": { "enabled": enabled } });
    for (fields, rule) in [
        (json!({ "is_error": true }), Rule::ErrorContent),
        (json!({ "is_error": true, "content": "" }), Rule::ErrorContent),
        (json!({ "is_error": true, "content": [text("x"), image("image/png")] }), Rule::ErrorContent),
        (json!({ "content": [text("")] }), Rule::Blank),
        (json!({ "content": [hit(true), text("x")] }), Rule::MixedContent),
        (json!({ "content": [hit(true), hit(false)] }), Rule::MixedCitations),
        (json!({ "content": [image("image/bmp")] }), Rule::ImageType),
        (json!({ "content": [{ "type": "text", "text": "x", "cache_control": {} }] }), Rule::InnerCacheControl),
        (json!({ "toolset_name": "browser" }), Rule::ToolsetResult),
        (json!({ "status": "failed", "is_error": true, "content": "x" }), Rule::StatusWithError),
    ] {
        assert_eq!(broken(&[calling(&["a"]), user(json!([result(fields)]))]), Some((rule, 1)));
    }
}

#[test]
fn adjacent_messages_of_one_role_are_one_turn() {
    let second = reply("tool_use", [tool_use("2", "a", json!({}))]);
    let answers = [user(json!([result(json!({}))])), user(json!([result(json!({ "tool_use_id": "2" }))]))];
    assert_eq!(broken(&[&[calling(&["a"]), second.clone()], &answers[..]].concat()), None);
    assert_eq!(broken(&[calling(&["a"]), second.clone(), answers[0].clone()]), Some((Rule::UnansweredCall, 1)));
    assert_eq!(broken(&[calling(&["a", "a"]), answers[0].clone(), second]), Some((Rule::UnansweredCall, 0)));
}

#[test]
fn where_a_system_message_may_stand() {
    let (asks, says) = (user(json!("Hi")), reply("end_turn", [text("Hi")]));
    let system = json!({ "role": "system", "content": "New rule." });
    let settings = json!({ "role": "system", "output_config": { "effort": "low" } });
    let paused = reply("pause_turn", [json!({ "type": "server_tool_use", "id": "s" })]);
    assert_eq!(broken(&[asks.clone(), system.clone(), system.clone(), says.clone(), settings, asks.clone()]), None);
    assert_eq!(broken(&[asks.clone(), paused, system.clone()]), None);
    assert_eq!(broken(&[system.clone(), asks.clone()]), Some((Rule::SystemPlacement, 0)));
    assert_eq!(broken(&[asks.clone(), says, system.clone()]), Some((Rule::SystemPlacement, 2)));
    assert_eq!(broken(&[asks.clone(), system, asks]), Some((Rule::SystemPlacement, 2)));
    assert_eq!(broken(&[json!({ "role": "system" })]), Some((Rule::Malformed, 0)));
}

#[test]
fn what_an_assistant_message_may_hold() {
    let rule = |content: &[Value]| broken(&[reply("end_turn", content)]).map(|(rule, _)| rule);
    assert_eq!(rule(&[text("A"), text(" "), text("B")]), None);
    assert_eq!(rule(&[text("A"), text("")]), Some(Rule::Blank));
    assert_eq!(rule(&[text(" ")]), Some(Rule::Blank));
    assert_eq!(rule(&[tool_use("functions.a:0", "a", json!({}))]), Some(Rule::InvalidId));
    assert_eq!(rule(&[json!({ "type": "advisor_tool_result", "tool_use_id": "s" })]), Some(Rule::OrphanServerResult));
    assert_eq!(rule(&[json!({ "type": "thinking", "thinking": "Hm", "signature": "" })]), Some(Rule::AssistantContent));
}

#[test]
fn documents_agree_on_citations_and_only_a_custom_tool_runs_in_the_background() {
    let document = |enabled| json!({ "type": "document", "citations": { "enabled": enabled } });
    let answer = user(json!([result(json!({ "content": [document(false)] }))]));
    assert_eq!(broken(&[user(json!([document(true)])), calling(&["a"]), answer]), Some((Rule::MixedCitations, 2)));

    let mut from_code = calling(&["a"]);
    from_code["content"][0]["caller"] = json!({ "type": "code_execution_20260120" });
    assert_eq!(broken(&[from_code, user(json!([result(json!({ "status": "running" }))]))]), Some((Rule::NotAsync, 1)));
}

#[test]
#[ignore = "needs the corpora"]
fn every_request_that_other_projects_recorded_passes() {
    let folder = std::env::var("TOOLWRIGHT_CORPORA").expect("set TOOLWRIGHT_CORPORA");
    let mut checked = 0;
    for name in ["messages-pydantic-ai.jsonl", "messages-ruby-llm.jsonl"] {
        for (number, line) in (1..).zip(std::fs::read_to_string(format!("{folder}/{name}")).unwrap().lines()) {
            let request: Value = serde_json::from_str(line).unwrap();
            assert_eq!(check_messages(request["messages"].as_array().unwrap()), Ok(()), "{name}:{number}");
            checked += 1;
        }
    }
    assert_eq!(checked, 304);
}

#[test]
fn a_result_right_after_the_users_message_is_an_orphan() {
    let result = json!({ "type": "tool_result", "tool_use_id": "1" });
    let messages = [json!({ "role": "user", "content": "Go." }), json!({ "role": "user", "content": [result] })];
    assert_eq!(check_messages(&messages).unwrap_err().rule(), Rule::OrphanResult);
}
