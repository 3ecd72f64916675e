//! A handle on a run, for another task.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use toolwright_core::internal::util::{Signal, is_blank};
use toolwright_core::internal::{CallState, Cancel, ToolCall, not_pending, state_after};
use toolwright_core::{Decision, NotPending, Output};

/// Stops or steers a run from another task. Clones share one state, so give each chat its own.
///
/// ```
/// use toolwright::{Control, Conversation, Runner, ScriptedTransport, Stop, Toolbox};
///
/// # pollster::block_on(async {
/// # let runner = Runner::new(ScriptedTransport::new(), Toolbox::builder().build()?, "claude-sonnet-5-6");
/// # let mut conversation = Conversation::new();
/// # conversation.push_user("Go.")?;
/// let control = Control::new();
/// let runner = runner.clone().control(control.clone());
/// control.cancel(); // from any task or thread, at any time
/// assert_eq!(runner.run(&mut conversation).await?.stop(), &Stop::Cancelled);
/// # Ok::<(), toolwright::BoxError>(()) }).unwrap();
/// ```
#[derive(Clone, Default)]
pub struct Control(Arc<ControlInner>);

#[derive(Default)]
struct ControlInner {
    cancel: Cancel,
    state: Mutex<ControlState>,
    signal: Signal,
}

#[derive(Default)]
struct ControlState {
    /// Goes up with each message and decision.
    changes: u64,
    messages: Vec<String>,
    /// The calls that a decision is taken for.
    waiting: HashSet<String>,
    verdicts: Vec<(String, Verdict)>,
}

#[derive(Clone)]
pub(super) enum Verdict {
    Decision(Decision),
    Answer(Output),
}

/// Why a [`Control`] did not take a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ControlError {
    /// The API would refuse it.
    Blank,
    /// No run would read it.
    Cancelled,
}

impl Control {
    /// A control that has not been cancelled. Give it to [`Runner::control`](crate::Runner::control).
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the run with [`Stop::Cancelled`](crate::Stop::Cancelled), and each later run that has this control.
    ///
    /// The text that was shown and the usage are kept, and no other call starts. Running calls
    /// [hear of it](crate::Call::cancelled), and are dropped after the [grace](crate::Runner::cancel_grace).
    pub fn cancel(&self) {
        self.0.cancel.cancel();
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancel.is_cancelled()
    }

    /// Adds the user's text to the run's next request. The calls of the reply in hand are made first, and the text
    /// is saved with the step after them. A run that only waits for background calls answers at once.
    ///
    /// If no run takes it, it stays here for the next, or for [`take_queued`](Self::take_queued).
    ///
    /// # Errors
    ///
    /// If the text is blank, or this has been cancelled.
    pub fn queue_user(&self, text: impl Into<String>) -> Result<(), ControlError> {
        let text = text.into();
        self.change(|state| {
            if is_blank(&text) {
                return Err(ControlError::Blank);
            }
            if self.is_cancelled() {
                return Err(ControlError::Cancelled);
            }
            state.messages.push(text);
            Ok(())
        })
    }

    /// Takes out the messages that no run has taken, such as one that came just as the run ended.
    #[must_use]
    pub fn take_queued(&self) -> Vec<String> {
        std::mem::take(&mut self.state().messages)
    }

    /// Decides on a call of [`Event::AwaitingApproval`](crate::Event::AwaitingApproval), while other calls keep the run going.
    ///
    /// # Errors
    ///
    /// If no such call waits in a run. Once the run has ended, decide on its [`PausedTurn`](crate::PausedTurn).
    pub fn decide(&self, id: &str, decision: Decision) -> Result<(), NotPending> {
        self.settle(id, Verdict::Decision(decision))
    }

    /// Gives such a call its result, as [`PausedTurn::answer`](crate::PausedTurn::answer) does.
    ///
    /// # Errors
    ///
    /// As [`decide`](Self::decide).
    pub fn answer(&self, id: &str, result: impl Into<Output>) -> Result<(), NotPending> {
        self.settle(id, Verdict::Answer(result.into()))
    }

    pub(super) fn token(&self) -> &Cancel {
        &self.0.cancel
    }

    pub(super) fn has_messages(&self) -> bool {
        !self.state().messages.is_empty()
    }

    pub(super) fn changes(&self) -> u64 {
        self.state().changes
    }

    pub(super) async fn changed_since(&self, changes: u64) {
        self.0.signal.until(|| self.changes() != changes).await;
    }

    pub(super) fn set_waiting(&self, id: &str, is_waiting: bool) {
        if is_waiting {
            self.state().waiting.insert(id.to_owned());
        } else {
            self.state().waiting.remove(id);
        }
    }

    pub(super) fn is_waiting(&self, id: &str) -> bool {
        self.state().waiting.contains(id)
    }

    /// No decision is taken from here on, until a call waits again.
    pub(super) fn stop_taking_decisions(&self) {
        self.state().waiting.clear();
    }

    pub(super) fn forget_verdicts(&self) {
        self.state().verdicts.clear();
    }

    /// Returns whether any was applied. One that cannot be yet, since its sub-agent is running, stays.
    pub(super) fn apply_verdicts(&self, mut apply: impl FnMut(&str, &Verdict) -> bool) -> bool {
        let mut state = self.state();
        let count = state.verdicts.len();
        state.verdicts.retain(|(id, verdict)| !apply(id, verdict));
        state.verdicts.len() < count
    }

    fn settle(&self, id: &str, verdict: Verdict) -> Result<(), NotPending> {
        self.change(|state| {
            if self.is_cancelled() || !state.waiting.contains(id) {
                return Err(not_pending(id));
            }
            if !matches!(verdict, Verdict::Decision(Decision::Later)) {
                state.waiting.remove(id);
                state.verdicts.push((id.to_owned(), verdict));
            }
            Ok(())
        })
    }

    fn change<E>(&self, change: impl FnOnce(&mut ControlState) -> Result<(), E>) -> Result<(), E> {
        let mut state = self.state();
        change(&mut state)?;
        state.changes += 1;
        drop(state);
        self.0.signal.notify();
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, ControlState> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Verdict {
    pub(super) fn state_of(&self, call: &ToolCall<'_>) -> CallState {
        match self.clone() {
            Self::Decision(decision) => state_after(decision),
            Self::Answer(output) => CallState::Answered(call.answered(output)),
        }
    }
}

/// Without the messages.
impl fmt::Debug for Control {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Control").field("is_cancelled", &self.is_cancelled()).finish_non_exhaustive()
    }
}

impl fmt::Display for ControlError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Blank => "the message is blank, and the API would refuse it; give it some text",
            Self::Cancelled => {
                "the run has been cancelled; add the message to the conversation, and run it with a new `Control`"
            }
        })
    }
}

impl std::error::Error for ControlError {}
