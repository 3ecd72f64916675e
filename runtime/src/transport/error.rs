//! Why a request got no reply.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use serde_json::Value;
use toolwright_core::BoxError;
use toolwright_core::internal::util::{excerpt, is_blank};

use super::cause::ErrorCause;
use crate::wire::anthropic::errors::{ErrorBody, status_of_type};
use crate::wire::anthropic::refusal::{Cause, Refusal};

/// What kind of [`TransportError`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TransportErrorKind {
    /// The server answered with an error status, or sent an `error` event in a stream.
    Api,
    /// The connection could not be made, or broke.
    Connection,
    /// The reply took too long, or its stream fell silent.
    Timeout,
    /// The reply could not be read, or passed the size limit.
    InvalidReply,
    /// Anything else.
    Other,
}

/// Why a request got no reply.
#[derive(Clone, Debug)]
pub struct TransportError(pub(crate) Box<Details>);

#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub(crate) kind: TransportErrorKind,
    pub(crate) message: String,
    pub(crate) status: Option<u16>,
    pub(crate) error_type: Option<String>,
    pub(crate) error_code: Option<String>,
    pub(crate) request_id: Option<String>,
    pub(crate) details: Option<Value>,
    pub(crate) inner_status: Option<u16>,
    pub(crate) remarks: String,
    pub(crate) cause: Option<ErrorCause>,
    pub(crate) retry_after: Option<Duration>,
    /// Whether another try could end otherwise, where the status does not tell.
    #[cfg(feature = "client")]
    pub(crate) may_pass: Option<bool>,
    pub(crate) source: Option<Arc<dyn Error + Send + Sync>>,
}

impl TransportError {
    /// An error of this kind.
    pub fn new(kind: TransportErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            status: None,
            error_type: None,
            error_code: None,
            request_id: None,
            details: None,
            inner_status: None,
            remarks: String::new(),
            cause: None,
            retry_after: None,
            #[cfg(feature = "client")]
            may_pass: None,
            source: None,
        }))
    }

    /// The error in an HTTP response. A body that is not the API's JSON becomes the message, and
    /// an HTML page gives only its title.
    pub fn api(status: u16, body: &str) -> Self {
        Self::api_with_type(status, body, None)
    }

    /// For a server that gives the error's type in a header.
    pub(crate) fn api_with_type(status: u16, body: &str, error_type: Option<String>) -> Self {
        let mut parts = ErrorBody::read(&serde_json::from_str(body).unwrap_or_default());
        parts.error_type = parts.error_type.or(error_type);
        let mut message = match &parts.message {
            Some(message) => excerpt(message.trim(), 2000),
            None => describe_body(body.trim()),
        };
        if matches!(status, 404 | 405) && parts.error_type.is_none() {
            message.push_str("; this is not the Messages API's answer, so check the base URL");
        }
        let mut error = Self::new(TransportErrorKind::Api, message);
        error.0.details = parts.details;
        error.0.status = Some(status);
        error.0.error_type = parts.error_type;
        error.0.error_code = parts.error_code;
        error.0.request_id = parts.request_id;
        error.0.inner_status = parts.status;
        error.0.remarks = parts.remarks;
        error
    }

    /// Wraps another library's error, which becomes the [`source`](Error::source).
    pub fn other(source: impl Into<BoxError>) -> Self {
        let mut error = Self::new(TransportErrorKind::Other, "the transport failed");
        error.0.source = Some(source.into().into());
        error
    }

    /// Sets the id from the `request-id` header.
    #[must_use]
    pub fn with_request_id(mut self, id: impl Into<String>) -> Self {
        self.0.request_id = Some(id.into());
        self
    }

    /// Sets how long the server asks to wait before another try.
    #[must_use]
    pub fn with_retry_after(mut self, delay: Duration) -> Self {
        self.0.retry_after = Some(delay);
        self
    }

    /// Says why the request failed, so that a runner need not read that from the words.
    ///
    /// ```
    /// use toolwright::{ErrorCause, TransportError};
    ///
    /// let cause = ErrorCause::TooLong { tokens: Some(9000), window: Some(8192) };
    /// assert!(TransportError::other("zu lang").with_cause(cause).is_too_long());
    /// ```
    #[must_use]
    pub fn with_cause(mut self, cause: ErrorCause) -> Self {
        self.0.cause = Some(cause);
        self
    }

    /// What kind of error it is.
    pub fn kind(&self) -> TransportErrorKind {
        self.0.kind
    }

    /// The server's message, or ours.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The HTTP status of an [`Api`](TransportErrorKind::Api) error; 200 for an `error` event.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// The API's `error.type`, such as `overloaded_error`.
    pub fn error_type(&self) -> Option<&str> {
        self.0.error_type.as_deref()
    }

    /// The API's `error.details.error_code`, such as `enforced_spend_limit_reached`.
    pub fn error_code(&self) -> Option<&str> {
        self.0.error_code.as_deref()
    }

    /// The API's `error.details` whole, such as the `paths` of the files that it could not read.
    pub fn details(&self) -> Option<&Value> {
        self.0.details.as_ref()
    }

    /// How long the server asked to wait before another try.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The id to quote to Anthropic's support.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// Why the request failed: what the transport has said, or else what the status and the words tell.
    pub fn error_cause(&self) -> Option<ErrorCause> {
        match self.reading() {
            _ if self.0.cause.is_some() => self.0.cause,
            // No server has spoken.
            Cause::Settings if self.status().is_none() => None,
            cause => ErrorCause::from_reading(&cause),
        }
    }

    /// Whether the request was refused for its length, in tokens or in bytes.
    ///
    /// A [`Runner`](crate::Runner) trims the history and sends again. From a run, it means that the
    /// system prompt, the tools and the latest user message are too long by themselves.
    pub fn is_too_long(&self) -> bool {
        matches!(self.reading(), Cause::TooLong { .. } | Cause::TooManyBytes)
    }

    pub(crate) fn reading(&self) -> Cause {
        match self.0.cause {
            Some(cause) => cause.to_reading(),
            None if self.is_network_failure() => Cause::Unavailable,
            None => self.refusal().cause(),
        }
    }

    pub(crate) fn refusal(&self) -> Refusal<'_> {
        // An `error` event in a stream has the status of the stream.
        let status = match self.status() {
            Some(200) => self.0.inner_status.unwrap_or_else(|| status_of_type(self.error_type())),
            status => status.unwrap_or(0),
        };
        let source = self.source().map(|source| excerpt(&source.to_string(), 2000)).unwrap_or_default();
        let text = format!("{} {} {source}", self.message(), self.0.remarks);
        Refusal::new(status, &text, self.error_type(), self.details())
    }

    pub(crate) fn is_network_failure(&self) -> bool {
        use io::ErrorKind::*;
        let sources = std::iter::successors(self.source(), |source| (*source).source());
        let mut kinds = sources.filter_map(|source| source.downcast_ref::<io::Error>()).map(io::Error::kind);
        matches!(self.kind(), TransportErrorKind::Connection | TransportErrorKind::Timeout)
            || kinds.any(|kind| {
                matches!(kind, ConnectionRefused | ConnectionReset | ConnectionAborted | BrokenPipe | TimedOut)
                    || matches!(kind, HostUnreachable | NetworkUnreachable | NetworkDown | UnexpectedEof)
            })
    }

    /// Adds the repair to the server's message.
    pub(crate) fn with_hint(mut self, hint: &str) -> Self {
        self.0.message = format!("{}; {hint}", self.0.message.trim_end_matches('.'));
        self
    }
}

