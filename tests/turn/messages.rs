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
