//! Reads a response's body, within the limit on a message.

use std::collections::VecDeque;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use sse_stream::{Sse, SseStream};
use toolwright_core::serde_json;

use crate::remote::incoming::{MAX_MESSAGE_BYTES, read_message, too_large};

pub(super) type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

/// It stops once it has more than `limit`.
pub(super) async fn read_at_most(mut response: reqwest::Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The events that answer the request `id`. One that is too large ends them with an error for that request.
pub(super) fn events(response: reqwest::Response, id: RequestId) -> Events {
    let reader = Some(EventReader { response, id, unread: Vec::new(), searched: 0, event_bytes: 0 });
    let lines = stream::unfold(reader, async |reader| {
        let mut reader = reader?;
        let line = reader.next_line().await.transpose()?;
        Some((line, if reader.event_bytes > MAX_MESSAGE_BYTES { None } else { Some(reader) }))
    });
    made_readable(SseStream::from_bytes_stream(lines).boxed())
}

/// The parser fails a whole stream for one line that it does not know, or one byte that is not UTF-8.
struct EventReader {
    response: reqwest::Response,
    id: RequestId,
    unread: Vec<u8>,
    /// How much of that has no line end.
    searched: usize,
    event_bytes: usize,
}

impl EventReader {
    async fn next_line(&mut self) -> reqwest::Result<Option<VecDeque<u8>>> {
        loop {
            if self.event_bytes + self.searched > MAX_MESSAGE_BYTES {
                self.event_bytes = usize::MAX;
                return Ok(Some(format!("\ndata: {}\n\n", to_text(&too_large(self.id.clone()))).into_bytes().into()));
            }
            let Some(end) = self.unread[self.searched..].iter().position(|byte| *byte == b'\n') else {
                self.searched = self.unread.len();
                let Some(chunk) = self.response.chunk().await.map_err(reqwest::Error::without_url)? else {
                    return Ok(None);
                };
                self.unread.extend_from_slice(&chunk);
                continue;
            };
            let bytes: Vec<u8> = self.unread.drain(..=std::mem::take(&mut self.searched) + end).collect();
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim_start_matches('\u{feff}');
            let is_blank = line.trim().is_empty();
            if is_blank || ["data:", "id:", "retry:", "event:"].iter().any(|field| line.starts_with(field)) {
                self.event_bytes = if is_blank { 0 } else { MAX_MESSAGE_BYTES.min(self.event_bytes + bytes.len()) };
                return Ok(Some(line.as_bytes().to_vec().into()));
            }
        }
    }
}

/// Each event's message as rmcp can parse it.
pub(super) fn made_readable(events: Events) -> Events {
    let rewrite = |mut event: Sse| {
        if let Some(message) = event.data.as_ref().and_then(|data| read_message(data.as_bytes())) {
            event.data = Some(to_text(&message));
        }
        event
    };
    events.map_ok(rewrite).boxed()
}

fn to_text(message: &ServerJsonRpcMessage) -> String {
    // It has only strings as keys, so writing it cannot fail.
    serde_json::to_string(message).unwrap_or_default()
}
