//! [`Client`] and its builder: the public face of this folder.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use toolwright_core::internal::util::{error_text, sleep, within};

use super::endpoint::{
    API_VERSION, Anthropic, Endpoint, Post, is_local, key_header, messages_url, parse_base_url, sensitive, variable,
};
use super::error::ClientError;
use super::limits::HttpLimits;
use super::redact::redacted;
use super::response::{Body, Errors, connection_error};
use super::retry::{Failed, Retry};
use crate::transport::{Request, Transport, TransportError, TransportErrorKind};
use crate::wire::anthropic::body::{mcp_tokens, wants_stream};
use crate::wire::anthropic::profile::Profile;

/// How long a cloud's credentials may take to come.
const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(60);
/// Of one reply, where a server gives a long one in parts.
const MAX_PARTS: usize = 40;

/// A [`Transport`] to the Messages API over HTTP, plain or streamed. Needs the feature `client`,
/// and a tokio runtime. `OpenAi` and `Gemini` build one that translates for those APIs.
///
/// It retries as the official SDKs do: twice, on a failed connection, a timeout, 408, 409, 429
/// and 5xx, and obeys `retry-after` and `x-should-retry`. A stream is retried until its first text or call.
/// It follows no redirect, and the key appears in no error and no `Debug` output.
///
/// ```no_run
/// # use toolwright::{Client, Runner, Toolbox};
/// let runner = Runner::new(Client::from_env()?, Toolbox::registered()?, "claude-sonnet-5-6").stream(true);
/// # Ok::<(), toolwright::BoxError>(())
/// ```
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    endpoint: Arc<dyn Endpoint>,
    /// What to strike from a server's error, should it echo the request.
    secrets: Vec<String>,
    limits: HttpLimits,
}

impl Client {
    /// A client with the default settings, and the key and base URL of [`ClientBuilder::env`].
    ///
    /// # Errors
    ///
    /// As [`ClientBuilder::build`].
    pub fn from_env() -> Result<Self, ClientError> {
        Self::builder().env().build()
    }

    #[cfg(feature = "__internal")]
    pub(crate) async fn payload(&self, request: Request<'_>) -> Result<String, TransportError> {
        Ok(self.endpoint.prepare(request).await?.payload)
    }

    /// Starts a client with settings of your own.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    async fn send_with_retries(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let mut retries = 0;
        loop {
            let Failed { error, retry } = match self.attempt(request).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            match retry.delay(retries) {
                Some(_) if error.retry_after() > Some(self.limits.max_retry_delay) => return Err(error),
                Some(delay) if retries < self.limits.max_retries => {
                    request.report_retry(&error, delay);
                    sleep(delay).await;
                }
                _ => return Err(self.endpoint.explain(error)),
            }
            retries += 1;
        }
    }

    async fn attempt(&self, request: Request<'_>) -> Result<Value, Failed> {
        let message = "no credentials came within a minute; check the source of the client's tokens";
        let prepared = within(CREDENTIALS_TIMEOUT, self.endpoint.prepare(request)).await;
        let prepared = prepared.unwrap_or_else(|| Err(TransportError::new(TransportErrorKind::Timeout, message)));
        let Post { url, headers, payload, secrets, decoder } = prepared.map_err(Failed::from_body)?;
        let secrets = self.secrets.iter().chain(&secrets).map(String::as_str);
        let secrets: Vec<&str> = secrets.chain(mcp_tokens(request.body())).collect();
        let redact = &|text: &str| redacted(text, &secrets);
        let post = self.http.post(url).header(CONTENT_TYPE, "application/json").headers(headers).body(payload);
        let exchange = async {
            let wait = if wants_stream(request.body()) { self.limits.idle_timeout } else { Duration::MAX };
            let response = within(wait, post.send()).await.ok_or_else(|| timed_out(wait))?;
            let response = response.map_err(|error| connection_error(error, self.endpoint.url()))?;
            let request_id = ["request-id", "x-amzn-requestid", "x-request-id"]
                .iter()
                .find_map(|name| response.headers().get(*name));
            let request_id = request_id.and_then(|id| id.to_str().ok()).map(redact);
            let read = &|error: TransportError, body: &str| self.endpoint.read_error(request, error, body);
            let body = Body::new(response, self.limits, Errors { redact, read });
            body.read(request, decoder).await.map_err(|failed| failed.with_request_id(request_id))
        };
        // A stream may run as long as it keeps coming.
        let limit = if wants_stream(request.body()) { Duration::MAX } else { self.limits.timeout };
        within(limit, pin!(exchange)).await.ok_or_else(|| timed_out(limit))?
    }
}

impl Transport for Client {
    fn caches_by_default(&self) -> bool {
        true
    }

