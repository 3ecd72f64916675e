//! A tool that has passed the build.

use std::any::TypeId;
use std::fmt;

use serde_json::Value;

use crate::content::Caller;
use crate::rules::names::DIRECT_CALLER;
use crate::schema::{Checker, Fault, Flattened};
use crate::tool::{Kind, Tool};
use crate::wire::anthropic::definitions::EntryRef;

pub(crate) struct Entry {
    pub(crate) tool: Tool,
    pub(crate) is_toolset: bool,
    pub(crate) description: String,
    /// The full schema; `None` for Anthropic's tools.
    pub(crate) schema: Option<Value>,
    pub(crate) checker: Checker,
    /// What `checker` passes over, in a foreign tool.
    pub(crate) unenforced: Vec<Fault>,
    pub(crate) flattened: Vec<Flattened>,
    pub(crate) context: Vec<(TypeId, &'static str)>,
}

impl Entry {
    #[inline]
    pub(crate) fn name(&self) -> &str {
        &self.tool.name
    }

    pub(crate) fn info(&self) -> Option<ToolInfo<'_>> {
        Some(ToolInfo { entry: self, schema: self.schema.as_ref()? })
    }

    /// Whether a member of this toolset is switched off in its `configs`.
    pub(crate) fn disables(&self, member: &str) -> bool {
        matches!(&self.tool.kind, Kind::Anthropic { entry, .. } if EntryRef(entry).disables(member))
    }

    /// Calls name fewer versions of code execution than definitions do, so any version stands for all.
    #[inline]
    pub(crate) fn allows(&self, caller: Caller) -> bool {
        let callers = &self.tool.callers;
        match caller {
            Caller::Program => true,
            Caller::Direct => callers.is_empty() || callers.iter().any(|caller| caller == DIRECT_CALLER),
            Caller::CodeExecution => callers.iter().any(|caller| caller != DIRECT_CALLER),
            Caller::Unknown => false,
        }
    }
}

/// A view of one tool in a toolbox, for listing it or serving it over another protocol.
#[derive(Clone, Copy)]
pub struct ToolInfo<'a> {
    pub(crate) entry: &'a Entry,
    schema: &'a Value,
}

impl<'a> ToolInfo<'a> {
    /// The name, with any prefix.
    pub fn name(&self) -> &'a str {
        self.entry.name()
    }

    /// The description that the model reads.
    pub fn description(&self) -> &'a str {
        &self.entry.description
    }

    /// The full schema, before any rewrite for `strict`.
    pub fn input_schema(&self) -> &'a Value {
        self.schema
    }

    /// Whether the tool is declared `read_only`.
    pub fn is_read_only(&self) -> bool {
        self.entry.tool.flags.read_only
    }

    /// Whether the tool is declared `sequential`.
    pub fn is_sequential(&self) -> bool {
        self.entry.tool.flags.sequential
    }

    /// Whether each call needs approval.
    pub fn needs_approval(&self) -> bool {
        self.entry.tool.flags.approval
    }

    /// Whether a model may call the tool itself, and not only through code execution.
    pub fn allows_direct_calls(&self) -> bool {
        self.entry.allows(Caller::Direct)
    }
}

impl fmt::Debug for ToolInfo<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ToolInfo").field("name", &self.name()).finish_non_exhaustive()
    }
}
