//! A response that failed is never taken for an answer, and a whole one is never taken for cut off.

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::RespondError;

use crate::Api;
use crate::common::*;

fn respond(api: Api, response: &Value) -> Result<Vec<Value>, RespondError> {
    block_on(api.adapt(&toolbox(returning("a", "A"))).unwrap().respond(response))
}

fn candidate(reason: &str, parts: Value) -> Value {
    json!({ "candidates": [{ "finishReason": reason, "content": { "parts": parts } }] })
}

fn choice(reason: &str, content: &str) -> Value {
    json!({ "choices": [{ "finish_reason": reason, "message": { "content": content } }] })
}

fn incomplete(reason: &str, text: &str) -> Value {
    let message = json!({ "type": "message", "content": [{ "type": "output_text", "text": text }] });
    json!({ "status": "incomplete", "incomplete_details": { "reason": reason }, "output": [message] })
}

#[test]
fn a_failure_is_an_error_with_its_reason() {
    let error = json!({ "message": "Upstream down" });
    for (api, response, reason) in [
        (Api::Gemini, json!({ "candidates": [{ "finishReason": "MALFORMED_FUNCTION_CALL" }] }), "MALFORMED"),
        (Api::Gemini, candidate("CONTINUATION", json!([{ "text": "So" }])), "CONTINUATION"),
        (Api::Gemini, candidate("UNEXPECTED_TOOL_CALL", json!([])), "UNEXPECTED"),
        (Api::Gemini, candidate("MAX_TOKENS", json!([{ "text": "Hm", "thought": true }])), "more output tokens"),
        (Api::Gemini, json!({ "promptFeedback": { "blockReason": "SAFETY" } }), "SAFETY"),
        (Api::Gemini, json!({ "candidates": [] }), "no candidates"),
        (Api::Interactions, json!({ "status": "failed", "steps": [], "error": error }), "Upstream down"),
        (Api::Responses, json!({ "status": "failed", "output": [], "error": error }), "Upstream down"),
        (Api::Responses, json!({ "status": "queued", "output": [] }), "queued"),
        (Api::Responses, incomplete("content_filter", "So"), "content_filter"),
        (Api::Responses, incomplete("max_output_tokens", ""), "more output tokens"),
        (Api::Chat, choice("content_filter", "So"), "content_filter"),
        (Api::Chat, choice("network_error", "So"), "network_error"),
        (Api::Chat, choice("length", ""), "length"),
        (Api::Chat, json!({ "choices": [{ "message": { "content": "So" }, "error": error }] }), "Upstream down"),
        (Api::Chat, json!({ "choices": [] }), "no choices"),
    ] {
        let error = respond(api, &response).unwrap_err();
        assert!(matches!(error, RespondError::DiscardReply { .. }), "{response}");
        assert_has(error, &[reason]);
    }
    assert_has(respond(Api::Chat, &json!({ "error": error })).unwrap_err(), &["Upstream down"]);
}

#[test]
fn text_that_reached_the_programs_own_limit_is_an_answer() {
    for (api, response) in [
        (Api::Gemini, candidate("MAX_TOKENS", json!([{ "text": "So" }]))),
        (Api::Responses, incomplete("max_output_tokens", "So")),
        (Api::Chat, choice("length", "So")),
        (Api::Chat, choice("eos", "So")),
    ] {
        assert!(respond(api, &response).unwrap().is_empty(), "{response}");
    }
}

#[test]
fn a_whole_call_is_answered_under_an_odd_reason() {
    let unknown = candidate("UNEXPECTED_TOOL_CALL", json!([{ "functionCall": { "name": "b" } }]));
    assert_has(&Api::Gemini.texts(&respond(Api::Gemini, &unknown).unwrap())[0], &["no tool named"]);
    let mut blank = Api::Chat.response(&[("a", json!({}))]);
    blank["choices"][0]["finish_reason"] = "".into();
    assert_eq!(Api::Chat.texts(&respond(Api::Chat, &blank).unwrap()), ["A"]);
}
