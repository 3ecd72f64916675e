//! What holds for a run and for all that it starts: the lease, the budget, the cancellation, the saves and the events.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use toolwright_core::internal::{Cancel, ChatKey, HoldsLease, Link, RunLimits, Timeout, ToolCall, TurnExt};
use toolwright_core::{Failure, ToolResult, Toolbox, Turn};

use super::control::Control;
use super::event::Event;
use super::settings::{EventHook, RequestHook, Settings};
use super::steering::Decisions;
use crate::conversation::{Change, Conversation};
use crate::paging::Reader;
use crate::store::{Journal, LeaseCheck};
use crate::wire::anthropic::usage::Usage;

/// It travels in the context, where a sub-agent finds its parent's.
pub(super) struct RunScope {
    pub(super) cancel: Cancel,
    pub(super) control: Option<Control>,
    pub(super) decisions: Option<Decisions>,
    pub(super) lease: Option<LeaseCheck>,
    /// The id of the stored chat that this run, or one above it, belongs to.
    pub(super) chat_id: Option<Arc<str>>,
    /// For a sub-agent: where it saves, and the id of its call.
    pub(super) link: Option<(Arc<Link>, String)>,
    pub(super) on_event: Option<EventHook>,
    pub(super) extension: Option<Extension>,
    pub(super) reader: Option<Reader>,
    chat_key: ChatKey,
    /// `Some` if this run or one above it has a control.
    grace: Option<Duration>,
    /// Its own, and then those of the runs above it.
    ledgers: Vec<Arc<Ledger>>,
    /// The name of each call inside a sub-agent that an event has opened and none has closed.
    inner_calls: Mutex<BTreeMap<String, String>>,
}

/// What a runner passes on to its sub-agents, if it is told to.
pub(super) struct Extension {
    pub(super) toolbox: Toolbox,
    pub(super) withheld: Vec<String>,
    pub(super) before_request: Vec<RequestHook>,
}

struct Ledger {
    budget: Option<u64>,
    spent: AtomicU64,
    /// What the conversation has not been given yet.
    unsettled: Mutex<Usage>,
}

/// Where a run stands.
#[derive(Default)]
pub(super) struct RunOrigin<'a> {
    pub(super) journal: Option<&'a Journal>,
    pub(super) parent: Option<Arc<RunScope>>,
    pub(super) link: Option<(Arc<Link>, String)>,
}

impl RunScope {
    pub(super) fn new(settings: &Settings, conversation: &Conversation, origin: RunOrigin<'_>) -> Self {
        let (parent, cancel) = (origin.parent.as_deref(), Cancel::default());
        for leader in
            [parent.map(|parent| &parent.cancel), settings.control.as_ref().map(Control::token)].into_iter().flatten()
        {
            cancel.follow(leader);
        }
        let own = Ledger { budget: settings.token_budget, spent: AtomicU64::new(0), unsettled: Mutex::default() };
        let mut ledgers = vec![Arc::new(own)];
        ledgers.extend(parent.iter().flat_map(|parent| parent.ledgers.iter().cloned()));
        let extension = settings.turn.withheld_from_sub_agents().map(|own| Extension {
            toolbox: settings.turn.toolbox().clone(),
            withheld: [own, settings.withheld_above.clone()].concat(),
            before_request: settings.before_request.clone(),
        });
        let decisions = match (&settings.control, parent, &origin.link) {
            (Some(control), ..) => Some(Decisions::new(control.clone())),
            (None, Some(parent), Some((_, id))) => parent.decisions.as_ref().map(|decisions| decisions.inside(id)),
            _ => None,
        };
        let saved_key = conversation.key().map(str::to_owned);
        Self {
            cancel,
            decisions,
            control: settings.control.clone(),
            lease: origin.journal.map(Journal::lease_check).or(parent.and_then(|parent| parent.lease.clone())),
            chat_id: origin
                .journal
                .map(|journal| &journal.chat_id)
                .or(parent.and_then(|parent| parent.chat_id.as_ref()))
                .cloned(),
            link: origin.link,
            on_event: settings.on_event.clone(),
            extension,
            reader: settings.paging.map(Reader::new),
            grace: parent.and_then(|parent| parent.grace).or(settings.control.as_ref().map(|_| settings.cancel_grace)),
            chat_key: ChatKey { key: Arc::new(saved_key.map(OnceLock::from).unwrap_or_default()), make: random_key },
            ledgers,
            inner_calls: Mutex::default(),
        }
    }

