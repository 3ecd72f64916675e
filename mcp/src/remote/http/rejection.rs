//! An HTTP request that got no answer from the server's MCP code.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use toolwright_core::serde_json::{self, Value};

use super::body::read_at_most;
use super::session::{is_about_session, names_session};
use crate::remote::incoming::error_in;
use crate::remote::secrets::Secrets;

const MAX_BODY_BYTES: usize = 64 << 10;

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

#[derive(Clone, Debug, Default)]
pub(in crate::remote) struct Rejection {
    /// `None` if the request was not sent, for want of a token.
    pub(in crate::remote) status: Option<StatusCode>,
    /// The JSON-RPC error in the body.
    pub(in crate::remote) error: Option<ErrorData>,
    /// Whether that error names a request, so that the server has read it.
    has_id: bool,
    words: String,
    retry_after: Option<String>,
    /// The `WWW-Authenticate` header.
    pub(in crate::remote) challenge: Option<String>,
    /// How many sign-ins there had been when the request was sent.
    pub(super) sign_ins: u64,
}

impl Rejection {
    pub(super) async fn read(response: reqwest::Response, secrets: &Secrets) -> Self {
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, retry_after, challenge) = (response.status(), header(RETRY_AFTER), header(WWW_AUTHENTICATE));
        let body = read_at_most(response, MAX_BODY_BYTES).await.unwrap_or_default();
        let text = secrets.redact(&String::from_utf8_lossy(&body));
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        let error = if json["error"]["code"].is_i64() { error_in(&json) } else { None };
        let words = error.as_ref().map_or(text.trim(), |error| &error.message).chars().take(500).collect();
        let has_id = error.is_some() && json["id"].is_number();
        Self { status: Some(status), error, has_id, words, retry_after, challenge, sign_ins: 0 }
    }

    pub(super) fn without_token(reason: String) -> Self {
        Self { words: reason, ..Self::default() }
    }

    /// rmcp has no place for an error of ours but inside one of input and output.
    pub(super) fn into_error(self) -> HttpError {
        StreamableHttpError::Io(std::io::Error::other(self))
    }

    pub(in crate::remote) fn inside(error: &DynamicTransportError) -> Option<&Self> {
        match error.error.downcast_ref::<HttpError>()? {
            StreamableHttpError::Io(error) => error.get_ref()?.downcast_ref(),
            _ => None,
        }
    }

    /// Whether it is sure that nothing ran.
    pub(in crate::remote) fn is_refusal(&self) -> bool {
        let Some(status) = self.status else { return true };
        match status.as_u16() {
            401 | 403 | 429 => true,
            503 => self.retry_after.is_some(),
            // "See other" follows a request that has worked, and a gateway can fail after it has passed one on.
            303 | 500.. => false,
            _ => self.says_session_is_lost() || self.own_error().is_none_or(|error| comes_before_the_tool(error.code)),
        }
    }

    /// The error with which the server itself has answered this request.
    fn own_error(&self) -> Option<&ErrorData> {
        if self.has_id { self.error.as_ref() } else { None }
    }

    /// Whether the same request may pass in a moment.
    pub(in crate::remote) fn is_passing(&self) -> bool {
        [408, 429, 502, 503, 504].into_iter().any(|status| self.has(status))
    }

    pub(in crate::remote) fn wants_credentials(&self) -> bool {
        self.status.is_none() || self.has(401) || (self.has(403) && self.challenge.is_some())
    }

    /// For a request with a session's id. The protocol says 404, and many servers say 400.
    pub(in crate::remote) fn says_session_is_lost(&self) -> bool {
        if self.is_passing() || self.challenge.is_some() {
            return false;
        }
        match &self.error {
            Some(error) if is_about_session(error) => true,
            _ if self.has_id => false,
            _ if self.has(404) || self.has(410) => true,
            _ => names_session(&self.words) || (self.has(400) && self.words.is_empty()),
        }
    }

    /// A 400 that names no request may be a lost session in words that we do not know.
    pub(in crate::remote) fn may_have_lost_session(&self) -> bool {
        self.says_session_is_lost() || (self.has(400) && !self.has_id)
    }

    pub(in crate::remote) fn retry_after(&self) -> Option<Duration> {
        self.retry_after.as_ref()?.trim().parse().ok().map(Duration::from_secs)
    }

    /// What the reader can do about it.
    pub(in crate::remote) fn repair(&self) -> String {
        match (&self.retry_after, self.retry_after()) {
            (_, Some(wait)) => format!("try again in {} seconds", wait.as_secs()),
            (Some(date), _) => format!("try again after {date:.40}"),
            _ if self.status.is_none() => "try again once that is mended".into(),
            _ if self.wants_credentials() || self.has(403) => {
                "the program must give a token that has this right, with `header`, `token` or `oauth`".into()
            }
            _ if self.is_passing() || !self.is_refusal() => "try again later".into(),
            _ => "check the request, the URL and the headers".into(),
        }
    }

    pub(super) fn has(&self, status: u16) -> bool {
        self.status.is_some_and(|own| own == status)
    }
}

/// The codes of JSON-RPC and of MCP for a request that is not valid.
fn comes_before_the_tool(code: ErrorCode) -> bool {
    matches!(code.0, -32700 | -32602..=-32600 | -32022..=-32020)
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) if self.words.is_empty() => write!(formatter, "HTTP {status}"),
            Some(status) => write!(formatter, "HTTP {status}: {}", self.words),
            None => write!(formatter, "no token could be had: {}", self.words),
        }
    }
}

impl Error for Rejection {}
