use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use toolwright::{
    Client, ClientBuilder, ClientError, Conversation, RunError, Runner, TransportError, TransportErrorKind,
    check_messages,
};

use crate::common::*;
use crate::server::{Ending, KEY, Response, Server};
use crate::streams::{begin, delta, end, start, stop};

/// The final text or the error, and the tools that ran. The saved conversation must be valid either way.
pub async fn run(client: ClientBuilder, stream: bool) -> (Result<String, TransportError>, Vec<String>) {
    let log = Log::default();
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    let runner =
        Runner::new(client.build().unwrap(), toolbox(log.tool("a")), "m").stream(stream).beta("one").beta("two");
    let ended = runner.run(&mut conversation).await;
    let saved: Conversation = serde_json::from_value(json!(conversation)).unwrap();
    check_messages(saved.messages()).unwrap();
    match ended {
        Ok(outcome) => (Ok(outcome.text().to_owned()), log.events()),
        Err(RunError::Transport(error)) => (Err(error), log.events()),
        Err(other) => panic!("{other}"),
    }
}

pub fn done() -> Response {
    Response::new(200, reply("end_turn", [text("Done.")]))
}

pub fn error_body(kind: &str, message: &str) -> Value {
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}

fn failure(status: u16) -> Response {
    Response::new(status, error_body("some_error", "No.")).header("retry-after-ms", "1")
}

#[tokio::test]
async fn the_request_on_the_wire() {
    for (suffix, path) in [
        ("", "/v1/messages"),
        ("/", "/v1/messages"),
        ("/proxy/claude", "/proxy/claude/v1/messages"),
        ("/proxy/ ", "/proxy/v1/messages"),
        ("/v1", "/v1/messages"),
        ("/proxy/v1/", "/proxy/v1/messages"),
        ("/v1/messages", "/v1/messages"),
    ] {
        let server = Server::start([done()]).await;
        let client = server.client().api_key(format!("{KEY}\r\n")).base_url(format!("{}{suffix}", server.url));
        assert_eq!(run(client.header("anthropic-workspace-id", "w"), false).await.0.unwrap(), "Done.");
        let request = &server.requests()[0];
        assert_eq!(request["line"], format!("POST {path} HTTP/1.1"));
        let headers =
            ["authorization", "anthropic-version", "anthropic-beta", "anthropic-workspace-id", "content-type"]
                .map(|name| &request["headers"][name]);
        assert_eq!(headers, [&format!("Bearer {KEY}"), "2026-10-21", "one,two", "w", "application/json"]);
    }
}

#[tokio::test]
async fn a_429_and_a_529_then_success() {
    let overloaded = Response::new(529, "").header("retry-after", "0");
    let server = Server::start([Response::new(200, calling(&["a"])), failure(429), overloaded, done()]).await;
    let (text, ran) = run(server.client(), false).await;
    assert_eq!((text.unwrap().as_str(), ran.len(), server.requests().len()), ("Done.", 1, 4));
}

/// Each wait is above the 0.5 s of the first backoff. A slow machine can only make it longer.
#[tokio::test]
async fn a_retry_waits_as_long_as_the_server_asks() {
    let start = SystemTime::now();
    let in_two_seconds = chrono::DateTime::<chrono::Utc>::from(start + Duration::from_secs(2));
    let date = in_two_seconds.format("%a, %d %b %Y %T GMT").to_string();
    let time_to_finish = async |response: Response| {
        let server = Server::start([response, done()]).await;
        run(server.client(), false).await.0.unwrap();
        start.elapsed().unwrap()
    };
    let limited = || Response::new(429, "");
    let waits = tokio::join!(
        time_to_finish(limited().header("retry-after-ms", "1000").header("retry-after", "0")),
        time_to_finish(limited().header("retry-after", "1")),
        time_to_finish(limited().header("retry-after", &date)),
    );
    assert!(waits.0.min(waits.1).min(waits.2) >= Duration::from_secs(1), "{waits:?}");
}

