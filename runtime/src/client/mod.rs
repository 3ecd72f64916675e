//! The HTTP client for `POST /v1/messages`.

mod api;
#[cfg(any(feature = "bedrock", feature = "foundry", feature = "vertex"))]
pub(crate) mod cloud;
mod endpoint;
mod error;
#[cfg(feature = "bedrock")]
mod frames;
mod limits;
mod redact;
mod response;
mod retry;
mod surrogates;

pub use self::api::{Client, ClientBuilder};
pub use self::error::ClientError;
