use std::process::Command;
use std::time::Duration;

use serde_json::json;
use tokio::net::TcpListener;
use toolwright::{Client, ClientError, Request, Transport, TransportErrorKind};

use crate::common::*;
use crate::server::{Response, Server};

/// A test cannot change its own environment safely, so the next one runs this in a child process.
#[tokio::test]
#[ignore = "run by `the_key_and_the_url_come_from_the_environment`"]
async fn send_with_the_environments_settings() {
    assert!(std::env::var("ANTHROPIC_BASE_URL").unwrap().starts_with("http://127.0.0.1:"));
    for client in [Client::from_env(), Client::builder().api_key("replaced").env().build()] {
        client.unwrap().send(Request::new(&json!({}), &[])).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_key_and_the_url_come_from_the_environment() {
    for (key, sent) in [("the-key", "Bearer the-key"), (" ", "Bearer the-token")] {
        let server = Server::start(vec![Response::new(200, reply("end_turn", [])); 2]).await;
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", "settings::send_with_the_environments_settings"])
            .envs([
                ("ANTHROPIC_BASE_URL", &*server.url),
                ("ANTHROPIC_API_KEY", key),
                ("ANTHROPIC_AUTH_TOKEN", "the-token"),
            ])
            .output()
            .unwrap();
        assert!(child.status.success(), "{child:?}");
        let keys: Vec<_> =
            server.requests().iter().map(|request| request["headers"]["authorization"].clone()).collect();
        assert_eq!(keys, [sent, sent]);
    }
}

#[tokio::test]
async fn connecting_has_a_limit_of_its_own() {
    // Nothing accepts, so the TLS handshake, which is part of connecting, gets no answer.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::builder().api_key("unused").base_url(format!("https://{}", listener.local_addr().unwrap()));
    // Were the limit ignored, this shorter one than its default would end the request, in other words.
    let client = client.max_retries(0).timeout(Duration::from_secs(4)).connect_timeout(Duration::from_millis(20));
    let error = client.build().unwrap().send(Request::new(&json!({}), &[])).await.unwrap_err();
    assert_eq!(error.kind(), TransportErrorKind::Timeout);
    assert_has(error, &["the connection to https://127.0.0.1"]);
}

#[tokio::test]
async fn only_a_local_server_needs_no_key() {
    let server = Server::start([Response::new(200, reply("end_turn", [text("Hi.")]))]).await;
    let client = Client::builder().base_url(&server.url).build().unwrap();
    client.send(Request::new(&json!({}), &[])).await.unwrap();
    assert!(server.requests()[0]["headers"].get("authorization").is_none());

    let build = |url: &str| Client::builder().base_url(url).build();
    assert!(["http://ollama:11434", "http://[::1]", "http://10.0.0.2"].iter().all(|url| build(url).is_ok()));
    assert_eq!(build("https://gateway.example.com").unwrap_err(), ClientError::MissingKey);
}