    /// The settings' turn, with this scope in it.
    pub(super) fn turn(self: &Arc<Self>, settings: &Settings) -> Turn {
        let mut turn =
            settings.turn.clone().context(self.clone()).context(self.cancel.clone()).context(self.chat_key.clone());
        if let Some(hook) = self.on_event.clone() {
            turn = turn.on_progress(move |call, done, total, message| {
                hook(Event::Progress { id: call.id(), name: call.name(), done, total, message });
            });
        }
        if let Some(reader) = &self.reader {
            turn = turn.context(reader.clone());
        }
        if let Some(lease) = self.lease.clone() {
            turn = turn.context(HoldsLease(Box::new(move || {
                let lease = lease.clone();
                Box::pin(async move { lease.confirm().await.is_ok() })
            })));
        }
        let (can_be_cancelled, is_sub_agent) = (self.grace.is_some(), self.ledgers.len() > 1);
        if can_be_cancelled || is_sub_agent {
            let above = self.ledgers[1..].to_vec();
            let is_over_budget = Box::new(move || above.iter().any(|ledger| ledger.is_spent()));
            let grace = Timeout::new(self.grace.unwrap_or(settings.cancel_grace));
            turn.set_limits(RunLimits { cancel: self.cancel.clone(), grace, is_over_budget });
        }
        turn
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.ledgers.iter().any(|ledger| ledger.is_spent())
    }

    /// It counts for the runs above at once, so that sub-agents share what is left.
    pub(super) fn add_usage(&self, usage: Usage) {
        for ledger in &self.ledgers {
            let add = |spent: u64| Some(spent.saturating_add(usage.total_tokens()));
            let _ = ledger.spent.fetch_update(Ordering::SeqCst, Ordering::SeqCst, add);
        }
        for above in &self.ledgers[1..] {
            *lock(&above.unsettled) += &usage;
        }
        lock(&self.ledgers[0].unsettled).merge(usage);
    }

    /// Gives the conversation what its calls and requests have left here.
    pub(super) fn settle(&self, conversation: &mut Conversation) {
        if let (None, Some(key)) = (conversation.key(), self.chat_key.key.get()) {
            conversation.apply(Change::SetKey(key.clone()));
        }
        let mut unsettled = lock(&self.ledgers[0].unsettled);
        if !unsettled.replies().is_empty() {
            conversation.add_usage(std::mem::take(&mut *unsettled));
        }
    }

    pub(super) fn emit(&self, event: Event<'_>) {
        if let Some(hook) = &self.on_event {
            hook(event);
        }
    }

    /// Whether the control takes a decision on this call now.
    pub(super) fn is_waiting(&self, id: &str) -> bool {
        self.decisions.as_ref().is_some_and(|decisions| decisions.is_waiting(id))
    }

    pub(super) fn emit_waiting(&self, call: &ToolCall<'_>) {
        if let Some(decisions) = &self.decisions {
            decisions.set_waiting(&call.id, true);
        }
        self.emit(Event::AwaitingApproval { id: &call.id, name: &call.name, input: &call.input });
    }

    /// The calls that a sub-agent has left open end with it.
    pub(super) fn emit_result(&self, name: &str, result: &ToolResult) {
        self.close_calls_inside(result.id());
        self.close(name, result);
    }

    pub(super) fn close_calls_inside(&self, id: &str) {
        let inside = format!("{id}/");
        let left: Vec<(String, String)> = {
            let calls = lock(&self.inner_calls);
            calls
                .range(inside.clone()..)
                .take_while(|(id, _)| id.starts_with(&inside))
                .map(|(id, name)| (id.clone(), name.clone()))
                .collect()
        };
        for (id, name) in left.iter().rev() {
            self.close(name, &without_result(id));
        }
    }

    pub(super) fn open_inner_call(&self, id: &str, name: &str) {
        lock(&self.inner_calls).insert(id.to_owned(), name.to_owned());
    }

    fn close(&self, name: &str, result: &ToolResult) {
        lock(&self.inner_calls).remove(result.id());
        if let Some(decisions) = &self.decisions {
            decisions.set_waiting(result.id(), false);
        }
        self.emit(Event::Result { name, result });
    }
}

impl Ledger {
    fn is_spent(&self) -> bool {
        self.budget.is_some_and(|budget| self.spent.load(Ordering::SeqCst) >= budget)
    }
}

/// For the event that closes a call which the transcript has no result for.
pub(super) fn without_result(id: &str) -> ToolResult {
    let call = ToolCall::from_program(id, "", &serde_json::Value::Null);
    call.failed(Failure::Interrupted, "This call was abandoned before it gave a result.")
}

/// The standard library seeds each `RandomState` from the operating system.
fn random_key() -> String {
    let state = RandomState::new();
    format!("{:016x}{:016x}", state.hash_one(0), state.hash_one(1))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
