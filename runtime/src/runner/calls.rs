//! Answers a reply's calls inside a conversation, which stays valid at every `.await`.

use std::borrow::Cow;
use std::future::poll_fn;
use std::task::{Context, Poll};

use super::event::Event;
use super::outcome::{RunError, Stop};
use super::repeats::{add_note, count_failures};
use super::settings::Settings;
use crate::content::{Failure, ToolResult};
use crate::conversation::{Change, Conversation};
use crate::turn::{Driver, TurnOutcome, Update};
use crate::util::error::BoxError;
use crate::util::guard::BoxFuture;
use crate::wire::anthropic::results::write_result;

const INTERRUPTED: &str =
    "This call was interrupted before it gave a result. Its effect is unknown: check before you call it again.";
const NOT_RESUMED: &str = "This call did not run: the turn was paused before it, and not resumed.";

/// Where the checkpoint hook stands. A call starts only while it is idle.
enum Save {
    Idle,
    Running(BoxFuture<'static, Result<(), BoxError>>),
    Failed(BoxError),
}

enum Progress {
    Saved(Result<(), BoxError>),
    Call(Update),
    /// No call and no save is running.
    Idle,
}

/// The last message of `conversation` has one place for each call.
pub(super) async fn answer_calls(
    settings: &Settings,
    conversation: &mut Conversation,
    mut driver: Driver<'static>,
) -> Result<Option<Stop>, RunError> {
    // This is what stands if the run is dropped or the process dies.
    answer_unfinished(conversation, &driver, INTERRUPTED);

    let mut save = Save::Idle;
    let mut saves_due: usize = 1;
    let mut most_failures: usize = 0;
    loop {
        if let Save::Idle = save {
            match &settings.checkpoint {
                Some(checkpoint) if saves_due > 0 => {
                    saves_due -= 1;
                    save = Save::Running(checkpoint(conversation.clone()));
                }
                _ => driver.start_ready(),
            }
        }
        match poll_fn(|context| poll_progress(&mut save, &mut driver, context)).await {
            Progress::Saved(Ok(())) => save = Save::Idle,
            Progress::Saved(Err(error)) => save = Save::Failed(error),
            Progress::Call(Update::Started(index)) => {
                let call = &driver.records()[index].call;
                settings.emit(Event::Call { id: &call.id, name: &call.name, input: &call.input });
            }
            Progress::Call(Update::Finished(index)) => {
                let record = &driver.records()[index];
                if let Some(result) = record.result() {
                    let mut result = Cow::Borrowed(result);
                    // A toolset's errors have texts that the API fixes.
                    if result.is_error() && record.call.toolset.is_none() {
                        let failures = count_failures(conversation.messages(), &result);
                        most_failures = most_failures.max(failures);
                        if failures > 1 {
                            add_note(result.to_mut(), failures);
                        }
                    }
                    conversation.apply(Change::SetResult { index, block: write_result(&result) });
                    settings.emit(Event::Result { name: &record.call.name, result: &result });
                    saves_due += 1;
                }
            }
            Progress::Call(Update::Paused) => {}
            Progress::Idle => break,
        }
    }

    answer_unfinished(conversation, &driver, NOT_RESUMED);
    if let TurnOutcome::Paused(paused) = driver.finish() {
        conversation.apply(Change::SetPaused(Some(paused)));
    }
    if let Save::Failed(error) = save {
        return Err(RunError::Checkpoint(error));
    }
    if conversation.paused().is_none() {
        let is_stuck = settings.max_repeated_failures.is_some_and(|limit| most_failures >= limit);
        return Ok(if is_stuck { Some(Stop::NoProgress) } else { None });
    }
    settings.save(conversation).await?;
    Ok(Some(Stop::AwaitingApproval))
}

/// Calls go on during a save, since one of them may hold the connection that it needs.
fn poll_progress(save: &mut Save, driver: &mut Driver<'_>, context: &mut Context<'_>) -> Poll<Progress> {
    if let Save::Running(future) = save
        && let Poll::Ready(saved) = future.as_mut().poll(context)
    {
        return Poll::Ready(Progress::Saved(saved));
    }
    match (driver.poll_next(context), save) {
        (Poll::Ready(Some(update)), _) => Poll::Ready(Progress::Call(update)),
        (Poll::Ready(None), Save::Idle | Save::Failed(_)) => Poll::Ready(Progress::Idle),
        _ => Poll::Pending,
    }
}

fn answer_unfinished(conversation: &mut Conversation, driver: &Driver<'_>, text: &str) {
    for (index, record) in driver.records().iter().enumerate() {
        if record.result().is_none() {
            let result = ToolResult::failed(&record.call, Failure::Unavailable, text.into());
            conversation.apply(Change::SetResult { index, block: write_result(&result) });
        }
    }
}
