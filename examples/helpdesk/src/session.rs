//! Who is signed in. This stand-in believes a header: replace it with your own sessions.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};

type Rejection = (StatusCode, &'static str);

#[derive(Clone)]
pub struct User {
    pub name: String,
}

pub struct Staff;

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        Ok(Self { name: signed_in(parts, &["demo-1", "demo-2"])?.to_owned() })
    }
}

impl<S: Sync> FromRequestParts<S> for Staff {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        signed_in(parts, &["staff"]).map(|_| Self)
    }
}

fn signed_in<'a>(parts: &'a Parts, accounts: &[&str]) -> Result<&'a str, Rejection> {
    let text = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // Another site could point its own name at this machine, and spend your key.
    if !matches!(text(header::HOST.as_str()).split(':').next(), Some("127.0.0.1" | "localhost")) {
        return Err((StatusCode::FORBIDDEN, "Open this page at 127.0.0.1."));
    }
    let name = text("x-demo-account");
    if accounts.contains(&name) { Ok(name) } else { Err((StatusCode::FORBIDDEN, "This account may not do that.")) }
}
