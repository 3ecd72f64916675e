use super::*;

fn chunk(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta }] })
}

fn streamed(dialect: Dialect, stream: String) -> Result<Value, TransportError> {
    let mock = Mock::new(dialect);
    mock.raw(200, stream);
    send(&mock.client(), "m", json!({ "stream": true }))
}

#[test]
fn a_stream_that_breaks_off_is_no_reply() {
    let cases = [
        (Dialect::DeepSeek, chunk(json!({ "content": "Pay" }))),
        (Dialect::Responses, json!({ "type": "response.output_text.delta", "delta": "Pay" })),
        (Dialect::Gemini, json!({ "candidates": [{ "content": { "parts": [{ "text": "Pay" }] } }] })),
    ];
    for (dialect, event) in cases {
        assert_has(streamed(dialect, events([event.clone()])).unwrap_err(), &["may be incomplete"]);
        assert_has(streamed(dialect, events([event]) + "data: {\"cho\n\ndata: [DONE]\n\n").unwrap_err(), &["not JSON"]);
        assert!(streamed(dialect, "{}".into()).is_err() && streamed(dialect, "data: [DONE]\n\n".into()).is_err());
    }
}

#[test]
fn an_error_after_some_text_is_no_answer() {
    let flat = json!({ "object": "error", "message": "engine dead", "code": 500 });
    assert!(
        streamed(Dialect::DeepSeek, events([chunk(json!({ "content": "Pay" })), flat]) + "data: [DONE]\n\n").is_err()
    );
    let start = json!({ "candidates": [{ "content": { "parts": [{ "text": "Pay" }] } }] });
    assert!(streamed(Dialect::Gemini, json!([start, { "error": { "code": 503 } }]).to_string()).is_err());
}

#[test]
fn no_text_vanishes() {
    let end = json!({ "type": "response.completed", "response": { "status": "completed", "output": [] } });
    let reply =
        streamed(Dialect::Responses, events([json!({ "type": "response.output_text.delta", "delta": "Hi." }), end]));
    assert_eq!(reply.unwrap()["content"], json!([text("Hi.")]));
    let reply = streamed(Dialect::DeepSeek, completion("<think> is a tag.", 1).to_string());
    assert_eq!(reply.unwrap()["content"], json!([text("<think> is a tag.")]));
}

#[test]
fn whole_calls_that_share_an_index_or_lack_an_id_stay_apart() {
    for ids in [["a", "b"], ["", ""]] {
        let call = |id: &str| {
            chunk(
                json!({ "tool_calls": [{ "index": 0, "id": id, "function": { "name": "weather", "arguments": { "n": 1 } } }] }),
            )
        };
        let reply = streamed(Dialect::DeepSeek, events(ids.map(call)) + "data: [DONE]\n\n").unwrap();
        let content = &reply["content"];
        assert!(
            reply["stop_reason"] == "tool_use"
                && content[0]["id"] != content[1]["id"]
                && content[1]["input"] == json!({ "n": 1 }),
            "{reply}"
        );
    }
}

#[test]
fn think_tags_become_thinking_wherever_the_stream_splits_them() {
    for (whole, thinking, text) in
        [("\n<think>a < b</think>\n\nYes <think>.", "a < b", "Yes <think>."), ("<thin air", "", "<thin air")]
    {
        for size in [1, 3, 100] {
            let pieces =
                whole.as_bytes().chunks(size).map(|piece| chunk(json!({ "content": str::from_utf8(piece).unwrap() })));
            let reply = streamed(Dialect::DeepSeek, events(pieces) + "data: [DONE]\n\n").unwrap();
            let all = |key: &str| {
                reply["content"].as_array().unwrap().iter().filter_map(|block| block[key].as_str()).collect::<String>()
            };
            assert_eq!((all("thinking"), all("text")), (thinking.into(), text.into()));
        }
    }
}

#[test]
fn input_that_parsing_would_change_does_not_reach_a_tool() {
    let mock = Mock::new(Dialect::DeepSeek);
    let call = json!({ "id": "a", "function": { "name": "echo", "arguments": r#"{"value": 1, "value": 900}"# } });
    mock.raw(200, json!({ "choices": [{ "message": { "reasoning_content": "Hm.", "tool_calls": [call] } }] }))
        .reply(says("Done."));
    ask(&runner(&mock, toolbox(echo(holding(json!({ "type": "integer" }))))), &mut Conversation::new()).unwrap();
    assert!(mock.last_body()["messages"][2]["content"].as_str().unwrap().starts_with("Error: "));
}

#[test]
fn geminis_long_reply_is_fetched_in_parts() {
    let part = |text: &str, reason: &str| {
        let candidate =
            json!({ "content": { "parts": [{ "text": text }] }, "finishReason": reason, "continuationToken": text });
        json!({ "candidates": [candidate], "usageMetadata": { "candidatesTokenCount": 5 } })
    };
    let mock = Mock::new(Dialect::Gemini);
    mock.raw(200, part("One, ", "CONTINUATION"))
        .raw(200, part("two, ", "CONTINUATION"))
        .raw(200, part("three.", "STOP"));
    let outcome = ask(&runner(&mock, weather()), &mut Conversation::new()).unwrap();
    assert_eq!((outcome.text(), outcome.usage().output_tokens()), ("One, two, three.", 15));
    let mut requests = mock.take_requests();
    requests[0]["body"]["continuationToken"] = "two, ".into();
    assert_eq!(requests[0]["body"], requests[2]["body"]);
}
