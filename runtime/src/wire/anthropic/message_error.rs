//! Where a `messages` array breaks a rule.

use std::fmt;

use toolwright_core::Rule;
use toolwright_core::internal::util::quoted;
use toolwright_core::internal::wire::BlockRef;

/// The first place where a `messages` array breaks a rule of the API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageError {
    message: usize,
    block: Option<usize>,
    call_id: Option<String>,
    rule: Rule,
    /// Said in place of the rule.
    fault: Option<String>,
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

    pub(super) fn in_message(rule: Rule, message: usize) -> Self {
        Self { message, block: None, call_id: None, rule, fault: None }
    }

    pub(crate) fn of_content(message: usize, fault: String) -> Self {
        Self { fault: Some(fault), ..Self::in_message(Rule::UserContent, message) }
    }

    pub(super) fn in_block(rule: Rule, message: usize, index: usize, block: BlockRef<'_>) -> Self {
        Self::in_call(rule, message, index, block.answers().or(block.id()))
    }

    pub(super) fn in_call(rule: Rule, message: usize, block: usize, id: Option<&str>) -> Self {
        Self { message, block: Some(block), call_id: id.map(quoted), rule, fault: None }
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
        match &self.fault {
            Some(fault) => write!(formatter, ": {fault}"),
            None => write!(formatter, ": {}", self.rule),
        }
    }
}

impl std::error::Error for MessageError {}
