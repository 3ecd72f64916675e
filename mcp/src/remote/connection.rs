//! One session with a server, from its start until it ends or is given up.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, ClientRequest, ListToolsRequest, PaginatedRequestParams, PingRequest};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::IntoTransport;
use rmcp::{RoleClient, ServiceError};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use toolwright_core::Call;
use toolwright_core::serde_json::{self, Value};

use super::child::Child;
use super::handler::{ASKING_CALL, Handler, Hooks};
use super::incoming::{FAULT, raw_result};
use super::subscription::{Task, subscribe};

const MAX_PAGES: usize = 1000;
/// How long a ping may go unanswered before a waiting call gives the process up.
const PATIENCE_ALONE: Duration = Duration::from_millis(500);
/// Other calls may be what keeps it busy, and they would be lost with it.
const PATIENCE_IN_USE: Duration = Duration::from_secs(10);
const PATIENCE_TO_EXIT: Duration = Duration::from_secs(3);
const SHORTEST_LISTING: Duration = Duration::from_secs(1);
const LIFE_CHECK: Duration = Duration::from_millis(250);

pub(super) struct Connection {
    service: RunningService<RoleClient, Handler>,
    runtime: Handle,
    child: Mutex<Option<Child>>,
    /// False for a launcher, which has exited and left the server running.
    is_child_the_server: bool,
    /// A ping that was sent when a call was abandoned, and when that was.
    ping: Mutex<Option<(Arc<JoinHandle<()>>, Instant)>>,
    is_given_up: AtomicBool,
    /// On the newer protocol, rmcp must have seen a tool's schema to put its arguments in headers.
    needs_listing: AtomicBool,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    _subscription: Option<Task>,
    /// Reports a change when the last listing has expired.
    _expiry: Option<Task>,
}

/// Counts a call, and asks whether the server is alive if the call is dropped unanswered.
struct RunningCall<'a> {
    connection: &'a Connection,
    call: Arc<Call>,
    is_answered: bool,
}

