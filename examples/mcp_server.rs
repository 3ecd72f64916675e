//! Serves tools over MCP: on standard input and output or, with `--http PORT`, on loopback.

mod forecast;

use std::sync::Arc;

use chrono::NaiveDate;
use toolwright::{BoxError, Toolbox, tool};
use toolwright_mcp::Server;
use toolwright_mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use toolwright_mcp::rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

/// Count the days from one date to another. Use it for deadlines and ages. It does not skip weekends.
#[tool(read_only)]
fn days_between(
    /// The first day.
    start: NaiveDate,
    /// The last day. The count is negative if it is the earlier one.
    end: NaiveDate,
) -> i64 {
    (end - start).num_days()
}

/// Roll dice, and give each one's value. Use it whenever a choice must be random. It is not fit for passwords.
#[tool(read_only)]
fn roll_dice(
    /// How many dice to roll.
    #[arg(default = 1, minimum = 1, maximum = 100)]
    count: u8,
    /// How many sides each one has.
    #[arg(default = 6, minimum = 2, maximum = 1000)]
    sides: u16,
) -> Vec<u16> {
    (0..count).map(|_| fastrand::u16(1..=sides)).collect()
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::new(Toolbox::registered()?).name("toolwright-example", "0.1.0");
    match std::env::args().skip(1).collect::<Vec<String>>().as_slice() {
        [] => server.serve_stdio().await?,
        [flag, port] if flag == "--http" => {
            let sessions = Arc::new(LocalSessionManager::default());
            // Without this, any web page that the user opens could call the tools.
            let config = StreamableHttpServerConfig::default().enforce_origin_validation();
            let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
            // There is no authentication here, so only this machine may connect.
            let listener = tokio::net::TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
            eprintln!("http://{}/mcp", listener.local_addr()?);
            axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?;
        }
        _ => return Err("usage: mcp_server [--http PORT]".into()),
    }
    Ok(())
}
