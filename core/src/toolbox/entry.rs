//! A tool that has passed the build.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::content::Caller;
use crate::rules::names::{ACTION_KEY, DIRECT_CALLER};
use crate::schema::{Action, Checker, Fault, Flattened, Leniency};
use crate::tool::support::Wanted;
use crate::tool::{Tool, ToolKind};
use crate::util::json::field;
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
    /// Each `#[arg(alias)]`, with its key.
    pub(crate) aliases: Vec<(&'static str, &'static str)>,
    pub(crate) context: Vec<Wanted>,
    /// The tools that its docs link to.
    pub(crate) links: Vec<String>,
    /// Each has the name of this tool. This one's flags are those that any of them has.
    pub(crate) actions: Vec<Arc<Entry>>,
    /// `Some` if this is one of those.
    pub(crate) action: Option<ActionInfo>,
}

pub(crate) struct ActionInfo {
    pub(crate) name: String,
    /// Its arguments, in words.
    pub(crate) takes: String,
}

impl Entry {
    #[inline]
    pub(crate) fn name(&self) -> &str {
        &self.tool.name
    }

    /// Whether someone must be asked before a call can end.
    #[inline]
    pub(crate) fn needs_review(&self) -> bool {
        self.tool.flags.approval || self.tool.flags.external
    }

    pub(crate) fn is_deferred(&self) -> bool {
        match &self.tool.kind {
            ToolKind::Anthropic { entry, .. } if EntryRef(entry).is_deferred() => true,
            _ => self.tool.flags.defer_loading,
        }
    }

    /// For a message to the programmer.
    pub(crate) fn label(&self) -> String {
        match &self.action {
            Some(action) => format!("`{}` (action `{}`)", self.name(), action.name),
            None => format!("`{}`", self.name()),
        }
    }

    pub(crate) fn as_action(&self) -> Option<Action<'_>> {
        Some(Action {
            name: &self.action.as_ref()?.name,
            description: &self.description,
            schema: self.schema.as_ref()?,
        })
    }

    /// The full schema, without the other actions' keys that an action refuses.
    pub(crate) fn own_schema(&self) -> Option<Value> {
        let mut schema = self.schema.clone()?;
        if let (Some(_), Some(Value::Object(properties))) = (&self.action, schema.get_mut("properties")) {
            properties.retain(|_, property| property != false);
        }
        Some(schema)
    }

    /// Its actions, or else itself.
    pub(crate) fn runnable(&self) -> impl Iterator<Item = &Self> {
        let itself = if self.actions.is_empty() { Some(self) } else { None };
        self.actions.iter().map(|action| &**action).chain(itself)
    }

    /// The action that `input` names. With none, it is this entry, whose checker then says so.
    #[cold]
    pub(crate) fn action_for<'a>(self: &'a Arc<Self>, input: &Value) -> &'a Arc<Self> {
        let named = |input: &Value| {
            let name = field(input, ACTION_KEY).as_str()?;
            self.actions.iter().find(|entry| entry.action.as_ref().is_some_and(|action| action.name == name))
        };
        // The action's own check decides whether the repair is allowed.
        let leniency = Leniency { repairs: true, unknown_keys: false };
        named(input)
            .or_else(|| named(&*self.checker.check(input, leniency).ok()?))
            .or_else(|| {
                let is_named = |entry: &&Arc<Self>| {
                    let checked = entry.checker.check(input, leniency);
                    checked.is_ok_and(|input| named(&input).is_some_and(|named| Arc::ptr_eq(named, entry)))
                };
                self.actions.iter().find(is_named)
            })
            .unwrap_or(self)
    }

    pub(crate) fn info(&self) -> Option<ToolInfo<'_>> {
        Some(ToolInfo { entry: self, schema: self.schema.as_ref()? })
    }

    /// Whether a member of this toolset is switched off in its `configs`.
    pub(crate) fn disables(&self, member: &str) -> bool {
        matches!(&self.tool.kind, ToolKind::Anthropic { entry, .. } if EntryRef(entry).disables(member))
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

    /// For a tool that was made at run time, its schema as it was given, before it was adapted for the API.
    pub fn original_schema(&self) -> Option<&'a Value> {
        match &self.entry.tool.kind {
            ToolKind::Dynamic { schema, .. } => Some(schema),
            _ => None,
        }
    }

    /// The schema of what the tool returns, if it is declared with `output_schema`. A result's text is such JSON.
    pub fn output_schema(&self) -> Option<Value> {
        let ToolKind::Declared { spec, .. } = &self.entry.tool.kind else { return None };
        Some((spec.extras().output_schema)()).filter(|schema| !schema.is_null())
    }

    /// The requests that should lead to the tool, those of its actions included.
    pub fn asks(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let of_actions = self.entry.actions.iter().flat_map(|action| &action.tool.asks);
        self.entry.tool.asks.iter().chain(of_actions).map(String::as_str)
    }

    /// The requests that should not lead to the tool. Those of one action are left out, since another may fit them.
    pub fn not_for(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.entry.tool.not_for.iter().map(String::as_str)
    }

    /// Whether the tool is declared `read_only`.
    pub fn is_read_only(&self) -> bool {
        self.entry.runnable().all(|entry| entry.tool.flags.read_only)
    }

    /// Whether the tool is declared `sequential`.
    pub fn is_sequential(&self) -> bool {
        self.entry.tool.flags.sequential
    }

    /// Whether its calls need approval, or those of one of its actions.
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
