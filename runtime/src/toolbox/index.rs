//! Finds a toolbox's tools by name.

use std::collections::HashMap;

use super::entry::Entry;
use crate::content::ToolCall;

pub(crate) struct ToolIndex {
    /// The tools that run here, sorted by name.
    entries: Vec<Entry>,
    /// Every name in the definitions, with its place in `entries` if it runs here.
    names: HashMap<String, Option<usize>>,
}

impl ToolIndex {
    pub(super) fn new(entries: Vec<Entry>, names: HashMap<String, Option<usize>>) -> Self {
        Self { entries, names }
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Entry> {
        self.entries.iter()
    }

    /// The tool or toolset of this name, if it runs here.
    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        // Scanning a few names is quicker than hashing one.
        if self.entries.len() <= 8 {
            return self.entries.iter().find(|entry| entry.name() == name);
        }
        self.entries.get((*self.names.get(name)?)?)
    }

    /// The tool that answers `call`. A custom tool may have the name of a toolset's member.
    #[inline]
    pub(crate) fn for_call(&self, call: &ToolCall<'_>) -> Option<&Entry> {
        self.get(call.toolset().unwrap_or(&call.name)).filter(|entry| entry.is_toolset == call.toolset.is_some())
    }

    /// Whether anything in the definitions has this name, a server tool or a toolset included.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    /// Whether a `tool_reference` may name this.
    pub(crate) fn can_refer_to(&self, name: &str) -> bool {
        self.has_name(name) && self.get(name).is_none_or(|entry| !entry.is_toolset)
    }
}
