//! Checks a `messages` array as the API would.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use toolwright_core::Rule;
use toolwright_core::internal::ToolCall;
use toolwright_core::internal::util::field;
use toolwright_core::internal::wire::{BlockRef, Citations, Kind, MessageRef, Role, check_result, track_server_call};

use super::message_error::MessageError;
use super::transcript::is_valid_id;

/// Checks a request's `messages` against the API's rules for placing and filling tool results.
///
/// Adjacent messages of one role count as one turn. Blocks and fields that it does not know pass.
///
/// ```
/// use toolwright::{Rule, check_messages, serde_json::json};
///
/// let messages = [json!({
///     "role": "user",
///     "content": [{ "type": "tool_result", "tool_use_id": "toolu_1", "content": "18 °C" }],
/// })];
/// assert_eq!(check_messages(&messages).unwrap_err().rule(), Rule::OrphanResult);
/// ```
///
/// # Errors
///
/// The first message that breaks a [`Rule`].
pub fn check_messages(messages: &[Value]) -> Result<(), MessageError> {
    let mut history = History::default();
    for message in messages {
        history.push_checked(message)?;
    }
    history.require_answers()
}

/// What the messages so far leave open. It takes one message at a time, so a check costs only what is new.
#[derive(Clone, Default)]
pub(crate) struct History {
    length: usize,
    last_turn: LastTurn,
    /// The unanswered calls of the last assistant turn.
    calls: HashMap<String, UnansweredCall>,
    /// Calls whose last result had `status: "running"`, and so may get another.
    running: HashMap<String, UnansweredCall>,
    server_calls: HashSet<String>,
    citations: Citations,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum LastTurn {
    #[default]
    None,
    /// The user's, with nothing but results so far.
    Results,
    User,
    Assistant,
    /// The assistant's, which ends where a server has more to do.
    Paused,
    /// An assistant message with nothing in it, which may only stand last.
    Empty,
    System,
}

#[derive(Clone)]
struct UnansweredCall {
    message: usize,
    block: usize,
    /// Without its input.
    call: ToolCall<'static>,
}

impl History {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn open_server_calls(&self) -> &HashSet<String> {
        &self.server_calls
    }

    pub(crate) fn citations(&self) -> Citations {
        self.citations
    }

    /// Whether the messages end in an assistant turn that the API would not go on with.
    pub(crate) fn is_answered(&self) -> bool {
        self.last_turn == LastTurn::Assistant
    }

    /// Whether they end in an assistant turn that the server has more to do for.
    pub(crate) fn is_paused(&self) -> bool {
        self.last_turn == LastTurn::Paused
    }

    /// As it will be once the calls in hand have their results.
    pub(crate) fn after_turn(&self) -> Self {
        Self { length: self.length, last_turn: LastTurn::User, citations: self.citations, ..Self::default() }
    }

    pub(crate) fn push_checked(&mut self, message: &Value) -> Result<(), MessageError> {
        self.push(message).into_iter().next().map_or(Ok(()), Err)
    }

    /// Takes the message in whatever is wrong with it, and returns all that is.
    pub(crate) fn push(&mut self, message: &Value) -> Vec<MessageError> {
        let (message, index) = (MessageRef(message), self.length);
        self.length += 1;
        let mut errors = Vec::new();
        let content = message.content();
        let has_content = content.is_string() || content.is_array();
        match message.role() {
            // A system message may carry only settings, and may then stand anywhere.
            Some(Role::System)
                if message.is_empty() && (has_content || !field(message.0, "output_config").is_null()) => {}
            Some(role) if has_content => self.push_content(message, role, index, &mut errors),
            _ => errors.push(MessageError::in_message(Rule::Malformed, index)),
        }
        errors
    }

    /// Fails if a call of the last assistant turn has no result.
    pub(crate) fn require_answers(&self) -> Result<(), MessageError> {
        match self.calls.values().min_by_key(|open| (open.message, open.block)) {
            Some(open) => {
                Err(MessageError::in_call(Rule::UnansweredCall, open.message, open.block, Some(&open.call.id)))
            }
            None => Ok(()),
        }
    }

    /// Checks that a block, and those inside it, agree with the earlier ones on citations.
    pub(crate) fn check_citations(&mut self, block: BlockRef<'_>) -> Result<(), Rule> {
        let setting = match block.kind() {
            Kind::Document => &mut self.citations.documents,
            Kind::SearchResult => &mut self.citations.search_results,
            Kind::Result => return block.inner().try_for_each(|inner| self.check_citations(inner)),
            _ => return Ok(()),
        };
        if *setting.get_or_insert(block.is_cited()) == block.is_cited() { Ok(()) } else { Err(Rule::MixedCitations) }
    }