impl Connection {
    pub(super) async fn open<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        lifecycle: ClientLifecycleMode,
        hooks: &Hooks,
    ) -> Result<Self, ClientInitializeError> {
        let is_newer = lifecycle != ClientLifecycleMode::Initialize;
        let service = Handler::new(hooks.clone()).serve_with_lifecycle(transport, lifecycle).await?;
        let announces = service.peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed);
        let mut tasks = Tasks::default();
        if is_newer && announces == Some(true) {
            tasks._subscription = Some(subscribe(service.peer().clone(), hooks.changed.clone()).await);
        }
        Ok(Self {
            service,
            runtime: Handle::current(),
            child: Mutex::new(None),
            is_child_the_server: false,
            ping: Mutex::new(None),
            is_given_up: AtomicBool::new(false),
            needs_listing: AtomicBool::new(is_newer),
            tasks: Mutex::new(tasks),
        })
    }

    pub(super) fn with_child(self, mut child: Child) -> Self {
        Self {
            needs_listing: AtomicBool::new(false),
            is_child_the_server: !child.has_exited(),
            child: Mutex::new(Some(child)),
            ..self
        }
    }

    /// Each tool as JSON. rmcp's own listing would fail as a whole for one that is malformed.
    pub(super) async fn list_tools(&self) -> Result<Vec<Value>, ServiceError> {
        let (mut tools, mut cursor, mut cursors) = (Vec::new(), None, HashSet::new());
        if self.service.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            // Some servers have tools and do not say so. For the others, the request fails.
            if self.list_page(None).await.is_err() {
                return Ok(tools);
            }
        }
        for _ in 0..MAX_PAGES {
            let is_first = cursor.is_none();
            let mut page = self.list_page(cursor).await?;
            if is_first {
                self.expire_after(page["ttlMs"].as_u64());
            }
            let Some(Value::Array(listed)) = page.get_mut("tools") else {
                return Err(ServiceError::UnexpectedResponse);
            };
            tools.append(listed);
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.as_ref().is_none_or(|cursor| !cursors.insert(cursor.clone())) {
                self.needs_listing.store(false, Ordering::Relaxed);
                return Ok(tools);
            }
        }
        Err(ServiceError::ListPaginationExceeded { max_pages: MAX_PAGES })
    }

    pub(super) fn needs_listing(&self) -> bool {
        self.needs_listing.load(Ordering::Relaxed)
    }

    /// Zero means only that a listing is not to be cached, and a program that followed it would never rest.
    fn expire_after(&self, millis: Option<u64>) {
        let changed = self.service.service().hooks.changed.clone();
        let expiry = millis.filter(|millis| *millis > 0).map(|millis| {
            let expiring = async move {
                tokio::time::sleep(Duration::from_millis(millis).max(SHORTEST_LISTING)).await;
                changed.send_replace(true);
            };
            Task(self.runtime.spawn(expiring).abort_handle())
        });
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)._expiry = expiry;
    }

    async fn list_page(&self, cursor: Option<String>) -> Result<Value, ServiceError> {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let result = self.while_alive(self.service.send_request(ClientRequest::ListToolsRequest(request))).await?;
        let result = serde_json::to_value(result).map_err(|_| ServiceError::UnexpectedResponse)?;
        // rmcp drops a tool with a bad header from the list that it reads, and says nothing.
        let kept: HashSet<Value> =
            result["tools"].as_array().into_iter().flatten().map(|tool| tool["name"].clone()).collect();
        let mut page = raw_result(result);
        for tool in page.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten() {
            if tool["inputSchema"].is_object() && !kept.contains(&tool["name"]) && tool[FAULT].is_null() {
                tool[FAULT] = "an `x-mcp-header` in its schema is not valid".into();
            }
        }
        Ok(page)
    }

    /// Dropping the future tells the server to cancel.
    pub(super) async fn call(&self, request: CallToolRequestParams, call: &Call) -> Result<Value, ServiceError> {
        let mut running = RunningCall { connection: self, call: Arc::new(call.clone()), is_answered: false };
        self.service.service().running_calls().push(running.call.clone());
        let result = self.while_alive(ASKING_CALL.scope(call.clone(), self.service.call_tool(request))).await;
        running.is_answered = true;
        serde_json::to_value(result?).map(raw_result).map_err(|_| ServiceError::UnexpectedResponse)
    }

    /// A dead server's pipes stay open if a process that it started holds them.
    async fn while_alive<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, ServiceError> {
        let mut request = std::pin::pin!(request);
        let mut has_died = false;
        loop {
            match tokio::time::timeout(LIFE_CHECK, &mut request).await {
                Ok(answer) => return answer,
                // One round later, so that its last answer is read.
                Err(_) if has_died => return Err(ServiceError::TransportClosed),
                Err(_) => has_died = self.has_child_died(),
            }
        }
    }

    pub(super) fn has_child(&self) -> bool {
        self.child.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    fn has_child_died(&self) -> bool {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_child_the_server && child.as_mut().is_some_and(Child::has_exited)
    }

    /// Waits for the answer to a ping, if one is out.
    pub(super) async fn is_usable(&self) -> bool {
        let ping = self.ping.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some((answered, sent_at)) = ping {
            while !answered.is_finished() {
                let is_alone = self.service.service().running_calls().is_empty();
                if sent_at.elapsed() > if is_alone { PATIENCE_ALONE } else { PATIENCE_IN_USE } {
                    return false;
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
        !self.is_given_up.load(Ordering::Relaxed) && !self.service.is_transport_closed() && !self.has_child_died()
    }

    /// Ends the session, and the process. A session over HTTP ends when its other calls have.
    pub(super) fn give_up(&self) {
        self.is_given_up.store(true, Ordering::Relaxed);
        if self.take_child().is_some() {
            self.service.cancellation_token().cancel();
        }
    }

    /// Ends the session, and lets the process end by itself first.
    pub(super) async fn close(&self) {
        self.is_given_up.store(true, Ordering::Relaxed);
        self.service.cancellation_token().cancel();
        if let Some(mut child) = self.take_child() {
            child.ending(PATIENCE_TO_EXIT).await;
            child.stop().await;
        }
    }

    fn take_child(&self) -> Option<Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(super) fn send_ping(&self) {
        let has_child = self.has_child();
        let mut ping = self.ping.lock().unwrap_or_else(PoisonError::into_inner);
        if has_child && ping.as_ref().is_none_or(|(answered, _)| answered.is_finished()) {
            let peer = self.service.peer().clone();
            // An error is an answer too.
            let ask = async move { drop(peer.send_request(ClientRequest::PingRequest(PingRequest::default())).await) };
            *ping = Some((Arc::new(self.runtime.spawn(ask)), Instant::now()));
        }
    }
}

impl Drop for RunningCall<'_> {
    fn drop(&mut self) {
        self.connection.service.service().running_calls().retain(|call| !Arc::ptr_eq(call, &self.call));
        if !self.is_answered {
            self.connection.send_ping();
        }
    }
}
