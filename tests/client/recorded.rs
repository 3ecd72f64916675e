//! Real exchanges with the API, from the test data of Anthropic's Python SDK.
//!
//! They are not in this repository. Run with `TOOLWRIGHT_RECORDED=folder` and `--ignored`.

use std::path::PathBuf;

use serde_json::{Value, json};
use toolwright::{
    Conversation, Outcome, Request, Rule, RunError, Runner, Stop, Toolbox, Transport, check_messages, tool, tools,
};

use crate::common::*;
use crate::server::{Response, Server};

struct Outage(bool);

/// Get the current weather in a place. Use it for conditions right now. It has no forecasts.
#[tool(allowed_callers(direct, code_execution_20260120))]
async fn get_weather(
    #[state] outage: &Outage,
    /// The city.
    location: &str,
    /// `c` or `f`.
    units: Option<char>,
) -> Result<String, &'static str> {
    if outage.0 { Err("the station is down") } else { Ok(format!("{location}: 20 {}", units.unwrap_or('c'))) }
}

fn files(extension: &str) -> Vec<(String, String)> {
    let folder = PathBuf::from(std::env::var_os("TOOLWRIGHT_RECORDED").expect("set TOOLWRIGHT_RECORDED"));
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|found| found == extension));
    let files: Vec<_> = paths
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), std::fs::read_to_string(path).unwrap()))
        .collect();
    assert!(!files.is_empty());
    files
}

fn recordings() -> impl Iterator<Item = (String, Vec<Value>)> {
    files("json").into_iter().map(|(name, text)| (name, serde_json::from_str(&text).unwrap()))
}

fn weather(recording: &str) -> Toolbox {
    builder(tools![get_weather]).state(Outage(recording == "tool-error")).build().unwrap()
}

fn messages(exchange: &Value) -> &[Value] {
    exchange["request"]["body"]["messages"].as_array().unwrap()
}

fn without_tool_text(messages: &[Value]) -> Vec<Value> {
    let mut messages = messages.to_vec();
    let blocks = messages.iter_mut().filter_map(|message| message["content"].as_array_mut()).flatten();
    blocks.filter(|block| block["type"] == "tool_result").for_each(|block| block["content"] = Value::Null);
    messages
}

async fn replay(
    server: &Server,
    name: &str,
    question: &Value,
    stream: bool,
    limit: usize,
) -> (Result<Outcome, RunError>, Conversation) {
    let mut conversation = Conversation::from_messages(vec![question.clone()]).unwrap();
    let runner = Runner::new(server.client().build().unwrap(), weather(name), "m").stream(stream).max_iterations(limit);
    let ended = runner.run(&mut conversation).await;
    check_messages(conversation.messages()).unwrap();
    (ended, conversation)
}

#[test]
#[ignore = "needs the recordings"]
fn respond_gives_the_next_recorded_message() {
    let mut compared = 0;
    for (name, exchanges) in recordings().filter(|(name, _)| {
        ["round-trip", "two-tool-turns", "tool-error", "programmatic-calls"].contains(&name.as_str())
    }) {
        let ours = pollster::block_on(weather(&name).respond(&exchanges[0]["response"]["body"])).unwrap();
        assert_eq!(without_tool_text(&[json!(ours)]), without_tool_text(&messages(&exchanges[1])[2..]), "{name}");
        compared += 1;
    }
    assert_eq!(compared, 4);
}

#[test]
#[ignore = "needs the recordings"]
fn the_message_check_agrees_with_the_api() {
    let mut refused = 0;
    for exchange in recordings().flat_map(|(_, exchanges)| exchanges) {
        let expected = (exchange["response"]["status_code"] == 400).then_some(Rule::OrphanResult);
        assert_eq!(check_messages(messages(&exchange)).err().map(|error| error.rule()), expected);
        refused += expected.iter().count();
    }
    assert_eq!(refused, 1);
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn every_recording_replays_through_the_client() {
    for (name, exchanges) in recordings() {
        let stream = exchanges[0]["request"]["body"]["stream"] == true;
        for byte_by_byte in [false, true].into_iter().take(1 + usize::from(stream)) {
            let response = |exchange: &Value| {
                let recorded = &exchange["response"];
                let body = recorded["body"].as_str().map_or_else(|| recorded["body"].to_string(), str::to_owned);
                let response =
                    Response { byte_by_byte, ..Response::new(recorded["status_code"].as_u64().unwrap() as u16, body) };
                let headers = ["content-type", "x-should-retry"]
                    .into_iter()
                    .filter_map(|name| Some((name, recorded["headers"][name].as_str()?)));
                headers.fold(response, |response, (name, value)| response.header(name, value))
            };
            let server = Server::start(exchanges.iter().map(response).collect::<Vec<_>>()).await;
            let (ended, _) = replay(&server, &name, &messages(&exchanges[0])[0], stream, 2).await;
            assert_eq!(server.requests().len(), exchanges.len(), "{name}");
            if name == "orphan-result-400" {
                // That client left out the assistant's turn. We keep it, and still read the error.
                assert_eq!(
                    server.requests()[1]["body"]["messages"][1]["content"],
                    exchanges[0]["response"]["body"]["content"]
                );
                assert_has(
                    ended.unwrap_err(),
                    &["400 invalid_request_error", "unexpected `tool_use_id`", "(request req_"],
                );
                continue;
            }
            for (ours, recorded) in server.requests().iter().zip(&exchanges) {
                assert_eq!(
                    without_tool_text(ours["body"]["messages"].as_array().unwrap()),
                    without_tool_text(messages(recorded)),
                    "{name}"
                );
                assert_eq!(ours["body"]["container"], recorded["request"]["body"]["container"], "{name}");
            }
            let is_unfinished = ["two-tool-turns", "programmatic-calls"].contains(&name.as_str());
            assert_eq!(
                ended.unwrap().stop(),
                &if is_unfinished { Stop::IterationLimit } else { Stop::Finished },
                "{name}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn every_bare_stream_replays_whole_and_byte_by_byte() {
    for (name, body) in files("sse") {
        let server = Server::start([
            Response::stream(&body),
            Response { byte_by_byte: true, ..Response::stream(&body) },
            Response::stream(&body),
        ])
        .await;
        let (client, request) = (server.client().build().unwrap(), json!({ "stream": true }));
        let whole = client.send(Request::new(&request, &[])).await.unwrap();
        assert_eq!(client.send(Request::new(&request, &[])).await.unwrap(), whole, "{name}");

        let (ended, conversation) = replay(&server, &name, &json!({ "role": "user", "content": "Go." }), true, 1).await;
        let (stop, kept) = (ended.unwrap().stop().clone(), json!(conversation.messages()[1..]));
        match name.as_str() {
            "tool-use" => {
                assert_eq!((stop, &kept[1]["content"][0]["content"]), (Stop::IterationLimit, &json!("Paris: 20 c")))
            }
            "cut-off-input" => assert_eq!((stop, kept), (Stop::MaxTokens, json!([]))),
            "compaction" => assert!(stop == Stop::Finished && kept[0]["content"][0]["encrypted_content"].is_string()),
            "thinking-refusal" => {
                let delta = body.lines().find(|line| line.contains("signature_delta")).unwrap();
                let recorded: Value = serde_json::from_str(delta.trim_start_matches("data:")).unwrap();
                assert!(matches!(stop, Stop::Refusal { .. }) && recorded["delta"]["signature"].is_string());
                assert_eq!((&whole["content"][0]["signature"], kept), (&recorded["delta"]["signature"], json!([])));
            }
            _ => assert_eq!(kept[0]["content"], whole["content"]),
        }
    }
}
