//! Ranks tools for a request, with BM25.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::terms::terms;
use crate::schema::for_each_property;
use crate::toolbox::entry::Entry;
use crate::util::json::elements;

/// BM25's constants: how soon repeats of a term stop counting, and how much a long text is held back.
const K1: f32 = 2.0;
const B: f32 = 0.75;
/// What a word counts in each place, against one in the description.
const IN_NAME: f32 = 2.0;
const IN_ASK: f32 = 0.5;
const IN_ARGUMENT: f32 = 0.5;

/// The views of a toolbox share one. Its index is made at the first search.
pub(crate) struct Ranking {
    entries: Vec<Arc<Entry>>,
    index: OnceLock<Index>,
}

/// A tool, or one of its actions.
struct Document {
    tool: Arc<Entry>,
    function: Arc<Entry>,
    length: f32,
}

#[derive(Default)]
struct Index {
    documents: Vec<Document>,
    mean_length: f32,
    /// For each term, the documents that have it, and how often.
    postings: HashMap<String, Vec<(usize, f32)>>,
    /// Each request of a `not_for`: its document, and the rarity of all its terms together.
    exclusions: Vec<(usize, f32)>,
    /// For each term, the exclusions that have it.
    excluded_by: HashMap<String, Vec<usize>>,
}

struct Hit<'a> {
    tool: &'a Entry,
    score: f32,
}

/// How well a request fits one tool or action, and the best of the others.
pub(crate) struct Match<'a> {
    pub(crate) own: f32,
    pub(crate) rival: Option<(&'a Entry, f32)>,
}

impl Ranking {
    pub(crate) fn new(entries: Vec<Arc<Entry>>) -> Self {
        Self { entries, index: OnceLock::new() }
    }

    /// The names of the best tools that are offered. One that shares no term with the request is never among them.
    pub(crate) fn search(&self, request: &str, limit: usize, is_offered: &dyn Fn(&str) -> bool) -> Vec<&str> {
        let (index, terms) = (self.index(), distinct_terms(request));
        let mut scores = index.scores(&terms);
        index.exclude(&terms, &mut scores);
        let mut hits: Vec<Hit<'_>> = Vec::new();
        for (document, score) in index.documents.iter().zip(scores).filter(|(_, score)| *score > 0.0) {
            match hits.last_mut() {
                Some(last) if std::ptr::eq(last.tool, &*document.tool) => last.score = last.score.max(score),
                _ => hits.push(Hit { tool: &document.tool, score }),
            }
        }
        // The sort is stable, so ties stay in the order of the names.
        hits.sort_by(|one, other| other.score.total_cmp(&one.score));
        hits.iter().map(|hit| hit.tool.name()).filter(|name| is_offered(name)).take(limit).collect()
    }

    /// Ranks one of `owner`'s own requests as if it were new: an ask does not count for itself, nor does any `not_for`.
    pub(crate) fn rank(
        &self,
        request: &str,
        owner: &Entry,
        is_ask: bool,
        is_offered: &dyn Fn(&str) -> bool,
    ) -> Match<'_> {
        let (index, terms) = (self.index(), distinct_terms(request));
        let mut found = Match { own: 0.0, rival: None };
        for (number, score) in index.scores(&terms).into_iter().enumerate() {
            let document = &index.documents[number];
            if document.entries().any(|entry| std::ptr::eq(entry, owner)) {
                found.own = found.own.max(if is_ask { index.score_without_ask(number, request) } else { score });
            } else if score > found.rival.map_or(0.0, |(_, best)| best) && is_offered(document.tool.name()) {
                found.rival = Some((&document.function, score));
            }
        }
        found
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.entries))
    }
}

impl Index {
    fn new(entries: &[Arc<Entry>]) -> Self {
        let mut index = Self::default();
        for tool in entries.iter().filter(|entry| !entry.is_toolset && !entry.tool.flags.is_search) {
            for function in if tool.actions.is_empty() { std::slice::from_ref(tool) } else { &tool.actions } {
                index.add(tool, function);
            }
        }
        let total: f32 = index.documents.iter().map(|document| document.length).sum();
        index.mean_length = total / index.documents.len() as f32;

        // Only now is the rarity of each term known.
        for (number, document) in index.documents.iter().enumerate() {
            for request in document.entries().flat_map(|entry| &entry.tool.not_for) {
                let mut total = 0.0;
                for (term, weight) in distinct_terms(request) {
                    total += weight * index.rarity(&term);
                    index.excluded_by.entry(term).or_default().push(index.exclusions.len());
                }
                index.exclusions.push((number, total));
            }
        }
        index
    }

