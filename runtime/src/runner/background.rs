//! Brings the results of background calls into the conversation.

use serde_json::Value;
use toolwright_core::internal::util::sorted_set;
use toolwright_core::internal::wire::{BlockRef, MessageRef, write_result};
use toolwright_core::internal::{CallRecord, CallState, Jobs, PausedTurnExt, ToolCall};
use toolwright_core::{Failure, ToolResult};

use crate::conversation::{Change, Conversation};
use crate::wire::anthropic::statuses::write_final_result;
use crate::wire::anthropic::transcript::last_turn_start;

const ABANDONED: &str = "This call was stopped before it gave a result, since the run that started it has ended. Its \
                         effect is unknown: check before you call it again.";

/// Adds the results that are ready, and fails the calls that an earlier run has left. Returns each with its
/// tool's name.
pub(super) fn deliver(jobs: &Jobs, conversation: &mut Conversation) -> Vec<(String, ToolResult)> {
    let left: Vec<String> =
        conversation.index().background_calls().filter(|id| !jobs.has(id)).map(str::to_owned).collect();
    let mut results: Vec<(String, ToolResult)> = Vec::new();
    for id in sorted_set(left) {
        let mut blocks = conversation.messages().iter().rev().flat_map(|message| MessageRef(message).blocks());
        let name = blocks.find(|block| block.id() == Some(&id)).and_then(|call| call.name()).unwrap_or_default();
        let call = ToolCall::from_program(&id, name, &Value::Null);
        results.push((name.to_owned(), call.failed(Failure::Interrupted, ABANDONED)));
    }
    results.extend(jobs.take_finished().into_iter().map(|(call, result)| (call.name.to_string(), result)));

    for (_, result) in &results {
        // An edit may have taken its call away.
        if conversation.index().background_calls().any(|id| id == result.id()) {
            add(conversation, result);
        }
    }
    results
}

/// Results that are not saved are not shown, so the next run gives their events.
pub(super) fn leave_unreported(conversation: &mut Conversation, results: Vec<(String, ToolResult)>) {
    let mut calls = conversation.unreported().to_vec();
    calls.extend(results.into_iter().map(|(name, result)| (result.id().to_owned(), name)));
    conversation.apply(Change::SetUnreported(calls));
}

/// If the model has not yet seen the `running` result, an ordinary one takes its place.
fn add(conversation: &mut Conversation, result: &ToolResult) {
    let unseen = &conversation.messages()[last_turn_start(conversation.messages())..];
    let is_own = |block: BlockRef<'_>| block.answers() == Some(result.id());
    let Some(index) = unseen.iter().flat_map(|message| MessageRef(message).blocks()).position(is_own) else {
        return conversation.apply(Change::AddResult(write_final_result(result)));
    };
    conversation.apply(Change::SetResult { index, block: write_result(result) });
    let records = conversation.paused().map_or(&[][..], |paused| paused.records());
    if let Some(index) = records.iter().position(|record| record.call.id == result.id()) {
        let record = CallRecord { call: records[index].call.clone(), state: CallState::Done(result.clone()) };
        conversation.apply(Change::SetCall { index, record });
    }
}
