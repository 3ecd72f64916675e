//! Finds the chats whose run has failed or died, and runs them again.

use toolwright_core::Toolbox;
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef};
use toolwright_core::internal::{ToolboxExt, TurnExt};

use super::control::Control;
use super::outcome::RunError;
use super::settings::Settings;
use crate::conversation::{Change, Conversation, End, LastRun, without_notes};
use crate::store::{Chat, Query, Status, Store, StoreError};
use crate::wire::anthropic::saved_result::saved_result;
use crate::wire::anthropic::transcript::last_turn_start;

/// A chat's id, and how its run ended.
pub(super) type Swept<R> = Vec<(String, Result<R, RunError>)>;

pub(super) async fn sweep<R, F: Future<Output = Result<R, RunError>>>(
    settings: &Settings,
    store: &impl Store,
    max_tries: u32,
    mut resume: impl FnMut(Chat) -> F,
) -> Result<Swept<R>, StoreError> {
    let (mut swept, mut query) = (Vec::new(), Query::new().with_status(Status::Unfinished));
    loop {
        let page = store.list(&query).await?;
        for listing in &page {
            // A run that is cancelled before it begins would leave its chat unanswered for good.
            if settings.control.as_ref().is_some_and(Control::is_cancelled) {
                return Ok(swept);
            }
            if listing.is_held() {
                continue;
            }
            let mut chat = match store.open(listing.id()).await {
                Ok(chat) => chat,
                Err(error) if error.is_busy() => continue,
                Err(error) => {
                    swept.push((listing.id().to_owned(), Err(RunError::Store(error))));
                    continue;
                }
            };
            let is_due = count_try(settings.turn.toolbox(), chat.conversation_mut(), max_tries);
            // The try is saved first, so that a chat which kills its worker is given up too.
            let ended = match chat.save().await {
                Ok(()) if is_due => resume(chat).await,
                Ok(()) => match chat.close().await {
                    Ok(()) => continue,
                    Err(error) => Err(RunError::Store(error)),
                },
                Err(error) => Err(RunError::Store(error)),
            };
            swept.push((listing.id().to_owned(), ended));
        }
        match page.last() {
            Some(last) if page.len() >= query.limit() => query = query.with_after(last.id()),
            _ => return Ok(swept),
        }
    }
}

/// Returns whether the chat is to be run. Another worker may have finished it since it was listed.
fn count_try(toolbox: &Toolbox, conversation: &mut Conversation, max_tries: u32) -> bool {
    // The second release recorded no end, and a worker can die just before it does.
    if conversation.paused().is_none()
        && conversation.queued().is_empty()
        && ending_result(toolbox, conversation).is_some()
    {
        conversation.apply(Change::SetLastRun(LastRun { end: End::Stopped, tries: 0 }));
    }
    if Status::of(conversation) != Status::Unfinished {
        return false;
    }
    let last_run = conversation.last_run();
    let is_due = last_run.tries < max_tries;
    let next = if is_due {
        LastRun { tries: last_run.tries + 1, ..last_run }
    } else {
        LastRun { end: End::GivenUp, tries: 0 }
    };
    conversation.apply(Change::SetLastRun(next));
    is_due
}

/// The text of a result that ends a run, if the conversation ends in one.
pub(super) fn ending_result(toolbox: &Toolbox, conversation: &Conversation) -> Option<String> {
    let (before, after) = conversation.messages().split_at(last_turn_start(conversation.messages()));
    if after.iter().any(|message| MessageRef(message).is_from_user()) {
        return None;
    }
    let reply = MessageRef(before.last()?);
    for result in after.iter().flat_map(|message| MessageRef(message).blocks()) {
        let call = reply.blocks().find(|block| block.kind() == Kind::Call && block.id() == result.answers());
        if !result.is_error() && call.and_then(BlockRef::as_call).is_some_and(|call| toolbox.ends_run(&call)) {
            return Some(without_notes(&saved_result(result)).to_owned());
        }
    }
    None
}
