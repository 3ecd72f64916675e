//! [`ToolboxBuilder`] and its settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::BuildError;
use crate::content::ToolResult;
use crate::tool::{Call, Tools};
use crate::toolbox::{Decision, McpServer, Settings, Toolbox};

/// How long the API keeps the definitions cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheTtl {
    /// `5m`
    FiveMinutes,
    /// `1h`
    OneHour,
}

/// The server tool with which the model finds deferred tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolSearch {
    /// The model writes a regular expression.
    Regex,
    /// The model writes a query in words.
    Bm25,
}

/// Gathers tools and settings for a [`Toolbox`].
///
/// ```
/// # use toolwright::{Decision, Toolbox, tool, tools};
/// # use std::time::Duration;
/// # struct Pool;
/// # #[tool(approval, allow(short_description))] fn refund(#[state] _db: &Pool) {}
/// let toolbox = Toolbox::builder()
///     .tools(tools![refund])
///     .state(Pool)
///     .timeout(Duration::from_secs(30))
///     .approval(|_call, input| async move {
///         match input["cents"].as_u64() {
///             Some(..=5_000) => Decision::Allow,
///             _ => Decision::Later,
///         }
///     })
///     .after_call(|call, _result, duration| eprintln!("{} took {duration:?}", call.name()))
///     .build()?;
/// # Ok::<(), toolwright::BuildError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ToolboxBuilder {
    pub(super) tools: Tools,
    pub(super) server_tools: Vec<Value>,
    pub(super) mcp_servers: Vec<McpServer>,
    pub(super) cache: Option<CacheTtl>,
    pub(super) sends_strict: bool,
    pub(super) max_strict_tools: usize,
    pub(super) max_optional_parameters: usize,
    pub(super) max_union_parameters: usize,
    pub(super) settings: Settings,
}

impl Default for ToolboxBuilder {
    fn default() -> Self {
        Self {
            tools: Tools::default(),
            server_tools: Vec::new(),
            mcp_servers: Vec::new(),
            cache: None,
            sends_strict: true,
            max_strict_tools: 20,
            max_optional_parameters: 24,
            max_union_parameters: 16,
            settings: Settings::default(),
        }
    }
}

impl ToolboxBuilder {
    /// Adds a group of tools, or one [`Tool`](crate::Tool).
    pub fn tools(mut self, tools: impl Into<Tools>) -> Self {
        let tools = tools.into();
        self.tools.is_empty_registry |= tools.is_empty_registry;
        self.tools.extend(tools);
        self
    }

