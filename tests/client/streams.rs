use serde_json::{Value, json};
use toolwright::{Conversation, Request, Runner, Transport};

use crate::common::*;
use crate::server::{Response, Server};

pub fn begin() -> Value {
    json!({ "type": "message_start", "message": { "role": "assistant", "content": [], "usage": { "input_tokens": 5, "output_tokens": 1 } } })
}

pub fn start(index: u8, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

pub fn delta(index: u8, kind: &str, key: &str, value: impl Into<Value>) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, key: value.into() } })
}

pub fn stop(index: u8) -> Value {
    json!({ "type": "content_block_stop", "index": index })
}

pub fn end(reason: &str) -> [Value; 2] {
    let usage = json!({ "input_tokens": null, "output_tokens": 9 });
    [
        json!({ "type": "message_delta", "delta": { "stop_reason": reason, "container": { "id": "box" } }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

#[tokio::test]
async fn a_stream_is_put_together_however_it_is_cut_and_framed() {
    let events = [
        begin(),
        json!({ "type": "ping" }),
        json!({ "type": "from_the_future" }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, "thinking_delta", "thinking", "Hm"),
        delta(0, "signature_delta", "signature", "sig"),
        stop(0),
        start(1, tool_use("dropped", "a", json!({}))),
        json!({ "type": "content_block_stop", "index": 1, "incomplete": true }),
        start(1, text("")),
        delta(1, "text_delta", "text", "18 °C "),
        delta(1, "citations_delta", "citation", json!({ "n": 1 })),
        delta(1, "new_delta", "text", "skipped"),
        delta(1, "text_delta", "text", "☀"),
        stop(1),
        start(2, tool_use("1", "a", json!({}))),
        delta(2, "input_json_delta", "partial_json", "{\"city\": \"Ro"),
        delta(2, "input_json_delta", "partial_json", "me\"}"),
        stop(2),
        start(3, json!({ "type": "tool_use", "id": "2", "name": "a" })),
        stop(3),
    ];
    let clean = Response::events(&[&events[..], &end("tool_use")].concat());
    let expected = json!({
        "role": "assistant",
        "content": [
            { "type": "thinking", "thinking": "Hm", "signature": "sig" },
            { "type": "text", "text": "18 °C ☀", "citations": [{ "n": 1 }] },
            tool_use("1", "a", json!({ "city": "Rome" })),
            tool_use("2", "a", json!({})),
        ],
        "usage": { "input_tokens": 5, "output_tokens": 9 },
        "stop_reason": "tool_use",
        "container": { "id": "box" },
    });
    let framings =
        [clean.body.clone(), clean.body.replace('\n', "\r\n"), format!("\u{feff}: hello\n\n{}", clean.body.trim_end())];
    for (body, byte_by_byte) in framings.iter().flat_map(|body| [(body, false), (body, true)]) {
        let server = Server::start([Response { byte_by_byte, ..Response::stream(body) }]).await;
        let (log, body) = (Log::default(), json!({ "stream": true }));
        let reply = server
            .client()
            .build()
            .unwrap()
            .send(Request::new(&body, &[]).on_text(&|text| log.push(text)))
            .await
            .unwrap();
        assert_eq!(reply, expected);
        assert_eq!(log.events(), ["18 °C ", "☀"]);
    }
}

#[tokio::test]
async fn a_run_reports_retries_thinking_and_input_as_they_come() {
    let events = [
        begin(),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, "thinking_delta", "thinking", "H"),
        delta(0, "thinking_delta", "thinking", "m"),
        delta(0, "signature_delta", "signature", "sig"),
        stop(0),
        start(1, tool_use("1", "a", json!({}))),
        delta(1, "input_json_delta", "partial_json", "{"),
        delta(1, "input_json_delta", "partial_json", "}"),
        stop(1),
    ];
    let busy = Response::new(529, format!("Busy for {}", crate::server::KEY)).header("retry-after-ms", "3");
    let server = Server::start([busy, Response::events(&[&events[..], &end("tool_use")].concat())]).await;
    let runner =
        Runner::new(server.client().build().unwrap(), toolbox(returning("a", ()).ends_run()), "m").stream(true);
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    let (mut events, mut seen) = (runner.events(conversation), Vec::new());
    while let Some(event) = events.next().await {
        seen.push(json!(event));
    }
    assert_eq!((&seen[0]["type"], &seen[0]["delay_ms"]), (&json!("retry"), &json!(3)));
    assert!(!seen[0].to_string().contains(crate::server::KEY));
    let thinking = |text: &str| json!({ "type": "thinking", "text": text });
    let input = |piece: &str| json!({ "type": "input", "id": "1", "name": "a", "json": piece });
    assert_eq!(seen[1..5], [thinking("H"), thinking("m"), input("{"), input("}")]);
    assert_eq!(seen[5]["type"], "reply");
}

#[tokio::test]
async fn half_a_character_is_joined_with_its_other_half_or_replaced() {
    let piece = |words: &str| delta(0, "text_delta", "text", words);
    let events = [begin(), start(0, text("")), piece("a@d83d"), piece("@de00b@d83d"), piece("c@de00 \\ud83d"), stop(0)];
    let mut responses = [
        Response::events(&[&events[..], &end("end_turn")].concat()),
        Response::new(200, reply("end_turn", [text("@d83d@de00@d83d")])),
    ];
    for response in &mut responses {
        response.body = response.body.replace('@', "\\u");
    }
    let client = Server::start(responses).await.client().build().unwrap();
    for expected in ["a😀b\u{fffd}c\u{fffd} \\ud83d", "😀\u{fffd}"] {
        assert_eq!(client.send(Request::new(&json!({}), &[])).await.unwrap()["content"][0]["text"], expected);
    }
}

#[tokio::test]
async fn a_stream_that_is_dropped_still_counts() {
    let events = Response::events(&[begin(), start(0, text("")), delta(0, "text_delta", "text", "It")]);
    let server = Server::start([Response { ending: crate::server::Ending::Stall, ..events }]).await;
    let runner = Runner::new(server.client().build().unwrap(), toolbox(toolwright::tools![]), "m").stream(true);
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    assert_eq!(runner.events(&mut conversation).next().await.unwrap().text(), Some("It"));
    assert_eq!(conversation.last_run_usage().input_tokens(), 5);
}
