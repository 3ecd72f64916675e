//! Reads a response, within the limits on its size and its silence.

use std::ops::ControlFlow;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, Url};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use toolwright_core::internal::util::{error_text, excerpt, quoted, within};
use toolwright_core::internal::wire::is_error;

use super::limits::HttpLimits;
use super::retry::{Failed, Retry};
use super::surrogates;
use crate::transport::{Request, TransportError, TransportErrorKind};
use crate::wire::anthropic::lossy::keep_written_inputs;
use crate::wire::anthropic::stream::{Assembler, is_known_event, is_last_event, with_event_name};

/// Enough to tell a stream from JSON, after a byte order mark.
const SNIFFED_BYTES: usize = 9;
/// How much of an error's body is searched for secrets, and so how much is used.
const MAX_ERROR_CHARS: usize = 100_000;
/// How gateways that translate from other APIs end a stream.
const OTHER_END_MARK: &str = "[DONE]";

pub(super) struct Body<'a> {
    response: Response,
    limits: HttpLimits,
    redact: &'a (dyn Fn(&str) -> String + Sync),
    received: usize,
    #[cfg(feature = "bedrock")]
    frames: Option<super::frames::Frames>,
}

impl<'a> Body<'a> {
    pub(super) fn new(response: Response, limits: HttpLimits, redact: &'a (dyn Fn(&str) -> String + Sync)) -> Self {
        Self {
            #[cfg(feature = "bedrock")]
            frames: super::frames::Frames::for_response(&response),
            response,
            limits,
            redact,
            received: 0,
        }
    }

    pub(super) async fn read(mut self, request: Request<'_>) -> Result<Value, Failed> {
        let status = self.response.status();
        if !status.is_success() {
            // The status says enough if the body does not arrive.
            let text = self.text(Vec::new()).await.unwrap_or_default();
            let text = if status.is_redirection() {
                "a redirect is not followed, so that the key goes nowhere else; set the base URL to its target"
            } else {
                &text
            };
            return Err(Failed::from_response(self.api_error(status.as_u16(), text), self.response.headers()));
        }
        let content_type =
            self.response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_labelled_stream = content_type.to_ascii_lowercase().starts_with("text/event-stream");
        // A gateway may label a stream as anything, or answer a request for one with plain JSON.
        let mut start: Vec<u8> = Vec::new();
        while start.trim_ascii().len() < SNIFFED_BYTES
            && self.append_chunk(&mut start).await.map_err(Failed::from_body)?
        {}
        let opening = String::from_utf8_lossy(&start[..start.len().min(1024)]);
        let opening = opening.trim_start_matches('\u{feff}').trim_start();
        let starts_as_stream = ["event:", "data:", "id:", "retry:", ":"].iter().any(|field| opening.starts_with(field));
        if starts_as_stream || is_labelled_stream && !opening.starts_with('{') {
            return self.stream(start, request).await;
        }
        let text = self.text(start).await.map_err(Failed::from_body)?;
        let json = &surrogates::without_halves(text.trim_start_matches('\u{feff}'));
        let mut reply = self.parse(json).map_err(Failed::from_body)?;
        keep_written_inputs(&mut reply, json);
        Ok(reply)
    }

    fn api_error(&self, status: u16, text: &str) -> TransportError {
        // AWS writes `ValidationException:http://internal.amazon.com/..`.
        let header = self.response.headers().get("x-amzn-errortype").and_then(|value| value.to_str().ok());
        let error_type =
            header.and_then(|value| value.split(':').next()).map(|name| excerpt(&(self.redact)(name), 200));
        let text = (self.redact)(&excerpt(text, MAX_ERROR_CHARS));
        TransportError::api_with_type(status, &surrogates::without_halves(&text), error_type)
    }

    async fn stream(&mut self, start: Vec<u8>, request: Request<'_>) -> Result<Value, Failed> {
        let mut stream = Unfinished { assembler: Assembler::default(), request };
        let Err(error) = self.events(start, &mut stream.assembler, request).await else {
            let assembler = std::mem::take(&mut stream.assembler);
            return assembler.finish().map_err(|reason| Failed::permanent(invalid_reply(reason)));
        };
        // Once the answer has begun, some of it may have been shown, so a second try is the caller's decision.
        Err(if stream.assembler.has_begun() { Failed::permanent(error) } else { Failed::from_body(error) })
    }

