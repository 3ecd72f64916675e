//! Reads a Messages API reply. What we do not know in it is left alone.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::message::{BlockRef, Kind, track_server_call};
use super::written::with_written_input;
use crate::content::{Caller, ToolCall};
use crate::util::json::{elements, excerpt, field, quoted, type_of};

#[derive(Clone, Copy, PartialEq)]
pub enum StopReason {
    ToolUse,
    /// By itself, or at a stop sequence.
    EndTurn,
    /// The server has more to do for this turn.
    Paused,
    MaxTokens,
    ContextWindowExceeded,
    Refusal,
    SchemaEnforcementFailed,
    Other,
}

pub struct Reply<'a> {
    wire: &'a Value,
    content: &'a [Value],
}

impl<'a> Reply<'a> {
    /// `Err` says why this is not a reply.
    pub fn read(wire: &'a Value) -> Result<Self, String> {
        if is_error(wire) {
            let message = error_message(wire).unwrap_or_default();
            return Err(format!("it is an API error: {}", excerpt(message, 300)));
        }
        if let Some(role) = wire["role"].as_str()
            && role != "assistant"
        {
            return Err(format!("its `role` is {}, not \"assistant\"", quoted(role)));
        }
        let content = wire["content"].as_array().ok_or("it is not an object with a `content` array")?;
        Ok(Self { wire, content })
    }

    pub fn wire(&self) -> &'a Value {
        self.wire
    }

    /// The calls as they stand, for a program that keeps the history itself. `Err` says why they cannot be answered.
    pub(crate) fn calls(&self) -> Result<Vec<ToolCall<'a>>, String> {
        let mut calls: Vec<ToolCall<'a>> = Vec::new();
        let mut ids: HashSet<Cow<'a, str>> = HashSet::with_capacity(self.content.len());
        for (index, block) in self.standing_blocks() {
            match block.kind() {
                Kind::Malformed => return Err(format!("`content[{index}]` is not a block with a `type`")),
                Kind::Call => {
                    let call = block
                        .as_call()
                        .ok_or_else(|| format!("the `tool_use` at `content[{index}]` lacks its `id` or `name`"))?;
                    if !ids.insert(call.id.clone()) {
                        return Err(format!(
                            "two `tool_use` blocks have the id {}, which the API refuses in a history",
                            quoted(&call.id)
                        ));
                    }
                    calls.push(with_written_input(self.wire, index, call));
                }
                _ => {}
            }
        }
        Ok(calls)
    }

    /// The blocks with their places, less what a model had begun before another took over: its
    /// thinking, and its calls that got no result.
    pub fn standing_blocks(&self) -> Vec<(usize, BlockRef<'a>)> {
        let mut blocks: Vec<(usize, BlockRef<'a>)> = self.blocks().enumerate().collect();
        let Some(fallback) = blocks.iter().rposition(|(_, block)| block.kind() == Kind::Fallback) else {
            return blocks;
        };
        let answered: HashSet<&str> = self.blocks().filter_map(BlockRef::answers).collect();
        blocks.retain(|(index, block)| match block.kind() {
            Kind::Thinking | Kind::Call => *index > fallback,
            Kind::ServerCall => *index > fallback || block.id().is_some_and(|id| answered.contains(id)),
            _ => true,
        });
        blocks
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockRef<'a>> + use<'a> {
        self.content.iter().map(BlockRef)
    }

    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        self.blocks().filter_map(BlockRef::text)
    }

    pub fn thinking(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.blocks().filter(|block| block.kind() == Kind::Thinking).filter_map(|block| block.0["thinking"].as_str())
    }

    /// The text blocks that nothing else follows, joined.
    pub fn final_text(&self) -> String {
        let blocks: Vec<BlockRef<'a>> = self.blocks().collect();
        let end = blocks.iter().rposition(|block| block.kind() == Kind::Text).map_or(0, |last| last + 1);
        let start = blocks[..end].iter().rposition(|block| block.kind() != Kind::Text).map_or(0, |other| other + 1);
        blocks[start..end].iter().filter_map(|block| block.text()).collect()
    }

    pub fn stop_reason(&self) -> StopReason {
        match field(self.wire, "stop_reason").as_str() {
            Some("tool_use") => StopReason::ToolUse,
            Some("end_turn" | "stop_sequence") => StopReason::EndTurn,
            Some("pause_turn" | "compaction") => StopReason::Paused,
            Some("max_tokens") => StopReason::MaxTokens,
            Some("model_context_window_exceeded") => StopReason::ContextWindowExceeded,
            Some("refusal") => StopReason::Refusal,
            Some("schema_enforcement_failed") => StopReason::SchemaEnforcementFailed,
            _ => StopReason::Other,
        }
    }

    /// A stop sequence can fall inside a call.
    pub fn hit_stop_sequence(&self) -> bool {
        *field(self.wire, "stop_reason") == "stop_sequence"
    }

    /// The stop reason in the API's own word.
    pub fn stop_word(&self) -> Option<String> {
        self.wire["stop_reason"].as_str().map(str::to_owned)
    }

    pub fn refusal_category(&self) -> Option<String> {
        self.wire["stop_details"]["category"].as_str().map(str::to_owned)
    }

    pub fn refusal_explanation(&self) -> Option<String> {
        self.wire["stop_details"]["explanation"].as_str().map(str::to_owned)
    }

    pub fn id(&self) -> Option<&'a str> {
        field(self.wire, "id").as_str()
    }

    pub fn model(&self) -> Option<&'a str> {
        field(self.wire, "model").as_str()
    }

    pub fn usage(&self) -> &'a Value {
        field(self.wire, "usage")
    }

    /// Whether the server says that it cleared results.
    pub fn reports_clearing(&self) -> bool {
        let edits = elements(&field(self.wire, "context_management")["applied_edits"]);
        edits.iter().any(|edit| type_of(edit).starts_with("clear_tool_uses"))
    }

    pub fn container(&self) -> Option<&'a str> {
        field(self.wire, "container")["id"].as_str()
    }

    /// Whether a server tool waits for these calls. Its own call may stand in an earlier reply.
    pub fn has_pending_server_call(&self, calls: &[ToolCall<'_>]) -> bool {
        let mut open = HashSet::new();
        for (_, block) in self.standing_blocks() {
            track_server_call(&mut open, block);
        }
        !open.is_empty() || calls.iter().any(|call| call.caller == Caller::CodeExecution)
    }
}

/// Whether a reply or an event is the API's error.
pub fn is_error(wire: &Value) -> bool {
    let wire = wire.get(0).unwrap_or(wire);
    type_of(wire) == "error" || type_of(wire).is_empty() && wire["error"].is_object() && wire["content"].is_null()
}

/// The message of an error, wherever a gateway has put it.
pub fn error_message(body: &Value) -> Option<&str> {
    let body = body.get(0).unwrap_or(body);
    let error = &body["error"];
    [&error["message"], &body["message"], &body["Message"], error, &body["detail"]].into_iter().find_map(Value::as_str)
}
