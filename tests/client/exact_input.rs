//! A tool runs on what the model wrote, or not at all.

use serde_json::{Value, json};
use toolwright::{Conversation, Request, Runner, Tools, Transport, check_messages, tools};

use crate::bare;
use crate::common::*;
use crate::server::{Response, Server};
use crate::streams::{begin, delta, end, start, stop};

bare! {
    fn stash(value: Value) -> Value { value }
    fn scale(value: Option<f64>) -> Option<f64> { value }
    fn pay(value: rust_decimal::Decimal) -> String { value.to_string() }
}

fn with_input(mut response: Response, input: &str) -> Response {
    response.body = response.body.replace("\"INPUT\"", input);
    response
}

fn in_pieces(name: &str, input: &str) -> Response {
    let pieces = input.chars().map(|char| delta(0, "input_json_delta", "partial_json", char.to_string()));
    let events = [begin(), start(0, tool_use("1", name, json!({})))].into_iter().chain(pieces);
    Response::events(&events.chain([stop(0)]).chain(end("tool_use")).collect::<Vec<_>>())
}

/// A reply in each of the ways that an input can come.
fn replies(name: &str, input: &str) -> [Response; 4] {
    let call = tool_use("1", name, json!("INPUT"));
    let mut whole = begin();
    whole["message"]["content"] = json!([text("First."), call]);
    [
        with_input(Response::new(200, reply("tool_use", [text("First."), call.clone()])), input),
        with_input(Response::events(&[&[begin(), start(0, call), stop(0)][..], &end("tool_use")].concat()), input),
        with_input(Response::events(&[&[whole][..], &end("tool_use")].concat()), input),
        in_pieces(name, input),
    ]
}

/// The result in a run, once `respond` has agreed.
async fn result_of(tools: Tools, response: Response) -> String {
    let server =
        Server::start([response.clone(), Response::new(200, reply("end_turn", [text("Done.")])), response]).await;
    let (client, toolbox) = (server.client().build().unwrap(), toolbox(tools));
    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    Runner::new(client.clone(), toolbox.clone(), "claude-test").run(&mut conversation).await.unwrap();
    check_messages(conversation.messages()).unwrap();
    let result = conversation.messages()[2]["content"][0]["content"].as_str().unwrap().to_owned();
    let reply = client.send(Request::new(&json!({}), &[])).await.unwrap();
    assert_eq!(toolbox.respond(&reply).await.unwrap().unwrap().results()[0].text(), result);
    result
}

#[tokio::test]
async fn a_key_that_comes_twice_is_an_error_unless_the_values_agree() {
    for response in replies("stash", r#"{"value": [{"text": "first", "te\u0078t": "second"}]}"#) {
        assert_has(result_of(tools![stash], response).await, &["did not run", "value[0].text: this key came twice"]);
    }
    for response in replies("stash", r#"{"value": 1, "value": 1}"#) {
        assert_eq!(result_of(tools![stash], response).await, "1");
    }
}

#[tokio::test]
async fn a_number_arrives_exactly_or_is_an_error() {
    for (name, number, result) in [
        ("stash", "123456789012345678901234", None),
        ("stash", "0.1234567890123456789012", None),
        ("stash", "1e-999", None),
        ("pay", "19.999999999999999999", None),
        ("stash", "18446744073709551615", Some("18446744073709551615")),
        ("stash", "0.30000000000000004", Some("0.30000000000000004")),
        ("scale", "3.14159265358979323846", Some("3.141592653589793")),
        ("scale", "602214076000000000000000", Some("6.02214076e+23")),
    ] {
        for response in replies(name, &format!(r#"{{"value": {number}}}"#)) {
            let text = result_of(tools![stash, scale, pay], response).await;
            assert!(
                result.map_or(text.contains("value: this number has more digits"), |result| text == result),
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn streamed_input_with_a_slip_runs_and_input_that_was_cut_off_does_not() {
    let slips = in_pieces("stash", "{\"value\": \"a\n\\d+\",}");
    assert_eq!(result_of(tools![stash], slips).await, r#""a\n\\d+""#);
    assert_has(
        result_of(tools![stash], in_pieces("stash", r#"{"value": "a"#)).await,
        &["did not run", "not valid JSON"],
    );
}
