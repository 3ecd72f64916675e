//! [`Toolbox`] and its builder: the public face of this folder.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::advice::{Advice, AdviceKind, advise};
use super::build::{BuildError, Config, Selection, ToolboxInner, assemble, view};
use super::dispatch::{ASK, Dispatcher, Next, Scope};
use super::entry::{Entry, ToolInfo};
use super::lock::{LockError, check_lock};
#[cfg(feature = "search")]
use super::search::{Candidates, search_tool};
use super::settings::{Decision, both_approvals};
use crate::content::{CacheTtl, CallState, Citations, ToolCall, ToolResult, ToolSearch};
use crate::tool::{AsTask, Call, Mark, Tools};
use crate::util::timeout::Timeout;
use crate::wire::anthropic::definitions::tool_search_entry;
use crate::wire::anthropic::mcp_server::McpServer;

/// A checked set of tools. It gives their definitions, and answers the model's calls.
///
/// It clones cheaply, so a web handler can hold one. Its futures are `Send`, and run on any executor.
///
/// ```
/// use toolwright::{Toolbox, serde_json::json, tool, tools};
///
/// /// Add two whole numbers. Use it for exact sums. It does not take fractions.
/// #[tool]
/// async fn add(
///     /// The first number.
///     a: i32,
///     /// The second number.
///     b: i32,
/// ) -> i64 {
///     i64::from(a) + i64::from(b)
/// }
///
/// # pollster::block_on(async {
/// let toolbox = Toolbox::new(tools![add])?;
/// let request = json!({ "tools": toolbox.definitions() /* , the model, the messages */ });
///
/// let reply = json!({
///     "content": [{ "type": "tool_use", "id": "toolu_1", "name": "add", "input": { "a": 2, "b": 3 } }],
///     "stop_reason": "tool_use",
/// });
/// assert_eq!(
///     json!(toolbox.respond(&reply).await?),
///     json!({
///         "role": "user",
///         "content": [{ "type": "tool_result", "tool_use_id": "toolu_1", "content": "5" }],
///     }),
/// );
/// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Toolbox(pub(crate) Arc<ToolboxInner>);

impl Toolbox {
    /// A toolbox of just these tools, with the default settings.
    ///
    /// # Errors
    ///
    /// As [`ToolboxBuilder::build`].
    pub fn new(tools: impl Into<Tools>) -> Result<Self, BuildError> {
        Self::builder().tools(tools).build()
    }

    /// A toolbox of every `#[tool]` function in the program, **those of its dependencies
    /// included**; see [`registered`](crate::registered). Not available on WebAssembly.
    ///
    /// # Errors
    ///
    /// As [`ToolboxBuilder::build`], and if there are none.
    #[cfg(not(target_family = "wasm"))]
    pub fn registered() -> Result<Self, BuildError> {
        Self::new(crate::tool::registered())
    }

    /// Starts a toolbox that has state, hooks or other settings.
    pub fn builder() -> ToolboxBuilder {
        ToolboxBuilder::default()
    }

    /// The request's `tools`: sorted by name, and the same bytes every time.
    pub fn definitions(&self) -> &[Value] {
        &self.0.definitions
    }

    /// The request's `mcp_servers`, authorization tokens included.
    pub fn mcp_servers(&self) -> &[Value] {
        &self.0.mcp_servers
    }

    /// What the definitions need in the `anthropic-beta` header.
    pub fn betas(&self) -> &[String] {
        &self.0.betas
    }

