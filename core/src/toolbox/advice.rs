//! Suggestions for definitions that the API accepts but a model may use badly.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_json::Value;

use super::entry::{Entry, ToolInfo};
use super::index::ToolIndex;
use crate::rules::description::is_short;
use crate::schema::for_each_property;
use crate::util::json::{elements, listed};
use crate::util::sort::sorted_set;
use crate::wire::anthropic::definitions::EntryRef;

const VAGUE_WORDS: [&str; 16] = [
    "tool", "function", "func", "fn", "my", "do", "run", "call", "get", "set", "handle", "process", "helper", "data",
    "foo", "test",
];
const MANY_TOOLS: usize = 30;
const MANY_BYTES: usize = 40_000;

/// One finding of [`Toolbox::advice`](crate::Toolbox::advice). `Display` gives it with its suggestion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    kind: AdviceKind,
    tool: Option<String>,
    message: String,
}

/// What an [`Advice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdviceKind {
    /// The name does not say what the tool does.
    VagueName,
    /// Two descriptions share most of their words.
    OverlappingDescriptions,
    /// So many tools are loaded that tool search would pay.
    ManyTools,
    /// Tools are deferred, and no search tool can load them.
    NoToolSearch,
    /// Fields inside an argument have no description.
    UndocumentedFields,
    /// The size of a definition, which every request pays for. Each tool has one.
    Size,
    /// A [foreign](crate::Tool::foreign) tool's description is short.
    ShortDescription,
    /// A foreign tool has a constraint that toolwright cannot enforce, so only the tool itself can.
    Unchecked,
    /// A description links to a tool that is not in this toolbox.
    BrokenLink,
}

impl Advice {
    /// What the finding is about.
    pub fn kind(&self) -> AdviceKind {
        self.kind
    }

    /// The tool, unless the finding is about the whole toolbox.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    pub(super) fn message(&self) -> &str {
        &self.message
    }

    fn new(kind: AdviceKind, tool: Option<&str>, message: String) -> Self {
        Self { kind, tool: tool.map(str::to_owned), message }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(tool) = &self.tool {
            write!(formatter, "tool `{tool}`: ")?;
        }
        formatter.write_str(&self.message)
    }
}

pub(super) type Advise = fn(&ToolIndex, &[Value]) -> Vec<Advice>;

pub(super) fn advise(index: &ToolIndex, definitions: &[Value]) -> Vec<Advice> {
    let tools: &Vec<ToolInfo<'_>> =
        &index.iter().filter(|entry| !entry.tool.flags.is_search).filter_map(Entry::info).collect();
    let mut advice: Vec<Advice> = tools.iter().filter_map(vague_name).collect();
    advice.extend(overlaps(tools));
    advice.extend(loading(index, definitions));
    advice.extend(tools.iter().filter_map(undocumented_fields));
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

fn vague_name(tool: &ToolInfo<'_>) -> Option<Advice> {
    let name = tool.name().to_lowercase();
    let is_vague =
        name.split(|char: char| !char.is_alphabetic()).all(|word| word.len() < 3 || VAGUE_WORDS.contains(&word));
    let message = "its name says little; name the action and its object, as in `get_weather`";
    if is_vague { Some(Advice::new(AdviceKind::VagueName, Some(tool.name()), message.into())) } else { None }
}

/// Compares each description only with the last few that share each of its words, so the cost stays linear.
fn overlaps(tools: &[ToolInfo<'_>]) -> Vec<Advice> {
    let words_of = |tool: &ToolInfo<'_>| -> Vec<String> {
        let mut seen = HashSet::new();
        let words = tool.description().split(|char: char| !char.is_alphanumeric()).map(str::to_lowercase);
        words.filter(|word| word.len() > 2 && seen.insert(word.clone())).take(200).collect()
    };
    let words: Vec<Vec<String>> = tools.iter().map(words_of).collect();
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut advice = Vec::new();
    for (index, own) in words.iter().enumerate() {
        let recent =
            own.iter().filter_map(|word| users.get(word.as_str())).flat_map(|users| users.iter().rev().take(3));
        let known: HashSet<&str> = own.iter().map(String::as_str).collect();
        let overlaps = |other: &&usize| {
            let common = words[**other].iter().filter(|word| known.contains(word.as_str())).count();
            common * 4 >= (own.len() + words[**other].len() - common) * 3
        };
        if let Some(other) = recent.take(100).find(overlaps) {
            let message = format!(
                "its description is much like that of `{}`; say in each when to use the other",
                tools[*other].name()
            );
            advice.push(Advice::new(AdviceKind::OverlappingDescriptions, Some(tools[index].name()), message));
        }
        for word in own {
            users.entry(word).or_default().push(index);
        }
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
            "every request loads {} tools in {bytes} bytes; `defer_loading` on the rarer ones, with `tool_search`, \
             would cost less",
            loaded.len()
        );
        advice.push(Advice::new(AdviceKind::ManyTools, None, message));
    }
    let has_search = definitions.iter().any(|definition| EntryRef(definition).is_tool_search());
    let is_found_here = |definition: &&Value| index.get(EntryRef(definition).name_in_toolbox()).is_some();
    let finds_all = deferred.is_empty() || index.has_local_search() && deferred.iter().all(is_found_here);
    if !has_search && !finds_all {
        let message = "some tools are deferred; add `tool_search`, unless a tool of yours returns references to them";
        advice.push(Advice::new(AdviceKind::NoToolSearch, None, message.into()));
    }
    advice
}

fn undocumented_fields(tool: &ToolInfo<'_>) -> Option<Advice> {
    let mut paths: Vec<String> = Vec::new();
    for_each_property(tool.input_schema(), &mut |path, schema| {
        // A tag has one value, which explains itself.
        if schema.get("description").is_none() && schema.get("const").is_none() && elements(&schema["enum"]).len() != 1
        {
            paths.push(format!("`{path}`"));
        }
    });
    if paths.is_empty() {
        return None;
    }
    let repair =
        if tool.entry.tool.is_foreign() { "ask its author for one" } else { "put a doc comment on each field" };
    let message = format!("there is no description for {}; {repair}", listed(paths, 10));
    Some(Advice::new(AdviceKind::UndocumentedFields, Some(tool.name()), message))
}
