//! Servers that frame, number, label or end a reply unlike the API.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Conversation, Event, Runner, TransportErrorKind, tools};

use crate::common::*;
use crate::faults::{done, error_body, run};
use crate::server::{Response, Server};
use crate::streams::{begin, delta, end, start, stop};

fn two_calls(second_index: u8) -> Vec<Value> {
    let call = |index: u8, id: &str| {
        [
            start(index, tool_use(id, "a", json!({}))),
            delta(index, "input_json_delta", "partial_json", "{}"),
            stop(index),
        ]
    };
    [&[begin()][..], &call(0, "1"), &call(second_index, "2"), &end("tool_use")].concat()
}

#[tokio::test]
async fn a_whole_reply_is_used_however_it_is_framed() {
    let without = |key: &str| {
        let event = |event: &Value| {
            let mut data = event.clone();
            data.as_object_mut().unwrap().remove(key);
            format!("event: {}\ndata: {data}\n\n", event["type"].as_str().unwrap())
        };
        Response::stream(two_calls(1).iter().map(event).collect::<String>())
    };
    let events = Response::events(&two_calls(1)).body;
    let until_stop = events.split("event: message_stop").next().unwrap();
    let plain = calling(&["a", "a"]);
    for (name, response) in [
        ("one index", Response::events(&two_calls(0))),
        ("no index", without("index")),
        ("no type in the data", without("type")),
        ("another end mark", Response::stream(format!("{until_stop}data: [DONE]\n\n"))),
        ("a stream labelled as JSON", Response::new(200, &events).header("content-type", "application/json")),
        ("a label in capitals", Response::new(200, &events).header("content-type", "Text/Event-Stream")),
        ("JSON labelled as a stream", Response::stream(&plain)),
        ("JSON with a byte order mark", Response::new(200, format!("\u{feff}{plain}"))),
    ] {
        let server = Server::start([Response { byte_by_byte: true, ..response }, done()]).await;
        let (text, ran) = run(server.client().max_retries(0), true).await;
        assert_eq!((text.unwrap().as_str(), ran.len()), ("Done.", 2), "{name}");
    }
}

#[tokio::test]
async fn a_call_that_never_closed_does_not_run_when_its_index_is_used_again() {
    let mut events = two_calls(0);
    events.remove(3);
    let server = Server::start([Response::events(&events)]).await;
    let (ended, ran) = run(server.client(), true).await;
    assert_eq!((ended.unwrap_err().kind(), ran.len()), (TransportErrorKind::InvalidReply, 0));
}

#[tokio::test]
async fn a_stream_is_retried_until_its_answer_begins_and_its_tokens_count() {
    let overloaded = error_body("overloaded_error", "Overloaded");
    let thinking = start(0, json!({ "type": "thinking", "thinking": "" }));
    let saying = |text: &str| [begin(), start(0, self::text("")), delta(0, "text_delta", "text", text)];
    let server = Server::start([
        Response::events(&[begin(), thinking, overloaded.clone()]),
        Response::events(&[&saying("Your refund is ")[..], &[overloaded]].concat()),
        Response::events(&[&saying("Approved.")[..], &[stop(0)], &end("end_turn")].concat()),
    ])
    .await;
    let log = Log::default();
    let seen = log.clone();
    let runner = Runner::new(server.client().build().unwrap(), toolbox(tools![]), "m").stream(true);
    let runner = runner.on_event(move |event| match event {
        Event::Text(text) => seen.push(text),
        Event::Discarded => seen.push("discarded"),
        _ => {}
    });
    let mut conversation = Conversation::new();
    conversation.push_user("Well?").unwrap();
    let mut run = runner.start(&mut conversation);
    assert_eq!(
        run.step().await.unwrap_err().to_string(),
        "the API broke off its reply with overloaded_error: Overloaded"
    );
    assert_eq!((server.requests().len(), run.usage().input_tokens()), (2, 10));
    assert_eq!(run.step().await.unwrap().unwrap().usage().input_tokens(), 15);
    assert_eq!(log.events(), ["Your refund is ", "discarded", "Approved."]);
}

#[tokio::test]
async fn a_wait_above_the_cap_is_left_to_the_caller() {
    let limited =
        |seconds: &str| Response::new(429, error_body("rate_limit_error", "Slow down.")).header("retry-after", seconds);
    let server = Server::start([limited("3600"), limited("2")]).await;
    let error = run(server.client(), false).await.0.unwrap_err();
    assert_eq!(error.retry_after(), Some(Duration::from_secs(3600)));
    assert_has(error, &["try again in 3600 s"]);
    assert!(run(server.client().max_retry_delay(Duration::from_secs(1)), false).await.0.is_err());
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn a_page_gives_its_title_and_a_missing_one_points_at_the_base_url() {
    let page = format!("<!DOCTYPE html><style>{}</style><TITLE lang=en>\n Bad  gateway</TITLE>", "p{}".repeat(4000));
    let server = Server::start([Response::new(502, page), Response::new(404, "404 page not found")]).await;
    let error = async || run(server.client().max_retries(0), false).await.0.unwrap_err().to_string();
    assert_eq!(error().await, "the API answered 502: a page titled \"Bad gateway\"");
    assert_has(error().await, &["404 page not found", "check the base URL"]);
}

#[tokio::test]
async fn a_key_is_struck_however_it_is_escaped() {
    for spelling in [
        r"sk\/ab+secret",
        r"sk\u002Fab\u002bsecre\u0074",
        r"sk\\\/ab+secret",
        "sk%2Fab%2Bsecret",
        "sk&#x2F;ab&#43;secret",
    ] {
        let body = format!(r#"{{"error":{{"message":"bad key {spelling}","details":{{"key":"{spelling}"}}}}}}"#);
        let server = Server::start([Response::new(401, body)]).await;
        let error = run(server.client().api_key("sk/ab+secret"), false).await.0.unwrap_err();
        assert_eq!((error.message(), error.details()), ("bad key [redacted]", Some(&json!({ "key": "[redacted]" }))));
    }
}

#[tokio::test]
async fn the_client_caches_by_default_and_goes_on_without_where_that_is_refused() {
    let done = || Response::new(200, reply("end_turn", [text("Done.")]));
    let refused = Response::new(400, json!({ "message": "extraneous key [cache_control] is not permitted" }));
    let server = Server::start([refused, done(), done()]).await;
    let runner = toolwright::Runner::new(server.client().build().unwrap(), toolbox(toolwright::tools![]), "m");
    for _ in 0..2 {
        let mut conversation = toolwright::Conversation::new();
        conversation.push_user("Go.").unwrap();
        runner.run(&mut conversation).await.unwrap();
    }
    let fields: Vec<_> = server.requests().iter().map(|request| request["body"]["cache_control"].clone()).collect();
    assert_eq!(json!(fields), json!([{ "type": "ephemeral" }, null, null]));
}
