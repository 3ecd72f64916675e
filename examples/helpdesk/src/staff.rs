//! The staff's requests: the refunds that wait, and a decision on one.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::store::{Query, Status};
use toolwright::{Conversation, Decision, Price, Store};

use crate::app::{App, owner};
use crate::session::Staff;
use crate::shop::Order;
use crate::tools::Refund;

/// A status, and a text for the page to show.
type Refusal = (StatusCode, String);

#[derive(Serialize)]
pub struct Waiting {
    chat: String,
    call: String,
    customer: String,
    order: Order,
    cents: u32,
    /// What the chat has cost so far.
    dollars: Option<f64>,
}

/// It names all that the page has shown, so that it cannot fall on another refund.
#[derive(Deserialize)]
pub struct Verdict {
    chat: String,
    call: String,
    order: String,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// With the amount in cents.
    Pay(u32),
    Deny,
}

pub async fn list(State(app): State<Arc<App>>, _: Staff) -> Result<Json<Vec<Waiting>>, Refusal> {
    // These prices are examples: put your model's here.
    let price = Price::per_million_tokens(3.0, 15.0).cache_read(0.3).cache_write(3.75);
    let mut waiting = Vec::new();
    for listing in app.store.list(&Query::new().with_status(Status::AwaitingApproval)).await.map_err(internal)? {
        let conversation = app.store.read(listing.id()).await.map_err(internal)?.unwrap_or_default();
        let (customer, dollars) = (owner(&conversation).name, conversation.usage().cost(|_| Some(price)));
        for (call, Refund { order, cents }) in refunds(&conversation) {
            if let Some(order) = app.shop.order(&customer, &order).await.map_err(internal)? {
                waiting.push(Waiting {
                    chat: listing.id().to_owned(),
                    call,
                    customer: customer.clone(),
                    order,
                    cents,
                    dollars,
                });
            }
        }
    }
    Ok(Json(waiting))
}

pub async fn decide(State(app): State<Arc<App>>, _: Staff, Json(verdict): Json<Verdict>) -> Result<(), Refusal> {
    let mut chat = match app.store.open_waiting(&verdict.chat, Duration::from_secs(5)).await {
        Err(error) if error.is_busy() => {
            return Err((StatusCode::CONFLICT, "That chat is busy. Try again soon.".into()));
        }
        opened => opened.map_err(internal)?,
    };
    apply(&app, chat.conversation_mut(), verdict).await?;
    chat.save().await.map_err(internal)?;
    tokio::spawn(app.run(chat));
    Ok(())
}

/// The amount is checked first, so that a slip does not use up the approval.
async fn apply(app: &App, conversation: &mut Conversation, verdict: Verdict) -> Result<(), Refusal> {
    let gone = || (StatusCode::CONFLICT, "That refund no longer waits for a decision.".to_owned());
    let is_meant = |(call, refund): &(String, Refund)| *call == verdict.call && refund.order == verdict.order;
    let (call, asked) = refunds(conversation).into_iter().find(is_meant).ok_or_else(gone)?;
    if let Action::Pay(cents) = verdict.action {
        let order =
            app.shop.order(&owner(conversation).name, &asked.order).await.map_err(internal)?.ok_or_else(gone)?;
        if let Some(objection) = order.objection(cents) {
            return Err((StatusCode::UNPROCESSABLE_ENTITY, objection));
        }
    }
    let paused = conversation.paused_mut().ok_or_else(gone)?;
    let decided = match verdict.action {
        Action::Deny => paused.decide(&call, Decision::Deny("Our staff declined it.".into())),
        Action::Pay(cents) if cents == asked.cents => paused.decide(&call, Decision::Allow),
        Action::Pay(cents) => paused.allow_with(&call, json!(Refund { cents, ..asked })),
    };
    decided.map_err(|_| gone())
}

/// Each with the id of its call.
fn refunds(conversation: &Conversation) -> Vec<(String, Refund)> {
    let pending = conversation.paused().into_iter().flat_map(|paused| paused.pending());
    pending.filter_map(|call| Some((call.id().to_owned(), call.input_as().ok()?))).collect()
}

/// The details are for the log.
fn internal(error: impl std::fmt::Display) -> Refusal {
    eprintln!("{error}");
    (StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong on the server. Try again.".into())
}
