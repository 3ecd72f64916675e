//! Keeps a connection to one server, and makes a new one when that is lost.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::header::AUTHORIZATION;
use rmcp::model::CallToolRequestParams;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use toolwright_core::Call;
use toolwright_core::serde_json::Value;

use super::child::prepare;
use super::config::RemoteConfig;
use super::connection::Connection;
use super::endpoint::Endpoint;
use super::error::{Fault, RemoteError, describe};
use super::faults::{call_fault, lacks_headers, listing_fault, not_run, unknown_effect};
use super::handler::{Changed, Hooks};
use super::http::{Auth, HttpClient};
use super::secrets::Secrets;
use super::target::{HttpTarget, Target};

/// For one request: to sign in, and then to get more rights.
const MAX_SIGN_INS: usize = 2;

pub(super) struct Supervisor {
    pub(super) name: String,
    pub(super) hooks: Hooks,
    /// The sessions' tasks live there, whichever executor runs the toolbox.
    runtime: Handle,
    secrets: Secrets,
    auth: Auth,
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
        let RemoteConfig { name, endpoint, auth, on_input, start_timeout, call_timeout } = config;
        let invalid = |reason: &str| RemoteError::of_server(&name, reason);
        let runtime =
            Handle::try_current().map_err(|_| invalid("connecting needs tokio; call it inside `#[tokio::main]`"))?;
        let (secrets, changed) = (Secrets::new(endpoint.secrets()), Changed::new(false));
        let (target, auth) = match endpoint {
            Endpoint::Command(command) => (Target::Command(Box::new(prepare(command))), Auth::None),
            Endpoint::Http { headers, .. } if auth.is_some() && headers.contains_key(&AUTHORIZATION) => {
                return Err(invalid("it has an `Authorization` header beside `token` or `oauth`; give only one"));
            }
            Endpoint::Http { url, headers } => {
                let auth = Auth::new(auth, &url, &secrets);
                let client = HttpClient::new(auth.clone(), secrets.clone(), changed.clone());
                let client =
                    client.map_err(|error| invalid(&format!("no HTTP client could be made ({})", describe(&error))))?;
                (Target::Http(HttpTarget { url, headers, client }), auth)
            }
            Endpoint::Invalid(reason) => return Err(invalid(&reason)),
        };
        let slot = Arc::new(Slot { target, connection: None, is_closed: false }.into());
        Ok(Self {
            name,
            hooks: Hooks { changed, on_input },
            runtime,
            secrets,
            auth,
            start_timeout,
            call_timeout,
            slot,
            starting: Mutex::new(None),
        })
    }

    pub(super) async fn connect(&self) -> Result<(), RemoteError> {
        self.signed_in(|| self.connection()).await.map(drop)
    }

    pub(super) async fn list_tools(&self) -> Result<Vec<Value>, RemoteError> {
        self.signed_in(|| self.try_listing()).await
    }

    /// The error is for the model.
    pub(super) async fn call(&self, request: CallToolRequestParams, call: &Call) -> Result<Value, RemoteError> {
        self.signed_in(|| self.try_call(&request, call)).await
    }

    /// A sign-in stands outside the timeouts, since it waits for a person.
    async fn signed_in<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, RemoteError> {
        let mut challenges = Vec::new();
        loop {
            let Fault { problem, rejection } = match attempt().await {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            let Some(rejection) = rejection else { return Err(self.error(&problem)) };
            if challenges.len() == MAX_SIGN_INS || challenges.contains(&rejection.challenge) {
                return Err(self.error(&problem));
            }
            match self.entered(self.auth.sign_in(&rejection)).await {
                Ok(true) => challenges.push(rejection.challenge),
                Ok(false) => return Err(self.error(&problem)),
                Err(reason) => {
                    return Err(
                        self.error(&format!("it wants a sign-in, which failed ({reason}), so the request did not run"))
                    );
                }
            }
        }
    }

    /// The connection that works, or a new one.
    async fn connection(&self) -> Result<Arc<Connection>, Fault> {
        let mut slot = self.slot.clone().lock_owned().await;
        let (hooks, limit) = (self.hooks.clone(), self.start_timeout);
        // In a task, so that a start still ends when each call that waits for it times out sooner.
        let task = self.runtime.spawn(async move { slot.usable_connection(&hooks, limit).await });
        *self.starting.lock().unwrap_or_else(PoisonError::into_inner) = Some(task.abort_handle());
        task.await.unwrap_or_else(|_| Err("the tokio runtime that it was connected in has ended".to_owned().into()))
    }

    /// A listing that fails costs no other request its session.
    async fn try_listing(&self) -> Result<Vec<Value>, Fault> {
        let connection = self.connection().await?;
        self.hooks.changed.send_replace(false);
        let listed = self.within(self.start_timeout, connection.list_tools()).await;
        match listed {
            Some(Ok(tools)) => Ok(tools),
            Some(Err(error)) => Err(listing_fault(&connection, &error)),
            None => {
                connection.send_ping();
                let limit = self.start_timeout;
                Err(format!("it did not list its tools in {limit:?}; try again, or raise `start_timeout`").into())
            }
        }
    }

    async fn try_call(&self, request: &CallToolRequestParams, call: &Call) -> Result<Value, Fault> {
        let connection = self.connection().await.map_err(not_run)?;
        let calling = async {
            // If a listing fails, the call itself will say what is wrong.
            if connection.needs_listing() {
                let _ = connection.list_tools().await;
            }
            let answer = connection.call(request.clone(), call).await;
            if answer.as_ref().is_err_and(lacks_headers) && connection.list_tools().await.is_ok() {
                self.hooks.changed.send_replace(true);
                return connection.call(request.clone(), call).await;
            }
            answer
        };
        match self.within(self.call_timeout, calling).await {
            Some(answer) => answer.map_err(|error| call_fault(&connection, &error)),
            None => Err(unknown_effect(format!("it gave no answer in {:?}", self.call_timeout))),
        }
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
        self.secrets.redact(text)
    }

    fn error(&self, problem: &str) -> RemoteError {
        let problem: String = self.redacted(problem).chars().take(2000).collect();
        RemoteError::of_server(&self.name, &problem)
    }

    async fn within<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        self.entered(async { timeout(limit, future).await }).await.ok()
    }

    /// rmcp's timers and its notice of cancellation need the runtime, so each poll and the drop enter it.
    async fn entered<T>(&self, future: impl Future<Output = T>) -> T {
        let mut entered = Entered { runtime: &self.runtime, future: Some(Box::pin(future)) };
        std::future::poll_fn(|context| {
            let _inside = entered.runtime.enter();
            entered.future.as_mut().map_or(std::task::Poll::Pending, |future| future.as_mut().poll(context))
        })
        .await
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
    async fn usable_connection(&mut self, hooks: &Hooks, limit: Duration) -> Result<Arc<Connection>, Fault> {
        if self.is_closed {
            return Err("the program has closed it".to_owned().into());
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
        let connection = timeout(limit, self.target.connect(hooks)).await.map_err(too_slow)??;
        if is_restart {
            hooks.changed.send_replace(true);
        }
        Ok(self.connection.insert(Arc::new(connection)).clone())
    }
}
