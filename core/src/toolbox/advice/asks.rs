//! Advice from the requests that should, and should not, lead to a tool.

use super::finding::{Advice, AdviceKind};
use super::words::has_phrase;
use crate::toolbox::entry::Entry;
use crate::toolbox::index::ToolIndex;
use crate::toolbox::search::{Match, terms};
use crate::util::json::quoted;

/// Another tool must be this far ahead. A near tie in words says little of what a model would choose.
const LEAD: f32 = 1.5;

pub(super) fn check(index: &ToolIndex, advice: &mut Vec<Advice>) {
    for tool in index.iter() {
        for owner in [tool].into_iter().chain(tool.actions.iter().map(|action| &**action)) {
            let action =
                owner.action.as_ref().map(|action| format!(" of its action `{}`", action.name)).unwrap_or_default();
            for ask in &owner.tool.asks {
                let Match { own, rival } = index.ranking.rank(ask, owner, true, &|name| index.has_name(name));
                if let Some((rival, score)) = rival
                    && score > own * LEAD
                {
                    let message = format!(
                        "for a request like the ask {}{action}, a search ranks {} first; put the user's words for this \
                         job in the description, or move the ask",
                        quoted(ask),
                        rival.label()
                    );
                    advice.push(Advice::new(AdviceKind::AskFitsAnother, Some(tool.name()), message));
                }
            }
            for request in &owner.tool.not_for {
                let Match { own, rival } = index.ranking.rank(request, owner, false, &|name| index.has_name(name));
                if own > rival.map_or(0.0, |(_, score)| score) && !only_denies(owner, request) {
                    let message = format!(
                        "{} is in the `not_for`{action}, and by their words a search ranks this tool first; put those \
                         words in the description of the tool for that job, or take them out of this one's",
                        quoted(request)
                    );
                    advice.push(Advice::new(AdviceKind::NotForFitsBest, Some(tool.name()), message));
                }
            }
        }
    }
}

/// Whether the request's words come only where the description says what the tool does not do, as it should.
fn only_denies(entry: &Entry, request: &str) -> bool {
    let asked = terms(request);
    let has_its_words = |text: &str| terms(text).iter().any(|term| asked.contains(term));
    let sentences = entry.description.split(['.', ';', '\n']).filter(|sentence| has_its_words(sentence));
    let (denying, others): (Vec<&str>, Vec<&str>) =
        sentences.partition(|sentence| has_phrase(sentence, "not|never|cannot|t"));
    !denying.is_empty() && others.is_empty() && !has_its_words(&entry.label())
}
