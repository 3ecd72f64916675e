//! The HTTP client for `POST /v1/messages`, and for the other APIs that a request can be translated for.

mod api;
#[cfg(any(feature = "bedrock", feature = "foundry", feature = "vertex"))]
pub(crate) mod cloud;
mod endpoint;
mod error;
#[cfg(feature = "bedrock")]
mod frames;
mod limits;
#[cfg(any(feature = "gemini", feature = "openai"))]
pub(crate) mod other;
mod redact;
mod response;
mod retry;
mod surrogates;
#[cfg(any(feature = "foundry", feature = "gemini", feature = "openai", feature = "vertex"))]
#[cfg_attr(
    not(any(feature = "foundry", feature = "openai", feature = "vertex")),
    expect(dead_code, reason = "Gemini takes no tokens")
)]
mod token;

pub use self::api::{Client, ClientBuilder};
pub use self::error::ClientError;
