//! Where a run's progress goes: a store or a parent's turn, the checkpoint hook, both or neither.

use toolwright_core::internal::util::BoxFuture;

use super::outcome::RunError;
use super::scope::RunScope;
use super::settings::Settings;
use crate::conversation::Conversation;
use crate::store::{Journal, StoreError, StoreErrorKind};

pub(super) type Saving = BoxFuture<'static, Result<(), RunError>>;

#[derive(Clone, Copy)]
pub(super) struct Saver<'a> {
    pub(super) settings: &'a Settings,
    pub(super) scope: &'a RunScope,
    pub(super) journal: Option<&'a Journal>,
}

impl Saver<'_> {
    pub(super) fn is_active(self) -> bool {
        self.journal.is_some()
            || self.scope.link.is_some()
            || self.scope.lease.is_some()
            || self.settings.checkpoint.is_some()
    }

    /// Saves the conversation as it is now. It may change while the save goes on.
    pub(super) fn begin(self, conversation: &mut Conversation) -> Saving {
        let saving = self.begin_with(conversation, true);
        conversation.note_saved();
        saving
    }

    pub(super) async fn save(self, conversation: &mut Conversation) -> Result<(), RunError> {
        if self.is_active() { self.begin(conversation).await } else { Ok(()) }
    }

    /// Before a request, which may be long and is paid for. The hook has never been called here, so it is not.
    pub(super) async fn save_to_store(self, conversation: &mut Conversation) -> Result<(), RunError> {
        if self.is_active() { self.begin_with(conversation, false).await } else { Ok(()) }
    }

    fn begin_with(self, conversation: &mut Conversation, calls_hook: bool) -> Saving {
        self.scope.settle(conversation);
        let stored = self.journal.map(|journal| journal.save(conversation));
        let posted =
            self.scope.link.as_ref().map(|(link, id)| (link.clone(), link.post(conversation.to_nested(id, false))));
        let checkpoint = match &self.settings.checkpoint {
            Some(hook) if calls_hook => Some(hook(conversation.clone())),
            _ => None,
        };
        let lease = self.scope.lease.clone();
        Box::pin(async move {
            if let Some(stored) = stored {
                stored.await.map_err(RunError::Store)?;
            }
            if let Some((link, number)) = posted
                && !link.saved(number).await
            {
                return Err(RunError::Store(StoreError::new(StoreErrorKind::Backend, "the parent's save has failed")));
            }
            if let Some(checkpoint) = checkpoint {
                checkpoint.await.map_err(RunError::Checkpoint)?;
            }
            // Last, since a call may start as soon as this ends.
            if let Some(lease) = lease {
                lease.confirm().await.map_err(RunError::Store)?;
            }
            Ok(())
        })
    }
}
