//! What a runner and its clones know of a server, so that no chat meets a refusal that another has met.
//!
//! Only a [`Fact`] gets in. What a chat merely guesses is a `Guess`, and stays with that chat.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::wire::anthropic::feature::{Feature, Features};

/// For how many accepted requests a lack holds at first. A server may gain what it lacked.
const LACK_REQUESTS: u64 = 90;
const WINDOW_REQUESTS: u64 = 500;
/// Each time that it is learnt again it holds twice as long, up to this.
const MAX_REQUESTS: u64 = 2000;

/// What the server has said or done.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fact {
    /// It stated this number.
    Window(u64),
    /// It stated this limit on `max_tokens`.
    MaxOutput(u64),
    /// It took a request and a reply of this many tokens.
    Took(u64),
    /// It took a request with this.
    Has(Feature),
    /// It named this, and took the request without it.
    Lacks(Feature),
    /// It took a request without just this, after a refusal that had repeated. Twice in a row makes a lack.
    CuredWithout(Feature),
    /// It has refused stale thinking, whatever its profile says.
    BindsThinking,
    /// It takes the field and does nothing. A block that it made earlier can still be sent.
    IgnoresCompaction,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ServerLimits {
    pub(super) window: Option<u64>,
    pub(super) max_output_tokens: Option<u64>,
    pub(super) longest: u64,
    pub(super) has: Features,
    pub(super) lacks: Features,
    pub(super) binds_thinking: bool,
    pub(super) ignores_compaction: bool,
}

/// By model.
#[derive(Clone, Default)]
pub(super) struct Memory(Arc<Mutex<HashMap<String, Record>>>);

#[derive(Default)]
struct Record {
    /// What does not lapse.
    lasting: ServerLimits,
    suspects: Features,
    lessons: Vec<Lesson>,
}

/// A fact that lapses.
struct Lesson {
    fact: Fact,
    requests: u64,
    requests_left: u64,
}

impl ServerLimits {
    pub(super) fn add(&mut self, fact: Fact) {
        match fact {
            Fact::Window(tokens) => (self.window, self.longest) = (Some(tokens), self.longest.min(tokens)),
            Fact::MaxOutput(tokens) => self.max_output_tokens = Some(tokens),
            Fact::Took(tokens) => self.longest = self.longest.max(tokens),
            Fact::Has(feature) => self.has.insert(feature),
            Fact::Lacks(feature) => self.lacks.insert(feature),
            Fact::CuredWithout(_) => {}
            Fact::BindsThinking => self.binds_thinking = true,
            Fact::IgnoresCompaction => self.ignores_compaction = true,
        }
    }
}

impl Memory {
    pub(super) fn recall(&self, model: &str) -> ServerLimits {
        let models = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(record) = models.get(model) else { return ServerLimits::default() };
        let mut server_limits = record.lasting;
        for lesson in record.lessons.iter().filter(|lesson| lesson.requests_left > 0) {
            server_limits.add(lesson.fact);
        }
        server_limits
    }

    /// Takes in what one accepted request has shown.
    pub(super) fn learn(&self, model: &str, facts: &[Fact]) {
        let mut models = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let record = models.entry(model.to_owned()).or_default();
        for lesson in &mut record.lessons {
            lesson.requests_left = lesson.requests_left.saturating_sub(1);
        }
        for fact in facts {
            record.add(*fact);
        }
    }
}

impl Record {
    fn add(&mut self, fact: Fact) {
        match fact {
            Fact::Window(_) => {
                self.lessons.retain(|lesson| lesson.fact == fact || !matches!(lesson.fact, Fact::Window(_)));
                self.add_lesson(fact, WINDOW_REQUESTS);
            }
            Fact::MaxOutput(_) | Fact::Lacks(_) | Fact::IgnoresCompaction => self.add_lesson(fact, LACK_REQUESTS),
            Fact::CuredWithout(feature) if self.suspects.contains(feature) => self.add(Fact::Lacks(feature)),
            Fact::CuredWithout(feature) => self.suspects.insert(feature),
            Fact::Has(feature) => {
                self.suspects.remove(feature);
                self.lasting.add(fact);
            }
            Fact::Took(tokens) => {
                self.lessons.retain(|lesson| !matches!(lesson.fact, Fact::Window(window) if disproves(tokens, window)));
                self.lasting.add(fact);
            }
            Fact::BindsThinking => self.lasting.add(fact),
        }
    }

    fn add_lesson(&mut self, fact: Fact, requests: u64) {
        match self.lessons.iter_mut().find(|lesson| lesson.fact == fact) {
            Some(lesson) if lesson.requests_left == 0 => {
                lesson.requests = MAX_REQUESTS.min(2 * lesson.requests);
                lesson.requests_left = lesson.requests;
            }
            Some(_) => {}
            None => self.lessons.push(Lesson { fact, requests, requests_left: requests }),
        }
    }
}

/// Whether a server that has taken so many tokens cannot have this window. A reply may run a little past it.
pub(super) fn disproves(taken: u64, window: u64) -> bool {
    taken > window.saturating_add(window / 10)
}
