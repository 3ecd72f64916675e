//! What a sub-agent had found and done when it ended without an answer. Without that its parent would start it again.

use std::collections::HashMap;

use serde_json::Value;

use crate::content::Nested;
use crate::util::json::{elements, excerpt};
use crate::util::sort::sorted_set;
use crate::wire::anthropic::message::{BlockRef, Kind, MessageRef, Role};
use crate::wire::anthropic::results::result_text;

const START: &str = "[Incomplete.";
/// The latest texts and calls that are shown.
const TEXTS: usize = 3;
const CALLS: usize = 20;

/// Without `details` it has only the names of the tools, and nothing that a hook might have to redact.
pub(crate) fn report(nested: &Nested, details: bool) -> String {
    let saved: Value = nested.conversation.parse().unwrap_or_default();
    let messages = || elements(&saved["messages"]).iter().map(MessageRef);
    let results: HashMap<&str, BlockRef<'_>> =
        messages().flat_map(MessageRef::blocks).filter_map(|block| Some((block.answers()?, block))).collect();
    let (mut counts, mut calls, mut texts) = (HashMap::<String, usize>::new(), Vec::new(), Vec::new());
    for block in messages().filter(|message| message.role() == Some(Role::Assistant)).flat_map(MessageRef::blocks) {
        texts.extend(block.text());
        if matches!(block.kind(), Kind::Call | Kind::ServerCall)
            && let Some(outcome) = block.id().and_then(|id| outcome(*results.get(id)?))
        {
            let name = excerpt(block.name().unwrap_or_default(), 128);
            calls.push(format!("\n- `{name}` with {} {outcome}", excerpt(&block.0["input"].to_string(), 300)));
            *counts.entry(name).or_default() += 1;
        }
    }

    let mut names = Vec::new();
    for name in sorted_set(counts.keys().collect()) {
        names.push(format!("`{name}` ({})", counts[name]));
    }
    let mut report = if names.is_empty() {
        format!("{START} None of its calls ran.]")
    } else {
        format!("{START} These calls of its own ran, so do not have them made again: {}.]", names.join(", "))
    };
    if details {
        for text in &texts[texts.len().saturating_sub(TEXTS)..] {
            report.push_str(&format!("\nIt wrote: {}", excerpt(text, 2000)));
        }
        report.push_str(&calls[calls.len().saturating_sub(CALLS)..].concat());
    }
    report
}

/// `None` if the call did not run. An error's own words are left out, since the parent may hide those.
fn outcome(result: BlockRef<'_>) -> Option<String> {
    let text = result_text(result);
    if result.is_error()
        && let Some(start) = text.find(START)
    {
        return Some(format!("did not finish: {}", excerpt(&text[start..], 1000)));
    }
    if result.is_running() || result.is_error() && text.contains("Its effect is unknown") {
        return Some("had started, and its effect is unknown".into());
    }
    if !result.is_error() {
        return Some(format!("gave: {}", excerpt(&text, 300)));
    }
    if text.contains("did not run") || text.starts_with("There is no tool") { None } else { Some("failed".into()) }
}
