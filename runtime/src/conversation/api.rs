//! [`Conversation`]: the public face of this folder.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::change::Change;
use super::edit::Rewrite;
use super::format::{load_context, save_context};
use super::index::Index;
use super::measure::Measure;
use super::trims::Trims;
use super::validate::{check_paused, check_saved_messages, check_trims, last_exchange};
use super::view::{Options, View};
use crate::stored::{read, v1, v2};
use crate::turn::PausedTurn;
use crate::wire::anthropic::message::{BlockRef, Kind, MessageRef, Role, blocks_mut, last_turn_start, message};
use crate::wire::anthropic::message_error::MessageError;
use crate::wire::anthropic::rewrite::set_citations;
use crate::wire::anthropic::usage::Usage;

/// A chat that can be saved with serde, loaded in another process, and continued.
///
/// Its [`messages`](Self::messages) are a valid request at every moment, even while tools run: a
/// call that has not finished stands answered by an error, which its result then replaces. So a
/// run can be dropped at any point, and a checkpoint can be loaded after a crash.
///
/// The messages stay whole, however long the chat grows. What a [`Runner`](crate::Runner) trims to
/// fit the model's window is recorded beside them, and changes only what is sent.
///
/// What a release saves, every later release loads. Loading refuses a damaged save, and names the place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    /// Shared, so that a checkpoint copies nothing.
    messages: Arc<Vec<Value>>,
    container: Option<String>,
    paused: Option<PausedTurn>,
    /// Of the `tools` and `system` that the last request had.
    prefix_hash: Option<String>,
    /// Set once `tools` or `system` has changed. Every later request must then send `drop_block`.
    drop_stale_thinking: bool,
    /// Whether the last message is a reply that ended the model's turn.
    answered: bool,
    trims: Arc<Trims>,
    working: Working,
}

/// What helps the next step along, and does not make one conversation differ from another.
#[derive(Default)]
struct Working {
    measure: Option<Measure>,
    usage: Arc<Usage>,
    index: Index,
    view: Option<View>,
}

/// The index and the view can be worked out again.
impl Clone for Working {
    fn clone(&self) -> Self {
        Self { measure: self.measure, usage: self.usage.clone(), ..Self::default() }
    }
}

impl PartialEq for Working {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Working {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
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

    /// Adds any message in the API's form, such as one with an image. It abandons a paused turn,
    /// whose waiting calls stay answered as not run.
    ///
    /// The API takes no user message after a system message, so there it goes before that one.
    ///
    /// # Errors
    ///
    /// If the API would refuse it: it is blank, say, or a server tool's call is pending and another
    /// run must finish that first. The conversation is then unchanged.
    pub fn push(&mut self, message: Value) -> Result<(), MessageError> {
        let is_system = |earlier: &&Value| MessageRef(earlier).role() == Some(Role::System);
        let mut systems = self.messages.iter().rev().take_while(is_system);
        if MessageRef(&message).role() == Some(Role::User) && systems.clone().any(|one| !MessageRef(one).is_empty()) {
            let place = self.messages.len() - systems.by_ref().count();
            self.edit(|messages| messages.insert(place, message))?;
        } else if self.ends_in_empty_reply() {
            self.edit(|messages| {
                messages.pop();
                messages.push(message);
            })?;
        } else {
            let mut history = self.index().history().clone();
            history.push_checked(&message)?;
            history.require_answers()?;
            self.stop_continuing();
            self.apply(Change::Append { message, ends_turn: false });
        }
        self.apply(Change::SetPaused(None));
        Ok(())
    }

    /// Keeps the first `message_count` messages. To regenerate an answer, cut just after the user's
    /// message and run again. The tools of the removed turns have still run.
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
    /// A paused turn stays if its calls do, and a call whose input has changed needs a new decision.
    ///
    /// # Errors
    ///
    /// If the result fails [`check_messages`](crate::check_messages). The conversation is then unchanged.
    pub fn edit(&mut self, change: impl FnOnce(&mut Vec<Value>)) -> Result<(), MessageError> {
        let mut messages = self.messages.to_vec();
        change(&mut messages);
        self.replace_messages(messages)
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
    }

    /// The turn that waits for approval.
    pub fn paused(&self) -> Option<&PausedTurn> {
        self.paused.as_ref()
    }