impl fmt::Display for TransportError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.error_type().map(|kind| format!(" {kind}")).unwrap_or_default();
        match self.status() {
            Some(200) => write!(
                formatter,
                "the API broke off its reply with{}: ",
                if kind.is_empty() { " an error" } else { &kind }
            )?,
            Some(status) => write!(formatter, "the API answered {status}{kind}: ")?,
            None => {}
        }
        formatter.write_str(self.message())?;
        if let Some(delay) = self.retry_after()
            && delay.as_secs() > 0
        {
            write!(formatter, " (try again in {} s)", delay.as_secs())?;
        }
        self.request_id().map_or(Ok(()), |id| write!(formatter, " (request {id})"))
    }
}

/// A body that is not the API's JSON, in a line.
fn describe_body(body: &str) -> String {
    if is_blank(body) {
        return "the response has no body".into();
    }
    let markup = body.trim_start_matches('\u{feff}');
    if !markup.starts_with('<') {
        return excerpt(body, 2000);
    }
    match element_text(markup, "<title").or_else(|| element_text(markup, "<h1")) {
        Some(title) => format!("a page titled \"{}\"", excerpt(&title, 200)),
        None => "a page of markup, probably from a proxy".into(),
    }
}

/// The text that follows the first such tag.
fn element_text(markup: &str, tag: &str) -> Option<String> {
    let start = markup.to_ascii_lowercase().find(tag)?;
    let (_, rest) = markup[start..].split_once('>')?;
    let words: Vec<&str> = rest.split('<').next()?.split_whitespace().collect();
    if words.is_empty() { None } else { Some(words.join(" ")) }
}

impl Error for TransportError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
