//! The code behind an option, as a pointer that only a tool with that option holds. So a program links it only if it
//! has such a tool.
//!
//! This is the one file that names code of a higher layer. It calls none of it.

use std::io;

use serde_json::Value;

use super::declaration::Tool;
use crate::content::ToolResult;
use crate::schema::{Fault, InputSchema, StrictCost};
use crate::toolbox::{FollowLinks, PrepareActions, StartTask, link_follower, prepare_actions, start_task};
use crate::util::guard::BoxFuture;
use crate::util::thread::{Work, on_thread};

/// `strict`: rewrites the schema.
#[derive(Clone, Copy)]
pub struct Strict(pub(crate) fn(&InputSchema, &mut Vec<Fault>) -> (Value, StrictCost));

/// `blocking`: runs the call on a thread.
#[derive(Clone, Copy)]
pub struct Blocking(pub(crate) fn(Work<ToolResult>) -> BoxFuture<'static, io::Result<ToolResult>>);

/// A call that cannot simply run in place. Its tool is `blocking`, takes `&mut self` or is a sub-agent; its toolbox has
/// a hook around it; or its run can be stopped. Each of the three sets this.
#[derive(Clone, Copy)]
pub struct AsTask(pub(crate) StartTask);

/// Docs that may link to other tools.
#[derive(Clone, Copy)]
pub struct Links(pub(crate) fn(&[Tool]) -> FollowLinks);

/// `as_tool`.
#[derive(Clone, Copy)]
pub(crate) struct Actions(pub(crate) PrepareActions);

impl Strict {
    pub const ON: Option<Self> = Some(Self(InputSchema::strict));
}

impl Blocking {
    /// WebAssembly has no threads.
    pub const ON: Option<Self> =
        if cfg!(target_family = "wasm") { None } else { Some(Self(|work| Box::pin(on_thread(work)))) };
}

impl AsTask {
    pub const ON: Option<Self> = Some(Self(start_task));
}

impl Links {
    pub const ON: Option<Self> = Some(Self(link_follower));
}

impl Actions {
    pub(super) const ON: Self = Self(prepare_actions);
}
