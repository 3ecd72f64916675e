//! What happens to a server behind a gateway: restarts, refusals and ended streams.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use serde_json::json;
use toolwright_mcp::{Remote, RemoteConfig};

use crate::common::*;
use crate::mock::*;
use crate::remote::run;

type Answer = fn(&Seen) -> Response;

#[tokio::test]
async fn a_lost_session_is_renewed_however_the_server_says_so() {
    const NO_ID: &str =
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID provided"}}"#;
    let ways: [Answer; 6] = [
        |_| plain(404, ""),
        |_| plain(400, NO_ID),
        |_| plain(200, NO_ID),
        |_| plain(400, ""),
        |_| plain(401, "Unauthorized: Session not found"),
        |seen| seen.error(400, -32000, "Bad Request: Server not initialized"),
    ];
    for way in ways {
        let is_stale = |seen: &Seen| seen.method == "tools/call" && seen.header("mcp-session-id") == "1";
        let (config, log) = mock(Era::Old, move |seen| is_stale(seen).then(|| way(seen))).await;
        let (remote, toolbox) = connected(config).await;
        assert_eq!((run(&toolbox, "greet").await.as_str(), count(&log, "initialize")), ("Hello.", 2));
        within_a_while(remote.tools_changed()).await;
    }
}

#[tokio::test]
async fn an_http_error_ends_its_call_at_once_and_keeps_the_session() {
    let cases: [(Answer, &[&str]); 12] = [
        (
            |seen| seen.error(400, -32000, "The checkout session could not be closed"),
            &["checkout", "effect is unknown"],
        ),
        (|seen| seen.error(404, -32603, "Sent, but no recipient"), &["no recipient", "effect is unknown"]),
        (|_| plain(403, "Your session lacks this right"), &["lacks this right", "did not run"]),
        (|_| plain(303, ""), &["effect is unknown"]),
        (|_| plain(401, ""), &["401", "did not run", "`token`"]),
        (|_| plain(403, "Not yours"), &["Not yours", "did not run"]),
        (|_| ([("retry-after", "7")], plain(429, "")).into_response(), &["in 7 seconds", "did not run"]),
        (|seen| seen.error(400, -32602, "Bad input"), &["Bad input", "did not run"]),
        (|_| plain(502, "Bad gateway"), &["502", "effect is unknown"]),
        (|_| plain(500, r#"{"id":null,"error":{"code":-32603,"message":"Oops"}}"#), &["Oops", "effect is unknown"]),
        (|_| plain(200, "<html>"), &["not a JSON-RPC message", "effect is unknown"]),
        (|_| event_stream(""), &["connection was lost", "effect is unknown"]),
    ];
    for (answer, words) in cases {
        let (config, log) =
            mock(Era::Old, move |seen| (seen.method == "tools/call" && seen.count == 1).then(|| answer(seen))).await;
        let (_, toolbox) = connected(config).await;
        assert_has(run(&toolbox, "greet").await, words);
        assert_eq!((run(&toolbox, "greet").await.as_str(), count(&log, "initialize")), ("Hello.", 1));
    }
}

#[tokio::test]
async fn an_odd_or_huge_answer_is_read_in_a_body_and_in_a_stream() {
    for is_stream in [false, true] {
        let (config, _) = mock(Era::New, move |seen| {
            let text = if seen.count == 1 { r"Half \ud83d".to_owned() } else { "x".repeat(17 << 20) };
            let json = format!(
                r#"{{"jsonrpc":"2.0","id":{},"result":{{"content":[{{"text":"{text}"}}]}}}}"#,
                seen.message["id"]
            );
            (seen.method == "tools/call").then(|| if is_stream { event_stream(json) } else { plain(200, json) })
        })
        .await;
        let (_, toolbox) = connected(config).await;
        assert_eq!(run(&toolbox, "greet").await, "Half \u{fffd}");
        assert_has(run(&toolbox, "greet").await, &["limit of 16 MiB"]);
    }
}

#[tokio::test]
async fn a_subscription_that_ends_is_renewed_and_a_listing_expires() {
    let (config, log) = mock(Era::New, |seen| {
        let meta = json!({ "io.modelcontextprotocol/subscriptionId": seen.message["id"] });
        let params = json!({ "_meta": meta, "notifications": { "toolsListChanged": true } });
        let acknowledged =
            json!({ "jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params });
        (seen.method == "subscriptions/listen").then(|| event_stream(acknowledged))
    })
    .await;
    within_a_while(connected(config).await.0.tools_changed()).await;
    assert!(count(&log, "subscriptions/listen") > 1);

    let (config, _) =
        mock(Era::New, |seen| (seen.method == "tools/list").then(|| seen.result(json!({ "tools": [], "ttlMs": 1 }))))
            .await;
    within_a_while(connected(config).await.0.tools_changed()).await;
}

#[tokio::test]
async fn headers_that_a_tool_now_needs_are_learnt_and_a_bad_one_is_reported() {
    let (config, _) = mock(Era::New, |seen| {
        let tool = |name: &str, header: &str| {
            let region = if seen.count == 1 { json!({}) } else { json!({ "type": "string", "x-mcp-header": header }) };
            json!({ "name": name, "inputSchema": { "type": "object", "properties": { "region": region } } })
        };
        match seen.method.as_str() {
            "tools/list" => Some(seen.result(json!({ "tools": [tool("greet", "Region"), tool("bad", "No good"), 7] }))),
            "tools/call" if seen.header("mcp-param-region") != "eu" => Some(seen.error(400, -32020, "Header mismatch")),
            _ => None,
        }
    })
    .await;
    let (remote, toolbox) = connected(config).await;
    assert_eq!(toolbox.call("greet", &json!({ "region": "eu" })).await.text(), "Hello.");
    assert_eq!(remote.tools().await.unwrap().into_iter().count(), 1);
    assert_has(&remote.left_out()[0], &["\"bad\" is left out", "x-mcp-header"]);
}

#[tokio::test]
async fn only_an_older_server_gets_the_older_handshake() {
    let (config, log) =
        mock(Era::New, |seen| (seen.method == "server/discover" && seen.count == 1).then(|| plain(503, ""))).await;
    assert_eq!(run(&connected(config).await.1, "greet").await, "Hello.");
    assert_eq!(count(&log, "initialize"), 0);

    let (config, log) = mock(Era::New, |seen| Some(seen.error(400, -32022, "Unsupported version"))).await;
    assert_has(Remote::connect(config).await.unwrap_err(), &["another version"]);
    assert_eq!(count(&log, "initialize"), 0);

    for status in [400, 404, 405, 500] {
        let (config, _) =
            mock(Era::Old, move |seen| (seen.method == "server/discover").then(|| plain(status, ""))).await;
        assert_eq!(run(&connected(config).await.1, "greet").await, "Hello.");
    }
}

#[tokio::test]
async fn many_calls_run_at_once() {
    let all = Arc::new(tokio::sync::Barrier::new(40));
    let wait = move |seen: Arc<Seen>| {
        let all = all.clone();
        async move {
            if seen.method == "tools/call" {
                all.wait().await;
            }
            None
        }
    };
    let origin = listen(|_| routes(Era::New, &Log::default(), wait)).await;
    let (_, toolbox) = connected(RemoteConfig::http(origin + "/mcp")).await;
    let mut calls = tokio::task::JoinSet::new();
    for toolbox in vec![toolbox; 40] {
        calls.spawn(async move { run(&toolbox, "greet").await });
    }
    assert_eq!(within_a_while(calls.join_all()).await, ["Hello."; 40]);
}

#[tokio::test]
async fn a_token_is_asked_for_again_and_never_quoted() {
    let (config, _) = mock(Era::New, |seen| {
        let is_refused = seen.method == "tools/call" && seen.count != 2;
        is_refused.then(|| plain(401, format!("{} has expired", seen.header("authorization"))))
    })
    .await;
    let given = Log::default();
    let config = config.token(move || {
        given.push("asked");
        std::future::ready(Ok(format!("secret-{}", given.events().len())))
    });
    let (_, toolbox) = connected(config).await;
    assert_eq!(run(&toolbox, "greet").await, "Hello.");
    assert_has(run(&toolbox, "greet").await, &["Bearer [redacted] has expired", "did not run"]);

    let failing = mock(Era::New, |_| None).await.0.token(|| async { Err("the vault is sealed".into()) });
    assert_has(Remote::connect(failing).await.unwrap_err(), &["the vault is sealed"]);
    let panicking = mock(Era::New, |_| None).await.0.token(|| async { panic!("no vault") });
    assert_has(Remote::connect(panicking).await.unwrap_err(), &["has panicked"]);
}

#[tokio::test]
async fn an_odd_line_in_a_stream_costs_only_itself() {
    let (config, _) = mock(Era::New, |seen| {
        let answer = json!({ "jsonrpc": "2.0", "id": seen.message["id"], "result": { "content": [text("Heard.")] } });
        let body =
            [&b"data: \xff\r\n\r\nx-trace: 1\nstray\ndata: "[..], answer.to_string().as_bytes(), b"\n\n"].concat();
        (seen.method == "tools/call").then(|| ([("content-type", "text/event-stream")], body).into_response())
    })
    .await;
    assert_eq!(run(&connected(config).await.1, "greet").await, "Heard.");
}