    fn add(&mut self, tool: &Arc<Entry>, function: &Arc<Entry>) {
        let mut document = Document { tool: tool.clone(), function: function.clone(), length: 0.0 };
        let (number, mut length) = (self.documents.len(), 0.0);
        document.for_each_text(&mut |text, weight| {
            for (term, _) in terms(text) {
                let postings = self.postings.entry(term).or_default();
                match postings.last_mut() {
                    Some((last, count)) if *last == number => *count += weight,
                    _ => postings.push((number, weight)),
                }
                length += weight;
            }
        });
        document.length = length;
        self.documents.push(document);
    }

    /// One for each document.
    fn scores(&self, terms: &[(String, f32)]) -> Vec<f32> {
        let mut scores = vec![0.0; self.documents.len()];
        for (term, weight) in terms {
            let weight = weight * self.rarity(term);
            for (number, count) in self.postings.get(term).into_iter().flatten() {
                scores[*number] += weight * self.saturated(*count, self.documents[*number].length);
            }
        }
        scores
    }

    fn score_without_ask(&self, number: usize, ask: &str) -> f32 {
        let all = terms(ask);
        let length = self.documents[number].length - IN_ASK * all.len() as f32;
        let mut score = 0.0;
        for (term, weight) in distinct_terms(ask) {
            let count =
                self.count(number, &term) - IN_ASK * all.iter().filter(|(other, _)| *other == term).count() as f32;
            score += weight * self.rarity(&term) * self.saturated(count, length);
        }
        score
    }

    fn count(&self, number: usize, term: &str) -> f32 {
        let postings = self.postings.get(term).map_or(&[][..], Vec::as_slice);
        postings.binary_search_by_key(&number, |(document, _)| *document).map_or(0.0, |place| postings[place].1)
    }

    /// Lowers each score by how much the request is like a `not_for` of its document: to nothing, for the same words.
    fn exclude(&self, terms: &[(String, f32)], scores: &mut [f32]) {
        let (mut shared, mut own) = (vec![0.0; self.exclusions.len()], 0.0);
        for (term, weight) in terms {
            let weight = weight * self.rarity(term);
            own += weight;
            for exclusion in self.excluded_by.get(term).into_iter().flatten() {
                shared[*exclusion] += weight;
            }
        }
        for ((number, total), shared) in self.exclusions.iter().zip(shared).filter(|(_, shared)| *shared > 0.0) {
            scores[*number] *= 1.0 - (shared / own) * (shared / total);
        }
    }

    fn rarity(&self, term: &str) -> f32 {
        let (all, having) = (self.documents.len() as f32, self.postings.get(term).map_or(0, Vec::len) as f32);
        (1.0 + (all - having + 0.5) / (having + 0.5)).ln()
    }

    fn saturated(&self, count: f32, length: f32) -> f32 {
        count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length / self.mean_length))
    }
}

impl Document {
    /// The tool, and the action if it is one.
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        let action = if self.function.action.is_some() { Some(&*self.function) } else { None };
        [&*self.tool].into_iter().chain(action)
    }

    fn for_each_text(&self, visit: &mut dyn FnMut(&str, f32)) {
        for entry in self.entries() {
            visit(entry.action.as_ref().map_or(entry.name(), |action| &action.name), IN_NAME);
            visit(&entry.description, 1.0);
            for ask in &entry.tool.asks {
                visit(ask, IN_ASK);
            }
        }
        let Some(schema) = self.function.own_schema() else { return };
        for_each_property(&schema, &mut |path, property| {
            visit(path.rsplit('.').next().unwrap_or(path), IN_ARGUMENT);
            let values = elements(&property["enum"]).iter().chain(elements(&property["items"]["enum"]));
            for text in values.chain([&property["description"]]).filter_map(|text| text.as_str()) {
                visit(text, IN_ARGUMENT);
            }
        });
    }
}

fn distinct_terms(request: &str) -> Vec<(String, f32)> {
    let mut terms = terms(request);
    terms.sort_by(|one, other| one.0.cmp(&other.0));
    terms.dedup_by(|one, other| one.0 == other.0);
    terms
}
