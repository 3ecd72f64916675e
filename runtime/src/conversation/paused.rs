//! What a conversation asks of its paused turn, and how it keeps that in line with its messages.

use std::sync::Arc;

use toolwright_core::internal::wire::{BlockRef, read_result};
use toolwright_core::internal::{CallRecord, CallState, Nested, PausedTurnExt, decidable, not_run};
use toolwright_core::{Failure, PausedTurn};

pub(super) fn is_over(paused: &PausedTurn) -> bool {
    paused.records().iter().all(|record| record.result().is_some())
}

/// Whether a call waits for a decision, or has had one and has not yet run.
pub(super) fn involves_a_decision(paused: &PausedTurn) -> bool {
    decidable(paused.records())
        .any(|record| !matches!(record.state, CallState::Queued | CallState::Refused(_) | CallState::Done(_)))
}

pub(crate) fn has_decided_call(paused: &PausedTurn) -> bool {
    decidable(paused.records()).any(|record| record.state.is_allowed() || matches!(record.state, CallState::Denied(_)))
}

pub(super) fn has_allowed_call(paused: &PausedTurn) -> bool {
    paused.records().iter().any(|record| record.state.is_allowed())
}

/// Answers every call that nobody has decided on with what stands for it in `results`.
pub(super) fn abandon_undecided(paused: &mut PausedTurn, results: &[BlockRef<'_>]) {
    for record in paused.records_mut() {
        let is_allowed = record.state.is_allowed();
        match &mut record.state {
            CallState::Nested(nested) if is_allowed => {
                for undecided in nested.waiting.iter_mut().filter(|inner| inner.state.is_waiting()) {
                    undecided.state = CallState::Denied("The user went on without deciding.".into());
                }
            }
            CallState::Queued | CallState::AwaitingDecision | CallState::Nested(_) => {
                record.state = abandoned(record, results);
            }
            _ => {}
        }
    }
}

/// Takes over what the program has changed in the calls and their results, so that no old copy stays here.
///
/// A sub-agent never starts anew. `follow` returns it as it goes on, or `None` if it must end.
pub(super) fn follow_edit(
    paused: &mut PausedTurn,
    old_calls: &[BlockRef<'_>],
    calls: &[BlockRef<'_>],
    results: &[BlockRef<'_>],
    follow: &dyn Fn(&str, &Nested) -> Option<Nested>,
) {
    paused.records_mut().retain(|record| calls.iter().any(|call| call.id() == Some(&record.call.id)));
    for record in paused.records_mut() {
        let id = Some(&*record.call.id);
        if let CallState::Done(done) = &mut record.state {
            if let Some(result) = results.iter().find(|result| result.answers() == id) {
                let failure = if result.is_error() { done.failure().or(Some(Failure::Error)) } else { None };
                *done = read_result(&record.call, result.0, failure);
            }
        } else if let CallState::Nested(nested) = &record.state {
            record.state = match follow(&record.call.id, nested) {
                Some(nested) => CallState::Nested(Box::new(nested)),
                None => abandoned(record, results),
            };
            if let Some(call) = calls.iter().find(|call| call.id() == id).and_then(|block| block.as_call()) {
                record.call = Arc::new(call.to_static());
            }
        } else if let Some(block) = calls.iter().find(|call| call.id() == id)
            && !old_calls.iter().any(|old| old.0 == block.0)
            && let Some(call) = block.as_call()
        {
            *record = CallRecord::queued(call.to_static());
        }
    }
}

fn abandoned(record: &CallRecord<'_>, results: &[BlockRef<'_>]) -> CallState {
    let standing = not_run(record, false);
    match results.iter().find(|result| result.answers() == Some(&record.call.id)) {
        Some(result) if result.is_error() => CallState::Done(read_result(&record.call, result.0, standing.failure())),
        Some(result) => CallState::Done(read_result(&record.call, result.0, None)),
        None => CallState::Done(standing),
    }
}
