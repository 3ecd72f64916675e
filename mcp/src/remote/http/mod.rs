//! Streamable HTTP: what a status means, and who gives the token.

mod auth;
mod body;
mod client;
#[cfg(feature = "oauth")]
mod oauth;
mod rejection;
#[cfg(feature = "oauth")]
mod sign_in;

pub(super) use self::auth::{Auth, AuthSettings};
pub(super) use self::client::{HttpClient, is_connect_error};
#[cfg(feature = "oauth")]
pub use self::oauth::OAuth;
pub(super) use self::rejection::Rejection;
