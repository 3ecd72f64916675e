//! A call's record in its saved form, and back.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::content::{CallRecord, CallState, Caller, Failure, ToolCall};
use crate::stored::v1;
use crate::wire::anthropic::message::BlockRef;
use crate::wire::anthropic::results::{read_result, write_result};

pub(crate) fn save_call(record: &CallRecord<'_>) -> v1::SavedCall {
    let call = &record.call;
    let state = match &record.state {
        // A call that runs is saved as done, with its effect unknown. One that was refused is judged again.
        CallState::Queued | CallState::Refused(_) | CallState::Running => v1::State::Waiting,
        CallState::AwaitingDecision => v1::State::Pending,
        CallState::Approved => v1::State::Allowed,
        CallState::Denied(reason) => v1::State::Denied(reason.clone()),
        CallState::Done(result) => {
            v1::State::Done { result: write_result(result), failure: result.failure().map(save_failure) }
        }
    };
    v1::SavedCall {
        id: call.id.to_string(),
        name: call.name.to_string(),
        toolset: call.toolset().map(str::to_owned),
        caller: match call.caller {
            Caller::Program => v1::Caller::Program,
            Caller::Direct => v1::Caller::Direct,
            Caller::CodeExecution => v1::Caller::CodeExecution,
            Caller::Unknown => v1::Caller::Unknown,
        },
        // A finished call's input is no longer needed, and may be one that was refused for its size.
        input: if record.result().is_some() { Value::Null } else { (*call.input).clone() },
        state,
    }
}

/// Refuses a call whose parts contradict each other.
pub(super) fn check_call(saved: &v1::SavedCall) -> Result<(), &'static str> {
    match &saved.state {
        v1::State::Done { result, .. } if BlockRef(result).answers() != Some(&saved.id) => {
            Err("state.done.result: it is not this call's `tool_result`")
        }
        v1::State::Done { result, failure } if BlockRef(result).is_error() && failure.is_none() => {
            Err("state.done: the result is an error, but has no `failure`")
        }
        _ => Ok(()),
    }
}

pub(super) fn load_call(saved: v1::SavedCall) -> CallRecord<'static> {
    let call = ToolCall {
        id: saved.id.into(),
        name: saved.name.into(),
        toolset: saved.toolset.map(Into::into),
        caller: match saved.caller {
            v1::Caller::Program => Caller::Program,
            v1::Caller::Direct => Caller::Direct,
            v1::Caller::CodeExecution => Caller::CodeExecution,
            v1::Caller::Unknown => Caller::Unknown,
        },
        input: Cow::Owned(saved.input),
    };
    let state = match saved.state {
        v1::State::Waiting => CallState::Queued,
        v1::State::Pending => CallState::AwaitingDecision,
        v1::State::Allowed => CallState::Approved,
        v1::State::Denied(reason) => CallState::Denied(reason),
        v1::State::Done { result, failure } => CallState::Done(read_result(&call, &result, failure.map(load_failure))),
    };
    CallRecord { call: Arc::new(call), state }
}

fn save_failure(failure: Failure) -> v1::Failure {
    match failure {
        Failure::UnknownTool => v1::Failure::UnknownTool,
        Failure::InvalidInput => v1::Failure::InvalidInput,
        Failure::Unavailable => v1::Failure::Unavailable,
        Failure::Denied => v1::Failure::Denied,
        Failure::Error => v1::Failure::Error,
        Failure::Panic => v1::Failure::Panic,
        Failure::Timeout => v1::Failure::Timeout,
        Failure::InvalidOutput => v1::Failure::InvalidOutput,
    }
}

fn load_failure(failure: v1::Failure) -> Failure {
    match failure {
        v1::Failure::UnknownTool => Failure::UnknownTool,
        v1::Failure::InvalidInput => Failure::InvalidInput,
        v1::Failure::Unavailable => Failure::Unavailable,
        v1::Failure::Denied => Failure::Denied,
        v1::Failure::Error => Failure::Error,
        v1::Failure::Panic => Failure::Panic,
        v1::Failure::Timeout => Failure::Timeout,
        v1::Failure::InvalidOutput => Failure::InvalidOutput,
    }
}
