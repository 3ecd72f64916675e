//! The HTTP client for `POST /v1/messages`.

mod assemble;
mod builder;
mod response;
mod retry;

use std::fmt;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

pub use self::builder::{ClientBuilder, ClientError};
use self::response::{Body, connection_error};
use self::retry::{Failed, Retry};
use crate::transport::{Request, Transport, TransportError, TransportErrorKind};
use crate::util::guard::{sleep, within};
use crate::util::json::elements;

/// A [`Transport`] to the Messages API over HTTP, plain or streamed. Needs the feature `client`,
/// and a tokio runtime.
///
/// It retries as the official SDKs do: twice, on a failed connection, a timeout, 408, 409, 429
/// and 5xx, heeding `retry-after` and `x-should-retry`. A stream that has begun is not retried.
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
    url: reqwest::Url,
    /// What to strike from a server's error, should it echo the request.
    secrets: Vec<String>,
    limits: Limits,
}

#[derive(Clone, Copy, Debug)]
struct Limits {
    max_retries: u32,
    timeout: Duration,
    connect_timeout: Duration,
    idle_timeout: Duration,
    max_reply_bytes: usize,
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

    /// Starts a client with settings of your own.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    async fn attempt(
        &self,
        request: Request<'_>,
        payload: &str,
        redact: &(dyn Fn(&str) -> String + Sync),
    ) -> Result<Value, Failed> {
        let mut post =
            self.http.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(payload.to_owned());
        if !request.betas().is_empty() {
            post = post.header("anthropic-beta", request.betas().join(","));
        }
        let exchange = async {
            let wait = if wants_stream(request) { self.limits.idle_timeout } else { Duration::MAX };
            let response = within(wait, post.send()).await.ok_or_else(|| timed_out(wait))?;
            let response = response.map_err(|error| connection_error(error, &self.url))?;
            let request_id = response.headers().get("request-id").and_then(|id| id.to_str().ok()).map(redact);
            let body = Body::new(response, self.limits, redact);
            body.read(request).await.map_err(|failed| failed.with_request_id(request_id))
        };
        // A stream may run as long as it keeps coming.
        let limit = if wants_stream(request) { Duration::MAX } else { self.limits.timeout };
        within(limit, exchange).await.ok_or_else(|| timed_out(limit))?
    }
}

impl Transport for Client {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let payload = request.body().to_string();
        let tokens =
            elements(&request.body()["mcp_servers"]).iter().filter_map(|server| server["authorization_token"].as_str());
        let secrets: Vec<&str> = self.secrets.iter().map(String::as_str).chain(tokens).collect();
        let redact = |text: &str| redacted(text, &secrets);
        let mut retries = 0;
        loop {
            match self.attempt(request, &payload, &redact).await {
                Ok(reply) => return Ok(reply),
                Err(Failed { error, retry }) => {
                    match retry.delay(retries).filter(|_| retries < self.limits.max_retries) {
                        Some(delay) => sleep(delay).await,
                        None => return Err(error),
                    }
                }
            }
            retries += 1;
        }
    }
}

fn wants_stream(request: Request<'_>) -> bool {
    request.body()["stream"] == true
}

fn timed_out(limit: Duration) -> Failed {
    let message = format!("the server did not answer within {limit:?}; try again, or raise the client's timeout");
    Failed { error: TransportError::new(TransportErrorKind::Timeout, message), retry: Retry::Backoff }
}

/// A placeholder key such as `x` is left, since striking it would garble the message.
fn redacted(text: &str, secrets: &[&str]) -> String {
    secrets
        .iter()
        .filter(|secret| secret.len() >= 8)
        .fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.url.origin().ascii_serialization();
        formatter.debug_struct("Client").field("origin", &origin).field("limits", &self.limits).finish_non_exhaustive()
    }
}
