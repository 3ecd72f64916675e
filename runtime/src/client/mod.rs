//! The HTTP client for `POST /v1/messages`.

mod api;
mod error;
mod limits;
mod redact;
mod response;
mod retry;

pub use self::api::{Client, ClientBuilder};
pub use self::error::ClientError;
