//! Where a request goes, and in what form.

use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use toolwright_core::internal::util::BoxFuture;

use super::error::ClientError;
use crate::transport::{Request, TransportError, TransportErrorKind};
use crate::wire::anthropic::profile::Profile;
use crate::wire::decoder::{Decoder, MessagesDecoder};

pub(super) const API_VERSION: &str = "2026-10-21";

/// Anthropic's API, a cloud's, or another that requests are translated for.
pub(super) trait Endpoint: Send + Sync {
    fn url(&self) -> &Url;

    fn profile(&self, model: &str) -> Profile {
        Profile::for_model(model)
    }

    /// Reads an error of the server's, with its body, before the client decides on another try.
    fn read_error(&self, _request: Request<'_>, error: TransportError, _body: &str) -> TransportError {
        error
    }

    /// The body of the request for the rest, if this is only a part of the reply.
    fn continuation(&self, _body: &Value, _reply: &Value) -> Option<Value> {
        None
    }

    /// Adds what this endpoint knows of the repair.
    fn explain(&self, error: TransportError) -> TransportError {
        error
    }

    /// Called for each try, so that a token or a signature is fresh.
    fn prepare<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Post, TransportError>>;
}

pub(super) struct Post {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) payload: String,
    /// What to strike from the server's error.
    pub(super) secrets: Vec<String>,
    pub(super) decoder: Box<dyn Decoder>,
}

impl Post {
    pub(super) fn new(url: Url, payload: String) -> Self {
        Self {
            url,
            headers: HeaderMap::new(),
            payload,
            secrets: Vec::new(),
            decoder: Box::<MessagesDecoder>::default(),
        }
    }

    #[cfg(any(feature = "bedrock", feature = "foundry", feature = "gemini", feature = "openai", feature = "vertex"))]
    pub(super) fn set_bearer(&mut self, token: &str) -> Result<(), TransportError> {
        let message = "the token holds a line break or a character outside ASCII; check its source";
        let header =
            key_header("Bearer ", token.trim()).map_err(|_| TransportError::new(TransportErrorKind::Other, message))?;
        self.headers.insert("authorization", header);
        self.secrets.push(token.trim().to_owned());
        Ok(())
    }

    pub(super) fn set_betas(&mut self, betas: &[String]) -> Result<(), TransportError> {
        if !betas.is_empty() {
            let message = "a beta holds a character that HTTP does not allow; remove it";
            let value = betas.join(",").parse().map_err(|_| TransportError::new(TransportErrorKind::Other, message))?;
            self.headers.insert("anthropic-beta", value);
        }
        Ok(())
    }
}

/// The key and the version are among the client's default headers.
pub(super) struct Anthropic(pub(super) Url);

impl Endpoint for Anthropic {
    fn url(&self) -> &Url {
        &self.0
    }

    fn prepare<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Post, TransportError>> {
        let mut post = Post::new(self.0.clone(), request.body().to_string());
        Box::pin(std::future::ready(post.set_betas(request.betas()).map(|()| post)))
    }
}

pub(super) fn parse_base_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// As `parse_base_url`, with an error that names the variable which may have set it.
#[cfg(any(feature = "bedrock", feature = "foundry", feature = "gemini", feature = "openai", feature = "vertex"))]
pub(super) fn base_url(text: &str, variable: &str) -> Result<Url, ClientError> {
    let message = || format!("the base URL ({variable}) is not a URL that starts with http:// or https://; correct it");
    parse_base_url(text).ok_or_else(|| ClientError::InvalidSetting(message()))
}

/// Whether it is on this machine or on a private network.
pub(super) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) => address.is_loopback() || address.is_private() || address.is_unspecified(),
        Ok(IpAddr::V6(address)) => address.is_loopback() || address.is_unique_local(),
        Err(_) => !host.contains('.') || [".localhost", ".local", ".internal"].iter().any(|end| host.ends_with(end)),
    }
}

/// The base may already end in `/v1` or `/v1/messages`.
pub(super) fn messages_url(mut base: Url) -> Url {
    let path = base.path().trim_end_matches('/');
    let prefix = path.strip_suffix("/v1/messages").or(path.strip_suffix("/v1")).unwrap_or(path);
    base.set_path(&format!("{prefix}/v1/messages"));
    base
}

/// `prefix` and the key, as the value of a header.
pub(super) fn key_header(prefix: &str, key: &str) -> Result<HeaderValue, ClientError> {
    if !key.is_ascii() {
        return Err(ClientError::InvalidKey);
    }
    sensitive(&format!("{prefix}{key}")).ok_or(ClientError::InvalidKey)
}

pub(super) fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// `None` if it is unset or blank.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
