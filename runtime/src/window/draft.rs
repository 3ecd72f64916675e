//! The messages of the next request while they are being trimmed. The conversation changes only once it is accepted.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use toolwright_core::Toolbox;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role};
use toolwright_core::internal::{Caller, ToolboxExt};

use super::trim::Trim;
use crate::conversation::{Edit, Options, Part, Place, Trims, View};
use crate::wire::anthropic::size::Size;
use crate::wire::anthropic::transcript::last_turn_start;

#[derive(Clone)]
pub(crate) struct Draft {
    pub(super) transcript: Arc<Vec<Value>>,
    pub(crate) view: View,
    /// Of the request without its messages.
    pub(crate) fixed: Size,
    toolbox: Toolbox,
    /// The trims that the program has not been told of.
    pub(crate) report: Vec<Trim>,
    /// Goes up with each change to the trims.
    pub(crate) revision: usize,
}

/// A result, and the call that it answers.
#[derive(Clone, Copy)]
pub(super) struct CallAndResult<'a> {
    pub(super) call: Part<'a>,
    pub(super) result: Part<'a>,
}

impl Draft {
    pub(crate) fn new(transcript: Arc<Vec<Value>>, view: View, fixed: Size, toolbox: Toolbox) -> Self {
        Self { transcript, view, fixed, toolbox, report: Vec::new(), revision: 0 }
    }

    /// Of the whole request.
    pub(crate) fn size(&self) -> Size {
        [self.fixed, self.view.size()].into_iter().sum()
    }

    /// Of what the model had read before its last reply.
    pub(crate) fn seen_size(&self) -> Size {
        let before_reply = self.view.count_before(self.first_unseen().saturating_sub(1));
        [self.fixed, self.view.size_of_first(before_reply)].into_iter().sum()
    }

    /// Whether the model is in the middle of a turn that does not start with thinking.
    pub(crate) fn is_in_turn_without_thinking(&self) -> bool {
        let messages = self.view.messages.iter().map(MessageRef).rev();
        let turn = messages.take_while(|message| message.role() != Some(Role::User) || message.has(Kind::Result));
        turn.filter(|message| message.role() == Some(Role::Assistant))
            .last()
            .is_some_and(|first| !first.has(Kind::Thinking))
    }

    pub(crate) fn set_options(&mut self, options: Options) {
        if options != self.view.options() {
            self.view = View::new(&self.transcript, self.view.trims().clone(), options);
        }
    }

    /// Changes the trims, and derives the messages again.
    pub(crate) fn retrim(&mut self, change: impl FnOnce(&mut Trims, &[Value])) {
        let mut trims = Trims::clone(self.view.trims());
        change(&mut trims, &self.transcript);
        if trims != **self.view.trims() {
            self.view = View::new(&self.transcript, Arc::new(trims), self.view.options());
            self.revision += 1;
        }
    }

    /// Makes our own edits, which make the thinking after them stale.
    pub(super) fn edit(&mut self, edits: Vec<(Place, Edit)>, trim: Option<Trim>) {
        let Some(first) = edits.iter().map(|(place, _)| place.message).min() else { return };
        self.retrim(|trims, transcript| {
            trims.edits.extend(edits);
            trims.mark_stale_from(first, transcript);
        });
        self.report.extend(trim);
    }

    /// A block as the transcript has it.
    pub(super) fn original(&self, place: Place) -> Option<BlockRef<'_>> {
        self.transcript.get(place.message)?["content"].get(place.block).map(BlockRef)
    }

    pub(super) fn edit_at(&self, place: Place) -> Option<&Edit> {
        self.view.trims().edits.get(&place)
    }

    pub(crate) fn ends_in_reply(&self) -> bool {
        self.view.messages.last().is_some_and(|last| MessageRef(last).role() == Some(Role::Assistant))
    }

    /// Whether the last results are for calls that code in the container has made.
    pub(crate) fn answers_code(&self) -> bool {
        let (seen, unseen) = self.transcript.split_at(self.first_unseen());
        let mut calls =
            seen.last().into_iter().flat_map(|reply| MessageRef(reply).blocks()).filter_map(BlockRef::as_call);
        !unseen.iter().any(|message| MessageRef(message).is_from_user())
            && calls.any(|call| call.caller == Caller::CodeExecution)
    }

    /// The first message that the model has not seen.
    pub(super) fn first_unseen(&self) -> usize {
        last_turn_start(&self.transcript)
    }

    pub(super) fn latest_user_message(&self) -> Option<usize> {
        self.transcript.iter().rposition(|message| MessageRef(message).is_from_user())
    }

    /// Each result with its call, a server tool's included, in the order that they are sent.
    pub(super) fn answers(&self) -> Vec<CallAndResult<'_>> {
        let mut calls: HashMap<&str, Part<'_>> = HashMap::new();
        let mut answers = Vec::new();
        for part in self.view.parts() {
            if let (Kind::Call | Kind::ServerCall, Some(id)) = (part.kind, part.block.id()) {
                calls.insert(id, part);
            } else if let Some(call) = part.block.answers().and_then(|id| calls.get(id)) {
                answers.push(CallAndResult { call: *call, result: part });
            }
        }
        answers
    }

    pub(super) fn keeps_results(&self, call: Part<'_>) -> bool {
        call.block.as_call().is_some_and(|call| self.toolbox.keeps_result(&call))
    }

    /// Whether an MCP server brings tools whose names we do not know.
    pub(super) fn has_foreign_tools(&self) -> bool {
        !self.toolbox.mcp_servers().is_empty()
    }

    pub(super) fn defines(&self, tool: &str) -> bool {
        self.toolbox.can_refer_to(tool)
    }
}
