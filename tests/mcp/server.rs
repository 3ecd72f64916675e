//! The server that `client.py` talks to: on standard input and output or, with `--http`, on a free port.

#[path = "../common/mod.rs"]
mod common;

use std::sync::Arc;

use common::{GIF, Log};
use serde_json::json;
use tokio::sync::Barrier;
use toolwright::{BoxError, Call, Decision, Document, Image, Output, Tool, Toolbox};
use toolwright_mcp::Server;
use toolwright_mcp::rmcp::transport::streamable_http_server::StreamableHttpService;
use toolwright_mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

struct OnDrop(Log);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.push("dropped");
    }
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Rating {
    stars: u8,
    replies: Vec<Rating>,
}

bare! {
    #[tool(strict, read_only)]
    fn double(#[arg(maximum = 100)] n: u8) -> u8 {
        println!("this must not reach the client");
        n * 2
    }
    fn fail() -> Result<(), &'static str> { Err("out of stock") }
    fn crash() { panic!("on purpose") }
    fn media() -> Output { Output::from(Image::bytes(GIF)).and(Document::pdf(b"%PDF-")).and(Document::text("Terms").title("Contract")) }
    fn meet(#[state] barrier: &Barrier, n: u8) -> u8 {
        barrier.wait().await;
        n
    }
    #[tool(approval)]
    fn refund(cents: u32) -> u32 { cents }
    #[tool(timeout = "20ms")]
    fn slow() { std::future::pending::<()>().await }
    fn hang(#[state] log: &Log) {
        let _guard = OnDrop(log.clone());
        log.push("started");
        std::future::pending::<()>().await;
    }
    #[tool(sequential)]
    fn alone(#[state] log: &Log) {
        log.push("+");
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        log.push("-");
    }
    fn events(#[state] log: &Log) -> Vec<String> { log.events() }
    fn long() -> String { "x".repeat(200_000) }
    fn whoami(#[context] user: &String, #[context] call: &Call) -> String { format!("{user} {}", call.id().is_empty()) }
    #[tool(output_schema)]
    fn rate(stars: u8) -> Result<Rating, BoxError> { Ok(Rating { stars, replies: vec![Rating { stars: 1, replies: Vec::new() }] }) }
    #[tool(output_schema)]
    fn count(up_to: u32) -> Vec<u32> { (1..=up_to).collect() }
    fn index(#[context] call: &Call) {
        call.progress(2, Some(3), "Indexing");
        call.progress(1, Some(3), "Back");
    }
    fn cat() -> std::io::Result<bool> { Ok(std::process::Command::new("cat").status()?.success()) }
    #[tool(allowed_callers(code_execution_20260120))]
    fn only_for_code() {}
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let toolbox = Toolbox::builder()
        .tools(toolwright::tools![
            double,
            fail,
            crash,
            media,
            meet,
            refund,
            slow,
            hang,
            alone,
            events,
            long,
            whoami,
            rate,
            count,
            index,
            cat,
            only_for_code
        ])
        .tools(Tool::bash(|_, _| async { Ok(()) }))
        .server_tool(json!({ "type": "web_search_20250305", "name": "web_search" }))
        .state(Barrier::new(4))
        .state(Log::default())
        .approval(|_, input| async move { if input["cents"] == 1 { Decision::Allow } else { Decision::Later } })
        .build()?;
    let server =
        Server::new(toolbox).instructions("Only for tests.").per_call(|turn, _| turn.context("ada".to_owned()));
    if std::env::args().nth(1).is_none() {
        return Ok(server.serve_stdio().await?);
    }
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        Default::default(),
    );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    eprintln!("http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}
