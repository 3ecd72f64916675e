//! What a [`Conversation`] holds, and the changes that other folders can make to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};
use toolwright_core::PausedTurn;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role, message};
use toolwright_core::internal::{CallRecord, PausedTurnExt};

use super::index::Index;
use super::lane::{FallbackLane, Lane};
use super::last_run::LastRun;
use super::measure::Measure;
use super::trims::Trims;
use super::view::{Options, View};
use super::working::{Unsaved, Working};
use crate::wire::anthropic::rewrite::{insert_result, set_citations};
use crate::wire::anthropic::transcript::{blocks_mut, last_turn_start};
use crate::wire::anthropic::usage::Usage;

/// A chat that can be saved with serde, loaded in another process, and continued.
///
/// Its [`messages`](Self::messages) are a valid request at every moment, even while tools run: a
/// call first gets a placeholder error, and its result replaces that when it ends. So a
/// run can be dropped at any point, and a checkpoint can be loaded after a crash.
///
/// The messages stay whole, however long the chat grows. What a [`Runner`](crate::Runner) trims to
/// fit the model's window is recorded beside them, and changes only what is sent.
///
/// What a release saves, every later release loads. Loading refuses a damaged save, and names the place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    /// Shared, so that a checkpoint copies nothing.
    pub(super) messages: Arc<Vec<Value>>,
    pub(super) container: Option<String>,
    pub(super) paused: Option<PausedTurn>,
    /// Whether the last message is a reply that ended the model's turn.
    pub(super) answered: bool,
    /// That of a runner's first model.
    pub(super) lane: Lane,
    pub(super) fallbacks: Arc<BTreeMap<String, FallbackLane>>,
    /// User messages that wait for the turn to end.
    pub(super) queued: Vec<Value>,
    pub(super) metadata: Map<String, Value>,
    /// Whether a typed answer has been asked for, and not yet given to the program.
    pub(super) awaits_answer: bool,
    /// The id and the name of each call that has its result, with no event to say so yet.
    pub(super) unreported: Vec<(String, String)>,
    /// What tools know it by, once one has asked.
    pub(super) key: Option<String>,
    pub(super) working: Working,
}

pub(crate) enum Change {
    Append {
        message: Value,
        ends_turn: bool,
    },
    /// Replaces the result with this block's id in the last user turn.
    SetResult {
        /// Where in its message the result stood when it was first written.
        index: usize,
        block: Value,
    },
    /// The final result of a call of an earlier reply.
    AddResult(Value),
    /// The program's own edit.
    SetMessages {
        messages: Vec<Value>,
        ends_turn: bool,
    },
    SetPaused(Option<PausedTurn>),
    /// Replaces one record of the paused turn, if there is one.
    SetCall {
        index: usize,
        record: CallRecord<'static>,
    },
    SetQueued(Vec<Value>),
    SetMetadata(String, Value),
    SetContainer(Option<String>),
    SetLane(Lane),
    SetFallbackLane(String, FallbackLane),
    /// The last message is a reply that was cut off, and the model is to go on from it.
    NoteCutOff,
    SetLastRun(LastRun),
    SetAwaitsAnswer(bool),
    SetUnreported(Vec<(String, String)>),
    /// A person has stopped the run after the last message.
    NoteStopped,
    SetMeasure(Option<Measure>),
    SetKey(String),
}

impl Conversation {
    /// How the rest of the crate writes. The caller has made sure that the change leaves a valid conversation.
    pub(crate) fn apply(&mut self, change: Change) {
        match change {
            Change::Append { message, ends_turn } => {
                if self.ends_in_empty_reply() {
                    Arc::make_mut(&mut self.messages).pop();
                    self.working.note_change_at(self.messages.len());
                    self.working.forget_derived();
                }
                Arc::make_mut(&mut self.messages).push(message);
                self.answered = ends_turn;
            }
            Change::SetResult { index, block } => self.set_result(index, block),
            Change::AddResult(block) => self.add_result(block),
            Change::SetMessages { messages, ends_turn } => {
                let unchanged = self.messages.iter().zip(&messages).take_while(|(old, new)| old == new).count();
                self.working.note_change_at(unchanged);
                self.messages = Arc::new(messages);
                self.answered = ends_turn;
                self.working.forget_derived();
            }
            Change::SetPaused(paused) => {
                self.working.note_call(None);
                self.paused = paused;
            }
            Change::SetCall { index, record } => {
                if let Some(slot) = self.paused.as_mut().and_then(|paused| paused.records_mut().get_mut(index)) {
                    *slot = record;
                    self.working.note_call(Some(index));
                }
            }
            Change::SetQueued(queued) => self.queued = queued,
            Change::SetMetadata(key, Value::Null) => self.metadata.retain(|other, _| *other != key),
            Change::SetMetadata(key, value) => {
                self.metadata.insert(key, value);
            }
            Change::SetContainer(container) => self.container = container,
            Change::SetLane(lane) => self.lane = lane,
            Change::SetFallbackLane(name, lane) => {
                Arc::make_mut(&mut self.fallbacks).insert(name, lane);
            }
            Change::NoteCutOff => {
                let last = self.messages.len().checked_sub(1);
                self.change_lanes(|lane| Arc::make_mut(&mut lane.trims).continued.extend(last));
            }
            Change::SetLastRun(last_run) => self.working.last_run = last_run,
            Change::SetAwaitsAnswer(awaits) => {
                self.working.needs_save |= self.awaits_answer && !awaits;
                self.awaits_answer = awaits;
            }
            Change::SetUnreported(calls) => self.unreported = calls,
            Change::NoteStopped => {
                let last = self.messages.len().checked_sub(1);
                self.stop_continuing();
                self.change_lanes(|lane| Arc::make_mut(&mut lane.trims).stopped.extend(last));
            }
            Change::SetMeasure(measure) => self.working.measure = measure,
            Change::SetKey(key) => self.key = Some(key),
        }
    }

