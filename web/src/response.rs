//! The responses: a stream, JSON, or a refusal.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Response, StatusCode};
use http_body::Frame;
use tokio::sync::mpsc;
use toolwright::StoreError;

/// The body of a response from [`UseChat`](crate::UseChat).
#[derive(Debug)]
pub struct Body(mpsc::Receiver<Bytes>);

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(context).map(|bytes| Some(Ok(Frame::data(bytes?))))
    }
}

pub(crate) enum Refusal {
    /// With a text for the user.
    User(StatusCode, String),
    Store(StoreError),
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self::User(status, text.into())
    }

    pub(crate) fn bad_request(text: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, text)
    }

    pub(crate) fn conflict(text: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, text)
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        if error.is_busy() {
            return Self::conflict("The agent is still at work in this chat. Stop it, or try again soon.");
        }
        Self::Store(error)
    }
}

pub(crate) fn text(status: StatusCode, text: String) -> Response<Body> {
    whole(status, "text/plain; charset=utf-8", text)
}

pub(crate) fn no_content() -> Response<Body> {
    text(StatusCode::NO_CONTENT, String::new())
}

pub(crate) fn json(json: String) -> Response<Body> {
    whole(StatusCode::OK, "application/json", json)
}

/// Server-sent events, and where to write them.
pub(crate) fn stream() -> (mpsc::Sender<Bytes>, Response<Body>) {
    let (sender, mut response) = start(StatusCode::OK, "text/event-stream");
    response.headers_mut().insert("x-vercel-ai-ui-message-stream", HeaderValue::from_static("v1"));
    // Without this, nginx holds the events back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    (sender, response)
}

fn whole(status: StatusCode, content_type: &'static str, text: String) -> Response<Body> {
    let (sender, response) = start(status, content_type);
    if !text.is_empty() {
        // A new channel has room for one.
        let _ = sender.try_send(text.into());
    }
    response
}

fn start(status: StatusCode, content_type: &'static str) -> (mpsc::Sender<Bytes>, Response<Body>) {
    let (sender, receiver) = mpsc::channel(1);
    let mut response = Response::new(Body(receiver));
    *response.status_mut() = status;
    for (name, value) in
        [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")]
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    (sender, response)
}
