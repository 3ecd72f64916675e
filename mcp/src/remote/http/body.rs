//! Reads a response's body, within the limit on a message.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use sse_stream::{Sse, SseStream};
use toolwright::serde_json;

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
    let unfinished = Arc::new(AtomicUsize::new(0));
    let (counted, left) = (unfinished.clone(), unfinished.clone());
    let bytes = response.bytes_stream().map_err(reqwest::Error::without_url).take_while(move |chunk| {
        let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
        std::future::ready(counted.fetch_add(length, Ordering::Relaxed) + length <= MAX_MESSAGE_BYTES)
    });
    let events = SseStream::from_bytes_stream(bytes).inspect(move |_| unfinished.store(0, Ordering::Relaxed));
    let last = stream::once(async move {
        let is_too_large = left.load(Ordering::Relaxed) > MAX_MESSAGE_BYTES;
        stream::iter(is_too_large.then(|| Ok(Sse::default().data(to_text(&too_large(id))))))
    });
    made_readable(events.boxed()).chain(last.flatten()).boxed()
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
