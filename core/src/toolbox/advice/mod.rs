//! Suggestions for definitions that the API accepts but a model may use badly.

mod arguments;
#[cfg(feature = "search")]
mod asks;
mod descriptions;
mod finding;
mod health;
mod names;
mod words;

use serde_json::Value;

pub use self::finding::{Advice, AdviceKind};
use super::entry::{Entry, ToolInfo};
use super::index::ToolIndex;
use crate::rules::description::is_short;
use crate::util::sort::sorted_set;
use crate::wire::anthropic::definitions::EntryRef;

const MANY_TOOLS: usize = 30;
const MANY_BYTES: usize = 40_000;

pub(super) type Advise = fn(&ToolIndex, &[Value]) -> Vec<Advice>;

pub(super) fn advise(index: &ToolIndex, definitions: &[Value]) -> Vec<Advice> {
    let tools: &Vec<ToolInfo<'_>> =
        &index.iter().filter(|entry| !entry.tool.flags.is_search).filter_map(Entry::info).collect();
    let mut advice: Vec<Advice> = Vec::new();
    for tool in tools {
        names::vague_name(tool, &mut advice);
        descriptions::when_to_use(tool, &mut advice);
        arguments::check(tool, &mut advice);
        health::check(tool, &mut advice);
    }
    advice.extend(descriptions::overlaps(tools));
    names::siblings(tools, &mut advice);
    names::namespaces(tools, &mut advice);
    advice.extend(loading(index, definitions));
    #[cfg(feature = "search")]
    asks::check(index, &mut advice);
    for tool in tools.iter().filter(|tool| tool.entry.tool.is_foreign()) {
        advice.extend(for_foreign(tool));
    }
    for entry in index.iter() {
        let links = entry.links.iter().chain(entry.actions.iter().flat_map(|action| &action.links));
        for name in sorted_set(links.filter(|name| !index.has_name(name)).collect()) {
            let message = format!(
                "its docs link to `{name}`, which is not one tool of this toolbox; add that tool, or remove the link"
            );
            advice.push(Advice::new(AdviceKind::BrokenLink, Some(entry.name()), message));
        }
    }
    for entry in definitions.iter().map(EntryRef).filter(|entry| entry.has_schema()) {
        let message = format!("its definition is {} bytes", entry.0.to_string().len());
        advice.push(Advice::new(AdviceKind::Size, entry.name(), message));
    }
    advice
}

/// What would be a build error in a tool of the program's own.
fn for_foreign(tool: &ToolInfo<'_>) -> Vec<Advice> {
    let mut advice = Vec::new();
    if is_short(tool.description()) && !tool.entry.tool.flags.short_description {
        let message = "its description is short; if the model misuses it, explain it in the system prompt";
        advice.push(Advice::new(AdviceKind::ShortDescription, Some(tool.name()), message.into()));
    }
    for fault in &tool.entry.unenforced {
        let place = if fault.path.is_empty() { String::new() } else { format!("at `{}`, ", fault.path) };
        let message = format!("{place}{}; it goes unchecked here, so the tool must check it", fault.message);
        advice.push(Advice::new(AdviceKind::Unchecked, Some(tool.name()), message));
    }
    advice
}

fn loading(index: &ToolIndex, definitions: &[Value]) -> Vec<Advice> {
    let mut advice = Vec::new();
    let (deferred, loaded): (Vec<&Value>, Vec<&Value>) =
        definitions.iter().partition(|definition| EntryRef(definition).is_deferred());
    let bytes: usize = loaded.iter().map(|definition| definition.to_string().len()).sum();
    if loaded.len() > MANY_TOOLS || bytes > MANY_BYTES {
        let message = format!(
            "every request loads {} tools in {bytes} bytes; `defer_loading` on the rarer ones, with a search, \
             would cost less",
            loaded.len()
        );
        advice.push(Advice::new(AdviceKind::ManyTools, None, message));
    }
    let has_search = definitions.iter().any(|definition| EntryRef(definition).is_tool_search());
    let is_found_here = |definition: &&Value| index.get(EntryRef(definition).name_in_toolbox()).is_some();
    let finds_all = deferred.is_empty() || index.has_local_search() && deferred.iter().all(is_found_here);
    if !has_search && !finds_all {
        let message = "some tools are deferred; add `tool_search` or `local_search`, unless a tool of yours returns references to them";
        advice.push(Advice::new(AdviceKind::NoToolSearch, None, message.into()));
    }
    advice
}
