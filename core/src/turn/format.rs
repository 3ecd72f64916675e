//! The records of a turn's calls in their saved form, and back.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::content::{CallRecord, CallState, Caller, Failure, Nested, ToolCall};
use crate::stored::turn::{Extra, ExtraState, PausedTurn};
use crate::stored::turn_v1;
use crate::toolbox::failure_in;
use crate::wire::anthropic::message::BlockRef;
use crate::wire::anthropic::results::{read_result, write_result};

pub(super) fn save_turn(records: &[CallRecord<'_>], has_pending_server_call: bool) -> PausedTurn {
    PausedTurn::new(
        records.iter().map(save_call).collect(),
        has_pending_server_call,
        records.iter().filter_map(save_extra).collect(),
    )
}

/// `Err` has the place and the cause of the damage.
pub(super) fn load_turn(stored: PausedTurn) -> Result<Vec<CallRecord<'static>>, String> {
    if stored.lacks_extras() {
        return Err("extras: format 2 has some; if a later release wrote this, upgrade toolwright".into());
    }
    let mut records = Vec::with_capacity(stored.calls.len());
    for (index, call) in stored.calls.into_iter().enumerate() {
        check_call(&call).map_err(|fault| format!("calls[{index}].{fault}"))?;
        records.push(load_call(call));
    }
    for (index, Extra { id, state }) in stored.extras.into_iter().enumerate() {
        let is_its =
            |record: &&mut CallRecord<'_>| record.call.id == id && matches!(record.state, CallState::AwaitingDecision);
        let record =
            records.iter_mut().find(is_its).ok_or_else(|| format!("extras[{index}]: no call of its id is pending"))?;
        record.state = match state {
            ExtraState::Edited(input) => CallState::Edited(input),
            ExtraState::Answered { result, failure } => CallState::Answered(
                read_result(&record.call, &result, load_failure(failure, &result)).with_running(false),
            ),
            ExtraState::Nested { conversation, waiting } => {
                let waiting =
                    load_turn(waiting).map_err(|fault| format!("extras[{index}].state.nested.waiting.{fault}"))?;
                CallState::Nested(Box::new(Nested { conversation, waiting }))
            }
        };
    }
    Ok(records)
}

pub fn save_extra(record: &CallRecord<'_>) -> Option<Extra> {
    let state = match &record.state {
        CallState::Edited(input) => ExtraState::Edited(input.clone()),
        CallState::Answered(result) => {
            ExtraState::Answered { result: write_result(result), failure: result.failure().map(save_failure) }
        }
        CallState::Nested(nested) => {
            ExtraState::Nested { conversation: nested.conversation.clone(), waiting: save_turn(&nested.waiting, false) }
        }
        _ => return None,
    };
    Some(Extra { id: record.call.id.to_string(), state })
}

pub fn save_call(record: &CallRecord<'_>) -> turn_v1::SavedCall {
    let call = &record.call;
    let state = match &record.state {
        // A call that runs is saved as done, with its effect unknown. One that was refused is judged again.
        CallState::Queued | CallState::Refused(_) | CallState::Running => turn_v1::State::Waiting,
        CallState::AwaitingDecision | CallState::Edited(_) | CallState::Answered(_) | CallState::Nested(_) => {
            turn_v1::State::Pending
        }
        CallState::Approved => turn_v1::State::Allowed,
        CallState::Denied(reason) => turn_v1::State::Denied(reason.clone()),
        CallState::Done(result) => {
            turn_v1::State::Done { result: write_result(result), failure: result.failure().map(save_failure) }
        }
    };
    turn_v1::SavedCall {
        id: call.id.to_string(),
        name: call.name.to_string(),
        toolset: call.toolset().map(str::to_owned),
        caller: match call.caller {
            Caller::Program => turn_v1::Caller::Program,
            Caller::Direct => turn_v1::Caller::Direct,
            Caller::CodeExecution => turn_v1::Caller::CodeExecution,
            Caller::Unknown => turn_v1::Caller::Unknown,
        },
        // A finished call's input is no longer needed, and may be one that was refused for its size.
        input: if record.result().is_some() { Value::Null } else { (*call.input).clone() },
        state,
    }
}

/// Refuses a call whose parts contradict each other.
fn check_call(saved: &turn_v1::SavedCall) -> Result<(), &'static str> {
    match &saved.state {
        turn_v1::State::Done { result, .. } if BlockRef(result).answers() != Some(&saved.id) => {
            Err("state.done.result: it is not this call's `tool_result`")
        }
        turn_v1::State::Done { result, failure } if BlockRef(result).is_error() && failure.is_none() => {
            Err("state.done: the result is an error, but has no `failure`")
        }
        _ => Ok(()),
    }
}

fn load_call(saved: turn_v1::SavedCall) -> CallRecord<'static> {
    let call = ToolCall {
        id: saved.id.into(),
        name: saved.name.into(),
        toolset: saved.toolset.map(Into::into),
        caller: match saved.caller {
            turn_v1::Caller::Program => Caller::Program,
            turn_v1::Caller::Direct => Caller::Direct,
            turn_v1::Caller::CodeExecution => Caller::CodeExecution,
            turn_v1::Caller::Unknown => Caller::Unknown,
        },
        input: Cow::Owned(saved.input),
    };
    let state = match saved.state {
        turn_v1::State::Waiting => CallState::Queued,
        turn_v1::State::Pending => CallState::AwaitingDecision,
        turn_v1::State::Allowed => CallState::Approved,
        turn_v1::State::Denied(reason) => CallState::Denied(reason),
        turn_v1::State::Done { result, failure } => {
            CallState::Done(read_result(&call, &result, load_failure(failure, &result)))
        }
    };
    CallRecord { call: Arc::new(call), state }
}

fn save_failure(failure: Failure) -> turn_v1::Failure {
    match failure {
        Failure::UnknownTool => turn_v1::Failure::UnknownTool,
        Failure::InvalidInput => turn_v1::Failure::InvalidInput,
        // The format has one name for both, and the text tells them apart.
        Failure::Unavailable | Failure::Interrupted => turn_v1::Failure::Unavailable,
        Failure::Denied => turn_v1::Failure::Denied,
        Failure::Error => turn_v1::Failure::Error,
        Failure::Panic => turn_v1::Failure::Panic,
        Failure::Timeout => turn_v1::Failure::Timeout,
        Failure::InvalidOutput => turn_v1::Failure::InvalidOutput,
    }
}

fn load_failure(failure: Option<turn_v1::Failure>, result: &Value) -> Option<Failure> {
    let is_interrupted = BlockRef(result).result_text().and_then(failure_in) == Some(Failure::Interrupted);
    Some(match failure? {
        turn_v1::Failure::UnknownTool => Failure::UnknownTool,
        turn_v1::Failure::InvalidInput => Failure::InvalidInput,
        turn_v1::Failure::Unavailable if is_interrupted => Failure::Interrupted,
        turn_v1::Failure::Unavailable => Failure::Unavailable,
        turn_v1::Failure::Denied => Failure::Denied,
        turn_v1::Failure::Error => Failure::Error,
        turn_v1::Failure::Panic => Failure::Panic,
        turn_v1::Failure::Timeout => Failure::Timeout,
        turn_v1::Failure::InvalidOutput => Failure::InvalidOutput,
    })
}
