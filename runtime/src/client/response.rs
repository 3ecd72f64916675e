//! Reads a response, within the limits on its size and its silence.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, Url};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use super::limits::Limits;
use super::retry::{Failed, Retry};
use crate::transport::{Request, TransportError, TransportErrorKind};
use crate::util::error::error_text;
use crate::util::guard::within;
use crate::util::json::quoted;
use crate::wire::anthropic::body::wants_stream;
use crate::wire::anthropic::errors::is_error;
use crate::wire::anthropic::stream::{Assembler, is_known_event, is_last_event};

pub(super) struct Body<'a> {
    response: Response,
    limits: Limits,
    redact: &'a (dyn Fn(&str) -> String + Sync),
    received: usize,
}

impl<'a> Body<'a> {
    pub(super) fn new(response: Response, limits: Limits, redact: &'a (dyn Fn(&str) -> String + Sync)) -> Self {
        Self { response, limits, redact, received: 0 }
    }

    pub(super) async fn read(mut self, request: Request<'_>) -> Result<Value, Failed> {
        let status = self.response.status();
        if !status.is_success() {
            // The status says enough if the body does not arrive.
            let text = self.text().await.unwrap_or_default();
            let text = if status.is_redirection() {
                "a redirect is not followed, so that the key goes nowhere else; set the base URL to its target"
            } else {
                &text
            };
            let error = TransportError::api(status.as_u16(), &(self.redact)(text));
            return Err(Failed { retry: Retry::from_response(&error, self.response.headers()), error });
        }
        let content_type =
            self.response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if content_type.starts_with("text/event-stream") || wants_stream(request.body()) && content_type.is_empty() {
            // Text may have been shown already, so a second try is the caller's decision.
            return self.events(request).await.map_err(Failed::permanent);
        }
        let text = self.text().await.map_err(|error| match error.kind() {
            TransportErrorKind::InvalidReply => Failed::permanent(error),
            _ => Failed { error, retry: Retry::Backoff },
        })?;
        self.parse(&text).map_err(Failed::permanent)
    }

    /// A reply or an event, unless it is the API's error.
    fn parse(&self, text: &str) -> Result<Value, TransportError> {
        match serde_json::from_str::<Value>(text) {
            Ok(value) if is_error(&value) => Err(TransportError::api(200, &(self.redact)(text))),
            Ok(value) => Ok(value),
            Err(error) => Err(invalid_reply(format!(
                "the reply is not JSON ({error}), and starts {}; check the base URL",
                quoted(&(self.redact)(text))
            ))),
        }
    }

    async fn text(&mut self) -> Result<String, TransportError> {
        let mut bytes: Vec<u8> = Vec::new();
        while self.append_chunk(&mut bytes).await? {}
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    async fn events(&mut self, request: Request<'_>) -> Result<Value, TransportError> {
        let mut decoder = SseDecoder::with_limit(std::num::NonZeroUsize::MAX);
        let mut assembler = Assembler::default();
        let cut = || {
            TransportError::new(
                TransportErrorKind::Connection,
                "the stream ended before its `message_stop`, so the reply is incomplete; try again",
            )
        };
        let mut is_open = true;
        while is_open {
            let mut chunk: Vec<u8> = Vec::new();
            is_open = self.append_chunk(&mut chunk).await?;
            // Some servers leave out the blank line after the last event.
            let mut rest: &[u8] = if is_open { &chunk } else { b"\n\n" };
            while let Some(event) = decoder.next(&mut rest) {
                let Ok(SseEvent::Message(event)) = event else { continue };
                let event = match self.parse(&event.data) {
                    Ok(event) => event,
                    Err(error) if error.kind() == TransportErrorKind::Api => return Err(error),
                    Err(_) if !is_open => return Err(cut()),
                    Err(error) if is_known_event(&event.event) => return Err(error),
                    Err(_) => continue,
                };
                if is_last_event(&event) {
                    return assembler.finish().map_err(invalid_reply);
                }
                assembler.apply(event, &|text| request.emit_text(text)).map_err(invalid_reply)?;
            }
        }
        Err(cut())
    }

    /// Gives `false` at the end of the body.
    async fn append_chunk(&mut self, bytes: &mut Vec<u8>) -> Result<bool, TransportError> {
        let Limits { idle_timeout, max_reply_bytes, .. } = self.limits;
        let silent = || {
            TransportError::new(
                TransportErrorKind::Timeout,
                format!("the reply was silent for {idle_timeout:?}; try again, or raise the client's `idle_timeout`"),
            )
        };
        let chunk = within(idle_timeout, self.response.chunk()).await.ok_or_else(silent)?;
        let Some(chunk) = chunk.map_err(|error| connection_error(error, self.response.url()).error)? else {
            return Ok(false);
        };
        self.received = self.received.saturating_add(chunk.len());
        if self.received > max_reply_bytes {
            return Err(invalid_reply(format!(
                "the reply is larger than the limit of {max_reply_bytes} bytes; raise the client's `max_reply_bytes`"
            )));
        }
        bytes.extend_from_slice(&chunk);
        Ok(true)
    }
}

fn invalid_reply(message: String) -> TransportError {
    TransportError::new(TransportErrorKind::InvalidReply, message)
}

/// Names only the origin: the rest of a URL may hold a secret.
pub(super) fn connection_error(error: reqwest::Error, url: &Url) -> Failed {
    let (kind, retry) = match &error {
        error if error.is_builder() => (TransportErrorKind::Other, Retry::Never),
        error if error.is_timeout() => (TransportErrorKind::Timeout, Retry::Backoff),
        _ => (TransportErrorKind::Connection, Retry::Backoff),
    };
    let message = format!(
        "the connection to {} failed ({}); check the network and the base URL, and try again",
        url.origin().ascii_serialization(),
        error_text(&error.without_url())
    );
    Failed { error: TransportError::new(kind, message), retry }
}
