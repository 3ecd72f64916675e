//! Streamable HTTP: what a status means, and who gives the token.

mod auth;
mod body;
mod client;
mod guard;
#[cfg(feature = "oauth")]
mod oauth;
mod rejection;
mod session;
#[cfg(feature = "oauth")]
mod sign_in;

pub(super) use self::auth::{Auth, AuthSettings};
pub(super) use self::client::{HttpClient, was_not_taken};
#[cfg(feature = "oauth")]
pub use self::oauth::OAuth;
pub(super) use self::rejection::Rejection;
pub(super) use self::session::is_about_session;