    fn profile(&self, model: &str) -> Profile {
        self.endpoint.profile(model)
    }

    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let mut reply = self.send_with_retries(request).await?;
        for _ in 0..MAX_PARTS {
            let Some(body) = self.endpoint.continuation(request.body(), &reply) else { return Ok(reply) };
            request.report_usage(&reply["usage"]);
            reply = self.send_with_retries(request.with_body(&body)).await?;
        }
        let message = format!("the reply had not ended after {MAX_PARTS} parts; set a lower `max_tokens`");
        Err(TransportError::new(TransportErrorKind::InvalidReply, message))
    }
}

fn timed_out(limit: Duration) -> Failed {
    let message = format!("the server did not answer within {limit:?}; try again, or raise the client's timeout");
    Failed { error: TransportError::new(TransportErrorKind::Timeout, message), retry: Retry::Backoff }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.endpoint.url().origin().ascii_serialization();
        formatter.debug_struct("Client").field("origin", &origin).field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// Settings for a [`Client`]. Needs the feature `client`.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    key: String,
    base_url: String,
    /// Whether the program has chosen the URL, and not the environment.
    has_own_url: bool,
    headers: Vec<(String, String)>,
    limits: HttpLimits,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            key: String::new(),
            base_url: "https://api.anthropic.com".into(),
            has_own_url: false,
            headers: Vec::new(),
            limits: HttpLimits::default(),
        }
    }
}

impl ClientBuilder {
    /// Takes the key from `ANTHROPIC_API_KEY` or else `ANTHROPIC_AUTH_TOKEN`, and the base URL from
    /// `ANTHROPIC_BASE_URL`. A variable that is unset or blank changes nothing.
    pub fn env(mut self) -> Self {
        self.key = variable("ANTHROPIC_API_KEY").or_else(|| variable("ANTHROPIC_AUTH_TOKEN")).unwrap_or(self.key);
        if let Some(url) = variable("ANTHROPIC_BASE_URL") {
            (self.base_url, self.has_own_url) = (url, false);
        }
        self
    }

    /// Sets the API key or token, which is sent as `Authorization: Bearer`.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.key = key.into();
        self
    }

    /// Sets the URL that `/v1/messages` is added to. It may have a path and a trailing slash, and may
    /// already end in `/v1` or `/v1/messages`.
    ///
    /// A server on this machine or on a private network, such as llama.cpp or Ollama, then needs no key.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        (self.base_url, self.has_own_url) = (url.into(), true);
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

    /// Sets the longest wait that a server can ask for before a retry: 60 seconds by default.
    ///
    /// If it asks for more, the request fails at once, and [`TransportError::retry_after`] has the delay.
    pub fn max_retry_delay(mut self, delay: Duration) -> Self {
        self.limits.max_retry_delay = delay;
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
    /// If there is no key for a server that needs one, or the key, the base URL or a header cannot be used.
    pub fn build(self) -> Result<Client, ClientError> {
        let key = self.key.trim();
        let url = parse_base_url(&self.base_url);
        if key.is_empty() && !(self.has_own_url && url.as_ref().is_some_and(is_local)) {
            return Err(ClientError::MissingKey);
        }
        let url = messages_url(url.ok_or(ClientError::InvalidBaseUrl)?);
        let mut headers = HeaderMap::new();
        headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
        if !key.is_empty() {
            headers.insert("authorization", key_header("Bearer ", key)?);
        }
        let secrets = vec![key.to_owned()];
        self.build_for(Anthropic(url), headers, secrets)
    }

    #[cfg(any(feature = "bedrock", feature = "foundry", feature = "vertex"))]
    pub(super) fn with_default_headers(mut self, headers: &[(String, String)]) -> Self {
        self.headers.splice(..0, headers.iter().cloned());
        self
    }

    /// The program's own headers replace those in `headers`.
    pub(super) fn build_for(
        self,
        endpoint: impl Endpoint + 'static,
        mut headers: HeaderMap,
        mut secrets: Vec<String>,
    ) -> Result<Client, ClientError> {
        for (name, value) in self.headers {
            let parsed = HeaderName::try_from(&name).ok().zip(sensitive(&value));
            let (name, header) = parsed.ok_or(ClientError::InvalidHeader(name))?;
            if !name.as_str().starts_with("anthropic-") {
                secrets.push(value);
            }
            headers.insert(name, header);
        }
        let http = reqwest::Client::builder()
            .user_agent(concat!("toolwright/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(self.limits.connect_timeout)
            .build()
            .map_err(|error| ClientError::Tls(error_text(&error)))?;
        Ok(Client { http, endpoint: Arc::new(endpoint), secrets, limits: self.limits })
    }
}

/// Without the key, the URL or the headers.
impl fmt::Debug for ClientBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ClientBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