    /// Gives the value for `#[state]` arguments of type `&T`. A second of one type replaces the first.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.settings.state.insert(value);
        self
    }

    /// Adds a tool that the API runs, as its raw entry, such as
    /// `{"type": "web_search_20250305", "name": "web_search"}`.
    pub fn server_tool(mut self, entry: Value) -> Self {
        self.server_tools.push(entry);
        self
    }

    /// Adds the server tool that finds deferred tools.
    pub fn tool_search(self, search: ToolSearch) -> Self {
        let name = match search {
            ToolSearch::Regex => "tool_search_tool_regex",
            ToolSearch::Bm25 => "tool_search_tool_bm25",
        };
        self.server_tool(json!({ "type": format!("{name}_20251119"), "name": name }))
    }

    /// Adds a remote MCP server for the API's connector.
    pub fn mcp_server(mut self, server: McpServer) -> Self {
        self.mcp_servers.push(server);
        self
    }

    /// Has the API cache the definitions, by a `cache_control` on the last that is not deferred.
    pub fn cache_control(mut self, ttl: CacheTtl) -> Self {
        self.cache = Some(ttl);
        self
    }

    /// Sets the hook that decides on each call of a tool marked `approval`. It gets the input
    /// after checks and repairs, as the tool will. Its time does not count toward a timeout.
    pub fn approval<F>(mut self, hook: impl Fn(Call, Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        self.settings.approval = Some(Arc::new(move |call, input| Box::pin(hook(call, input))));
        self
    }

    /// Adds a hook that sees the checked input just before a tool runs. If it panics, the tool does not run.
    pub fn before_call(mut self, hook: impl Fn(&Call, &Value) + Send + Sync + 'static) -> Self {
        self.settings.before.push(Arc::new(hook));
        self
    }

    /// Adds a hook that sees every result, those of refused calls too, and may rewrite it. It runs
    /// before the cap, so it has the whole text. If it panics, the model does not get the result.
    ///
    /// The duration is how long the function ran, without the wait for approval. It is zero if the
    /// function did not run, and on `wasm32-unknown-unknown`, which has no clock.
    pub fn after_call(mut self, hook: impl Fn(&Call, &mut ToolResult, Duration) + Send + Sync + 'static) -> Self {
        self.settings.after.push(Arc::new(hook));
        self
    }

    /// Sets the timeout of the tools that have none of their own. There is none by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Sets how many calls of one reply run at once: 32 by default, and at least one.
    pub fn max_concurrency(mut self, calls: usize) -> Self {
        self.settings.max_concurrency = calls.max(1);
        self
    }

    /// Sets the cap on the text of each result, errors included: 100,000 bytes by default. Longer
    /// text is cut, and ends in a notice of its length. The notice itself is never cut.
    pub fn max_result_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_result_bytes = bytes;
        self
    }

    /// Whether the model is told only that a tool failed, without the text of its error or panic.
    /// [`ToolResult::error`] still has it, and input errors stay whole. Off by default.
    pub fn hide_error_details(mut self, hide: bool) -> Self {
        self.settings.hides_errors = hide;
        self
    }

    /// Whether input with one possible meaning, such as `"12"` for an integer, is repaired. On by default.
    pub fn repair_input(mut self, repair: bool) -> Self {
        self.settings.leniency.repairs = repair;
        self
    }

    /// Whether input may have keys that the schema does not list. Off by default. A schema that
    /// closes itself, as `deny_unknown_fields` does, refuses them either way.
    pub fn allow_unknown_keys(mut self, allow: bool) -> Self {
        self.settings.leniency.unknown_keys = allow;
        self
    }

    /// Whether the model may cite the documents and search results that tools return. Off by
    /// default. It is one setting because the API wants it the same throughout a request.
    pub fn citations(mut self, enabled: bool) -> Self {
        self.settings.citations = enabled;
        self
    }

    /// Whether strict tools are sent as such. On by default; turn it off for a provider that lacks
    /// strict mode. Input is checked either way.
    pub fn send_strict(mut self, send: bool) -> Self {
        self.sends_strict = send;
        self
    }

    /// Overrides the API's limit of 20 strict tools in a request.
    pub fn max_strict_tools(mut self, limit: usize) -> Self {
        self.max_strict_tools = limit;
        self
    }

    /// Overrides the API's limit of 24 optional parameters, summed over strict tools.
    pub fn max_optional_parameters(mut self, limit: usize) -> Self {
        self.max_optional_parameters = limit;
        self
    }

    /// Overrides the API's limit of 16 union parameters, summed over strict tools.
    pub fn max_union_parameters(mut self, limit: usize) -> Self {
        self.max_union_parameters = limit;
        self
    }

    /// Whether each call's span also records its input and its result's text. Off by default.
    ///
    /// Needs the feature `tracing`.
    #[cfg(feature = "tracing")]
    pub fn trace_payloads(mut self, record: bool) -> Self {
        self.settings.traces_payloads = record;
        self
    }

    /// Checks the tools, and builds the toolbox.
    ///
    /// # Errors
    ///
    /// Everything at once that the API would refuse, or that would keep a tool from running.
    pub fn build(self) -> Result<Toolbox, BuildError> {
        super::array::assemble(self)
    }
}

impl fmt::Debug for ToolboxBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter
            .debug_struct("ToolboxBuilder")
            .field("tools", &self.tools.tools)
            .field("state", &self.settings.state))
        .finish_non_exhaustive()
    }
}
