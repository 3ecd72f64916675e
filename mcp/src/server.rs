//! A toolbox as an rmcp handler.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams,
    RequestStateCodec, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio::runtime::Handle;
use tokio::sync::{RwLock, watch};
use toolwright_core::serde_json::Value;
use toolwright_core::{BoxError, Toolbox, Turn};

use crate::approval::ask_user;
use crate::catalog::Catalog;
use crate::progress::with_progress;
use crate::request::{LogLevel, McpRequest};
use crate::rounds::{RANDOM_KEY, Rounds};

type PerCall = Arc<dyn Fn(Turn, &RequestContext<RoleServer>) -> Turn + Send + Sync>;

/// An MCP server of a toolbox's tools. It is an rmcp [`ServerHandler`], and clones cheaply.
///
/// To use someone else's server, take `Remote`.
#[derive(Clone)]
#[must_use]
pub struct Server {
    catalog: watch::Sender<Arc<Catalog>>,
    /// The clients that opened with `initialize`, and so hear of changes without asking.
    sessions: Arc<Mutex<Vec<Session>>>,
    config: ServerConfig,
    per_call: Option<PerCall>,
    log_level: LogLevel,
    /// A `sequential` call holds it to write, and any other to read.
    order: Arc<RwLock<()>>,
    state_key: Arc<RequestStateCodec>,
}

struct Session {
    peer: Peer<RoleServer>,
    runtime: Handle,
}

impl Server {
    /// Serves the tools that have a schema of their own and take direct calls.
    pub fn new(toolbox: Toolbox) -> Self {
        let catalog = watch::Sender::new(Arc::new(Catalog::new(toolbox)));
        #[allow(deprecated, reason = "older clients still use logging")]
        let config = ServerConfig::new(
            ServerCapabilities::builder().enable_logging().enable_tools().enable_tool_list_changed().build(),
        );
        Self {
            catalog,
            sessions: Arc::default(),
            config,
            per_call: None,
            log_level: LogLevel::default(),
            order: Arc::default(),
            state_key: RANDOM_KEY.clone(),
        }
        .name(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
    }

    /// Sets the name and the version that clients show.
    pub fn name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.config.server_info = Implementation::new(name, version);
        self
    }

    /// Sets what the client may tell its model about using these tools.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.config.instructions = Some(instructions.into());
        self
    }

    /// Sets the function that prepares each call's [`Turn`], to give it context or switch tools off.
    /// Over HTTP, the request's `extensions` hold its `http::request::Parts`.
    ///
    /// ```
    /// # #[derive(Clone)] struct User;
    /// # fn serve(toolbox: toolwright::Toolbox) -> toolwright_mcp::Server {
    /// toolwright_mcp::Server::new(toolbox).per_call(|turn, request| {
    ///     let parts = request.extensions.get::<axum::http::request::Parts>();
    ///     match parts.and_then(|parts| parts.extensions.get::<User>()) {
    ///         Some(user) => turn.context(user.clone()),
    ///         None => turn,
    ///     }
    /// })
    /// # }
    /// ```
    pub fn per_call(
        mut self,
        prepare: impl Fn(Turn, &RequestContext<RoleServer>) -> Turn + Send + Sync + 'static,
    ) -> Self {
        self.per_call = Some(Arc::new(prepare));
        self
    }

    /// Sets the secret that seals approvals and other answers while they travel through a client. By default it is random
    /// for each process, so give the same one to all that serve one address.
    ///
    /// # Errors
    ///
    /// If it has fewer than 32 bytes.
    pub fn state_key(mut self, key: impl Into<Vec<u8>>) -> Result<Self, BoxError> {
        let key = RequestStateCodec::try_new(key).map_err(|_| "the `state_key` is too short; give 32 random bytes")?;
        self.state_key = Arc::new(key);
        Ok(self)
    }

    /// Replaces the tools of this server and of all its clones, and tells the clients. Running calls finish.
    pub fn set_toolbox(&self, toolbox: Toolbox) {
        self.catalog.send_replace(Arc::new(Catalog::new(toolbox)));
        for Session { peer, runtime } in self.sessions.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let peer = peer.clone();
            runtime.spawn(async move { peer.notify_tool_list_changed().await });
        }
    }

    /// Serves on standard input and output, until the input closes.
    ///
    /// On Unix, the rest of the process then has an empty standard input, and standard error as its standard output.
    /// So neither a `println!` nor a child process can disturb the protocol. Elsewhere, see to that yourself.
    ///
    /// # Errors
    ///
    /// If the streams fail, or the client does not open the session as the protocol asks.
    pub async fn serve_stdio(self) -> std::io::Result<()> {
        crate::stdio::serve(self).await
    }
}

fn unknown_tool(name: &str) -> ErrorData {
    let shown: String = name.chars().take(128).collect();
    ErrorData::invalid_params(format!("Unknown tool: {shown:?}. `tools/list` gives the tools of this server."), None)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        self.config.clone()
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.catalog.borrow().tools.get(name).map(|tool| tool.listing.clone())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.catalog.borrow().tools.values().map(|tool| tool.listing.clone()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let catalog = self.catalog.borrow().clone();
        let tool = catalog.tools.get(&*request.name).ok_or_else(|| unknown_tool(&request.name))?;
        let rounds = Arc::new(Rounds::new(&request, &self.state_key)?);
        let own = McpRequest::new(context.clone(), &self.log_level, rounds.clone());
        let mut turn = catalog.toolbox.turn().context(own.clone());
        if let Some(prepare) = &self.per_call {
            turn = prepare(turn, &context);
        }
        let (name, input) = (&request.name, Value::from(request.arguments.clone().unwrap_or_default()));
        let place_in_order = async {
            if tool.is_sequential {
                (Some(self.order.write().await), None)
            } else {
                (None, Some(self.order.read().await))
            }
        };
        let ask = |input: Value| ask_user(&own, name, input);
        let call =
            with_progress(turn, &context, |turn| turn.call_asking(&rounds.call_id, name, &input, ask, place_in_order));
        #[cfg(feature = "opentelemetry")]
        let call = tracing::Instrument::instrument(call, crate::trace::server_span(&context, name));
        let result = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            result = call => result,
            questions = rounds.questions(&request, &self.state_key) => return Ok(CallToolResponse::InputRequired(questions)),
        };
        // This one is for the client, and not for its model.
        if let Some(error) = result.error().and_then(|error| error.downcast_ref::<ErrorData>())
            && error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
        {
            return Err(error.clone());
        }
        let mut written = tool.write_result(&result);
        if !result.is_error() {
            written.content.extend(own.take_attachments());
        }
        Ok(written.into())
    }

    #[allow(deprecated, reason = "older clients still use logging")]
    async fn set_level(
        &self,
        request: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.log_level.set(request.level);
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|session| !session.peer.is_transport_closed());
        sessions.push(Session { peer: context.peer, runtime: Handle::current() });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut catalog = self.catalog.subscribe();
        while context.request_context().ct.run_until_cancelled(catalog.changed()).await.is_some() {
            // It fails for a client that has not asked for this.
            let _ = context.sink().notify_tool_list_changed().await;
        }
        Ok(())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").field("tools", &self.catalog.borrow().tools.keys()).finish_non_exhaustive()
    }
}