    fn push_content(&mut self, message: MessageRef<'_>, role: Role, index: usize, errors: &mut Vec<MessageError>) {
        if self.last_turn == LastTurn::Empty {
            errors.push(MessageError::in_message(Rule::Blank, index - 1));
        }
        if let Err(rule) = self.check_placement(message, role) {
            errors.push(MessageError::in_message(rule, index));
        }
        let was_assistants = matches!(self.last_turn, LastTurn::Assistant | LastTurn::Paused | LastTurn::Empty);
        if role == Role::Assistant && !was_assistants {
            self.end_results(errors);
        }
        self.last_turn = match role {
            Role::User if message.content().is_string() || self.last_turn == LastTurn::User => LastTurn::User,
            Role::User => LastTurn::Results,
            Role::Assistant if message.is_empty() => LastTurn::Empty,
            Role::Assistant => LastTurn::Assistant,
            Role::System => LastTurn::System,
        };
        let allows_spaces = role == Role::Assistant && message.has_words();
        for (place, block) in message.blocks().enumerate() {
            let checked = match (role, block.kind()) {
                (_, Kind::Malformed) => Err(Rule::Malformed),
                _ if block.is_blank_text() && !(allows_spaces && block.text().is_some_and(|text| !text.is_empty())) => {
                    Err(Rule::Blank)
                }
                (Role::Assistant, _) => self.assistant_block(block, index, place),
                (Role::User, _) => self.user_block(block, place),
                (Role::System, Kind::Result) => Err(Rule::OrphanResult),
                (Role::System, Kind::Call) => Err(Rule::Malformed),
                (Role::System, _) => Ok(()),
            };
            if let Err(rule) = checked {
                errors.push(MessageError::in_block(rule, index, place, block));
            }
        }
        match self.last_turn {
            LastTurn::User | LastTurn::System => self.end_results(errors),
            LastTurn::Assistant => {
                let last = message.blocks().next_back().map(BlockRef::kind);
                if !self.server_calls.is_empty() || matches!(last, Some(Kind::ServerResult | Kind::Compaction)) {
                    self.last_turn = LastTurn::Paused;
                }
            }
            _ => {}
        }
    }

    fn check_placement(&self, message: MessageRef<'_>, role: Role) -> Result<(), Rule> {
        let is_text = || message.blocks().all(|block| block.kind() == Kind::Text);
        match (role, self.last_turn) {
            (Role::User, _) if message.is_empty() => Err(Rule::Blank),
            (Role::User, LastTurn::System) => Err(Rule::SystemPlacement),
            (Role::User, _) if message.content().is_string() && !self.server_calls.is_empty() => {
                Err(Rule::ServerCallPending)
            }
            (Role::System, LastTurn::Results | LastTurn::User | LastTurn::System) => Ok(()),
            (Role::System, LastTurn::Paused) if is_text() => Ok(()),
            (Role::System, _) => Err(Rule::SystemPlacement),
            _ => Ok(()),
        }
    }

    /// No more results can come for the last assistant turn.
    fn end_results(&mut self, errors: &mut Vec<MessageError>) {
        errors.extend(self.require_answers().err());
        self.calls.clear();
    }

    fn assistant_block(&mut self, block: BlockRef<'_>, message: usize, place: usize) -> Result<(), Rule> {
        match block.kind() {
            Kind::Call => {
                let call = block.as_call().ok_or(Rule::Malformed)?;
                let open = UnansweredCall { message, block: place, call: call.with_input(Value::Null) };
                let earlier = self.calls.insert(call.id.to_string(), open);
                if earlier.is_some() || !call.input.is_object() {
                    return Err(Rule::Malformed);
                }
                if is_valid_id(&call.id) { Ok(()) } else { Err(Rule::InvalidId) }
            }
            Kind::Result => Err(Rule::OrphanResult),
            _ if block.is_refused_from_assistant() => Err(Rule::AssistantContent),
            kind => {
                let has_its_call = block.answers().is_some_and(|id| self.server_calls.contains(id));
                track_server_call(&mut self.server_calls, block);
                if kind == Kind::ServerResult && !has_its_call { Err(Rule::OrphanServerResult) } else { Ok(()) }
            }
        }
    }

    fn user_block(&mut self, block: BlockRef<'_>, place: usize) -> Result<(), Rule> {
        if block.kind() == Kind::Result {
            let checked = self.result(block);
            // A message that leads with a result of no call lacks the assistant's turn before it.
            let is_orphan = place == 0 && checked == Err(Rule::OrphanResult);
            return if self.last_turn == LastTurn::User && !is_orphan { Err(Rule::ResultsFirst) } else { checked };
        }
        self.last_turn = LastTurn::User;
        if block.kind() == Kind::Call {
            return Err(Rule::Malformed);
        }
        if !self.server_calls.is_empty() {
            return Err(Rule::ServerCallPending);
        }
        self.check_citations(block)
    }

    fn result(&mut self, result: BlockRef<'_>) -> Result<(), Rule> {
        let id = result.answers().ok_or(Rule::Malformed)?;
        let open = self.calls.remove(id).or_else(|| self.running.remove(id)).ok_or(Rule::OrphanResult)?;
        if result.is_running() {
            self.running.insert(id.to_owned(), open.clone());
        }
        check_result(result, &open.call)?;
        self.check_citations(result)
    }
}
