//! The code behind an option, as a pointer that only a tool with that option holds. So a program links it only if it
//! has such a tool.

use std::io;

use serde_json::Value;

use crate::content::ToolResult;
use crate::schema::{Fault, InputSchema, StrictCost};
use crate::util::guard::BoxFuture;
use crate::util::thread::{Work, on_thread};

/// `strict`: rewrites the schema.
#[derive(Clone, Copy)]
pub struct Strict(pub(crate) fn(&InputSchema, &mut Vec<Fault>) -> (Value, StrictCost));

/// `blocking`: runs the call on a thread.
#[derive(Clone, Copy)]
pub struct Blocking(pub(crate) fn(Work<ToolResult>) -> BoxFuture<'static, io::Result<ToolResult>>);

impl Strict {
    pub const ON: Option<Self> = Some(Self(InputSchema::strict));
}

impl Blocking {
    /// WebAssembly has no threads.
    pub const ON: Option<Self> =
        if cfg!(target_family = "wasm") { None } else { Some(Self(|work| Box::pin(on_thread(work)))) };
}
