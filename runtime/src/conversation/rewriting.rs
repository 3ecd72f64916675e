//! Brings the rest of a conversation in line when the program edits its messages or abandons its calls.

use serde_json::Value;
use toolwright_core::PausedTurn;

use super::edit::Rewrite;
use super::last_run::LastRun;
use super::nested::follow_edit;
use super::paused;
use super::state::{Change, Conversation};
use super::validate::{check_paused, last_exchange};
use crate::wire::anthropic::message_error::MessageError;

impl Conversation {
    pub(super) fn replace_messages(&mut self, messages: Vec<Value>) -> Result<(), MessageError> {
        let old = self.transcript();
        let rewrite = Rewrite::new(&old, &messages);
        if rewrite.changes_nothing() {
            return Ok(());
        }
        let history = rewrite.check()?;
        let ends_turn = if rewrite.keeps_the_end() { self.answered } else { history.is_answered() };
        let mut paused = self.paused.clone();
        if let Some(paused) = &mut paused {
            let ((old_calls, _), (calls, results)) = (last_exchange(&self.messages), last_exchange(&messages));
            paused::follow_edit(paused, &old_calls, &calls, &results, &|id, nested| {
                follow_edit(nested, id, &old, &messages)
            });
        }
        paused.take_if(|paused| paused::is_over(paused) || check_paused(paused, &messages).is_err());
        let has_fallbacks = !self.fallbacks.is_empty();
        self.change_lanes(|lane| {
            lane.follow_edit(&rewrite);
            if has_fallbacks {
                lane.omit_stale_thinking(&messages);
            }
            lane.drops_stale_thinking &= !messages.is_empty();
        });
        self.change_fallbacks(|fallback| fallback.seen = fallback.seen.min(rewrite.first_change));
        if messages.len() != old.len() {
            self.apply(Change::SetLastRun(LastRun::default()));
        }
        // What was queued would follow a turn that is gone.
        if messages.len() < old.len() && !rewrite.keeps_the_end() {
            self.apply(Change::SetQueued(Vec::new()));
            self.apply(Change::SetAwaitsAnswer(false));
        }
        if messages.is_empty() {
            self.clear_container();
        }
        self.abandon_calls_but(paused);
        self.apply(Change::SetMessages { messages, ends_turn });
        Ok(())
    }

    /// Sets the paused turn. The next run reports a result for each call that no longer waits.
    pub(super) fn abandon_calls_but(&mut self, paused: Option<PausedTurn>) {
        let mut closed = self.open_calls();
        self.apply(Change::SetPaused(paused));
        let open = self.open_calls();
        closed.retain(|call| !open.contains(call));
        self.apply(Change::SetUnreported([self.unreported.clone(), closed].concat()));
    }
}
