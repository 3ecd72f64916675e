//! Turns the binary frames of Bedrock's InvokeModel stream into server-sent events.
//!
//! A frame is its length, its headers' length, a checksum of those, the headers, the payload and a checksum of all.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use toolwright_core::internal::util::field;

use crate::transport::{TransportError, TransportErrorKind};

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

pub(super) struct Frames {
    /// The start of a frame that is not yet whole.
    pending: Vec<u8>,
}

impl Frames {
    pub(super) fn for_response(response: &Response) -> Option<Self> {
        let content_type = response.headers().get(CONTENT_TYPE)?.as_bytes();
        let is_frames =
            response.status().is_success() && content_type.starts_with(b"application/vnd.amazon.eventstream");
        is_frames.then(|| Self { pending: Vec::new() })
    }

    /// Adds an event to `events` for each frame that `chunk` completes.
    pub(super) fn decode(&mut self, chunk: &[u8], events: &mut Vec<u8>) -> Result<(), TransportError> {
        let damaged =
            || TransportError::new(TransportErrorKind::Connection, "a frame of the stream is damaged; try again");
        self.pending.extend_from_slice(chunk);
        let mut start = 0;
        while let Some(prelude) = self.pending.get(start..start + PRELUDE_BYTES) {
            let length = checked(prelude).and_then(|lengths| number_at(lengths, 0)).ok_or_else(damaged)?;
            let Some(frame) = self.pending[start..].get(..length) else { break };
            if let Some(mut data) = read_frame(frame).ok_or_else(damaged)? {
                // In JSON a line break is only white space, and here it would end the event.
                data.retain(|byte| !matches!(byte, b'\n' | b'\r'));
                events.extend([b"data: ", data.as_slice(), b"\n\n"].concat());
            }
            start += length;
        }
        self.pending.drain(..start);
        Ok(())
    }
}

/// The JSON of the event in a frame, if it holds one. The outer `None` is for damage.
fn read_frame(frame: &[u8]) -> Option<Option<Vec<u8>>> {
    let (headers, payload) = checked(frame)?.get(PRELUDE_BYTES..)?.split_at_checked(number_at(frame, 4)?)?;
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    if header(headers, ":message-type").is_some_and(|kind| kind != "event") {
        let name = header(headers, ":exception-type").or(header(headers, ":error-code")).unwrap_or("error");
        let message = field(&payload, "message")
            .as_str()
            .or(field(&payload, "originalMessage").as_str())
            .or(header(headers, ":error-message"))
            .unwrap_or_default();
        let error = match error_type(name) {
            Some(own) => json!({ "type": own, "message": format!("{name}: {message}") }),
            None => json!({ "type": name, "message": message }),
        };
        return Some(Some(json!({ "type": "error", "error": error }).to_string().into_bytes()));
    }
    match field(&payload, "bytes").as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok().map(Some),
        None => Some(None),
    }
}

/// The API's own type for the same trouble, by which the client decides whether to retry.
fn error_type(exception: &str) -> Option<&'static str> {
    match exception {
        "validationException" => Some("invalid_request_error"),
        "throttlingException" => Some("rate_limit_error"),
        "serviceUnavailableException" => Some("overloaded_error"),
        "internalServerException" | "modelStreamErrorException" => Some("api_error"),
        "modelTimeoutException" => Some("timeout_error"),
        _ => None,
    }
}

/// The bytes before a checksum, if it is theirs.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (covered, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    (crc32fast::hash(covered) == u32::from_be_bytes(*checksum)).then_some(covered)
}

fn number_at(bytes: &[u8], place: usize) -> Option<usize> {
    u32::from_be_bytes(*bytes.get(place..)?.first_chunk()?).try_into().ok()
}

/// Each header is its name's length, its name, a byte for its type, and its value.
fn header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a str> {
    loop {
        let (name_length, rest) = headers.split_first()?;
        let (name, rest) = rest.split_at_checked(usize::from(*name_length))?;
        let (value, rest) = match rest.split_first()? {
            (6 | 7, [high, low, rest @ ..]) => rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())?,
            // Booleans, numbers, times and UUIDs have fixed sizes.
            (kind, rest) => rest.split_at_checked(*[0, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(*kind))?)?,
        };
        if name == wanted.as_bytes() {
            return str::from_utf8(value).ok();
        }
        headers = rest;
    }
}
