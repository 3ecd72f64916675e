//! The trait, and the request that it carries.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::error::TransportError;
use crate::wire::anthropic::body::model_of;
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::profile::Profile;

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
    /// Sends the request and returns the whole reply, put together if it was streamed.
    ///
    /// # Errors
    ///
    /// If there is no complete reply. Retrying after a 429, a 5xx or a lost connection is the transport's job.
    /// The runner sends again only after a refusal that it may be able to mend.
    fn send(&self, request: Request<'_>) -> impl Future<Output = Result<Value, TransportError>> + Send;

    /// Whether a runner asks for prompt caching when [`cache`](crate::Runner::cache) is not set. Only
    /// `Client` says so by itself. A transport that wraps another should pass the answer on.
    fn caches_by_default(&self) -> bool {
        false
    }

    /// What this model can do over this transport. A transport that wraps another should pass the answer on.
    fn profile(&self, model: &str) -> Profile {
        Profile::for_model(model)
    }
}

/// One request, for a [`Transport`] to send.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    body: &'a Value,
    betas: &'a [String],
    on_text: &'a (dyn Fn(&str) + Sync),
    on_notice: &'a (dyn Fn(Notice<'_>) + Sync),
}

/// What a transport tells the runner, beside text.
pub(crate) enum Notice<'a> {
    Piece(Piece<'a>),
    Usage(&'a Value),
    /// The request goes to this model in place of its own.
    Model(&'a str),
    Retry(&'a TransportError, Duration),
}

impl<'a> Request<'a> {
    /// A request of your own, for using a transport without a runner.
    pub fn new(body: &'a Value, betas: &'a [String]) -> Self {
        Self { body, betas, on_text: &|_| {}, on_notice: &|_| {} }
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

    /// Passes on the `usage` of a try that gave no reply, such as a stream that broke, so that the
    /// run counts it. The usage of the reply itself needs no call.
    pub fn report_usage(&self, usage: &Value) {
        (self.on_notice)(Notice::Usage(usage));
    }

    /// Passes on a piece of the model's thinking, as [`emit_text`](Self::emit_text) does for text.
    pub fn emit_thinking(&self, thinking: &str) {
        self.emit(Piece::Thinking(thinking));
    }

    /// Passes on a piece of the JSON input of the call with this id and name.
    pub fn emit_input(&self, id: &str, name: &str, json: &str) {
        self.emit(Piece::Input { id, name, json });
    }

    /// Says that a try has failed, and that the next follows after `delay`.
    pub fn report_retry(&self, error: &TransportError, delay: Duration) {
        (self.on_notice)(Notice::Retry(error, delay));
    }

    /// The same request with another body, for a transport that wraps another. All that it emits still arrives.
    ///
    /// If the body names another model, a runner shares nothing that it learns from the answer with other chats.
    #[must_use]
    pub fn with_body(self, body: &'a Value) -> Self {
        if let Some(model) = model_of(body).filter(|model| Some(*model) != model_of(self.body)) {
            (self.on_notice)(Notice::Model(model));
        }
        Self { body, ..self }
    }

    pub(crate) fn emit(&self, piece: Piece<'_>) {
        match piece {
            Piece::Text(text) => self.emit_text(text),
            _ => (self.on_notice)(Notice::Piece(piece)),
        }
    }

    #[cfg(feature = "__internal")]
    pub(crate) fn notify(&self, notice: Notice<'_>) {
        (self.on_notice)(notice);
    }

    pub(crate) fn on_notice(self, on_notice: &'a (dyn Fn(Notice<'_>) + Sync)) -> Self {
        Self { on_notice, ..self }
    }
}

/// Without the body, which may hold an MCP server's token.
impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Request")
            .field("model", &model_of(self.body))
            .field("betas", &self.betas)
            .finish_non_exhaustive()
    }
}
