//! What went wrong with a server.

use std::error::Error;
use std::fmt;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;

use super::http::Rejection;

/// A server could not be configured, started or listed, or one of its tools was left out. `Display` names the server
/// and the repair, and holds no header's value and no URL but its host.
#[derive(Clone)]
pub struct RemoteError(String);

impl RemoteError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub(super) fn of_server(name: &str, message: &str) -> Self {
        Self(format!("MCP server {name:?}: {message}"))
    }
}

impl fmt::Display for RemoteError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The same as `Display`, since `unwrap` and a `main` that returns the error print this.
impl fmt::Debug for RemoteError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Error for RemoteError {}

/// Why one try at a request failed.
pub(super) struct Fault {
    pub(super) problem: String,
    /// For a sign-in, which may cure it.
    pub(super) rejection: Option<Box<Rejection>>,
}

impl Fault {
    pub(super) fn rejected(what: &str, rejection: &Rejection) -> Self {
        Self {
            problem: format!("{what} ({rejection}); {}", rejection.repair()),
            rejection: Some(Box::new(rejection.clone())),
        }
    }
}

impl From<String> for Fault {
    fn from(problem: String) -> Self {
        Self { problem, rejection: None }
    }
}

/// The error with its causes. rmcp's own words for a transport's error name Rust types, so those are skipped.
pub(super) fn describe(mut error: &(dyn Error + 'static)) -> String {
    if let Some(ClientInitializeError::TransportError { error: transport, .. }) = error.downcast_ref() {
        error = &*transport.error;
    } else if let Some(ServiceError::TransportSend(transport)) = error.downcast_ref() {
        error = &*transport.error;
    }
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| (*cause).source()).take(8) {
        if !text.contains(&cause.to_string()) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