    /// A reply or an event, unless it is the API's error.
    fn parse(&self, text: &str) -> Result<Value, TransportError> {
        match serde_json::from_str::<Value>(text) {
            Ok(value) if is_error(&value) => Err(self.api_error(200, text)),
            Ok(value) => Ok(value),
            Err(error) => Err(invalid_reply(format!(
                "the reply is not JSON ({error}), and starts {}; check the base URL",
                quoted(&(self.redact)(&excerpt(text, MAX_ERROR_CHARS)))
            ))),
        }
    }

    async fn text(&mut self, mut bytes: Vec<u8>) -> Result<String, TransportError> {
        while self.append_chunk(&mut bytes).await? {}
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Gives the events to `assembler`, up to the end of the reply. `chunk` is what has been read already.
    async fn events(
        &mut self,
        mut chunk: Vec<u8>,
        assembler: &mut Assembler,
        request: Request<'_>,
    ) -> Result<(), TransportError> {
        let mut decoder = SseDecoder::with_limit(std::num::NonZeroUsize::MAX);
        let mut is_open = true;
        // An event that waits for the rest of its last character.
        let mut held: Option<(String, String)> = None;
        loop {
            // Some servers leave out the blank line after the last event.
            let mut rest: &[u8] = if is_open { &chunk } else { b"\n\n" };
            while let Some(event) = decoder.next(&mut rest) {
                let Ok(SseEvent::Message(event)) = event else { continue };
                let (name, mut data) = (event.event.to_string(), event.data.to_string());
                if let Some((earlier_name, mut earlier)) = held.take() {
                    surrogates::join(&mut earlier, &mut data);
                    if self.event(&earlier_name, &earlier, is_open, assembler, request)?.is_break() {
                        return Ok(());
                    }
                }
                if surrogates::ends_in_half(&data) && data.contains("_delta") {
                    held = Some((name, data));
                } else if self.event(&name, &data, is_open, assembler, request)?.is_break() {
                    return Ok(());
                }
            }
            if !is_open {
                return Err(TransportError::new(
                    TransportErrorKind::Connection,
                    "the stream ended before its `message_stop`, so the reply may be incomplete; try again",
                ));
            }
            chunk.clear();
            is_open = self.append_chunk(&mut chunk).await?;
        }
    }

    /// Breaks at the end of the reply.
    fn event(
        &self,
        name: &str,
        json: &str,
        is_open: bool,
        assembler: &mut Assembler,
        request: Request<'_>,
    ) -> Result<ControlFlow<()>, TransportError> {
        if json.trim() == OTHER_END_MARK && assembler.has_stop_reason() {
            return Ok(ControlFlow::Break(()));
        }
        let json = &surrogates::without_halves(json);
        let data = match self.parse(json) {
            Ok(data) => with_event_name(data, name),
            Err(error) if error.kind() == TransportErrorKind::Api => return Err(error),
            Err(error) if is_open && is_known_event(name) => return Err(error),
            Err(_) => return Ok(ControlFlow::Continue(())),
        };
        if is_error(&data) {
            return Err(self.api_error(200, json));
        }
        if is_last_event(&data) {
            return Ok(ControlFlow::Break(()));
        }
        assembler.apply(data, json, &|piece| request.emit(piece)).map_err(invalid_reply)?;
        Ok(ControlFlow::Continue(()))
    }

    /// Gives `false` at the end of the body.
    async fn append_chunk(&mut self, bytes: &mut Vec<u8>) -> Result<bool, TransportError> {
        let HttpLimits { idle_timeout, max_reply_bytes, .. } = self.limits;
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
        #[cfg(feature = "bedrock")]
        if let Some(frames) = &mut self.frames {
            return frames.decode(&chunk, bytes).map(|()| true);
        }
        bytes.extend_from_slice(&chunk);
        Ok(true)
    }
}

/// The tokens of a reply that breaks or is dropped are paid for too.
struct Unfinished<'a> {
    assembler: Assembler,
    request: Request<'a>,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if self.assembler.usage().is_object() {
            self.request.report_usage(self.assembler.usage());
        }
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
