//! The pages, and the customer's requests.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{any, get, post};
use axum::{Json, Router};
use serde_json::json;

use crate::app::App;
use crate::session::User;
use crate::staff;

const POLICY: &str = "default-src 'self'; frame-ancestors 'none'";
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 8] = [
    ("/", HTML, include_str!("../page/chat.html")),
    ("/staff", HTML, include_str!("../page/staff.html")),
    ("/chat.js", SCRIPT, include_str!("../page/chat.js")),
    ("/common.js", SCRIPT, include_str!("../page/common.js")),
    ("/parts.js", SCRIPT, include_str!("../page/parts.js")),
    ("/staff.js", SCRIPT, include_str!("../page/staff.js")),
    ("/stream.js", SCRIPT, include_str!("../page/stream.js")),
    ("/page.css", "text/css", include_str!("../page/page.css")),
];

pub fn router(app: Arc<App>) -> Router {
    let mut router = Router::new()
        .route("/api/chat", post(chat))
        .route("/api/chat/{*rest}", any(chat))
        .route("/api/demo", get(demo))
        .route("/api/refunds", get(staff::list).post(staff::decide));
    for (path, kind, text) in FILES {
        router =
            router.route(path, get(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], text)));
    }
    router.with_state(app)
}

async fn chat(State(app): State<Arc<App>>, user: User, request: Request) -> impl IntoResponse {
    app.chats.respond(&app.runner.clone().context(user.clone()), &user.name, request).await
}

/// For the banner, which suggests what to ask.
async fn demo(State(app): State<Arc<App>>, user: User) -> impl IntoResponse {
    let orders = app.shop.orders(&user.name).await.unwrap_or_default();
    Json(json!({ "is_scripted": app.is_scripted, "order": orders.first().map(|order| &order.id) }))
}
