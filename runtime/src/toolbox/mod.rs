//! A checked set of tools: its definitions, and the answers to calls.

mod advice;
mod build;
mod dispatch;
mod entry;
mod index;
mod mcp_server;
mod settings;
mod tool_choice;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use self::advice::{Advice, AdviceKind};
pub use self::build::{BuildError, CacheTtl, Problem, ProblemKind, ToolSearch, ToolboxBuilder};
pub(crate) use self::dispatch::{Dispatcher, NeedsDecision, Scope};
use self::entry::Entry;
pub use self::entry::ToolInfo;
pub use self::mcp_server::McpServer;
pub use self::settings::Decision;
use self::settings::Settings;
pub use self::tool_choice::{ToolChoice, ToolChoiceError};
use crate::content::{CallState, ToolCall, ToolResult};
use crate::tool::Tools;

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
pub struct Toolbox(Arc<ToolboxInner>);

struct ToolboxInner {
    dispatcher: Dispatcher,
    definitions: Vec<Value>,
    mcp_servers: Vec<Value>,
    betas: Vec<String>,
}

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
        Self::new(crate::registered())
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

    /// The tools that have a schema of their own, by name. Anthropic's tools are not among them.
    pub fn tools(&self) -> impl Iterator<Item = ToolInfo<'_>> {
        self.0.dispatcher.tools.iter().filter_map(Entry::info)
    }

    /// Suggestions for better definitions. They never fail a build, and may change between releases.
    pub fn advice(&self) -> Vec<Advice> {
        advice::advise(self)
    }

    /// Checks `input` and runs one tool. Every failure is a result with
    /// [`is_error`](ToolResult::is_error), worded for the model.
    ///
    /// The caller is your program, so `allowed_callers` does not apply. Approval does.
    pub async fn call(&self, name: &str, input: &Value) -> ToolResult {
        static NO_SCOPE: Scope = Scope::EMPTY;
        static QUEUED: CallState = CallState::Queued;
        let call = ToolCall::from_program("", name, input);
        match self.0.dispatcher.dispatch(&NO_SCOPE, &call, &QUEUED).await {
            Ok(result) => result,
            Err(undecided) => undecided.deny(&call),
        }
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
