//! The tool with which a model finds deferred tools.

use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};

use super::ranking::Ranking;
use crate::content::Output;
use crate::tool::{Call, Tool};
use crate::toolbox::entry::{Entry, ToolInfo};
use crate::util::error::BoxError;

const NAME: &str = "search_tools";
const DESCRIPTION: &str = "Find and load more tools. Most tools are not listed until a search has found them. Use it \
                           whenever no listed tool fits the task, before you say that something cannot be done.";
const NOTHING_FOUND: &str = "No tool matches. Search again with other words, or go on without one.";
/// As in the API's own search.
const MAX_FOUND: usize = 5;
const MAX_QUERY_CHARS: usize = 500;

/// The tools that one search may load: those that are deferred, and neither hidden nor switched off.
///
/// [`local_search_with`](crate::ToolboxBuilder::local_search_with) gives it to your ranking. It clones cheaply.
#[derive(Clone)]
pub struct Candidates {
    /// Sorted by name.
    entries: Arc<[Arc<Entry>]>,
    ranking: Arc<Ranking>,
}

impl Candidates {
    /// Each of them, but for Anthropic's own tools.
    pub fn tools(&self) -> impl Iterator<Item = ToolInfo<'_>> {
        self.entries.iter().filter_map(|entry| entry.info())
    }

    /// As [`Toolbox::search`](crate::Toolbox::search), among these tools.
    pub fn search(&self, request: &str, limit: usize) -> Vec<&str> {
        self.ranking.search(request, limit, &|name| self.contains(name))
    }

    pub(in crate::toolbox) fn new(entries: &[Arc<Entry>], disabled: &[String], ranking: Arc<Ranking>) -> Self {
        let is_on = |entry: &Entry| disabled.iter().all(|name| name != entry.name());
        Self { entries: entries.iter().filter(|entry| entry.is_deferred() && is_on(entry)).cloned().collect(), ranking }
    }

    fn contains(&self, name: &str) -> bool {
        self.entries.binary_search_by(|entry| entry.name().cmp(name)).is_ok()
    }
}

impl fmt::Debug for Candidates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.entries.iter().map(|entry| entry.name())).finish()
    }
}

#[track_caller]
pub(in crate::toolbox) fn search_tool<F>(rank: impl Fn(String, Candidates) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<Vec<String>, BoxError>> + Send + 'static,
{
    let description = "What the tool should do, in a few plain words.";
    let query = json!({ "type": "string", "maxLength": MAX_QUERY_CHARS, "description": description });
    let schema = json!({ "type": "object", "properties": { "query": query }, "required": ["query"] });
    let search = move |input: Value, call: Call| {
        let query = input["query"].as_str().unwrap_or_default().to_owned();
        // The dispatcher puts them there, since a view has other tools than the toolbox that was built.
        let started = call.context::<Candidates>().map(|tools| (tools.clone(), rank(query, tools.clone())));
        async move {
            let (candidates, ranking) = started.ok_or("there are no tools to search")?;
            Ok(load(&candidates, ranking.await?))
        }
    };
    let mut tool = Tool::new(NAME, DESCRIPTION, schema, search).read_only();
    tool.flags.is_search = true;
    tool
}

fn load(candidates: &Candidates, ranked: Vec<String>) -> Output {
    let mut found: Vec<String> = Vec::new();
    for name in ranked {
        if found.len() < MAX_FOUND && candidates.contains(&name) && !found.contains(&name) {
            found.push(name);
        }
    }
    if found.is_empty() { NOTHING_FOUND.into() } else { Output::tool_references(found) }
}
