//! A toolbox as an rmcp handler.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::RwLock;
use toolwright::serde_json::Value;
use toolwright::{ToolInfo, Toolbox, Turn};

use crate::content::to_mcp;

type PerCall = Arc<dyn Fn(Turn, &RequestContext<RoleServer>) -> Turn + Send + Sync>;

/// An MCP server of a toolbox's tools. It is an rmcp [`ServerHandler`], and clones cheaply.
#[derive(Clone)]
#[must_use]
pub struct Server {
    toolbox: Toolbox,
    tools: Arc<BTreeMap<String, Served>>,
    config: ServerConfig,
    per_call: Option<PerCall>,
    /// A `sequential` call holds it to write, and any other to read.
    order: Arc<RwLock<()>>,
}

struct Served {
    listing: Tool,
    is_sequential: bool,
}

impl Server {
    /// Serves the tools that have a schema of their own and take direct calls.
    pub fn new(toolbox: Toolbox) -> Self {
        let served = |tool: ToolInfo<'_>| {
            (tool.name().to_owned(), Served { listing: listing(tool), is_sequential: tool.is_sequential() })
        };
        let tools = toolbox.tools().filter(ToolInfo::allows_direct_calls).map(served).collect();
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        Self { toolbox, tools: Arc::new(tools), config, per_call: None, order: Arc::default() }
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

    /// Serves on standard input and output, until the input closes.
    ///
    /// On Unix, standard output is pointed at standard error for the rest of the process, so that
    /// a stray `println!` cannot corrupt the protocol. Elsewhere, log to standard error yourself.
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

fn listing(tool: ToolInfo<'_>) -> Tool {
    let schema = tool.input_schema().as_object().cloned().unwrap_or_default();
    // Clients ignore `destructiveHint` on a read-only tool, and assume it on any that does not say.
    let mut annotations = ToolAnnotations::new().read_only(tool.is_read_only());
    if tool.needs_approval() {
        annotations.destructive_hint = Some(true);
    }
    Tool::new(tool.name().to_owned(), tool.description().to_owned(), schema).with_annotations(annotations)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        self.config.clone()
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.tools.get(name).map(|tool| tool.listing.clone())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.values().map(|tool| tool.listing.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.get(&*request.name).ok_or_else(|| unknown_tool(&request.name))?;
        let mut turn = self.toolbox.turn();
        if let Some(prepare) = &self.per_call {
            turn = prepare(turn, &context);
        }
        let (id, input) = (context.id.to_string(), Value::from(request.arguments.unwrap_or_default()));
        let call = async {
            let _alone = if tool.is_sequential { Some(self.order.write().await) } else { None };
            let _together = if tool.is_sequential { None } else { Some(self.order.read().await) };
            turn.call(&id, &request.name, &input).await
        };
        match context.ct.run_until_cancelled(call).await {
            Some(result) => Ok(to_mcp(&result).into()),
            None => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").field("tools", &self.tools.keys()).finish_non_exhaustive()
    }
}
