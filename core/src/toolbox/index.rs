//! Finds a toolbox's tools by name.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::Entry;
#[cfg(feature = "search")]
use super::search::{Candidates, Ranking};
use crate::content::ToolCall;

pub(crate) struct ToolIndex {
    /// The tools that run here, sorted by name.
    entries: Vec<Arc<Entry>>,
    /// Every name in the definitions, with its place in `entries` if it runs here.
    names: HashMap<String, Option<usize>>,
    /// In a view, that of the whole toolbox.
    #[cfg(feature = "search")]
    pub(super) ranking: Arc<Ranking>,
}

impl ToolIndex {
    pub(super) fn new(entries: Vec<Arc<Entry>>, names: HashMap<String, Option<usize>>) -> Self {
        Self {
            #[cfg(feature = "search")]
            ranking: Arc::new(Ranking::new(entries.clone())),
            entries,
            names,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|entry| &**entry)
    }

    /// The index of the names for which `keep` is true.
    pub(super) fn filtered(&self, keep: &dyn Fn(&str) -> bool) -> Self {
        let entries: Vec<Arc<Entry>> = self.entries.iter().filter(|entry| keep(entry.name())).cloned().collect();
        let mut names: HashMap<_, _> =
            self.names.keys().filter(|name| keep(name)).map(|name| (name.clone(), None)).collect();
        names.extend(entries.iter().enumerate().map(|(place, entry)| (entry.name().to_owned(), Some(place))));
        Self {
            entries,
            names,
            #[cfg(feature = "search")]
            ranking: self.ranking.clone(),
        }
    }

    /// Adds the tools of `other`, whose names must be new. No search finds them.
    #[cfg(feature = "__internal")]
    pub(crate) fn join(&mut self, other: &Self) {
        for entry in &other.entries {
            let place = self.entries.partition_point(|earlier| earlier.name() < entry.name());
            self.entries.insert(place, entry.clone());
        }
        for (place, entry) in self.entries.iter().enumerate() {
            self.names.insert(entry.name().to_owned(), Some(place));
        }
    }

    /// The tool or toolset of this name, if it runs here.
    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Entry>> {
        // Scanning a few names is quicker than hashing one.
        if self.entries.len() <= 8 {
            return self.entries.iter().find(|entry| entry.name() == name);
        }
        self.entries.get((*self.names.get(name)?)?)
    }

    /// The tool or the action that answers `call`. A custom tool may have the name of a toolset's member.
    #[inline]
    pub(crate) fn for_call(&self, call: &ToolCall<'_>) -> Option<&Arc<Entry>> {
        let entry = self
            .get(call.toolset().unwrap_or(&call.name))
            .filter(|entry| entry.is_toolset == call.toolset.is_some())?;
        Some(if entry.actions.is_empty() { entry } else { entry.action_for(&call.input) })
    }

    /// Whether anything in the definitions has this name, a server tool or a toolset included.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    pub(crate) fn has_local_search(&self) -> bool {
        self.iter().any(|entry| entry.tool.flags.is_search)
    }

    #[cfg(feature = "search")]
    pub(super) fn candidates(&self, disabled: &[String]) -> Candidates {
        Candidates::new(&self.entries, disabled, self.ranking.clone())
    }

    /// Whether a `tool_reference` may name this.
    pub(crate) fn can_refer_to(&self, name: &str) -> bool {
        self.has_name(name) && self.get(name).is_none_or(|entry| !entry.is_toolset)
    }
}
