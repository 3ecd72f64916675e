//! A support agent behind axum. The README says how to run it, and what to change.

mod app;
mod model;
mod session;
mod shop;
mod staff;
mod tools;
mod web;

use std::sync::Arc;
use std::time::Duration;

use toolwright::{BoxError, BoxTransport, Client, ClientError, Runner};
use toolwright_sql::SqlStore;
use toolwright_web::UseChat;

use crate::app::App;
use crate::model::ScriptedModel;
use crate::shop::Shop;

const SYSTEM: &str = "You are the support agent of a small shop. Look an order up before you speak about it. The \
                      customer sees what your tools return, so do not repeat it. Be brief, and write plain text.";
/// After a crash, a chat that was under way goes on when this has passed.
const LEASE: Duration = Duration::from_secs(6);

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let setting = |name: &str, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
    let shop = Shop::open(&setting("HELPDESK_ORDERS", "helpdesk-orders.db")).await?;
    let store = SqlStore::connect(&setting("HELPDESK_CHATS", "sqlite://helpdesk-chats.db")).await?.lease(LEASE);

    let (transport, is_scripted) = match Client::from_env() {
        Ok(client) => (BoxTransport::new(client), false),
        Err(ClientError::MissingKey) => (BoxTransport::new(ScriptedModel), true),
        Err(error) => return Err(error.into()),
    };
    let runner = Runner::new(transport, tools::toolbox(shop.clone())?, setting("HELPDESK_MODEL", "claude-sonnet-5-6"))
        .system(SYSTEM)
        .stream(true)
        .token_budget(500_000);
    let chats = UseChat::new(store.clone()).user_approves(false).max_text_bytes(4_000);
    let app = Arc::new(App { runner, chats, store, shop, is_scripted });
    tokio::spawn(app.clone().restart_dead_runs());

    let port: u16 = setting("HELPDESK_PORT", "3000").parse().map_err(|_| "HELPDESK_PORT must be a port's number")?;
    // The sign-in is a stand-in, so only this machine may connect.
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, web::router(app)).await?)
}
