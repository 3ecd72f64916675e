//! Starts a session, with a process or over HTTP.

use std::collections::HashMap;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use process_wrap::tokio::CommandWrap;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::child::Child;
use super::connection::{Changed, Connection};
use super::error::describe;

/// An older server may leave the newer handshake unanswered.
const PATIENCE_TO_DISCOVER: Duration = Duration::from_secs(10);

pub(super) enum Target {
    Command(Box<CommandWrap>),
    Http { url: String, headers: HashMap<HeaderName, HeaderValue> },
}

/// Why a session did not begin.
struct Failure {
    reason: String,
    /// The server is there, and may want the other handshake.
    is_refusal: bool,
}

impl Target {
    pub(super) async fn connect(&mut self, changed: &Changed) -> Result<Connection, String> {
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        if let Self::Http { .. } = self {
            if let Ok(Ok(connection)) = tokio::time::timeout(PATIENCE_TO_DISCOVER, self.open(newer, changed)).await {
                return Ok(connection);
            }
            return self.open(ClientLifecycleMode::Initialize, changed).await.map_err(|failure| failure.reason);
        }
        // A process gets the older handshake first. A newer one refuses it at once, while an older one may exit on the newer.
        match self.open(ClientLifecycleMode::Initialize, changed).await {
            Ok(connection) => Ok(connection),
            Err(first) if first.is_refusal => self.open(newer, changed).await.map_err(|_| first.reason),
            Err(first) => Err(first.reason),
        }
    }

    async fn open(&mut self, lifecycle: ClientLifecycleMode, changed: &Changed) -> Result<Connection, Failure> {
        match self {
            Self::Command(command) => {
                let (mut child, pipes) = Child::spawn(command).map_err(|error| {
                    let program = command.command().as_std().get_program();
                    let reason = format!("{program:?} could not be started ({error}); check its path and its folder");
                    Failure { reason, is_refusal: false }
                })?;
                let error = match Connection::open(pipes, lifecycle, changed).await {
                    Ok(connection) => return Ok(connection.with_child(child)),
                    Err(error) => error,
                };
                let is_refusal = matches!(error, ClientInitializeError::JsonRpcError(_));
                let ending = if is_refusal { None } else { child.ending(Duration::from_secs(1)).await };
                let reason = match ending {
                    Some(status) => format!("it ended before it answered ({status}); its standard error may say why"),
                    None => {
                        format!("it did not start a session ({}); check that it is an MCP server", describe(&error))
                    }
                };
                Err(Failure { reason, is_refusal })
            }
            Self::Http { url, headers } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                config.custom_headers.clone_from(headers);
                let opened = Connection::open(StreamableHttpClientTransport::from_config(config), lifecycle, changed);
                opened.await.map_err(|error| Failure {
                    reason: format!("it did not start a session ({}); check the URL and the headers", describe(&error)),
                    is_refusal: true,
                })
            }
        }
    }
}
