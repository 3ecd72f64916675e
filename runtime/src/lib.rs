//! Turns a function into a tool that Claude can call.
//!
//! ```
//! use toolwright::{Toolbox, serde_json::json, tool, tools};
//!
//! /// Count the words in a text. Use it when a length limit matters. It does not count characters.
//! #[tool]
//! fn count_words(/** The text to count. */ text: &str) -> usize {
//!     text.split_whitespace().count()
//! }
//!
//! # pollster::block_on(async {
//! let toolbox = Toolbox::new(tools![count_words])?;
//! assert_eq!(toolbox.call("count_words", &json!({ "text": "one two" })).await.text(), "2");
//! # Ok::<(), toolwright::BoxError>(()) }).unwrap();
//! ```
//!
//! If a tool compiles and its toolbox builds, the API accepts its definition. With a [`Runner`], nothing that a
//! model sends or a tool does can leave the conversation stuck.
//!
//! | To | Start at |
//! |---|---|
//! | Declare a tool | [`#[tool]`](macro@tool), [`#[toolbox]`](macro@toolbox) for methods, [`Tool::new`] at run time |
//! | Get the definitions, and answer replies with your own HTTP client | [`Toolbox`] |
//! | Add state, approval, timeouts, hooks or server tools | [`ToolboxBuilder`] |
//! | Return images, documents or search results | [`Output`] |
//! | Run the whole loop, and save and resume it | [`Runner`], [`Conversation`] |
//! | Show a run in an interface | [`Runner::events`], [`Event`], [`Call::progress`] |
//! | Show a saved chat, or send a user's file | [`Conversation::entries`], [`Conversation::push_content`] |
//! | Serve a web page that uses `useChat` | The crate `toolwright-web` |
//! | Stop or steer a run | [`Control`] |
//! | Approve, edit or answer a call later | [`PausedTurn`] |
//! | Get a typed answer, or use one agent as another's tool | [`Runner::answer`], [`Runner::into_tool`] |
//! | Bound a long chat, and see what is trimmed | [`Runner::context_window`], [`Runner::token_budget`], [`Runner::page_results`], [`Trim`] |
//! | Ask a second model, describe your own, or work out the cost | [`Runner::fallback`], [`Profile`], [`Usage::cost`] |
//! | Keep conversations across crashes and workers | [`Store`], [`Runner::sweep`], and the crate `toolwright-sql` |
//! | Test an agent offline | [`ScriptedTransport`], and the crate `toolwright-test` |
//! | Let Claude edit files, keep notes or run commands | The crate `toolwright-builtins` |
//! | Use tools that others wrote | [`Tool::foreign`] |
//! | Use an MCP server's tools, or serve yours | The crate `toolwright-mcp` |
//! | Publish tools, or do without the loop | The crate `toolwright-core`, which builds sooner. This one re-exports it |
//!
//! # Features
//!
//! The default features need no HTTP client and no particular executor.
//!
//! | Feature | Effect |
//! |---|---|
//! | `preserve_order` (default) | Sends properties in their order, required ones first, which strict mode relies on in some models |
//! | `client` | `Client`, a [`Transport`] over HTTP. It needs tokio |
//! | `bedrock`, `vertex`, `foundry` | `Bedrock`, `Vertex` and `Foundry`, which make a `Client` for Claude on those clouds |
//! | `openai`, `gemini` | With `client`: `OpenAi` and `Gemini`, which make a `Client` for those APIs and for local models. Also `Adapter`, for a loop of your own |
//! | `search` | `Toolbox::search`, and `local_search`, with which any model finds deferred tools |
//! | `store-tests` | `store::test_store`, for the author of a [`Store`] |
//! | `tracing` | Spans for runs, requests and calls, with OpenTelemetry's fields. They hold no input or output unless you ask |
//!
//! `preserve_order` turns on the `serde_json` feature of that name, so **every JSON object in the
//! program keeps its insertion order** instead of being sorted. `default-features = false` turns
//! it off; properties are then sent in alphabetical order. `serde_json`'s `float_roundtrip` is always
//! on, so that a float in a reply or a saved conversation goes back to the API unchanged.

mod conversation;
mod paging;
mod runner;
pub mod store;
mod stored;
mod transport;
mod util;
mod window;
mod wire;

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "__internal")]
#[doc(hidden)]
pub mod internal;
#[cfg(all(feature = "client", any(feature = "gemini", feature = "openai")))]
#[cfg_attr(not(all(feature = "gemini", feature = "openai")), allow(dead_code, reason = "each API uses a part"))]
mod translate;

#[doc(hidden)]
pub use toolwright_core::__private;
#[cfg(any(feature = "gemini", feature = "openai"))]
#[doc(inline)]
pub use toolwright_core::Adapter;
#[cfg(feature = "search")]
#[doc(inline)]
pub use toolwright_core::Candidates;
#[cfg(not(target_family = "wasm"))]
#[doc(inline)]
pub use toolwright_core::registered;
#[doc(inline)]
pub use toolwright_core::{
    Advice, AdviceKind, BashInput, BoxError, BuildError, CacheTtl, Call, Decision, Document, Failure, Fatal, ForModel,
    Image, IntoTools, LockError, Mark, McpServer, MemoryInput, Next, NotPending, Output, PausedTurn, PendingCall,
    Problem, ProblemKind, RespondError, Rule, SearchResult, TextEditorInput, Tool, ToolChoice, ToolChoiceError,
    ToolInfo, ToolResult, ToolSearch, Toolbox, ToolboxBuilder, Tools, Turn, TurnOutcome, UserMessage, tools,
};
#[doc(no_inline)]
pub use toolwright_core::{schemars, serde, serde_json};
#[doc = include_str!("tool_attribute.md")]
pub use toolwright_macros::tool;
#[doc = include_str!("toolbox_attribute.md")]
pub use toolwright_macros::toolbox;

#[cfg(feature = "bedrock")]
pub use crate::client::cloud::bedrock::Bedrock;
#[cfg(feature = "foundry")]
pub use crate::client::cloud::foundry::Foundry;
#[cfg(feature = "vertex")]
pub use crate::client::cloud::vertex::Vertex;
#[cfg(all(feature = "client", feature = "gemini"))]
pub use crate::client::other::gemini::Gemini;
#[cfg(all(feature = "client", feature = "openai"))]
pub use crate::client::other::openai::OpenAi;
#[cfg(feature = "client")]
pub use crate::client::{Client, ClientBuilder, ClientError};
pub use crate::conversation::{CallEntry, CallStatus, Conversation, Entry};
pub use crate::runner::{
    Answer, BlockKind, Control, ControlError, Event, EventKind, Events, Outcome, OwnedEvent, Run, RunError, Runner,
    Stop,
};
#[doc(inline)]
pub use crate::store::{Chat, MemoryStore, Store, StoreError};
#[cfg(all(feature = "client", feature = "openai"))]
pub use crate::translate::openai::OpenAiServer;
pub use crate::transport::{
    BoxTransport, ErrorCause, Request, ScriptedTransport, Transport, TransportError, TransportErrorKind,
};
pub use crate::window::{Trim, TrimKind};
pub use crate::wire::anthropic::check::check_messages;
pub use crate::wire::anthropic::feature::Feature;
pub use crate::wire::anthropic::message_error::MessageError;
pub use crate::wire::anthropic::price::Price;
pub use crate::wire::anthropic::profile::{Profile, ThinkingPolicy};
pub use crate::wire::anthropic::thinking::{Effort, Thinking};
pub use crate::wire::anthropic::usage::Usage;
