//! Refuses a saved conversation that is damaged, before any of its calls can run.

use serde_json::Value;
use toolwright_core::internal::PausedTurnExt;
use toolwright_core::internal::util::quoted;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role};
use toolwright_core::{PausedTurn, Rule};

use super::trims::Trims;
use crate::wire::anthropic::check::History;
use crate::wire::anthropic::message_error::MessageError;
use crate::wire::anthropic::tool_changes::read_change;
use crate::wire::anthropic::transcript::last_turn_start;

pub(super) fn check_saved_messages(messages: &[Value]) -> Result<(), MessageError> {
    let mut history = History::default();
    for message in messages {
        for error in history.push(message) {
            if !could_have_been_saved(&error, messages) {
                return Err(error);
            }
        }
    }
    history.require_answers()
}

/// The first release did not know these rules. Its saves open, and the runner mends what it sends.
fn could_have_been_saved(error: &MessageError, messages: &[Value]) -> bool {
    let message = messages.get(error.message_index()).map(MessageRef);
    let is_assistants = message.and_then(MessageRef::role) == Some(Role::Assistant);
    match error.rule() {
        Rule::InvalidId
        | Rule::OrphanServerResult
        | Rule::AssistantContent
        | Rule::SystemPlacement
        | Rule::NotAsync
        | Rule::MixedCitations
        | Rule::ToolsetResult
        | Rule::ServerCallPending
        | Rule::ResultsFirst => true,
        Rule::OrphanResult => is_assistants,
        Rule::Blank => is_assistants && error.block_index().is_none(),
        _ => false,
    }
}

/// The calls of the last assistant turn, and what follows them.
pub(super) fn last_exchange(messages: &[Value]) -> (Vec<BlockRef<'_>>, Vec<BlockRef<'_>>) {
    let (before, after) = messages.split_at(last_turn_start(messages));
    let turn = before.iter().map(MessageRef).rev().take_while(|message| message.role() == Some(Role::Assistant));
    let calls = turn.flat_map(MessageRef::blocks).filter(|block| block.kind() == Kind::Call).collect();
    (calls, after.iter().flat_map(|message| MessageRef(message).blocks()).collect())
}

/// A paused turn must be the one that the messages end in.
pub(super) fn check_paused(paused: &PausedTurn, messages: &[Value]) -> Result<(), String> {
    let (calls, results) = last_exchange(messages);
    for (index, record) in paused.records().iter().enumerate() {
        let saved = &record.call;
        let is_this = |block: &BlockRef<'_>| {
            block.as_call().is_some_and(|call| {
                call.id == saved.id
                    && call.toolset == saved.toolset
                    && (call.name == saved.name || record.result().is_some())
            })
        };
        let fault = if paused.records()[..index].iter().any(|earlier| earlier.call.id == saved.id) {
            "is listed twice"
        } else if !calls.iter().any(is_this) {
            "is not a call of the last reply in `messages`"
        } else if !results.iter().any(|block| block.answers() == Some(&saved.id)) {
            "has no result at the end of `messages`"
        } else {
            continue;
        };
        return Err(format!(
            "paused.calls[{index}]: the call {} of {} {fault}",
            quoted(&saved.id),
            quoted(&saved.name)
        ));
    }
    if paused.records().len() != calls.len() {
        return Err(format!(
            "paused.calls: it lists {} calls, and the last reply has {}",
            paused.records().len(),
            calls.len()
        ));
    }
    Ok(())
}

pub(super) fn check_trims(trims: &Trims, messages: &[Value]) -> Result<(), String> {
    let has_block = |message: usize, block: usize| {
        messages.get(message).is_some_and(|message| MessageRef(message).blocks_or_text().nth(block).is_some())
    };
    if let Some(place) = trims.edits.keys().find(|place| !has_block(place.message, place.block)) {
        return Err(format!("context.edits: there is no messages[{}].content[{}]", place.message, place.block));
    }
    if let Some(summary) = &trims.summary {
        if summary.end > messages.len() || summary.kept.iter().any(|place| place.message >= summary.end) {
            return Err(format!("context.summary: it does not fit the {} messages that there are", messages.len()));
        }
        if let Err(error) = check_saved_messages(&summary.head) {
            return Err(format!("context.summary.{error}"));
        }
    }
    for (place, blocks) in trims.tools.iter().flat_map(|tools| &tools.changes) {
        if *place > messages.len() || blocks.is_empty() || blocks.iter().any(|block| read_change(block).is_none()) {
            return Err(format!("context.tools: the change before messages[{place}] cannot be sent"));
        }
    }
    let bounds = trims.stale.iter().flat_map(|range| [range.start, range.end]);
    if !bounds.chain([messages.len()]).is_sorted() || trims.continued.last().is_some_and(|last| *last >= messages.len())
    {
        return Err(format!("context: it names a message past the {} that there are", messages.len()));
    }
    Ok(())
}

pub(super) fn check_queued(queued: &[Value]) -> Result<(), String> {
    let mut history = History::default().after_turn();
    for message in queued {
        history.push_checked(message).map_err(|error| error.to_string().replacen("messages", "queued", 1))?;
    }
    Ok(())
}
