//! Answers a reply's calls inside a conversation, which stays valid at every `.await`.

use std::future::poll_fn;
use std::task::Poll;

use super::settings::Settings;
use super::{Event, RunError, Stop};
use crate::content::{Failure, ToolCall, ToolResult};
use crate::conversation::Conversation;
use crate::turn::{Schedule, Slot, TurnOutcome};
use crate::util::error::BoxError;
use crate::util::guard::BoxFuture;

const INTERRUPTED: &str =
    "This call was interrupted before it gave a result. Its effect is unknown: check before you call it again.";
const NOT_RESUMED: &str = "This call did not run: the turn was paused before it, and not resumed.";

enum Progress {
    Saved(Result<(), BoxError>),
    Finished(usize),
}

/// The last message of `conversation` has one place for each call.
pub(super) async fn answer_calls(
    settings: &Settings,
    conversation: &mut Conversation,
    calls: &[ToolCall<'_>],
    slots: Vec<Slot>,
    has_pending_server_call: bool,
) -> Result<Option<Stop>, RunError> {
    let mut schedule = Schedule::new(&settings.turn, calls, slots);
    // This is what stands if the run is dropped or the process dies.
    answer_unfinished(conversation, calls, &schedule, INTERRUPTED);

    let mut saves_due: usize = 1;
    let mut saving: Option<BoxFuture<'_, Result<(), BoxError>>> = None;
    let mut failure: Option<BoxError> = None;
    loop {
        if let Some(save) =
            settings.checkpoint.as_ref().filter(|_| saving.is_none() && failure.is_none() && saves_due > 0)
        {
            saves_due -= 1;
            saving = Some(save(conversation.clone()));
        }
        while let Some(call) = (saving.is_none() && failure.is_none()).then(|| schedule.start_next()).flatten() {
            settings.emit(Event::Call { id: call.id, name: call.name, input: call.input });
        }
        if saving.is_none() && schedule.is_idle() {
            break;
        }
        // Calls go on during a save, since one of them may hold the connection that it needs.
        let progress = poll_fn(|context| match saving.as_mut().map(|save| save.as_mut().poll(context)) {
            Some(Poll::Ready(saved)) => Poll::Ready(Progress::Saved(saved)),
            _ => schedule.poll_finished(context).map(Progress::Finished),
        });
        match progress.await {
            Progress::Saved(saved) => (saving, failure) = (None, saved.err()),
            Progress::Finished(index) => {
                if let Some(result) = schedule.result(index) {
                    conversation.set_result(index, result.to_block());
                    settings.emit(Event::Result { name: calls[index].name, result });
                    saves_due += 1;
                }
            }
        }
    }

    answer_unfinished(conversation, calls, &schedule, NOT_RESUMED);
    if let TurnOutcome::Paused(paused) = schedule.finish(has_pending_server_call) {
        conversation.paused = Some(paused);
        if let Some(save) = settings.checkpoint.as_ref().filter(|_| failure.is_none()) {
            failure = save(conversation.clone()).await.err();
        }
    }
    match failure {
        Some(error) => Err(RunError::Checkpoint(error)),
        None => Ok(conversation.paused().map(|_| Stop::AwaitingApproval)),
    }
}

fn answer_unfinished(conversation: &mut Conversation, calls: &[ToolCall<'_>], schedule: &Schedule<'_>, text: &str) {
    for (index, call) in calls.iter().enumerate().filter(|(index, _)| schedule.result(*index).is_none()) {
        conversation.set_result(index, ToolResult::failed(call, Failure::Unavailable, text.into()).to_block());
    }
}
