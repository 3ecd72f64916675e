//! Who is signed in. This stand-in believes a cookie: replace it with your own sessions.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};

const ACCOUNTS: [&str; 2] = ["demo-1", "demo-2"];

#[derive(Clone)]
pub struct User {
    pub name: String,
}

impl User {
    /// Made here and never by the browser, so that nobody can open another's chat.
    pub fn chat_id(&self) -> String {
        format!("support/{}", self.name)
    }
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let text = |name: header::HeaderName| {
            parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
        };
        // Another site could point its own name at this machine, and spend your key.
        if !matches!(text(header::HOST).split(':').next(), Some("127.0.0.1" | "localhost")) {
            return Err((StatusCode::FORBIDDEN, "Open this page at 127.0.0.1."));
        }
        let name = text(header::COOKIE).split(';').find_map(|cookie| cookie.trim().strip_prefix("helpdesk_user="));
        match name.filter(|name| ACCOUNTS.contains(name)) {
            Some(name) => Ok(Self { name: name.to_owned() }),
            None => Err((StatusCode::UNAUTHORIZED, "Choose an account first.")),
        }
    }
}