#[tokio::test]
async fn what_is_retried() {
    let mut spent = error_body("rate_limit_error", "No budget.");
    spent["error"]["details"] = json!({ "error_code": "enforced_spend_limit_reached" });
    let mut contract = spent.clone();
    contract["error"]["details"]["error_code"] = json!("contract_spend_limit_reached");
    let dated = Response::new(503, "").header("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT");
    for (response, tries) in [
        (failure(408), 2),
        (failure(409), 2),
        (failure(500), 2),
        (failure(400), 1),
        (failure(401), 1),
        (dated, 2),
        (failure(400).header("x-should-retry", "true"), 2),
        (failure(500).header("x-should-retry", "false"), 1),
        (Response::new(429, spent), 1),
        (Response::new(429, contract), 1),
        (Response { ending: Ending::HangUp, ..done() }, 2),
        (Response { ending: Ending::Cut, ..done() }, 2),
    ] {
        let server = Server::start([response.clone(), response.clone(), done()]).await;
        assert!(run(server.client().max_retries(1), false).await.0.is_err());
        assert_eq!(server.requests().len(), tries, "{} {}", response.status, response.body);
    }
}

#[tokio::test]
async fn a_stream_that_breaks_runs_no_tool() {
    let call =
        [begin(), start(0, tool_use("1", "a", json!({}))), delta(0, "input_json_delta", "partial_json", "{}"), stop(0)];
    let almost = Response::events(&[&call[..], &end("tool_use")[..1]].concat());
    use TransportErrorKind::*;
    for (response, kind) in [
        (almost.clone(), Connection),
        (Response::stream(&almost.body[..almost.body.len() - 20]), Connection),
        (Response { ending: Ending::Cut, ..almost.clone() }, Connection),
        (Response { ending: Ending::Stall, ..almost }, Timeout),
        (Response::events(&[&call[..], &[error_body("overloaded_error", "Overloaded")]].concat()), Api),
        (Response::events(&[&call[..3], &end("tool_use")].concat()), InvalidReply),
        (Response::events(&[begin(), delta(4, "text_delta", "text", "x")]), InvalidReply),
    ] {
        let idle = Duration::from_millis(if response.ending == Ending::Stall { 300 } else { 60_000 });
        let server = Server::start([response, done()]).await;
        let (ended, ran) = run(server.client().idle_timeout(idle).max_retries(u32::from(kind != Timeout)), true).await;
        assert_eq!((ended.unwrap_err().kind(), ran.len()), (kind, 0));
    }
}

#[tokio::test]
async fn errors_carry_what_the_server_said_but_never_the_key() {
    let error_of = async |response: Response, client: fn(ClientBuilder) -> ClientBuilder| {
        let server = Server::start([response]).await;
        run(client(server.client().max_retries(0)), false).await.0.unwrap_err()
    };
    let echoed =
        Response::new(401, error_body("authentication_error", &format!("bad key {KEY}"))).header("request-id", "req_1");
    assert_eq!(
        error_of(echoed, |client| client).await.to_string(),
        "the API answered 401 authentication_error: bad key [redacted] (request req_1)"
    );
    let html =
        error_of(Response::new(502, format!("<h1>Bad Gateway</h1>{}", "é".repeat(50_000))), |client| client).await;
    assert!(html.status() == Some(502) && html.message() == "a page titled \"Bad Gateway\"");
    assert_has(error_of(Response::new(200, format!("<p>{KEY}")), |client| client).await, &["not JSON", "[redacted]"]);
    assert_has(error_of(done(), |client| client.max_reply_bytes(10)).await, &["limit of 10 bytes"]);
    let stalled = Response { ending: Ending::Stall, ..done() };
    assert_eq!(
        error_of(stalled, |client| client.timeout(Duration::from_millis(50))).await.kind(),
        TransportErrorKind::Timeout
    );

    let builder = Client::builder().api_key(KEY).base_url(format!("http://user:{KEY}@127.0.0.1:1/{KEY}"));
    assert!(!format!("{builder:?} {:?}", builder.clone().build().unwrap()).contains(KEY));
}

#[tokio::test]
async fn no_redirect_is_followed() {
    let elsewhere = Server::start([done()]).await;
    let server = Server::start([Response::new(307, "").header("location", &elsewhere.url)]).await;
    assert_has(run(server.client(), false).await.0.unwrap_err(), &["307", "redirect is not followed"]);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn bad_settings_say_what_to_set() {
    let client = || Client::builder().base_url("http://127.0.0.1:1");
    assert_has(client().base_url("https://example.com").build().unwrap_err(), &["ANTHROPIC_API_KEY"]);
    assert_eq!(client().api_key("a\nb").build().unwrap_err(), ClientError::InvalidKey);
    assert_eq!(client().api_key(KEY).base_url("localhost:8080").build().unwrap_err(), ClientError::InvalidBaseUrl);
}
