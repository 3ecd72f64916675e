//! The public methods of a [`Conversation`].

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde_json::{Map, Value};
use toolwright_core::internal::util::{MAX_DEPTH, is_deeper_than};
use toolwright_core::internal::wire::{MessageRef, Role, message, user_blocks};
use toolwright_core::{Output, PausedTurn};

use super::entries::{entries, started_calls};
use super::entry::{CallEntry, Entry};
use super::last_run::{End, LastRun};
use super::paused::{abandon_undecided, has_allowed_call, involves_a_decision};
use super::state::{Change, Conversation};
use super::validate::last_exchange;
use crate::util::file::{about_file, write_atomically};
use crate::wire::anthropic::message_error::MessageError;
use crate::wire::anthropic::rewrite::set_citations;
use crate::wire::anthropic::transcript::blocks_mut;
use crate::wire::anthropic::usage::Usage;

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

    /// Adds a user's message that has images or documents.
    ///
    /// ```no_run
    /// use toolwright::{Conversation, Image, Output};
    ///
    /// let mut conversation = Conversation::new();
    /// conversation.push_content(Output::from(Image::bytes(std::fs::read("kettle.png")?)).and("Is this damaged?"))?;
    /// # Ok::<(), toolwright::BoxError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the API would refuse a file for its type or its size, and as [`push`](Self::push).
    pub fn push_content(&mut self, content: impl Into<Output>) -> Result<(), MessageError> {
        self.push(self.content_message(content.into())?)
    }

    /// Adds any message in the API's form. Its files are not looked into, as those of
    /// [`push_content`](Self::push_content) are: if the API refuses one, the run goes on without it.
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

    /// As [`push_content`](Self::push_content), but it waits for the calls as [`queue`](Self::queue) does.
    ///
    /// # Errors
    ///
    /// As `push_content`.
    pub fn queue_content(&mut self, content: impl Into<Output>) -> Result<(), MessageError> {
        self.queue(self.content_message(content.into())?)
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

    /// Removes the [queued](Self::queued) messages, which the model has not seen.
    pub fn clear_queued(&mut self) {
        self.apply(Change::SetQueued(Vec::new()));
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

    /// The whole chat as typed values, to show it. The [queued](Self::queued) messages come last.
    ///
    /// ```
    /// use toolwright::{Conversation, Entry};
    ///
    /// # let conversation = Conversation::new();
    /// for entry in conversation.entries() {
    ///     match entry {
    ///         Entry::User { text, .. } => println!("> {text}"),
    ///         Entry::Text { text, .. } => println!("{text}"),
    ///         Entry::Call(call) => println!("[{}: {:?}]", call.name(), call.status()),
    ///         _ => {}
    ///     }
    /// }
    /// ```
    ///
    /// A call is saved as a crash would leave it. So it is [`Running`](crate::CallStatus::Running) only in what
    /// [`Store::read`](crate::Store::read) returns while a worker holds the chat, and `Interrupted` in any other copy. Of
    /// the calls inside a sub-agent, only those that await approval are here.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        entries(self).into_iter()
    }

    /// The calls among the [`entries`](Self::entries).
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = CallEntry<'_>> {
        self.entries().filter_map(|entry| if let Entry::Call(call) = entry { Some(call) } else { None })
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

    pub(crate) fn has_started_calls(&self) -> bool {
        !started_calls(self).is_empty()
    }

    pub(crate) fn mark_held(&mut self) {
        self.working.is_held = true;
    }

    fn content_message(&self, content: Output) -> Result<Value, MessageError> {
        let blocks = user_blocks(content).map_err(|fault| MessageError::of_content(self.messages.len(), fault))?;
        Ok(message(Role::User, blocks))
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
}