    /// The turn that waits for approval, to [`decide`](PausedTurn::decide) on before the next run.
    pub fn paused_mut(&mut self) -> Option<&mut PausedTurn> {
        self.paused.as_mut()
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
                    self.forget_derived();
                }
                Arc::make_mut(&mut self.messages).push(message);
                self.answered = ends_turn;
            }
            Change::SetResult { index, block } => self.set_result(index, block),
            Change::SetMessages { messages, ends_turn } => {
                self.messages = Arc::new(messages);
                self.answered = ends_turn;
                self.forget_derived();
            }
            Change::SetPaused(paused) => self.paused = paused,
            Change::SetContainer(container) => self.container = container,
            Change::SetPrefixHash(hash) => self.prefix_hash = Some(hash),
            Change::SetDropStaleThinking(drops) => self.drop_stale_thinking = drops,
            Change::SetTrims(trims) => self.trims = trims,
            Change::SetMeasure(measure) => self.working.measure = measure,
        }
    }

    pub(crate) fn transcript(&self) -> Arc<Vec<Value>> {
        self.messages.clone()
    }

    pub(crate) fn trims(&self) -> &Arc<Trims> {
        &self.trims
    }

    pub(crate) fn measure(&self) -> Option<Measure> {
        self.working.measure
    }

    pub(crate) fn usage_mut(&mut self) -> &mut Usage {
        Arc::make_mut(&mut self.working.usage)
    }

    pub(crate) fn prefix_hash(&self) -> Option<&str> {
        self.prefix_hash.as_deref()
    }

    pub(crate) fn drops_stale_thinking(&self) -> bool {
        self.drop_stale_thinking
    }

    pub(crate) fn needs_reply(&self) -> bool {
        !self.messages.is_empty() && !self.answered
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
    pub(crate) fn take_view(&mut self, options: Options) -> View {
        match self.working.view.take() {
            Some(mut view) if view.is_derived_from(&self.trims, options) => {
                view.catch_up(&self.messages);
                view
            }
            _ => View::new(&self.messages, self.trims.clone(), options),
        }
    }

    pub(crate) fn keep_view(&mut self, view: View) {
        self.working.view = Some(view);
    }

    fn replace_messages(&mut self, messages: Vec<Value>) -> Result<(), MessageError> {
        let rewrite = Rewrite::new(&self.messages, &messages);
        if rewrite.changes_nothing() {
            return Ok(());
        }
        let history = rewrite.check()?;
        let trims = rewrite.carry_over(&self.trims);
        let ends_turn = if rewrite.keeps_the_end() { self.answered } else { history.is_answered() };
        let mut paused = self.paused.take().filter(|paused| check_paused(paused, &messages).is_ok());
        if let Some(paused) = &mut paused {
            let ((old_calls, _), (calls, results)) = (last_exchange(&self.messages), last_exchange(&messages));
            paused.follow_edit(&old_calls, &calls, &results);
        }
        if messages.is_empty() {
            self.apply(Change::SetContainer(None));
            self.apply(Change::SetDropStaleThinking(false));
        }
        self.apply(Change::SetMessages { messages, ends_turn });
        self.apply(Change::SetPaused(paused));
        self.apply(Change::SetTrims(Arc::new(trims)));
        Ok(())
    }

    fn set_result(&mut self, hint: usize, mut block: Value) {
        set_citations(&mut block, self.index().history().citations());
        self.working.index.note_result(BlockRef(&block));
        let start = last_turn_start(&self.messages);
        self.working.view.take_if(|view| view.has_taken_in(start));
        for blocks in Arc::make_mut(&mut self.messages)[start..].iter_mut().filter_map(blocks_mut) {
            let is_its_place = |slot: &Value| BlockRef(slot).answers() == BlockRef(&block).answers();
            let place = if blocks.get(hint).is_some_and(is_its_place) {
                Some(hint)
            } else {
                blocks.iter().position(is_its_place)
            };
            if let Some(place) = place {
                blocks[place] = block;
                return;
            }
        }
    }

    /// The API takes an empty assistant message only at the end, so the next message replaces it.
    fn ends_in_empty_reply(&self) -> bool {
        self.messages.last().map(MessageRef).is_some_and(|last| last.role() == Some(Role::Assistant) && last.is_empty())
    }

    /// A new message takes the place of the note that would ask the model to go on.
    fn stop_continuing(&mut self) {
        if let Some(last) = self.messages.len().checked_sub(1)
            && self.trims.continued.contains(&last)
        {
            let mut trims = Trims::clone(&self.trims);
            trims.continued.remove(&last);
            self.apply(Change::SetTrims(Arc::new(trims)));
        }
    }

    fn forget_derived(&mut self) {
        self.working.index = Index::default();
        self.working.view = None;
    }

    fn from_stored(stored: read::Conversation) -> Result<Self, String> {
        if let Some(key) = stored.missing_key() {
            return Err(format!("missing field `{key}`"));
        }
        let messages = stored.messages;
        check_saved_messages(&messages).map_err(|error| error.to_string())?;
        let paused = stored
            .paused
            .flatten()
            .map(PausedTurn::from_stored)
            .transpose()
            .map_err(|fault| format!("paused.{fault}"))?;
        if let Some(paused) = &paused {
            check_paused(paused, &messages)?;
        }
        let (trims, measure) = stored.context.map(load_context).unwrap_or_default();
        check_trims(&trims, &messages)?;
        Ok(Self {
            messages: Arc::new(messages),
            container: stored.container.flatten(),
            paused,
            prefix_hash: stored.prefix_hash.flatten(),
            drop_stale_thinking: stored.drop_stale_thinking,
            answered: stored.answered,
            trims: Arc::new(trims),
            working: Working { measure, ..Working::default() },
        })
    }
}

/// In format 1 whenever the state fits it, so that an earlier release can read it too.
impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let messages = Cow::Borrowed(self.messages());
        let (container, prefix_hash) = (self.container.clone(), self.prefix_hash.clone());
        let paused = self.paused.as_ref().map(PausedTurn::to_stored);
        let (drop_stale_thinking, answered) = (self.drop_stale_thinking, self.answered);
        match save_context(&self.trims, self.working.measure) {
            None => {
                let version = v1::Version;
                v1::Conversation { version, messages, container, paused, prefix_hash, drop_stale_thinking, answered }
                    .serialize(serializer)
            }
            Some(context) => {
                let version = v2::VERSION;
                v2::Conversation {
                    version,
                    messages,
                    container,
                    paused,
                    prefix_hash,
                    drop_stale_thinking,
                    answered,
                    context,
                }
                .serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = serde_path_to_error::deserialize(deserializer).map_err(|error| {
            if error.path().iter().next().is_none() { error.into_inner() } else { D::Error::custom(error) }
        })?;
        Self::from_stored(stored)
            .map_err(|fault| D::Error::custom(format!("the saved conversation is damaged: {fault}")))
    }
}
