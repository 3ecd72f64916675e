//! [`Conversation`]: the public face of this folder.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};
use toolwright_core::PausedTurn;
use toolwright_core::internal::PausedTurnExt;
use toolwright_core::internal::util::{MAX_DEPTH, is_deeper_than};
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role, message};

use super::change::Change;
use super::index::Index;
use super::lane::{FallbackLane, Lane};
use super::last_run::{End, LastRun};
use super::measure::Measure;
use super::paused::{abandon_undecided, has_allowed_call, involves_a_decision};
use super::trims::Trims;
use super::validate::last_exchange;
use super::view::{Options, View};
use super::working::{Unsaved, Working};
use crate::util::file::{about_file, write_atomically};
use crate::wire::anthropic::message_error::MessageError;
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
    pub(super) working: Working,
}

impl Conversation {
    /// An empty conversation.
    pub fn new() -> Self {
        Self::default()
    }

    /// A conversation that starts from the API's `messages` array. If it ends in the model's answer,
    /// it waits for the next user message.
    ///
    /// It has no paused turn, container or trims. To change a conversation and keep those, use [`edit`](Self::edit).
    ///
    /// # Errors
    ///
    /// If the messages fail [`check_messages`](crate::check_messages).
    pub fn from_messages(messages: Vec<Value>) -> Result<Self, MessageError> {
        let mut conversation = Self::new();
        conversation.replace_messages(messages)?;
        Ok(conversation)
    }

