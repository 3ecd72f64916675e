//! An HTTP server of either protocol, written without an SDK so that a test can answer in its place.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use toolwright::Toolbox;
use toolwright_mcp::{Remote, RemoteConfig};

use crate::common::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Old,
    New,
}

pub struct Seen {
    pub method: String,
    pub message: Value,
    pub headers: HeaderMap,
    /// How many requests of this method there have been, this one included.
    pub count: usize,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn result(&self, mut result: Value) -> Response {
        result["resultType"] = "complete".into();
        Json(json!({ "jsonrpc": "2.0", "id": self.message["id"], "result": result })).into_response()
    }

    pub fn error(&self, status: u16, code: i32, words: &str) -> Response {
        let body = json!({ "jsonrpc": "2.0", "id": self.message["id"], "error": { "code": code, "message": words } });
        (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
    }
}

pub fn plain(status: u16, body: impl Into<String>) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.into()).into_response()
}

pub fn event_stream(data: impl std::fmt::Display) -> Response {
    ([("content-type", "text/event-stream")], format!("data: {data}\n\n")).into_response()
}

/// The log gets each method.
pub fn routes<F: Future<Output = Option<Response>> + Send>(
    era: Era,
    log: &Log,
    instead: impl Fn(Arc<Seen>) -> F + Clone + Send + Sync + 'static,
) -> axum::Router {
    let log = log.clone();
    let post = move |headers: HeaderMap, Json(message): Json<Value>| async move {
        let method = message["method"].as_str().unwrap_or_default().to_owned();
        log.push(&method);
        let seen = Arc::new(Seen { count: count(&log, &method), method, message, headers });
        instead(seen.clone()).await.unwrap_or_else(|| usual(era, &seen))
    };
    axum::Router::new().route("/mcp", axum::routing::post(post))
}

fn usual(era: Era, seen: &Seen) -> Response {
    match (seen.method.as_str(), era) {
        ("initialize", Era::Old) => {
            let info = json!({ "name": "mock", "version": "1" });
            let result =
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": info });
            ([("mcp-session-id", seen.count.to_string())], seen.result(result)).into_response()
        }
        ("server/discover", Era::New) => {
            let capabilities = json!({ "tools": { "listChanged": true } });
            seen.result(json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private" }))
        }
        ("tools/list", _) => {
            seen.result(json!({ "tools": [{ "name": "greet", "inputSchema": { "type": "object" } }] }))
        }
        ("tools/call", _) => seen.result(json!({ "content": [text("Hello.")] })),
        _ if seen.message["id"].is_null() => plain(202, ""),
        _ => seen.error(200, -32601, "not here"),
    }
}

pub fn count(log: &Log, entry: &str) -> usize {
    log.events().iter().filter(|event| *event == entry).count()
}

/// Serves what `router` makes for its own origin, and gives that.
pub async fn listen(router: impl FnOnce(String) -> axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let router = router(origin.clone());
    tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
    origin
}

pub async fn mock(
    era: Era,
    instead: impl Fn(&Seen) -> Option<Response> + Clone + Send + Sync + 'static,
) -> (RemoteConfig, Log) {
    let log = Log::default();
    let origin = listen(|_| routes(era, &log, move |seen| std::future::ready(instead(&seen)))).await;
    (RemoteConfig::http(origin + "/mcp").call_timeout(Duration::from_secs(30)), log)
}

pub async fn connected(config: RemoteConfig) -> (Remote, Toolbox) {
    let remote = Remote::connect(config).await.unwrap();
    let toolbox = toolbox(remote.tools().await.unwrap());
    (remote, toolbox)
}

pub async fn within_a_while<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.unwrap()
}
