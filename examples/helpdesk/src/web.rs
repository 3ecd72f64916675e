//! The page and its three requests.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use toolwright::{BoxTransport, Chat, Decision, OwnedEvent, Runner, Store};
use toolwright_sql::SqlStore;

use crate::session::User;
use crate::shop::Shop;
use crate::{cost, transcript};

const POLICY: &str = "default-src 'self'; frame-ancestors 'none'";

pub struct App {
    pub runner: Runner<BoxTransport>,
    pub store: SqlStore,
    pub shop: Shop,
    pub is_scripted: bool,
}

/// A status, and a text for the page to show.
type Refusal = (StatusCode, String);

pub fn router(app: App) -> Router {
    let file =
        |kind: &'static str, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    let page = ([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(include_str!("../page/index.html")));
    Router::new()
        .route("/", get(page))
        .route("/page.js", file("text/javascript; charset=utf-8", include_str!("../page/page.js")))
        .route("/page.css", file("text/css", include_str!("../page/page.css")))
        .route("/chat", get(read_chat))
        .route("/message", post(send_message))
        .route("/decision", post(decide))
        .with_state(Arc::new(app))
}

async fn read_chat(State(app): State<Arc<App>>, user: User) -> Result<Json<Value>, Refusal> {
    let conversation = app.store.read(&user.chat_id()).await.map_err(internal)?.unwrap_or_default();
    let mut events = transcript::events(&conversation);
    events.push(json!({ "type": "cost", "dollars": app.shop.cost(&user.name).await.map_err(internal)? }));
    Ok(Json(json!({ "is_scripted": app.is_scripted, "events": events })))
}

#[derive(Deserialize)]
struct Message {
    text: String,
}

async fn send_message(
    State(app): State<Arc<App>>,
    user: User,
    Json(message): Json<Message>,
) -> Result<Response, Refusal> {
    let mut chat = open(&app, &user).await?;
    // Queued, so that it does not cancel a refund that waits.
    if chat.conversation_mut().queue_user(message.text).is_err() {
        return Err(refuse(chat, StatusCode::BAD_REQUEST, "Write something first.").await);
    }
    Ok(run(app, user, chat))
}

#[derive(Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
enum Verdict {
    Allow { id: String },
    Edit { id: String, input: Value },
    Deny { id: String },
}

/// Here customers decide on their own refunds. In a real shop, check that the user is a member of staff.
async fn decide(State(app): State<Arc<App>>, user: User, Json(verdict): Json<Verdict>) -> Result<Response, Refusal> {
    let mut chat = open(&app, &user).await?;
    let decided = chat.conversation_mut().paused_mut().map(|paused| match verdict {
        Verdict::Allow { id } => paused.decide(&id, Decision::Allow),
        Verdict::Edit { id, input } => paused.allow_with(&id, input),
        Verdict::Deny { id } => paused.decide(&id, Decision::Deny("Our staff refused it.".into())),
    });
    if decided != Some(Ok(())) {
        return Err(refuse(chat, StatusCode::CONFLICT, "That refund has been decided already.").await);
    }
    Ok(run(app, user, chat))
}

async fn open(app: &App, user: &User) -> Result<Chat, Refusal> {
    match app.store.open(&user.chat_id()).await {
        Err(error) if error.is_busy() => {
            Err((StatusCode::CONFLICT, "The agent is still at work. Try again soon.".into()))
        }
        opened => opened.map_err(internal),
    }
}

async fn refuse(chat: Chat, status: StatusCode, text: &str) -> Refusal {
    chat.close().await.map_or_else(internal, |()| (status, text.into()))
}

/// The run has a task of its own, so that closing the page does not interrupt a refund.
fn run(app: Arc<App>, user: User, chat: Chat) -> Response {
    let (sender, mut receiver) = mpsc::channel::<Value>(1024);
    tokio::spawn(async move {
        let mut events = app.runner.clone().context(user.clone()).events_stored(chat);
        while let Some(event) = events.next().await {
            if let Some(shown) = for_page(&app, &user, event).await {
                // A page that has gone or fallen behind reads the saved chat instead.
                let _ = sender.try_send(shown);
            }
        }
    });
    let events = futures_util::stream::poll_fn(move |context| {
        receiver
            .poll_recv(context)
            .map(|event| Some(Ok::<_, Infallible>(sse::Event::default().data(event?.to_string()))))
    });
    Sse::new(events).keep_alive(sse::KeepAlive::default()).into_response()
}

async fn for_page(app: &App, user: &User, event: OwnedEvent) -> Option<Value> {
    match event.name() {
        "text" | "call" | "progress" | "result" => Some(event.as_json().clone()),
        "reply" => {
            let total = app.shop.add_cost(&user.name, cost::dollars(&event.as_json()["reply"]["usage"])).await;
            Some(json!({ "type": "cost", "dollars": total.map_err(internal).ok()? }))
        }
        "retry" => Some(json!({ "type": "notice", "text": "The model is busy. Trying again." })),
        "error" => Some(json!({ "type": "notice", "text": internal(&event.as_json()["message"]).1 })),
        "end" if event.as_json()["stop"] != "finished" && event.as_json()["stop"] != "awaiting_approval" => {
            Some(json!({ "type": "notice", "text": "The agent stopped early. Write again to go on." }))
        }
        _ => None,
    }
}

/// The details are for the log, and not for the customer.
fn internal(error: impl std::fmt::Display) -> Refusal {
    eprintln!("{error}");
    (StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong on our side. Try again.".into())
}