    /// Adds the user's text.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_user(&mut self, text: impl Into<String>) -> Result<(), MessageError> {
        self.push(message(Role::User, text.into()))
    }

    /// Adds any message in the API's form, such as one with an image.
    ///
    /// It abandons the calls that wait for a decision, and tells the model that they did not run. To keep them,
    /// use [`queue`](Self::queue). A call that is already allowed is never abandoned: the message is
    /// then queued, and the next run makes the call first.
    ///
    /// The API takes no user message after a system message, so there it goes before that one.
    ///
    /// # Errors
    ///
    /// If the API would refuse it: it is blank, say, or a server tool's call is pending and another
    /// run must finish that first. The conversation is then unchanged.
    pub fn push(&mut self, message: Value) -> Result<(), MessageError> {
        if let Some(mut paused) = self.paused.clone().filter(has_allowed_call) {
            self.queue(message)?;
            abandon_undecided(&mut paused, &last_exchange(&self.messages).1);
            self.abandon_calls_but(Some(paused));
            return Ok(());
        }
        let is_users = MessageRef(&message).role() != Some(Role::Assistant);
        if !self.queued.is_empty() {
            // They go first. A copy keeps this unchanged if one of them is refused.
            let mut copy = self.clone();
            for message in self.queued.iter().cloned().chain([message]) {
                copy.append(message)?;
            }
            copy.apply(Change::SetQueued(Vec::new()));
            *self = copy;
        } else {
            self.append(message)?;
        }
        if is_users {
            self.apply(Change::SetLastRun(LastRun::default()));
            self.apply(Change::SetAwaitsAnswer(false));
        }
        self.abandon_calls_but(None);
        Ok(())
    }

    /// Adds the user's text after the waiting calls have their results, or now if none wait.
    ///
    /// # Errors
    ///
    /// As [`queue`](Self::queue).
    pub fn queue_user(&mut self, text: impl Into<String>) -> Result<(), MessageError> {
        self.queue(message(Role::User, text.into()))
    }

    /// As [`push`](Self::push), but it abandons no decision. While calls wait, for a decision or for a server
    /// tool, the message is kept in [`queued`](Self::queued). The run that ends their turn then sends it.
    ///
    /// If you have dropped a run, the calls that it had not started are cancelled, unless their turn has had a decision or
    /// waits for one. So the model reads the message before anything else runs.
    ///
    /// # Errors
    ///
    /// If the message itself is invalid, such as a blank one. The conversation is then unchanged.
    pub fn queue(&mut self, message: Value) -> Result<(), MessageError> {
        // Calls that a dropped run had not started must not overtake what the user says now.
        let is_interrupted = self.last_run().end == End::Dropped
            && self.paused.as_ref().is_some_and(|paused| !involves_a_decision(paused));
        if !self.is_mid_turn() || is_interrupted && self.index().history().open_server_calls().is_empty() {
            return self.push(message);
        }
        let mut queued = self.queued.clone();
        let has_role = |message: &Value, role: Role| MessageRef(message).role() == Some(role);
        // As in `append`, a user's message goes before the system messages at the end.
        let systems = queued.iter().rev().take_while(|earlier| has_role(earlier, Role::System)).count();
        let place = queued.len() - if has_role(&message, Role::User) { systems } else { 0 };
        let mut history = self.index().history().after_turn();
        for earlier in &queued[..place] {
            history.push(earlier);
        }
        history.push_checked(&message)?;
        history.require_answers()?;
        queued.insert(place, message);
        self.apply(Change::SetQueued(queued));
        self.apply(Change::SetLastRun(LastRun::default()));
        Ok(())
    }

    /// The messages that wait for the turn to end. They are not yet among the [`messages`](Self::messages).
    pub fn queued(&self) -> &[Value] {
        &self.queued
    }

    /// Cancels every call that waits, allowed ones too. The model is told that they did not run.
    ///
    /// A stored chat is then [idle](crate::store::Status::Idle), so no sweep takes it up.
    pub fn abandon_paused(&mut self) {
        self.abandon_calls_but(None);
        if self.needs_reply() {
            self.apply(Change::SetLastRun(LastRun { end: End::Stopped, tries: 0 }));
        }
    }

    /// The application's own data, such as who owns the chat. It is saved, and never sent to the model.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.metadata
    }

    /// Sets one key of the [`metadata`](Self::metadata). `null` removes it.
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.apply(Change::SetMetadata(key.into(), value.into()));
    }

    /// Writes the conversation to a file, as JSON. After a crash the file holds the old or the new, whole.
    ///
    /// It blocks until the data is on disk. A new file can be read only by its owner.
    ///
    /// ```no_run
    /// # use toolwright::{Conversation, Runner, ScriptedTransport};
    /// # fn example(runner: Runner<ScriptedTransport>) -> std::io::Result<()> {
    /// let runner = runner.checkpoint(|conversation| async move { Ok(conversation.save("chat.json")?) });
    /// let conversation = Conversation::load("chat.json")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be written. It is then as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        let mut values = self.messages.iter().chain(&self.queued).chain(self.metadata.values());
        if values.any(|value| is_deeper_than(value, MAX_DEPTH - 2)) {
            let fault = "a message or the metadata is nested too deeply to be read back; remove that value";
            return Err(about_file(
                "save the conversation to",
                path,
                io::Error::new(io::ErrorKind::InvalidInput, fault),
            ));
        }
        write_atomically(path, &serde_json::to_vec(self)?)
            .map_err(|error| about_file("save the conversation to", path, error))
    }

    /// Reads a file that [`save`](Self::save) wrote.
    ///
    /// # Errors
    ///
    /// If the file is missing, which has the kind `NotFound`, or is damaged.
    pub fn load(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let loaded = std::fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?));
        loaded.map_err(|error| about_file("load a conversation from", path, error))
    }

    /// Keeps the first `message_count` messages. To regenerate an answer, cut just after the user's
    /// message and run again. The tools of the removed turns have still run. Queued messages are removed too.
    ///
    /// # Errors
    ///
    /// If the cut falls between a call and its result. The conversation is then unchanged.
    pub fn truncate(&mut self, message_count: usize) -> Result<(), MessageError> {
        self.replace_messages(self.messages.iter().take(message_count).cloned().collect())
    }

    /// Changes the messages in any way, such as to correct a question or to redact a secret.
    ///
    /// ```
    /// # let mut conversation = toolwright::Conversation::new();
    /// conversation.push_user("My card is 4111 1111 1111 1111.")?;
    /// conversation.edit(|messages| messages[0]["content"] = "My card is [removed].".into())?;
    /// # Ok::<(), toolwright::MessageError>(())
    /// ```
    ///
    /// The container stays. Thinking that follows the first change is no longer sent, since the API
    /// would refuse it. A summary that covers a changed message is dropped, and made again when needed.
    /// A waiting call stays if its `tool_use` does, and one whose input has changed needs a new decision.
    ///
    /// # Errors
    ///
    /// If the result fails [`check_messages`](crate::check_messages). The conversation is then unchanged.
    pub fn edit(&mut self, change: impl FnOnce(&mut Vec<Value>)) -> Result<(), MessageError> {
        let mut messages = self.messages.to_vec();
        change(&mut messages);
        self.replace_messages(messages)
    }

    /// Removes every trim, so that the next request starts from the whole transcript: summaries, cleared results,
    /// what was set aside, and the limits that this chat has learnt. A runner then trims again as far as it must.
    ///
    /// The cache is lost, and so is the thinking that was written after the first trim.
    pub fn reset_trims(&mut self) {
        let transcript = self.transcript();
        let has_fallbacks = !self.fallbacks.is_empty();
        self.change_lanes(|lane| {
            lane.reset(&transcript);
            if has_fallbacks {
                lane.omit_stale_thinking(&transcript);
            }
        });
    }

    /// The whole transcript, as the API's `messages` array.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// The id of the code-execution container, which each request carries over.
    pub fn container(&self) -> Option<&str> {
        self.container.as_deref()
    }

    /// Forgets the container, so that the next request gets a new one. A runner does this by itself
    /// when the API refuses the id.
    pub fn clear_container(&mut self) {
        self.apply(Change::SetContainer(None));
        self.change_fallbacks(|fallback| fallback.container = None);
    }

    /// The turn that waits for approval.
    pub fn paused(&self) -> Option<&PausedTurn> {
        self.paused.as_ref()
    }

    /// The turn that waits for approval, to [`decide`](PausedTurn::decide) on before the next run.
    pub fn paused_mut(&mut self) -> Option<&mut PausedTurn> {
        if self.paused.is_some() {
            self.working.note_call(None);
            self.apply(Change::SetLastRun(LastRun::default()));
        }
        self.paused.as_mut()
    }

    /// Whether a run of [`answer`](crate::Runner::answer) has not ended, so that `answer` is the way to go on.
    pub fn awaits_answer(&self) -> bool {
        self.awaits_answer
    }

    /// The usage of every run so far, [by model](Usage::by_model) too. It is saved, and an edit takes nothing from it.
    /// It has no [`replies`](Usage::replies).
    pub fn usage(&self) -> Usage {
        Usage::of_models(BTreeMap::clone(&self.working.totals))
    }

    /// The usage of the latest run, also if that ended in an error or was dropped. It is not saved.
    pub fn last_run_usage(&self) -> &Usage {
        &self.working.usage
    }

    /// The only writer of what is saved. The caller has made sure that the change leaves a valid conversation.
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
                self.working
                    .note_change_at(self.messages.iter().zip(&messages).take_while(|(old, new)| old == new).count());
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
            Change::SetMetadata(key, value) => drop(self.metadata.insert(key, value)),
            Change::SetContainer(container) => self.container = container,
            Change::SetLane(lane) => self.lane = lane,
            Change::SetFallbackLane(name, lane) => drop(Arc::make_mut(&mut self.fallbacks).insert(name, lane)),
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

    pub(crate) fn last_run(&self) -> LastRun {
        self.working.last_run
    }

    /// Whether the last message is a reply that the model is to go on from.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.lane.trims.continued.last().is_some_and(|last| last + 1 == self.messages.len())
    }

    pub(crate) fn start_run(&mut self) {
        self.working.usage = Arc::default();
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

    pub(crate) fn usage_totals(&self) -> &BTreeMap<String, Value> {
        &self.working.totals
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.answered
    }

    pub(crate) fn needs_reply(&self) -> bool {
        !self.messages.is_empty() && !self.answered
    }

    /// Adds the queued messages if the turn is over, and says whether there were any.
    pub(crate) fn deliver_queued(&mut self) -> bool {
        if self.queued.is_empty() || self.is_mid_turn() {
            return false;
        }
        let mut refused = Vec::new();
        let queued = self.queued.clone();
        for mut message in queued.iter().cloned() {
            // A result may have settled the citations since the message was checked.
            for block in blocks_mut(&mut message).into_iter().flatten() {
                set_citations(block, self.index().history().citations());
            }
            if self.append(message.clone()).is_err() {
                refused.push(message);
            }
        }
        let has_delivered = refused.len() < queued.len();
        self.apply(Change::SetQueued(refused));
        has_delivered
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

    fn append(&mut self, message: Value) -> Result<(), MessageError> {
        let is_system = |earlier: &&Value| MessageRef(earlier).role() == Some(Role::System);
        let systems = self.messages.iter().rev().take_while(is_system);
        if MessageRef(&message).role() == Some(Role::User) && systems.clone().any(|one| !MessageRef(one).is_empty()) {
            let place = self.messages.len() - systems.count();
            return self.edit(|messages| messages.insert(place, message));
        }
        if self.ends_in_empty_reply() {
            return self.edit(|messages| {
                messages.pop();
                messages.push(message);
            });
        }
        let mut history = self.index().history().clone();
        history.push_checked(&message)?;
        history.require_answers()?;
        self.stop_continuing();
        self.apply(Change::Append { message, ends_turn: false });
        Ok(())
    }

    fn is_mid_turn(&mut self) -> bool {
        self.paused.is_some() || !self.index().history().open_server_calls().is_empty()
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
                return self.working.note_result_at(number, place);
            }
        }
    }

    /// Results must lead the user's turn.
    fn add_result(&mut self, mut block: Value) {
        set_citations(&mut block, self.index().history().citations());
        let start = last_turn_start(&self.messages);
        if !self.messages.get(start).is_some_and(|first| MessageRef(first).role() == Some(Role::User)) {
            self.stop_continuing();
            return self.apply(Change::Append { message: message(Role::User, vec![block]), ends_turn: false });
        }
        self.working.index.note_result(BlockRef(&block));
        self.working.note_change_at(start);
        self.working.view.take_if(|view| view.has_taken_in(start));
        let place = insert_result(&mut Arc::make_mut(&mut self.messages)[start], block);
        self.change_lanes(|lane| lane.make_room(start, place));
    }

    /// The API takes an empty assistant message only at the end, so the next message replaces it.
    fn ends_in_empty_reply(&self) -> bool {
        self.messages.last().map(MessageRef).is_some_and(|last| last.role() == Some(Role::Assistant) && last.is_empty())
    }

    /// A new message takes the place of the note that would ask the model to go on.
    fn stop_continuing(&mut self) {
        let Some(last) = self.messages.len().checked_sub(1) else { return };
        self.change_lanes(|lane| {
            if lane.trims.continued.contains(&last) {
                Arc::make_mut(&mut lane.trims).continued.remove(&last);
            }
        });
    }
}
