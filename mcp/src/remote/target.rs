//! Starts a session, with a process or over HTTP.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use process_wrap::tokio::CommandWrap;
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::time::{sleep, timeout};

use super::child::Child;
use super::connection::Connection;
use super::error::{Fault, describe};
use super::handler::Hooks;
use super::http::{HttpClient, Rejection};

/// An older server may leave the newer handshake unanswered.
const PATIENCE_TO_DISCOVER: Duration = Duration::from_secs(10);
/// Before each new try at a server that is busy or starting.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// The toolboxes limit their own calls. With rmcp's 16, one chat's slow calls would hold up all others.
const MAX_OPEN_REQUESTS: usize = 10_000;

pub(super) enum Target {
    Command(Box<CommandWrap>),
    Http(HttpTarget),
}

pub(super) struct HttpTarget {
    pub(super) url: String,
    pub(super) headers: HashMap<HeaderName, HeaderValue>,
    pub(super) client: HttpClient,
}

/// Why a session with a process did not begin.
struct StartFailure {
    reason: String,
    /// The server is there, and may want the other handshake.
    is_refusal: bool,
}

impl Target {
    pub(super) async fn connect(&mut self, hooks: &Hooks) -> Result<Connection, Fault> {
        let command = match self {
            Self::Http(target) => return target.connect(hooks).await.map_err(|error| fault_of(&error)),
            Self::Command(command) => command,
        };
        // A process gets the older handshake first. A newer one refuses it at once, while an older one may exit on the newer.
        match spawn(command, ClientLifecycleMode::Initialize, hooks).await {
            Ok(connection) => Ok(connection),
            Err(first) if first.is_refusal => spawn(command, newer(), hooks).await.map_err(|_| first.reason.into()),
            Err(first) => Err(first.reason.into()),
        }
    }
}

async fn spawn(
    command: &mut CommandWrap,
    lifecycle: ClientLifecycleMode,
    hooks: &Hooks,
) -> Result<Connection, StartFailure> {
    let (mut child, pipes) = Child::spawn(command).map_err(|error| {
        let program = command.command().as_std().get_program();
        let reason = format!("{program:?} could not be started ({error}); check its path and its folder");
        StartFailure { reason, is_refusal: false }
    })?;
    let error = match Connection::open(pipes, lifecycle, hooks).await {
        Ok(connection) => return Ok(connection.with_child(child)),
        Err(error) => error,
    };
    let is_refusal = matches!(error, ClientInitializeError::JsonRpcError(_));
    let ending = if is_refusal { None } else { child.ending(Duration::from_secs(1)).await };
    let reason = match ending {
        Some(status) => format!("it ended before it answered ({status}); its standard error may say why"),
        None => format!("it did not start a session ({}); check that it is an MCP server", describe(&error)),
    };
    Err(StartFailure { reason, is_refusal })
}

impl HttpTarget {
    async fn connect(&self, hooks: &Hooks) -> Result<Connection, ClientInitializeError> {
        let mut discovering = pin!(self.discover(hooks));
        let error = match timeout(PATIENCE_TO_DISCOVER, &mut discovering).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => error,
            // It may as well be a newer server that is slow to start, so both go on.
            Err(_) => {
                let initializing = self.open(ClientLifecycleMode::Initialize, hooks);
                return first_success(discovering, pin!(initializing)).await;
            }
        };
        if !may_be_older(&error) {
            return Err(error);
        }
        self.open(ClientLifecycleMode::Initialize, hooks).await
    }

    async fn discover(&self, hooks: &Hooks) -> Result<Connection, ClientInitializeError> {
        for pause in PAUSES {
            let opened = self.open(newer(), hooks).await;
            let passing = opened.as_ref().err().and_then(rejection_in).filter(|rejection| rejection.is_passing());
            match passing.map(|rejection| rejection.retry_after().unwrap_or(pause)) {
                Some(pause) if pause <= PATIENCE_TO_DISCOVER => sleep(pause).await,
                _ => return opened,
            }
        }
        self.open(newer(), hooks).await
    }

    async fn open(&self, lifecycle: ClientLifecycleMode, hooks: &Hooks) -> Result<Connection, ClientInitializeError> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        config.custom_headers.clone_from(&self.headers);
        config.max_concurrent_requests = MAX_OPEN_REQUESTS;
        Connection::open(StreamableHttpClientTransport::with_client(self.client.clone(), config), lifecycle, hooks)
            .await
    }
}

fn newer() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
}

async fn first_success<T, E>(
    mut first: impl Future<Output = Result<T, E>> + Unpin,
    mut second: impl Future<Output = Result<T, E>> + Unpin,
) -> Result<T, E> {
    tokio::select! {
        ended = &mut first => if ended.is_ok() { ended } else { second.await },
        ended = &mut second => if ended.is_ok() { ended } else { first.await },
    }
}

/// Whether this answer to the newer handshake can have come from a server that has only the older.
fn may_be_older(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::JsonRpcError(error) => {
            ![ErrorCode::HEADER_MISMATCH, ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY].contains(&error.code)
        }
        ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. } => {
            server_supported.iter().any(|version| *version <= ProtocolVersion::LATEST_WITH_INITIALIZE)
        }
        _ => !rejection_in(error).is_some_and(|rejection| rejection.wants_credentials() || rejection.is_passing()),
    }
}

fn rejection_in(error: &ClientInitializeError) -> Option<&Rejection> {
    match error {
        ClientInitializeError::TransportError { error, .. } => Rejection::inside(error),
        _ => None,
    }
}

fn fault_of(error: &ClientInitializeError) -> Fault {
    match (rejection_in(error), error) {
        (Some(rejection), _) => Fault::rejected("it did not start a session", rejection),
        (None, ClientInitializeError::NoCompatibleProtocolVersion { .. }) => {
            format!("it speaks another version of MCP ({error}); update this library or the server").into()
        }
        _ => format!("it did not start a session ({}); check the URL and the headers", describe(error)).into(),
    }
}
