//! The client's settings.

use std::fmt;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::{Client, Limits};
use crate::util::error::error_text;

const API_VERSION: &str = "2026-10-21";

/// Settings for a [`Client`]. Needs the feature `client`.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    key: String,
    base_url: String,
    headers: Vec<(String, String)>,
    limits: Limits,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        let limits = Limits {
            max_retries: 2,
            timeout: Duration::from_secs(600),
            connect_timeout: Duration::from_secs(5),
            idle_timeout: Duration::from_secs(300),
            max_reply_bytes: 64 << 20,
        };
        Self { key: String::new(), base_url: "https://api.anthropic.com".into(), headers: Vec::new(), limits }
    }
}

impl ClientBuilder {
    /// Takes the key from `ANTHROPIC_API_KEY` or else `ANTHROPIC_AUTH_TOKEN`, and the base URL from
    /// `ANTHROPIC_BASE_URL`. A variable that is unset or blank changes nothing.
    pub fn env(mut self) -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        self.key = variable("ANTHROPIC_API_KEY").or_else(|| variable("ANTHROPIC_AUTH_TOKEN")).unwrap_or(self.key);
        self.base_url = variable("ANTHROPIC_BASE_URL").unwrap_or(self.base_url);
        self
    }

    /// Sets the API key or token, which is sent as `Authorization: Bearer`.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.key = key.into();
        self
    }

    /// Sets the URL that `/v1/messages` is added to. It may have a path, and a trailing slash.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = url.into();
        self
    }

    /// Sets a header on every request, such as `anthropic-workspace-id`, or replaces one of ours.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets how often a failed request is sent again: twice by default.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.limits.max_retries = retries;
        self
    }

    /// Sets how long one try of a plain request may take: 10 minutes by default. Stream a reply
    /// that may take longer, as one of over 21,000 tokens can.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = timeout;
        self
    }

    /// Sets how long connecting may take: 5 seconds by default.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.limits.connect_timeout = timeout;
        self
    }

    /// Sets how long a reply that has begun, or a stream, may be silent: 5 minutes by default.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.limits.idle_timeout = timeout;
        self
    }

    /// Sets the limit on a reply's body, plain or streamed: 64 MiB by default.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.limits.max_reply_bytes = bytes;
        self
    }

    /// Builds the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If there is no key, or the key, the base URL or a header cannot be used.
    pub fn build(self) -> Result<Client, ClientError> {
        let key = self.key.trim();
        if key.is_empty() {
            return Err(ClientError::MissingKey);
        }
        let mut url = Url::parse(self.base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(ClientError::InvalidBaseUrl)?;
        url.set_path(&format!("{}/v1/messages", url.path().trim_end_matches('/')));

        let mut headers = HeaderMap::new();
        headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
        headers.insert(
            "authorization",
            sensitive(&format!("Bearer {key}")).filter(|_| key.is_ascii()).ok_or(ClientError::InvalidKey)?,
        );
        let mut secrets = vec![key.to_owned()];
        for (name, value) in self.headers {
            let parsed = HeaderName::try_from(&name).ok().zip(sensitive(&value));
            let (name, header) = parsed.ok_or(ClientError::InvalidHeader(name))?;
            secrets.extend((!name.as_str().starts_with("anthropic-")).then_some(value));
            headers.insert(name, header);
        }
        let http = reqwest::Client::builder()
            .user_agent(concat!("toolwright/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(self.limits.connect_timeout)
            .build()
            .map_err(|error| ClientError::Tls(error_text(&error)))?;
        Ok(Client { http, url, secrets, limits: self.limits })
    }
}

fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Without the key, the URL or the headers.
impl fmt::Debug for ClientBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ClientBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// Why a [`Client`] could not be built. Needs the feature `client`.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientError {
    /// No key was given.
    MissingKey,
    /// The key has a character that a header cannot hold.
    InvalidKey,
    /// The base URL is not an http or https URL.
    InvalidBaseUrl,
    /// The header of this name has a character that a header cannot hold.
    InvalidHeader(String),
    /// TLS could not be set up, for this reason.
    Tls(String),
}

impl fmt::Display for ClientError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingKey => formatter.write_str(
                "there is no API key; set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or call `api_key` on the \
                 client's builder",
            ),
            Self::InvalidKey => {
                formatter.write_str("the API key holds a line break or a character outside ASCII; copy it again")
            }
            Self::InvalidBaseUrl => formatter.write_str(
                "the base URL (ANTHROPIC_BASE_URL) is not a URL that starts with http:// or https://; correct it",
            ),
            Self::InvalidHeader(name) => {
                write!(formatter, "the header {name:?} holds a character that HTTP does not allow; remove it")
            }
            Self::Tls(reason) => {
                write!(formatter, "TLS could not be set up; check that the system has root certificates ({reason})")
            }
        }
    }
}

/// The same as `Display`, since a `main` that returns the error prints this.
impl fmt::Debug for ClientError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for ClientError {}
