//! What has really happened, apart from what toolwright believes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeBounds;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Poll, Waker};

use fastrand::Rng;
use toolwright::{Control, MemoryStore};

pub const CHATS: [&str; 2] = ["ada", "bob"];
/// A simulation that never gets this far proves little.
pub const MUST_SEE: [&str; 23] = [
    "call in a sub-agent",
    "blocking call",
    "background call",
    "denial",
    "decision through Control",
    "message through Control",
    "cancelled",
    "budget_reached",
    "lost lease",
    "kill",
    "edit",
    "trimmed",
    "fallback",
    "typed answer",
    "swept",
    "reader vanished",
    "tool loaded by the runner",
    "preview",
    "result read again",
    "DeepSeek",
    "Mistral",
    "Responses",
    "Gemini",
];
const TRACE_LINES: usize = 30;

#[derive(Clone)]
pub struct World {
    state: Arc<Mutex<State>>,
    pub store: MemoryStore,
}

#[derive(Default)]
pub struct State {
    pub rng: Rng,
    pub is_calm: bool,
    pub now: u64,
    pub timers: Vec<(u64, Waker)>,
    /// Blocking calls whose threads have not ended.
    pub threads: usize,
    pub workers: Vec<Worker>,
    pub chats: HashMap<&'static str, Facts>,
    /// Each call has a number of its own in its input.
    pub calls: u64,
    pub ran: HashSet<u64>,
    pub denied: HashSet<u64>,
    pub seen: BTreeMap<&'static str, u64>,
    /// The first of each kind, with what led to it.
    pub faults: BTreeMap<&'static str, String>,
    trace: Vec<String>,
}

#[derive(Default)]
pub struct Worker {
    pub chat: &'static str,
    pub control: Control,
    pub is_cancelled: bool,
    pub has_ended: bool,
    pub budget: Option<u64>,
    pub spent: u64,
    /// Those that it took through its control, which are durable once its run has ended well.
    pub steered: Vec<String>,
}

#[derive(Default)]
pub struct Facts {
    /// The worker that opened it last.
    pub holder: Option<usize>,
    pub acknowledged: Vec<String>,
    /// Whether its last run has ended by itself, with nothing added since.
    pub is_at_rest: bool,
    /// Whether anything has happened since its last message that may end a run on purpose.
    pub may_have_stopped: bool,
    /// The calls that an event has opened and none has closed.
    pub open_calls: BTreeSet<String>,
}

/// The context of a run: its place in `State::workers`.
#[derive(Clone, Copy)]
pub struct WorkerId(pub usize);

impl World {
    pub fn new(seed: u64) -> Self {
        let state = State { rng: Rng::with_seed(seed), ..State::default() };
        Self { state: Arc::new(Mutex::new(state)), store: MemoryStore::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn random(&self, range: impl RangeBounds<u64>) -> u64 {
        self.lock().rng.u64(range)
    }

    /// Bad luck, once in so many times.
    pub fn strikes(&self, one_in: u64) -> bool {
        self.random(..one_in) == 0 && !self.lock().is_calm
    }

    pub async fn sleep(&self, ticks: u64) {
        let end = self.lock().now + ticks;
        std::future::poll_fn(|context| {
            let mut state = self.lock();
            if state.now >= end {
                return Poll::Ready(());
            }
            state.timers.push((end, context.waker().clone()));
            Poll::Pending
        })
        .await;
    }

    pub async fn sleep_up_to(&self, ticks: u64) {
        self.sleep(self.random(..=ticks)).await;
    }
}

impl State {
    pub fn chat(&mut self, chat: &'static str) -> &mut Facts {
        self.chats.entry(chat).or_default()
    }

    pub fn chat_of(&mut self, worker: usize) -> &mut Facts {
        self.chat(self.workers[worker].chat)
    }

    pub fn log(&mut self, worker: usize, what: impl AsRef<str>) {
        self.trace.push(format!(
            "  {:>4} worker {worker} on {}: {}",
            self.now,
            self.workers[worker].chat,
            what.as_ref()
        ));
    }

    pub fn count(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    pub fn fail(&mut self, fault: &'static str, detail: impl AsRef<str>) {
        let trace = &self.trace[self.trace.len().saturating_sub(TRACE_LINES)..];
        self.faults.entry(fault).or_insert_with(|| format!("{}\n  => {}", trace.join("\n"), detail.as_ref()));
    }

    pub fn has_lost_lease(&mut self, worker: usize) -> bool {
        self.chat_of(worker).holder != Some(worker)
    }

    pub fn has_spent_budget(&self, worker: usize) -> bool {
        self.workers[worker].budget.is_some_and(|budget| self.workers[worker].spent >= budget)
    }
}
