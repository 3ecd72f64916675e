//! What carries a request to the model, and how that can fail.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::BoxError;
use crate::json::{excerpt, is_blank};

/// Carries one Messages API request to the model: over HTTP, to Bedrock, or through another crate.
///
/// ```
/// use toolwright::{Request, Transport, TransportError, serde_json::Value};
/// # async fn post(_: &Value, _: &[String]) -> std::io::Result<(u16, String)> { Ok((529, String::new())) }
///
/// struct Gateway;
///
/// impl Transport for Gateway {
///     async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
///         match post(request.body(), request.betas()).await.map_err(TransportError::other)? {
///             (200, body) => toolwright::serde_json::from_str(&body).map_err(TransportError::other),
///             (status, body) => Err(TransportError::api(status, &body)),
///         }
///     }
/// }
/// ```
pub trait Transport: Send + Sync {
    /// Sends the request and gives the whole reply, put together if it was streamed.
    ///
    /// # Errors
    ///
    /// If there is no complete reply. The runner does not retry; a transport may.
    fn send(&self, request: Request<'_>) -> impl Future<Output = Result<Value, TransportError>> + Send;
}

/// One request, for a [`Transport`] to send.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    body: &'a Value,
    betas: &'a [String],
    on_text: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Request<'a> {
    /// A request of your own, for using a transport without a runner.
    pub fn new(body: &'a Value, betas: &'a [String]) -> Self {
        Self { body, betas, on_text: &|_| {} }
    }

    /// Sets what receives the reply's text while it streams.
    #[must_use]
    pub fn on_text(self, on_text: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { on_text, ..self }
    }

    /// The JSON body. It asks for streaming with `"stream": true`.
    pub fn body(&self) -> &'a Value {
        self.body
    }

    /// The values for the `anthropic-beta` header.
    pub fn betas(&self) -> &'a [String] {
        self.betas
    }

    /// Passes on a piece of the reply's text as it arrives. If a transport never calls this, the
    /// runner reports the text once the reply is whole.
    pub fn emit_text(&self, text: &str) {
        (self.on_text)(text);
    }
}

/// Without the body, which may hold an MCP server's token.
impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Request")
            .field("model", &self.body["model"].as_str())
            .field("betas", &self.betas)
            .finish_non_exhaustive()
    }
}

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
pub struct TransportError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: TransportErrorKind,
    message: String,
    status: Option<u16>,
    error_type: Option<String>,
    error_code: Option<String>,
    request_id: Option<String>,
    source: Option<Arc<dyn Error + Send + Sync>>,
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
            source: None,
        }))
    }

    /// The error in an HTTP response. A body that is not the API's JSON becomes the message.
    pub fn api(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let text = |value: &Value| value.as_str().map(|text| excerpt(text, 200));
        let message = json["error"]["message"].as_str().or(json["message"].as_str()).unwrap_or(body).trim();
        let mut error = Self::new(
            TransportErrorKind::Api,
            if is_blank(message) { "the response has no body".into() } else { excerpt(message, 2000) },
        );
        error.0.status = Some(status);
        error.0.error_type = text(&json["error"]["type"]);
        error.0.error_code = text(&json["error"]["details"]["error_code"]);
        error.0.request_id = text(&json["request_id"]);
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

    /// The id to quote to Anthropic's support.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }
}

impl fmt::Display for TransportError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status() {
            let kind = self.error_type().map(|kind| format!(" {kind}")).unwrap_or_default();
            write!(formatter, "the API answered {status}{kind}: ")?;
        }
        formatter.write_str(self.message())?;
        self.request_id().map_or(Ok(()), |id| write!(formatter, " (request {id})"))
    }
}

impl Error for TransportError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
