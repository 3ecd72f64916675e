#![doc = include_str!("../README.md")]
// `internal` exports items that users never see, and is all that uses some others. `.ci/run` lints both ways.
#![cfg_attr(feature = "__internal", allow(missing_docs, missing_debug_implementations, clippy::new_without_default))]
#![cfg_attr(not(feature = "__internal"), allow(dead_code, unused_imports))]

#[cfg(any(feature = "gemini", feature = "openai"))]
mod adapter;
mod content;
#[cfg(feature = "__internal")]
#[doc(hidden)]
pub mod internal;
mod schema;
mod stored;
mod tool;
mod toolbox;
mod turn;
mod util;
mod wire;

/// The text of `macros/src/rules/`, which holds both at compile time and in `build()`.
mod rules {
    toolwright_macros::__shared_rules!();
}

pub use schemars;
pub use serde;
pub use serde_json;
// `toolwright` has the same two pages, and runs their examples.
#[cfg_attr(not(doctest), doc = include_str!("tool/tool_attribute.md"))]
pub use toolwright_macros::core_tool as tool;
#[cfg_attr(not(doctest), doc = include_str!("tool/toolbox_attribute.md"))]
pub use toolwright_macros::core_toolbox as toolbox;

#[cfg(any(feature = "gemini", feature = "openai"))]
pub use crate::adapter::Adapter;
pub use crate::content::{CacheTtl, Document, Failure, Image, Output, SearchResult, ToolResult, ToolSearch};
#[cfg(not(target_family = "wasm"))]
pub use crate::tool::registered;
#[doc(hidden)]
pub use crate::tool::support as __private;
pub use crate::tool::{BashInput, Call, IntoTools, Mark, MemoryInput, TextEditorInput, Tool, Tools};
#[cfg(feature = "search")]
pub use crate::toolbox::Candidates;
pub use crate::toolbox::{
    Advice, AdviceKind, BuildError, Decision, LockError, Next, Problem, ProblemKind, ToolChoice, ToolChoiceError,
    ToolInfo, Toolbox, ToolboxBuilder,
};
pub use crate::turn::{NotPending, PausedTurn, PendingCall, RespondError, Turn, TurnOutcome, UserMessage};
pub use crate::util::error::BoxError;
pub use crate::util::marked_error::{Fatal, ForModel};
pub use crate::wire::anthropic::mcp_server::McpServer;
pub use crate::wire::anthropic::rule::Rule;
