//! Each name that `toolwright` has released, since `.ci/semver` cannot follow a re-export. This file fails to compile if one is gone.

#![allow(unused_imports)]

#[cfg(feature = "other-apis")]
use toolwright::Adapter;
use toolwright::store::{
    Changes, Chat, Lease, Listing, MemoryLease, MemoryStore, Parts, Query, Status, Store, StoreError, StoreErrorKind,
    test_store,
};
use toolwright::{
    Advice, AdviceKind, Answer, BashInput, BoxError, BoxTransport, BuildError, CacheTtl, Call, Chat as _, Conversation,
    Decision, Document, Event, Events, Failure, Fatal, ForModel, Image, IntoTools, LockError, Mark, McpServer,
    MemoryInput, MemoryStore as _, MessageError, Next, NotPending, Outcome, Output, OwnedEvent, PausedTurn,
    PendingCall, Problem, ProblemKind, Request, RespondError, Rule, Run, RunError, Runner, ScriptedTransport,
    SearchResult, Stop, Store as _, StoreError as _, TextEditorInput, Tool, ToolChoice, ToolChoiceError, ToolInfo,
    ToolResult, ToolSearch, Toolbox, ToolboxBuilder, Tools, Transport, TransportError, TransportErrorKind, Trim,
    TrimKind, Turn, TurnOutcome, Usage, UserMessage, check_messages, registered, schemars, serde, serde_json, tool,
    toolbox, tools,
};
#[cfg(feature = "clouds")]
use toolwright::{Bedrock, Foundry, Vertex};
#[cfg(feature = "client")]
use toolwright::{Client, ClientBuilder, ClientError};
