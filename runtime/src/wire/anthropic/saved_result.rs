//! A result of the transcript, read back.

use serde_json::Value;
use toolwright_core::internal::util::field;
use toolwright_core::internal::wire::{BlockRef, read_result};
use toolwright_core::internal::{ToolCall, failure_in};
use toolwright_core::{Failure, ToolResult};

pub(crate) fn saved_result(block: BlockRef<'_>) -> ToolResult {
    let call = ToolCall::from_program(block.answers().unwrap_or_default(), "", &Value::Null);
    read_result(&call, block.0, saved_failure(block))
}

/// The transcript says only that a call has failed, so the kind comes from the words.
pub(crate) fn saved_failure(block: BlockRef<'_>) -> Option<Failure> {
    if !block.is_error() && *field(block.0, "status") != "failed" {
        return None;
    }
    Some(block.result_text().and_then(failure_in).unwrap_or(Failure::Error))
}
