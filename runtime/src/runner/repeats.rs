//! Notices a call that fails just as it did before, or that repeats one which has succeeded.

use serde_json::Value;
use toolwright_core::ToolResult;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role};

use crate::conversation::split_failure_note;

/// How many replies back a failure still counts as recent.
const RECENT_REPLIES: usize = 8;

/// How often in a row this call has failed with this text, now included. The result's place is in `messages` already.
pub(super) fn count_failures(messages: &[Value], result: &ToolResult) -> usize {
    let mut exchanges = messages.rchunks_exact(2).map(|pair| (MessageRef(&pair[0]), MessageRef(&pair[1])));
    let this = exchanges.next().and_then(|(reply, _)| reply.blocks().find(|block| block.id() == Some(result.id())));
    let Some(this) = this.and_then(BlockRef::as_call) else { return 1 };
    for (reply, results) in exchanges.take(RECENT_REPLIES) {
        if reply.role() != Some(Role::Assistant) || results.is_from_user() {
            break;
        }
        let mut calls = reply.blocks().filter(|block| block.kind() == Kind::Call).filter_map(BlockRef::as_call);
        if let Some(same) = calls.find(|call| call.name == this.name && call.input == this.input) {
            let earlier = results.blocks().find(|block| block.answers() == Some(&same.id) && block.is_error());
            let (text, count) = split_failure_note(earlier.and_then(BlockRef::result_text).unwrap_or_default());
            return if text == result.text() { count.saturating_add(1) } else { 1 };
        }
        // Another call has worked in between, and may have removed the cause.
        if !results.blocks().all(BlockRef::is_error) {
            break;
        }
    }
    1
}

/// Whether the reply before had the same call, and it succeeded. The result's place is in `messages` already.
pub(super) fn repeats_a_success(messages: &[Value], result: &ToolResult) -> bool {
    let [.., earlier, results, reply, _] = messages else { return false };
    let Some(this) = MessageRef(reply).blocks().find(|block| block.id() == Some(result.id())) else { return false };
    let is_same = |call: &BlockRef<'_>| {
        call.kind() == Kind::Call && call.name() == this.name() && call.0["input"] == this.0["input"]
    };
    let has_succeeded = |call: BlockRef<'_>| {
        MessageRef(results).blocks().any(|block| block.answers() == call.id() && !block.is_error())
    };
    !MessageRef(results).is_from_user() && MessageRef(earlier).blocks().filter(is_same).any(has_succeeded)
}
