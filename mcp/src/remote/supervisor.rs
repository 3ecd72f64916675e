//! Keeps a connection to one server, and makes a new one when that is lost.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::CallToolRequestParams;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use toolwright::serde_json::Value;

use super::child::prepare;
use super::config::RemoteConfig;
use super::connection::{Changed, Connection};
use super::endpoint::Endpoint;
use super::error::{RemoteError, describe};
use super::incoming::UNREADABLE;
use super::target::Target;

const UNKNOWN_EFFECT: &str = "The call's effect is unknown: check before you call it again";

pub(super) struct Supervisor {
    pub(super) name: String,
    pub(super) changed: Changed,
    /// The sessions' tasks live there, whichever executor runs the toolbox.
    runtime: Handle,
    secrets: Vec<String>,
    start_timeout: Duration,
    call_timeout: Duration,
    slot: Arc<tokio::sync::Mutex<Slot>>,
    starting: Mutex<Option<AbortHandle>>,
}

struct Slot {
    target: Target,
    connection: Option<Arc<Connection>>,
    is_closed: bool,
}

impl Supervisor {
    pub(super) fn new(config: RemoteConfig) -> Result<Self, RemoteError> {
        let RemoteConfig { name, endpoint, start_timeout, call_timeout } = config;
        let runtime = Handle::try_current()
            .map_err(|_| RemoteError::of_server(&name, "connecting needs tokio; call it inside `#[tokio::main]`"))?;
        let secrets = endpoint.secrets();
        let target = match endpoint {
            Endpoint::Command(command) => Target::Command(Box::new(prepare(command))),
            Endpoint::Http { url, headers } => Target::Http { url, headers },
            Endpoint::Invalid(reason) => return Err(RemoteError::of_server(&name, &reason)),
        };
        let slot = Arc::new(Slot { target, connection: None, is_closed: false }.into());
        let (changed, starting) = (Changed::new(false), Mutex::new(None));
        Ok(Self { name, changed, runtime, secrets, start_timeout, call_timeout, slot, starting })
    }

    /// The connection that works, or a new one.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, RemoteError> {
        let mut slot = self.slot.clone().lock_owned().await;
        let (changed, limit) = (self.changed.clone(), self.start_timeout);
        // In a task, so that a start still ends when each call that waits for it times out sooner.
        let task = self.runtime.spawn(async move { slot.usable_connection(&changed, limit).await });
        *self.starting.lock().unwrap_or_else(PoisonError::into_inner) = Some(task.abort_handle());
        let connection =
            task.await.unwrap_or_else(|_| Err("the tokio runtime that it was connected in has ended".into()));
        connection.map_err(|reason| self.error(&reason))
    }

    pub(super) async fn list_tools(&self) -> Result<Vec<Value>, RemoteError> {
        let connection = self.connection().await?;
        self.changed.send_replace(false);
        let problem = match self.within(self.start_timeout, connection.list_tools()).await {
            Some(Ok(tools)) => return Ok(tools),
            Some(Err(error)) => {
                if matches!(error, ServiceError::TransportClosed | ServiceError::TransportSend(_)) {
                    connection.give_up();
                }
                format!("its tools could not be listed ({}); try again", describe(&error))
            }
            None => {
                connection.send_ping();
                format!("it did not list its tools in {:?}; try again, or raise `start_timeout`", self.start_timeout)
            }
        };
        Err(self.error(&problem))
    }

    /// The error is for the model.
    pub(super) async fn call(&self, request: CallToolRequestParams) -> Result<Value, RemoteError> {
        let connection =
            (self.connection().await).map_err(|error| RemoteError::new(format!("The tool did not run. {error}.")))?;
        let problem = match self.within(self.call_timeout, connection.call(request)).await {
            Some(Ok(result)) => return Ok(result),
            Some(Err(ServiceError::McpError(error))) if error.code == UNREADABLE => {
                format!("its answer cannot be used, since {}. {UNKNOWN_EFFECT}.", error.message)
            }
            Some(Err(ServiceError::McpError(error))) => format!("it answered with an error: {}", error.message),
            Some(Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)))) => {
                connection.give_up();
                format!(
                    "the connection was lost ({}), and the next call makes a new one. {UNKNOWN_EFFECT}.",
                    describe(&error)
                )
            }
            Some(Err(error)) => format!("its answer cannot be used ({}). {UNKNOWN_EFFECT}.", describe(&error)),
            None => format!("it gave no answer in {:?}. {UNKNOWN_EFFECT}.", self.call_timeout),
        };
        Err(self.error(&problem))
    }

    pub(super) async fn close(&self) {
        let mut slot = self.slot.lock().await;
        slot.is_closed = true;
        if let Some(connection) = slot.connection.take() {
            // It fails only if the runtime has ended, and then the process has been killed.
            let _ = self.runtime.spawn(async move { connection.close().await }).await;
        }
    }

    pub(super) fn redacted(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = text.replace(secret, "[redacted]");
        }
        text
    }

    fn error(&self, problem: &str) -> RemoteError {
        let problem: String = self.redacted(problem).chars().take(2000).collect();
        RemoteError::of_server(&self.name, &problem)
    }

    /// rmcp's timers and its notice of cancellation need the runtime, so each poll and the drop enter it.
    async fn within<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        let mut entered =
            Entered { runtime: &self.runtime, future: Some(Box::pin(async { timeout(limit, future).await })) };
        std::future::poll_fn(|context| {
            let _inside = entered.runtime.enter();
            entered.future.as_mut().map_or(std::task::Poll::Pending, |future| future.as_mut().poll(context))
        })
        .await
        .ok()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some(starting) = self.starting.get_mut().unwrap_or_else(PoisonError::into_inner) {
            starting.abort();
        }
    }
}

struct Entered<'a, F> {
    runtime: &'a Handle,
    future: Option<F>,
}

impl<F> Drop for Entered<'_, F> {
    fn drop(&mut self) {
        let _inside = self.runtime.enter();
        self.future = None;
    }
}

impl Slot {
    async fn usable_connection(&mut self, changed: &Changed, limit: Duration) -> Result<Arc<Connection>, String> {
        if self.is_closed {
            return Err("the program has closed it".into());
        }
        let is_restart = self.connection.is_some();
        if let Some(connection) = &self.connection {
            if connection.is_usable().await {
                return Ok(connection.clone());
            }
            connection.give_up();
        }
        let too_slow =
            |_| format!("it did not answer in {limit:?}; check that it is an MCP server, or raise `start_timeout`");
        let connection = timeout(limit, self.target.connect(changed)).await.map_err(too_slow)??;
        if is_restart {
            changed.send_replace(true);
        }
        Ok(self.connection.insert(Arc::new(connection)).clone())
    }
}
