//! Advice on the names of tools.

use std::collections::HashMap;

use super::finding::{Advice, AdviceKind};
use super::words::words_of;
use crate::toolbox::entry::ToolInfo;
use crate::util::json::listed;

const VAGUE_WORDS: [&str; 16] = [
    "tool", "function", "func", "fn", "my", "do", "run", "call", "get", "set", "handle", "process", "helper", "data",
    "foo", "test",
];
const VERBS: &str = "add approve archive assign cancel check close copy create delete describe disable download edit \
                     enable fetch find generate get insert list merge modify move open pause publish read reject remove \
                     rename reopen restart resume retrieve run search send set start stop submit update upload view write";
/// From this many tools on, a model needs help to tell whose they are.
const MANY_NAMES: usize = 20;

pub(super) fn vague_name(tool: &ToolInfo<'_>, advice: &mut Vec<Advice>) {
    let name = tool.name().to_lowercase();
    if name.split(|char: char| !char.is_alphabetic()).all(|word| word.len() < 3 || VAGUE_WORDS.contains(&word)) {
        let message = "its name says little; name the action and its object, as in `get_weather`";
        advice.push(Advice::new(AdviceKind::VagueName, Some(tool.name()), message.into()));
    }
}

/// Tools whose names differ only in their verb.
pub(super) fn siblings(tools: &[ToolInfo<'_>], advice: &mut Vec<Advice>) {
    let mut groups: Vec<Vec<&str>> = Vec::new();
    let mut places: HashMap<String, usize> = HashMap::new();
    for tool in tools.iter().filter(|tool| tool.entry.actions.is_empty()) {
        let mut words = words_of(tool.name());
        let Some(verb) = words.iter().position(|word| is_verb(word)) else { continue };
        words.remove(verb);
        if words.is_empty() {
            continue;
        }
        let place = *places.entry(words.join("_").trim_end_matches('s').to_owned()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(tool.name()),
            None => groups.push(vec![tool.name()]),
        }
    }
    for group in groups.iter().filter(|group| group.len() > 1) {
        let message = format!(
            "it acts on the same thing as {}; one tool with actions is easier to choose, so join them with \
             `#[toolbox(as_tool = \"...\")]`",
            listed(group[1..].iter().map(|name| format!("`{name}`")), 10)
        );
        advice.push(Advice::new(AdviceKind::Siblings, Some(group[0]), message));
    }
}

pub(super) fn namespaces(tools: &[ToolInfo<'_>], advice: &mut Vec<Advice>) {
    let mut bare: Vec<String> = Vec::new();
    for tool in tools.iter().filter(|tool| tool.entry.tool.prefix.is_empty()) {
        if words_of(tool.name()).first().is_some_and(|word| is_verb(word)) {
            bare.push(format!("`{}`", tool.name()));
        }
    }
    if bare.len() >= MANY_NAMES {
        let message = format!(
            "{} tools have no namespace ({}); start each name with its service, as `.prefix(\"github_\")` does",
            bare.len(),
            listed(bare, 5)
        );
        advice.push(Advice::new(AdviceKind::NoNamespace, None, message));
    }
}

fn is_verb(word: &str) -> bool {
    VERBS.split(' ').any(|verb| verb == word)
}