    /// The tools that have a schema of their own, by name. Anthropic's tools are not among them, nor is the local search.
    pub fn tools(&self) -> impl Iterator<Item = ToolInfo<'_>> {
        self.0.dispatcher.tools.iter().filter(|entry| !entry.tool.flags.is_search).filter_map(Entry::info)
    }

    /// The names of the tools that best fit a request, the best first. Needs the feature `search`.
    ///
    /// ```
    /// # use toolwright::{Toolbox, tool, tools};
    /// # #[tool(allow(short_description))] fn refund() {}
    /// /// Look up a delivery. Use it when a customer waits for an order. It changes nothing.
    /// #[tool(asks = ["Where is my parcel?"])]
    /// fn track() {}
    ///
    /// let toolbox = Toolbox::new(tools![track, refund])?;
    /// assert_eq!(toolbox.search("two parcels are late", 5), ["track"]);
    /// # Ok::<(), toolwright::BuildError>(())
    /// ```
    ///
    /// It compares words: those of each tool's name, description, arguments and [asks](crate::Tool::asks). A tool
    /// that shares none with the request is left out. The first search makes an index, which views share.
    #[cfg(feature = "search")]
    pub fn search(&self, request: &str, limit: usize) -> Vec<&str> {
        let tools = &self.0.dispatcher.tools;
        tools.ranking.search(request, limit, &|name| tools.has_name(name))
    }

    /// Suggestions for better definitions. They fail a build only if it [denies](ToolboxBuilder::deny) them,
    /// and may change between releases.
    pub fn advice(&self) -> Vec<Advice> {
        advise(&self.0.dispatcher.tools, self.definitions())
    }

    /// Compares the definitions with a file that you commit, so that no change to them goes unseen. Call it
    /// from a test. With `TOOLWRIGHT_UPDATE=1` in the environment, it writes the file instead.
    ///
    /// ```no_run
    /// # let toolbox = toolwright::Toolbox::builder().build()?;
    /// toolbox.check_lock("tools.lock.json")?;
    /// # Ok::<(), toolwright::BoxError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file is missing or differs. The error says what changed in which tool, and whether
    /// earlier calls would still be valid.
    pub fn check_lock(&self, path: impl AsRef<Path>) -> Result<(), LockError> {
        check_lock(&self.0.dispatcher.tools, self.definitions(), path.as_ref())
    }

    /// A toolbox without these tools, for one user: the model neither sees them nor can call them. A name
    /// may also be that of a server tool, a toolset or an [`McpServer`].
    ///
    /// Nothing is checked or compiled again, so it is cheap enough for each request. Give it to
    /// [`Runner::toolbox`].
    ///
    /// # Errors
    ///
    /// If a name matches no tool, since a misspelt one would hide nothing, or if only deferred tools are left.
    ///
    /// [`Runner::toolbox`]: https://docs.rs/toolwright/latest/toolwright/struct.Runner.html#method.toolbox
    pub fn without(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, BuildError> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Ok(Self(Arc::new(view(&self.0, Selection::Without, &names)?)))
    }

    /// A toolbox of only these tools; see [`without`](Self::without).
    ///
    /// # Errors
    ///
    /// As [`without`](Self::without).
    pub fn only(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, BuildError> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Ok(Self(Arc::new(view(&self.0, Selection::Only, &names)?)))
    }

    /// Checks `input` and runs one tool. Every failure is a result with
    /// [`is_error`](ToolResult::is_error), worded for the model.
    ///
    /// The caller is your program, so `allowed_callers` does not apply. Approval does.
    pub async fn call(&self, name: &str, input: &Value) -> ToolResult {
        static NO_SCOPE: Scope = Scope::EMPTY;
        static QUEUED: CallState = CallState::Queued;
        let call = ToolCall::from_program("", name, input);
        self.0.dispatcher.dispatch(&NO_SCOPE, &call, &QUEUED).await
    }

    #[inline]
    pub(crate) fn dispatcher(&self) -> &Dispatcher {
        &self.0.dispatcher
    }
}

/// Only the names: state and MCP servers may hold secrets.
impl fmt::Debug for Toolbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.0.dispatcher.tools.iter().map(Entry::name).collect();
        formatter.debug_struct("Toolbox").field("tools", &names).finish_non_exhaustive()
    }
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
#[derive(Clone, Default)]
#[must_use]
pub struct ToolboxBuilder(Config);

impl ToolboxBuilder {
    /// Adds a group of tools, or one [`Tool`](crate::Tool).
    pub fn tools(mut self, tools: impl Into<Tools>) -> Self {
        let tools = tools.into();
        self.0.tools.is_empty_registry |= tools.is_empty_registry;
        self.0.tools.extend(tools);
        self
    }

