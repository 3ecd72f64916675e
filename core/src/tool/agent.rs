//! What a tool that is a sub-agent has beside its function, and how one of its calls reaches the turn that made it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::call::Call;
use super::support::Wanted;
use crate::content::Nested;
use crate::util::signal::Signal;

pub(crate) struct Agent {
    /// The context that each of its tools needs from the parent.
    pub(crate) context: Vec<(String, Wanted)>,
    /// Its tools, and those of its own sub-agents.
    pub(crate) tool_names: Vec<String>,
    pub(crate) external_names: Vec<String>,
    /// Whether one of them can wait for a decision.
    pub(crate) may_pause: bool,
    /// What a lock file holds of it.
    pub(crate) lock: Value,
    /// What a call that has failed had found and done. A pointer, so that a program without sub-agents does not link it.
    pub(crate) report: fn(&Call) -> Option<String>,
}

/// One call of a sub-agent. The sub-agent posts its state here, and the turn saves it.
#[derive(Default)]
pub struct Link {
    waits_for_saves: bool,
    state: Mutex<LinkState>,
    signal: Signal,
}

#[derive(Default)]
struct LinkState {
    latest: Option<Nested>,
    /// How many it has posted, and how many of those are saved.
    posted: u64,
    saved: u64,
    has_save_failed: bool,
    is_paused: bool,
    last_try: Option<Try>,
}

/// A hook around the call can run the function several times.
enum Try {
    Running,
    /// It had this task, and gave no answer.
    Failed(String),
    Answered,
}

pub enum Start {
    Resume(Nested),
    Anew,
    /// Another try is running, and has the link.
    Beside,
}

impl Link {
    pub(crate) fn new(latest: Option<Nested>, waits_for_saves: bool) -> Self {
        Self {
            waits_for_saves,
            state: Mutex::new(LinkState { latest, ..LinkState::default() }),
            signal: Signal::default(),
        }
    }

    /// A second try at the same task goes on where the first stopped, so that it repeats no call.
    pub fn begin_try(&self, task: &str) -> Start {
        let mut state = self.state();
        match state.last_try.replace(Try::Running) {
            Some(Try::Running) => return Start::Beside,
            Some(Try::Failed(earlier)) if earlier != task => state.latest = None,
            Some(Try::Answered) => state.latest = None,
            _ => {}
        }
        state.latest.clone().map_or(Start::Anew, Start::Resume)
    }

    pub fn end_try(&self, task: &str, has_answered: bool) {
        self.state().last_try = Some(if has_answered { Try::Answered } else { Try::Failed(task.to_owned()) });
    }

    /// Returns the number to wait for with [`saved`](Self::saved).
    pub fn post(&self, nested: Nested) -> u64 {
        let mut state = self.state();
        state.latest = Some(nested);
        state.posted += 1;
        state.posted
    }

    /// `false` if it will never be saved.
    pub async fn saved(&self, number: u64) -> bool {
        let is_saved = || !self.waits_for_saves || self.state().saved >= number;
        self.signal.until(|| is_saved() || self.state().has_save_failed).await;
        is_saved()
    }

    /// The turn then drops the call's future, with the hooks around it, and keeps what was posted last.
    pub fn pause(&self) {
        self.state().is_paused = true;
        self.signal.notify();
    }

    pub(crate) async fn paused(&self) {
        self.signal.until(|| self.state().is_paused).await;
    }

    pub fn waits_for_saves(&self) -> bool {
        self.waits_for_saves
    }

    pub fn latest(&self) -> Option<Nested> {
        self.state().latest.clone()
    }

    pub fn has_state(&self) -> bool {
        self.state().latest.is_some()
    }

    /// The number of the last post, if that is still to be saved.
    pub fn unsaved(&self) -> Option<u64> {
        let state = self.state();
        if self.waits_for_saves && state.posted > state.saved { Some(state.posted) } else { None }
    }

    pub fn mark_saved(&self, number: u64) {
        self.state().saved = number;
        self.signal.notify();
    }

    pub fn fail_saves(&self) {
        self.state().has_save_failed = true;
        self.signal.notify();
    }

    fn state(&self) -> MutexGuard<'_, LinkState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
