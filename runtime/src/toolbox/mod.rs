//! A checked set of tools: its definitions, and the answers to calls.

mod advice;
mod build;
mod dispatch;
mod entry;
mod mcp_server;
mod settings;
mod tool_choice;
mod turn;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use self::advice::{Advice, AdviceKind};
pub use self::build::{BuildError, CacheTtl, Problem, ProblemKind, ToolSearch, ToolboxBuilder};
use self::dispatch::{NO_SCOPE, Permit};
use self::entry::Entry;
pub use self::entry::ToolInfo;
pub use self::mcp_server::McpServer;
pub use self::settings::Decision;
use self::settings::Settings;
pub use self::tool_choice::{ToolChoice, ToolChoiceError};
pub use self::turn::{NotPending, PausedTurn, PendingCall, RespondError, Turn, TurnOutcome, UserMessage};
pub(crate) use self::turn::{Schedule, Slot, Version};
use crate::content::{Caller, ToolUse};
use crate::{ToolResult, Tools};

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
pub struct Toolbox(Arc<Inner>);

struct Inner {
    /// The tools that run here, sorted by name.
    entries: Vec<Entry>,
    /// Every name in `definitions`, with its place in `entries` if it runs here.
    names: HashMap<String, Option<usize>>,
    definitions: Vec<Value>,
    mcp_servers: Vec<Value>,
    betas: Vec<String>,
    settings: Settings,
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
        self.0.entries.iter().filter_map(Entry::info)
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
        let call = ToolUse { id: "", name, toolset: None, caller: Caller::Program, input };
        self.0.attempt(&NO_SCOPE, &call, &Permit::AskNow).await.into_result(&call)
    }

    /// Runs the calls in a Messages API reply, and gives the next user message: one result for
    /// each call, in order. Gives `None` if the reply has no call to answer.
    ///
    /// It never pauses: a call that the approval hook leaves for later is answered as denied.
    /// Dropping the future drops the calls that are running, and the finished results with them.
    ///
    /// # Errors
    ///
    /// If `reply` is no reply, or holds calls but did not stop for `tool_use`. Nothing has run then.
    pub async fn respond(&self, reply: &Value) -> Result<Option<UserMessage>, RespondError> {
        Ok(match self.turn().answer(reply, Permit::AskNow).await? {
            TurnOutcome::Answered(message) => Some(message),
            TurnOutcome::Done | TurnOutcome::Paused(_) => None,
        })
    }

    /// Starts a turn that has context, switches tools off, or may pause for approval.
    pub fn turn(&self) -> Turn {
        Turn::new(self.clone())
    }
}

impl Inner {
    /// The tool or toolset of this name, if it runs here.
    #[inline]
    fn entry(&self, name: &str) -> Option<&Entry> {
        // Scanning a few names is quicker than hashing one.
        if self.entries.len() <= 8 {
            return self.entries.iter().find(|entry| entry.name() == name);
        }
        self.entries.get((*self.names.get(name)?)?)
    }

    /// The tool that answers `call`. A custom tool may have the name of a toolset's member.
    #[inline]
    fn entry_for(&self, call: &ToolUse<'_>) -> Option<&Entry> {
        self.entry(call.toolset.unwrap_or(call.name)).filter(|entry| entry.is_toolset == call.toolset.is_some())
    }
}

/// Only the names: state and MCP servers may hold secrets.
impl fmt::Debug for Toolbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.0.entries.iter().map(Entry::name).collect();
        formatter.debug_struct("Toolbox").field("tools", &names).finish_non_exhaustive()
    }
}
