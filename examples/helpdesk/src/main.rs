//! A support agent behind axum. The README says how to run it, and what to change.

mod cost;
mod model;
mod session;
mod shop;
mod tools;
mod transcript;
mod web;

use toolwright::{BoxError, BoxTransport, Client, ClientError, Runner};
use toolwright_sql::SqlStore;

use crate::model::ScriptedModel;
use crate::shop::Shop;
use crate::web::App;

const SYSTEM: &str = "You are the support agent of a small shop. Look an order up before you speak about it. Be brief.";

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let setting = |name: &str, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
    let shop = Shop::open(&setting("HELPDESK_ORDERS", "helpdesk-orders.db")).await?;
    let store = SqlStore::connect(&setting("HELPDESK_CHATS", "sqlite://helpdesk-chats.db")).await?;

    let (transport, is_scripted) = match Client::from_env() {
        Ok(client) => (BoxTransport::new(client), false),
        Err(ClientError::MissingKey) => (BoxTransport::new(ScriptedModel), true),
        Err(error) => return Err(error.into()),
    };
    let runner = Runner::new(transport, tools::toolbox(shop.clone())?, setting("HELPDESK_MODEL", "claude-sonnet-5-6"))
        .system(SYSTEM)
        .stream(true)
        .token_budget(500_000);

    let port: u16 = setting("HELPDESK_PORT", "3000").parse().map_err(|_| "HELPDESK_PORT must be a port's number")?;
    // The sign-in is a stand-in, so only this machine may connect.
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, web::router(App { runner, store, shop, is_scripted })).await?)
}
