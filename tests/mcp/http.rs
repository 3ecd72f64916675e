use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use tokio::net::TcpListener;
use toolwright_mcp::rmcp::transport::streamable_http_server::StreamableHttpService;
use toolwright_mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use toolwright_mcp::{Remote, RemoteConfig, Server};

use crate::common::*;
use crate::remote::run;

/// Quotes a wrong token and the address, as careless servers do.
async fn guard(request: Request, next: Next) -> axum::response::Response {
    match request.headers().get("authorization") {
        Some(token) if token == "Bearer right-token" => next.run(request).await,
        token => (StatusCode::FORBIDDEN, format!("{token:?} may not use {}", request.uri())).into_response(),
    }
}

fn serve(listener: TcpListener) -> tokio::task::JoinHandle<()> {
    serve_with(Server::new(toolbox(returning("greet", "Hello."))), listener)
}

pub fn serve_with(server: Server, listener: TcpListener) -> tokio::task::JoinHandle<()> {
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        Default::default(),
    );
    let router = axum::Router::new().nest_service("/mcp", service).layer(from_fn(guard));
    tokio::spawn(async { axum::serve(listener, router).await.unwrap() })
}

#[tokio::test]
async fn headers_are_sent_and_a_server_that_comes_back_is_used_again() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let serving = serve(listener);
    let config = RemoteConfig::http(format!("http://{address}/mcp")).header("Authorization", "Bearer right-token\n");
    let toolbox = toolbox(Remote::connect(config).await.unwrap().tools().await.unwrap());
    assert_eq!(run(&toolbox, "greet").await, "Hello.");

    serving.abort();
    serving.await.unwrap_err();
    assert_has(run(&toolbox, "greet").await, &["\"127.0.0.1\": the connection was lost"]);
    serve(TcpListener::bind(address).await.unwrap());
    assert_eq!(run(&toolbox, "greet").await, "Hello.");
}

#[tokio::test]
async fn no_secret_is_in_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp/secret-path?key=secret-key", listener.local_addr().unwrap());
    serve(listener);
    for (config, reason) in [
        (RemoteConfig::http(&url).header("Authorization", "Bearer secret-token"), "403"),
        (RemoteConfig::http(&url).header("Authorization", "secret\ntoken"), "line break"),
        (RemoteConfig::http(&url).header("Authorization: secret", ""), "name is not valid"),
        (RemoteConfig::http("example.com/secret"), "starts with `https://`"),
    ] {
        let shown = format!("{config:?}");
        let error = Remote::connect(config).await.unwrap_err().to_string();
        assert!(error.contains(reason) && !(shown + &error).contains("secret"), "{error}");
    }
}