    /// Supplies the value for `#[state]` arguments of type `&T`. A second of one type replaces the first.
    /// For `&dyn Trait`, give an `Arc<dyn Trait>` or a `Box<dyn Trait>`.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.0.settings.state.insert(value);
        self
    }

    /// Adds a tool that the API runs, as its raw entry, such as
    /// `{"type": "web_search_20250305", "name": "web_search"}`.
    pub fn server_tool(mut self, entry: Value) -> Self {
        self.0.server_tools.push(entry);
        self
    }

    /// Adds the server tool that finds deferred tools.
    pub fn tool_search(self, search: ToolSearch) -> Self {
        self.server_tool(tool_search_entry(search))
    }

    /// Adds the tool `search_tools`, with which any model finds and loads deferred tools. It ranks them as
    /// [`Toolbox::search`] does, and loads the best five. Needs the feature `search`.
    #[cfg(feature = "search")]
    #[track_caller]
    pub fn local_search(self) -> Self {
        self.local_search_with(|query, tools| async move {
            Ok(tools.search(&query, usize::MAX).into_iter().map(str::to_owned).collect())
        })
    }

    /// As [`local_search`](Self::local_search), with a ranking of your own, such as one by embeddings.
    ///
    /// `rank` gets the model's query, and returns names, the best first. A name that is no candidate is passed over.
    /// It runs as a tool does, so the model is told of an error, a panic or a timeout.
    #[cfg(feature = "search")]
    #[track_caller]
    pub fn local_search_with<F>(mut self, rank: impl Fn(String, Candidates) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<String>, crate::BoxError>> + Send + 'static,
    {
        self.0.tools.tools.retain(|tool| !tool.flags.is_search);
        self.tools(search_tool(rank))
    }

    /// Adds a remote MCP server for the API's connector.
    pub fn mcp_server(mut self, server: McpServer) -> Self {
        self.0.mcp_servers.push(server);
        self
    }

    /// Puts a [`Mark`] on a tool by its name in the toolbox. It may be a server tool or an [`McpServer`].
    pub fn mark(mut self, name: impl Into<String>, mark: Mark) -> Self {
        self.0.marks.push((name.into(), mark));
        self
    }

    /// Whether to build although the [marks](Mark) show that a stranger could take private data. Off by default.
    pub fn allow_unapproved_sending(mut self, allow: bool) -> Self {
        self.0.allows_unapproved_sending = allow;
        self
    }

    /// Makes this kind of [advice](Toolbox::advice) a build error.
    pub fn deny(mut self, kind: AdviceKind) -> Self {
        self.0.denied_advice.push(kind);
        self.0.advise = Some(advise);
        self
    }

    /// Caches the tool definitions. The breakpoint goes on the last tool that is not deferred. Off by default.
    pub fn cache_control(mut self, ttl: CacheTtl) -> Self {
        self.0.cache = Some(ttl);
        self
    }

    /// Sets the hook that decides on each call of a tool marked `approval`. It gets the input
    /// as the tool will: checked, repaired, and with the defaults that the schema shows. Its time does not count toward a timeout.
    pub fn approval<F>(mut self, hook: impl Fn(Call, Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        self.0.settings.approval = Some(Arc::new(move |call, input| Box::pin(hook(call, input))));
        self.0.ask = Some(ASK);
        self
    }

    /// As [`approval`](Self::approval), but keeps the earlier hook, which is asked first. A denial by either holds,
    /// and then a `Later`.
    pub fn and_approval<F>(mut self, hook: impl Fn(Call, Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        let earlier = self.0.settings.approval.take();
        self = self.approval(hook);
        self.0.settings.approval = both_approvals(earlier, self.0.settings.approval.take());
        self
    }

    /// Adds a hook around each call, which can refuse it, change its input, retry it or answer from a cache. It runs
    /// after the checks and the approval. The first hook is the outermost.
    ///
    /// ```
    /// # use toolwright::{Failure, Toolbox};
    /// let builder = Toolbox::builder().around_call(|call, input, next| async move {
    ///     match next.run(input.clone()).await {
    ///         result if result.failure() == Some(Failure::Timeout) && call.name() == "search" => next.run(input).await,
    ///         result => result,
    ///     }
    /// });
    /// ```
    pub fn around_call<F>(mut self, hook: impl Fn(Call, Value, Next) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ToolResult> + Send + 'static,
    {
        self.0.around.push(Arc::new(move |call, input, next| Box::pin(hook(call, input, next))));
        self.0.as_task = AsTask::ON;
        self
    }

    /// Adds a hook that sees the checked input just before a tool runs. If it panics, the tool does not run.
    pub fn before_call(mut self, hook: impl Fn(&Call, &Value) + Send + Sync + 'static) -> Self {
        self.0.settings.before.push(Arc::new(hook));
        self
    }

    /// Adds a hook that sees every result, those of refused calls too, and may rewrite it. It runs
    /// before the cap, so it has the whole text. If it panics, the model does not get the result.
    ///
    /// The duration is how long the function ran, without the wait for approval. It is zero if the
    /// function did not run, and on `wasm32-unknown-unknown`, which has no clock.
    pub fn after_call(mut self, hook: impl Fn(&Call, &mut ToolResult, Duration) + Send + Sync + 'static) -> Self {
        self.0.settings.after.push(Arc::new(hook));
        self
    }

    /// Sets the timeout of the tools that have none of their own. There is none by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.settings.timeout = Some(Timeout::new(timeout));
        self
    }

    /// Sets how many calls of one reply run at once: 32 by default, and at least one.
    pub fn max_concurrency(mut self, calls: usize) -> Self {
        self.0.settings.max_concurrency = calls.max(1);
        self
    }

    /// Sets the cap on the text of each result, errors included: 100,000 bytes by default. Longer
    /// text is cut, and ends in a notice of its length. The notice itself is never cut.
    pub fn max_result_bytes(mut self, bytes: usize) -> Self {
        self.0.settings.max_result_bytes = bytes;
        self
    }

    /// Whether the [cap](Self::max_result_bytes) takes out the middle of a long result, so that the last lines of a log
    /// reach the model. Off by default. [`Tool::keep_both_ends`](crate::Tool::keep_both_ends) turns it on for one tool.
    pub fn keep_both_ends(mut self, keep: bool) -> Self {
        self.0.settings.keeps_both_ends = keep;
        self
    }

    /// Whether the model is told only that a tool failed, without the text of its error or panic.
    /// [`ToolResult::error`] still has it, and input errors stay whole, as does a [`ForModel`](crate::ForModel). Off by default.
    pub fn hide_error_details(mut self, hide: bool) -> Self {
        self.0.settings.hides_errors = hide;
        self
    }

    /// Whether input with one possible meaning, such as `"12"` for an integer, is repaired. On by default.
    pub fn repair_input(mut self, repair: bool) -> Self {
        self.0.settings.leniency.repairs = repair;
        self
    }

    /// Whether input may have keys that the schema does not list. Off by default. A schema that
    /// closes itself, as `deny_unknown_fields` does, refuses them either way.
    pub fn allow_unknown_keys(mut self, allow: bool) -> Self {
        self.0.settings.leniency.unknown_keys = allow;
        self
    }

    /// Whether the model may cite the documents and search results that tools return. Off by
    /// default. It is one setting because the API wants it the same throughout a request.
    /// Beside the web search tool, the API needs it on for search results, so there it always is.
    pub fn citations(mut self, enabled: bool) -> Self {
        self.0.settings.citations = Citations::all(enabled);
        self
    }

    /// Whether strict tools are sent as such. On by default; turn it off for a provider that lacks
    /// strict mode. Input is checked either way.
    pub fn send_strict(mut self, send: bool) -> Self {
        self.0.sends_strict = send;
        self
    }

    /// Overrides the API's limit of 20 strict tools in a request.
    ///
    /// The default limits hold on every model. On Claude's own API, version 5.6 takes 256 strict tools, and any
    /// number of optional and union parameters.
    pub fn max_strict_tools(mut self, limit: usize) -> Self {
        self.0.max_strict_tools = limit;
        self
    }

    /// Overrides the API's limit of 24 optional parameters, summed over strict tools.
    pub fn max_optional_parameters(mut self, limit: usize) -> Self {
        self.0.max_optional_parameters = limit;
        self
    }

    /// Overrides the API's limit of 16 union parameters, summed over strict tools.
    pub fn max_union_parameters(mut self, limit: usize) -> Self {
        self.0.max_union_parameters = limit;
        self
    }

    /// Whether each call's span also records its input and its result's text. Off by default.
    ///
    /// Needs the feature `tracing`.
    #[cfg(feature = "tracing")]
    pub fn trace_payloads(mut self, record: bool) -> Self {
        self.0.settings.traces_payloads = record;
        self
    }

    /// Checks the tools, and builds the toolbox.
    ///
    /// # Errors
    ///
    /// Everything at once that the API would refuse, or that would keep a tool from running.
    pub fn build(self) -> Result<Toolbox, BuildError> {
        Ok(Toolbox(Arc::new(assemble(self.0)?)))
    }
}

impl fmt::Debug for ToolboxBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Config { tools, settings, .. } = &self.0;
        formatter
            .debug_struct("ToolboxBuilder")
            .field("tools", &tools.tools)
            .field("state", &settings.state)
            .finish_non_exhaustive()
    }
}