    pub(crate) fn transcript(&self) -> Arc<Vec<Value>> {
        self.messages.clone()
    }

    pub(crate) fn lane(&self) -> &Lane {
        &self.lane
    }

    pub(crate) fn fallbacks(&self) -> &Arc<BTreeMap<String, FallbackLane>> {
        &self.fallbacks
    }

    pub(crate) fn measure(&self) -> Option<Measure> {
        self.working.measure
    }

    pub(crate) fn unreported(&self) -> &[(String, String)] {
        &self.unreported
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub(crate) fn last_run(&self) -> LastRun {
        self.working.last_run
    }

    /// Whether the last message is a reply that the model is to go on from.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.lane.trims.continued.last().is_some_and(|last| last + 1 == self.messages.len())
    }

    pub(crate) fn start_run(&mut self) {
        self.working.usage = Arc::default();
        self.working.is_held = false;
    }

    pub(crate) fn add_usage(&mut self, usage: Usage) {
        usage.add_to(Arc::make_mut(&mut self.working.totals));
        Arc::make_mut(&mut self.working.usage).merge(usage);
        self.working.needs_save = true;
    }

    pub(crate) fn needs_save(&self) -> bool {
        self.working.needs_save
    }

    pub(crate) fn note_saved(&mut self) {
        self.working.needs_save = false;
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.answered
    }

    pub(crate) fn needs_reply(&self) -> bool {
        !self.messages.is_empty() && !self.answered
    }

    /// What has changed since the save with the number `last`. This save has the number `now`.
    pub(crate) fn mark_saved(&mut self, last: u64, now: u64) -> Unsaved {
        self.working.mark_saved(last, now, self.messages.len())
    }

    /// Whether the model has done nothing since the user last wrote.
    pub(crate) fn is_at_start_of_turn(&self) -> bool {
        let last = self.messages.iter().map(MessageRef).rfind(|message| message.role() != Some(Role::System));
        last.is_some_and(|last| last.role() == Some(Role::User) && !last.has(Kind::Result))
    }

    pub(crate) fn index(&mut self) -> &Index {
        self.working.index.catch_up(&self.messages);
        &self.working.index
    }

    /// Lends out the view. If it is not [given back](Self::keep_view), the next one is derived anew.
    pub(crate) fn take_view(&mut self, trims: &Arc<Trims>, options: Options) -> View {
        match self.working.view.take() {
            Some(mut view) if view.is_derived_from(trims, options) => {
                view.catch_up(&self.messages);
                view
            }
            _ => View::new(&self.messages, trims.clone(), options),
        }
    }

    pub(crate) fn keep_view(&mut self, view: View) {
        self.working.view = Some(view);
    }

    pub(super) fn change_lanes(&mut self, mut change: impl FnMut(&mut Lane)) {
        change(&mut self.lane);
        self.change_fallbacks(|fallback| change(&mut fallback.lane));
    }

    /// A store writes them again if they are copied, so they are only if one changes.
    pub(super) fn change_fallbacks(&mut self, change: impl FnMut(&mut FallbackLane)) {
        let mut fallbacks = BTreeMap::clone(&self.fallbacks);
        fallbacks.values_mut().for_each(change);
        if fallbacks != *self.fallbacks {
            self.fallbacks = Arc::new(fallbacks);
        }
    }

    fn set_result(&mut self, hint: usize, mut block: Value) {
        set_citations(&mut block, self.index().history().citations());
        self.working.index.note_result(BlockRef(&block));
        let start = last_turn_start(&self.messages);
        self.working.view.take_if(|view| view.has_taken_in(start));
        for (number, message) in Arc::make_mut(&mut self.messages).iter_mut().enumerate().skip(start) {
            let Some(blocks) = blocks_mut(message) else { continue };
            let is_its_place = |slot: &Value| BlockRef(slot).answers() == BlockRef(&block).answers();
            let place = if blocks.get(hint).is_some_and(is_its_place) {
                Some(hint)
            } else {
                blocks.iter().position(is_its_place)
            };
            if let Some(place) = place {
                blocks[place] = block;
                self.working.note_result_at(number, place);
                return;
            }
        }
    }

    /// Results must lead the user's turn.
    fn add_result(&mut self, mut block: Value) {
        set_citations(&mut block, self.index().history().citations());
        let start = last_turn_start(&self.messages);
        if !self.messages.get(start).is_some_and(|first| MessageRef(first).role() == Some(Role::User)) {
            self.stop_continuing();
            self.apply(Change::Append { message: message(Role::User, vec![block]), ends_turn: false });
            return;
        }
        self.working.index.note_result(BlockRef(&block));
        self.working.note_change_at(start);
        self.working.view.take_if(|view| view.has_taken_in(start));
        let place = insert_result(&mut Arc::make_mut(&mut self.messages)[start], block);
        self.change_lanes(|lane| lane.make_room(start, place));
    }

    /// The API takes an empty assistant message only at the end, so the next message replaces it.
    pub(super) fn ends_in_empty_reply(&self) -> bool {
        self.messages.last().map(MessageRef).is_some_and(|last| last.role() == Some(Role::Assistant) && last.is_empty())
    }

    /// A new message takes the place of the note that would ask the model to go on.
    pub(super) fn stop_continuing(&mut self) {
        let Some(last) = self.messages.len().checked_sub(1) else { return };
        self.change_lanes(|lane| {
            if lane.trims.continued.contains(&last) {
                Arc::make_mut(&mut lane.trims).continued.remove(&last);
            }
        });
    }
}
