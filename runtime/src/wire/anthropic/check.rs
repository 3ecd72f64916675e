//! Checks a `messages` array as the API would.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_json::Value;

use super::message::{BlockRef, Kind, MessageRef, Role};
use super::rule::{Rule, Shape, check_result_content};
use crate::util::json::{elements, is_blank, quoted, type_of};

/// The first place where a `messages` array breaks a rule of the API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageError {
    message: usize,
    block: Option<usize>,
    call_id: Option<String>,
    rule: Rule,
}

impl MessageError {
    /// The index of the message.
    pub fn message_index(&self) -> usize {
        self.message
    }

    /// The index of the block in that message, if the fault is one block's.
    pub fn block_index(&self) -> Option<usize> {
        self.block
    }

    /// The rule that it breaks.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    fn new(rule: Rule, message: usize, block: Option<(usize, &Value)>) -> Self {
        let call_id = block.and_then(|(_, block)| block["tool_use_id"].as_str().or(block["id"].as_str()));
        Self { message, block: block.map(|(index, _)| index), call_id: call_id.map(quoted), rule }
    }
}

impl fmt::Display for MessageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "messages[{}]", self.message)?;
        if let Some(block) = self.block {
            write!(formatter, ".content[{block}]")?;
        }
        if let Some(id) = &self.call_id {
            write!(formatter, " (call {id})")?;
        }
        write!(formatter, ": {}", self.rule)
    }
}

impl std::error::Error for MessageError {}

/// Checks a request's `messages` against the API's rules for placing and filling tool results.
///
/// Blocks and fields that it does not know pass.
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
    for (index, message) in messages.iter().enumerate() {
        history.message(MessageRef(message), index, index + 1 == messages.len())?;
    }
    history.require_answers(messages.len())
}

/// What earlier messages leave open.
#[derive(Default)]
struct History<'a> {
    /// The unanswered calls of the message before, with their places in it.
    calls: HashMap<&'a str, (usize, &'a Value)>,
    /// Calls whose last result had `status: "running"`, and so may get another.
    running: HashMap<&'a str, (usize, &'a Value)>,
    server_calls: HashSet<&'a str>,
    citations: Option<bool>,
}

impl<'a> History<'a> {
    fn message(&mut self, message: MessageRef<'a>, index: usize, is_last: bool) -> Result<(), MessageError> {
        let whole = |rule: Rule| Err(MessageError::new(rule, index, None));
        let content = message.content();
        let Some(role) = message.role() else { return whole(Rule::Malformed) };
        if !content.is_string() && !content.is_array() {
            return whole(Rule::Malformed);
        }
        // A system message may carry only settings, and a last assistant message may be an empty start.
        if message.is_empty() && (role == Role::User || role == Role::Assistant && !is_last) {
            return whole(Rule::Blank);
        }
        if role == Role::User && content.is_string() && !self.server_calls.is_empty() {
            return whole(Rule::ServerCallPending);
        }
        let mut calls = HashMap::new();
        let mut results_ended = false;
        for (place, block) in message.blocks().enumerate() {
            let checked = match (role, block.kind()) {
                (_, Kind::Malformed) => Err(Rule::Malformed),
                _ if block.is_blank_text() => Err(Rule::Blank),
                (Role::Assistant, Kind::Call) => match (block.id(), block.as_call()) {
                    (Some(id), Some(call)) if call.input.is_object() && !calls.contains_key(id) => {
                        calls.insert(id, (place, block.0));
                        Ok(())
                    }
                    _ => Err(Rule::Malformed),
                },
                (Role::User, Kind::Result) if results_ended => Err(Rule::ResultsFirst),
                (Role::User, Kind::Result) => self.result(block.0),
                (_, Kind::Result) => Err(Rule::OrphanResult),
                (_, Kind::Call) => Err(Rule::Malformed),
                (Role::User, _) if !self.server_calls.is_empty() => Err(Rule::ServerCallPending),
                _ => self.same_citations(block.0),
            };
            checked.map_err(|rule| MessageError::new(rule, index, Some((place, block.0))))?;
            results_ended |= block.kind() != Kind::Result;
            if role == Role::Assistant {
                track_server_call(&mut self.server_calls, block);
            }
        }
        self.require_answers(index)?;
        self.calls = calls;
        Ok(())
    }

    fn result(&mut self, result: &'a Value) -> Result<(), Rule> {
        let id = result["tool_use_id"].as_str().ok_or(Rule::Malformed)?;
        let answered = self.calls.remove(id).or_else(|| self.running.remove(id)).ok_or(Rule::OrphanResult)?;
        let call = BlockRef(answered.1).as_call().ok_or(Rule::Malformed)?;
        if result["status"] == "running" {
            self.running.insert(id, answered);
        }
        if !result["status"].is_null() && !result["is_error"].is_null() {
            return Err(Rule::StatusWithError);
        }
        if result["toolset_name"].as_str() != call.toolset() {
            return Err(Rule::ToolsetResult);
        }
        let is_error = result["is_error"] == true;
        match &result["content"] {
            Value::String(text) if is_error && is_blank(text) => Err(Rule::ErrorContent),
            Value::String(_) => Ok(()),
            content @ (Value::Array(_) | Value::Null) => {
                let shapes: Vec<Shape> = BlockRef(result).inner().map(Shape::from_json).collect();
                check_result_content(&shapes, is_error, call.caller, call.toolset())?;
                elements(content).iter().try_for_each(|block| self.same_citations(block))
            }
            _ => Err(Rule::Malformed),
        }
    }

    fn same_citations(&mut self, block: &Value) -> Result<(), Rule> {
        let enabled = block["citations"]["enabled"] == true;
        if type_of(block) == "search_result" && *self.citations.get_or_insert(enabled) != enabled {
            return Err(Rule::MixedCitations);
        }
        Ok(())
    }

    /// `next` is the index of the message that had to answer the open calls.
    fn require_answers(&self, next: usize) -> Result<(), MessageError> {
        match self.calls.values().min_by_key(|(place, _)| *place) {
            Some(call) => Err(MessageError::new(Rule::UnansweredCall, next - 1, Some(*call))),
            None => Ok(()),
        }
    }
}

/// The ids of the server and MCP connector calls among `blocks` that have no result there.
pub(crate) fn open_server_calls<'a>(blocks: impl IntoIterator<Item = BlockRef<'a>>) -> HashSet<&'a str> {
    let mut open = HashSet::new();
    for block in blocks {
        track_server_call(&mut open, block);
    }
    open
}

fn track_server_call<'a>(open: &mut HashSet<&'a str>, block: BlockRef<'a>) {
    if block.kind() == Kind::ServerCall {
        open.extend(block.id());
    } else if let Some(id) = block.answers() {
        open.remove(id);
    }
}
