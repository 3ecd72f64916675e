//! Advice on a tool's description.

use std::collections::{HashMap, HashSet};

use super::finding::{Advice, AdviceKind};
use super::words::has_phrase;
use crate::toolbox::entry::ToolInfo;

/// The rule can judge only English.
const ENGLISH: &str = "the|of|to|for|and|with|from|it|by";
const GUIDANCE: &str = "when|whenever|if|before|after|once|it first|this first|instead|unless|should|must|always|never|only for|prefer|\
                        use|used|useful|usage|call this|call it|ideal|perfect|helpful|helps|good for|best for|great for|\
                        suitable|meant for|intended|designed for|needed|user asks|user wants";

pub(super) fn when_to_use(tool: &ToolInfo<'_>, advice: &mut Vec<Advice>) {
    let text = tool.description();
    if !tool.entry.tool.flags.short_description && has_phrase(text, ENGLISH) && !has_phrase(text, GUIDANCE) {
        let message =
            "its description never says when to use it; add a sentence such as \"Use it when the user asks …\"";
        advice.push(Advice::new(AdviceKind::NoWhenToUse, Some(tool.name()), message.into()));
    }
}

/// Compares each description only with the last few that share each of its words, so the cost stays linear.
pub(super) fn overlaps(tools: &[ToolInfo<'_>]) -> Vec<Advice> {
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
