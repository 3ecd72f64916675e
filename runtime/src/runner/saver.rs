//! Where a run's progress goes: a store, the checkpoint hook, both or neither.

use super::outcome::RunError;
use super::settings::Settings;
use crate::conversation::Conversation;
use crate::store::Journal;
use crate::util::guard::BoxFuture;

pub(super) type Saving = BoxFuture<'static, Result<(), RunError>>;

#[derive(Clone, Copy)]
pub(super) struct Saver<'a> {
    pub(super) settings: &'a Settings,
    pub(super) journal: Option<&'a Journal>,
}

impl Saver<'_> {
    pub(super) fn is_active(self) -> bool {
        self.journal.is_some() || self.settings.checkpoint.is_some()
    }

    /// Saves the conversation as it is now. It may change while the save goes on.
    pub(super) fn begin(self, conversation: &mut Conversation) -> Saving {
        conversation.note_usage_saved();
        let journal = self.journal.cloned();
        let stored = self.journal.map(|journal| journal.save(conversation));
        let checkpoint = self.settings.checkpoint.as_ref().map(|hook| hook(conversation.clone()));
        Box::pin(async move {
            if let Some(stored) = stored {
                stored.await.map_err(RunError::Store)?;
            }
            if let Some(checkpoint) = checkpoint {
                checkpoint.await.map_err(RunError::Checkpoint)?;
            }
            // Last, since a call may start as soon as this ends.
            if let Some(journal) = journal {
                journal.confirm_lease().await.map_err(RunError::Store)?;
            }
            Ok(())
        })
    }

    pub(super) async fn save(self, conversation: &mut Conversation) -> Result<(), RunError> {
        if self.is_active() { self.begin(conversation).await } else { Ok(()) }
    }

    /// Before a request, which may be long and is paid for. The hook has never been called here, so it is not.
    pub(super) async fn save_to_store(self, conversation: &mut Conversation) -> Result<(), RunError> {
        let Some(journal) = self.journal else { return Ok(()) };
        journal.save(conversation).await.map_err(RunError::Store)?;
        journal.confirm_lease().await.map_err(RunError::Store)
    }
}
