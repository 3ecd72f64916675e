//! Reads a response, within the limits on its size and its silence.

use std::ops::ControlFlow;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, Url};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use toolwright_core::internal::util::{error_text, excerpt, quoted, within};
use toolwright_core::internal::wire::is_error;

use super::limits::HttpLimits;
use super::retry::{Failed, Retry, asked_delay};
use super::surrogates;
use crate::transport::{Request, TransportError, TransportErrorKind};
use crate::wire::anthropic::stream::with_event_name;
use crate::wire::decoder::{Decoder, Fault};

/// Enough to tell a stream from JSON, after a byte order mark.
const SNIFFED_BYTES: usize = 9;
/// How much of an error's body is searched for secrets, and so how much is used.
const MAX_ERROR_CHARS: usize = 100_000;
const END_MARK: &str = "[DONE]";

/// What becomes of the server's words.
#[derive(Clone, Copy)]
pub(super) struct Errors<'a> {
    pub(super) redact: &'a (dyn Fn(&str) -> String + Sync),
    /// It gets the error and its body.
    pub(super) read: &'a (dyn Fn(TransportError, &str) -> TransportError + Sync),
}

pub(super) struct Body<'a> {
    response: Response,
    limits: HttpLimits,
    errors: Errors<'a>,
    received: usize,
    #[cfg(feature = "bedrock")]
    frames: Option<super::frames::Frames>,
}

impl<'a> Body<'a> {
    pub(super) fn new(response: Response, limits: HttpLimits, errors: Errors<'a>) -> Self {
        Self {
            #[cfg(feature = "bedrock")]
            frames: super::frames::Frames::for_response(&response),
            response,
            limits,
            errors,
            received: 0,
        }
    }

    pub(super) async fn read(mut self, request: Request<'_>, decoder: Box<dyn Decoder>) -> Result<Value, Failed> {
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
        let mut reading = Reading { decoder, request, is_done: false };
        let reply = if starts_as_stream || is_labelled_stream && !opening.starts_with('{') {
            self.stream(start, &mut *reading.decoder, request).await
        } else {
            self.whole(start, &mut *reading.decoder).await.map_err(Failed::from_body)
        };
        reading.is_done = reply.is_ok();
        reply
    }

    async fn whole(&mut self, start: Vec<u8>, decoder: &mut dyn Decoder) -> Result<Value, TransportError> {
        let text = self.text(start).await?;
        let json = &surrogates::without_halves(text.trim_start_matches('\u{feff}'));
        decoder.read_whole(self.parse(json)?, json).map_err(|fault| self.error_of(fault))
    }

    fn error_of(&self, fault: Fault) -> TransportError {
        match fault {
            Fault::Api(body) => self.api_error(200, &body.to_string()),
            Fault::Unreadable(reason) => invalid_reply((self.errors.redact)(&reason)),
        }
    }

    fn api_error(&self, status: u16, text: &str) -> TransportError {
        // AWS writes `ValidationException:http://internal.amazon.com/..`.
        let header = self.response.headers().get("x-amzn-errortype").and_then(|value| value.to_str().ok());
        let error_type =
            header.and_then(|value| value.split(':').next()).map(|name| excerpt(&(self.errors.redact)(name), 200));
        let text = (self.errors.redact)(&excerpt(text, MAX_ERROR_CHARS));
        let text = surrogates::without_halves(&text);
        let mut error = TransportError::api_with_type(status, &text, error_type);
        if status != 200 {
            error.0.retry_after = asked_delay(self.response.headers());
        }
        (self.errors.read)(error, &text)
    }

    async fn stream(
        &mut self,
        start: Vec<u8>,
        decoder: &mut dyn Decoder,
        request: Request<'_>,
    ) -> Result<Value, Failed> {
        let read = self.events(start, decoder, request).await;
        let has_begun = decoder.has_begun();
        let finish = |()| decoder.finish(&|piece| request.emit(piece)).map_err(|fault| self.error_of(fault));
        // Once the answer has begun, some of it may have been shown, so a second try is the caller's decision.
        read.and_then(finish).map_err(if has_begun { Failed::permanent } else { Failed::from_body })
    }

    /// A reply or an event, unless it is the API's error.
    fn parse(&self, text: &str) -> Result<Value, TransportError> {
        match serde_json::from_str::<Value>(text) {
            Ok(value) if is_error(&value) => Err(self.api_error(200, text)),
            Ok(value) => Ok(value),
            Err(error) => Err(invalid_reply(format!(
                "the reply is not JSON ({error}), and starts {}; check the base URL",
                quoted(&(self.errors.redact)(&excerpt(text, MAX_ERROR_CHARS)))
            ))),
        }
    }

    async fn text(&mut self, mut bytes: Vec<u8>) -> Result<String, TransportError> {
        while self.append_chunk(&mut bytes).await? {}
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Gives the events to `decoder`, up to the end of the reply. `chunk` is what has been read already.
    async fn events(
        &mut self,
        mut chunk: Vec<u8>,
        decoder: &mut dyn Decoder,
        request: Request<'_>,
    ) -> Result<(), TransportError> {
        let mut events = SseDecoder::with_limit(std::num::NonZeroUsize::MAX);
        let mut is_open = true;
        // An event that waits for the rest of its last character.
        let mut held: Option<(String, String)> = None;
        loop {
            // Some servers leave out the blank line after the last event.
            let mut rest: &[u8] = if is_open { &chunk } else { b"\n\n" };
            while let Some(event) = events.next(&mut rest) {
                let Ok(SseEvent::Message(event)) = event else { continue };
                let (name, mut data) = (event.event.to_string(), event.data.to_string());
                if let Some((earlier_name, mut earlier)) = held.take() {
                    surrogates::join(&mut earlier, &mut data);
                    if self.event(&earlier_name, &earlier, is_open, decoder, request)?.is_break() {
                        return Ok(());
                    }
                }
                if surrogates::ends_in_half(&data) && data.contains("_delta") {
                    held = Some((name, data));
                } else if self.event(&name, &data, is_open, decoder, request)?.is_break() {
                    return Ok(());
                }
            }
            if !is_open && decoder.is_complete(false) {
                return Ok(());
            } else if !is_open {
                return Err(TransportError::new(
                    TransportErrorKind::Connection,
                    "the stream ended before its last event, such as `message_stop`, so the reply may be incomplete; try again",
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
        decoder: &mut dyn Decoder,
        request: Request<'_>,
    ) -> Result<ControlFlow<()>, TransportError> {
        if json.trim() == END_MARK {
            return Ok(if decoder.is_complete(true) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
        }
        let json = &surrogates::without_halves(json);
        let data = match self.parse(json) {
            Ok(data) => with_event_name(data, name),
            Err(error) if error.kind() == TransportErrorKind::Api => return Err(error),
            Err(error) if is_open && decoder.needs_event(name) => return Err(error),
            Err(_) => return Ok(ControlFlow::Continue(())),
        };
        if is_error(&data) {
            return Err(self.api_error(200, json));
        }
        decoder.read_event(data, json, &|piece| request.emit(piece)).map_err(|fault| self.error_of(fault))
    }

    /// Returns `false` at the end of the body.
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
struct Reading<'a> {
    decoder: Box<dyn Decoder>,
    request: Request<'a>,
    is_done: bool,
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        let usage = self.decoder.usage();
        if !self.is_done && usage.is_object() {
            self.request.report_usage(&usage);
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
