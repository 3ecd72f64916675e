//! The runs of this process. Each keeps one snapshot up to date, so a slow browser holds up nothing and misses nothing.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use toolwright::{CallStatus, Chat, Control, Conversation, Event, Outcome, RunError, Runner, Stop, Transport};

use crate::chunks::{End, Snapshot};
use crate::messages::{Presenter, current};
use crate::part::{Message, Part, TextKind, Tool, ToolState};

pub(crate) const FAILED: &str = "Something went wrong on the server. Try again.";

pub(crate) type OnError = Arc<dyn Fn(&str, &(dyn Error + 'static)) + Send + Sync>;

/// By the id in the store.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<Mutex<HashMap<String, Arc<Live>>>>);

pub(crate) struct Live {
    pub(crate) control: Control,
    pub(crate) snapshot: watch::Sender<Snapshot>,
    /// The last message as it is saved, without the reply that is streaming.
    saved: Mutex<Message>,
}

/// A run that is listed, and has not begun. However it ends, a panic included, its viewers are told.
pub(crate) struct Job {
    pub(crate) live: Arc<Live>,
    runs: Runs,
    presenter: Presenter,
    first: usize,
}

impl Runs {
    pub(crate) fn get(&self, id: &str) -> Option<Arc<Live>> {
        lock(&self.0).get(id).cloned()
    }

    pub(crate) fn add(&self, conversation: &Conversation, mut presenter: Presenter) -> Job {
        let interrupted = conversation.calls().filter(|call| call.status() == CallStatus::Interrupted);
        (presenter.is_live, presenter.interrupted) = (true, interrupted.map(|call| call.id().to_owned()).collect());
        let live =
            Arc::new(Live { control: Control::new(), snapshot: watch::Sender::default(), saved: Mutex::default() });
        let first = current(conversation);
        live.show_saved(presenter.answers(conversation, first));
        lock(&self.0).insert(presenter.chat.clone(), live.clone());
        Job { live, runs: self.clone(), presenter, first }
    }

    fn remove(&self, id: &str, live: &Arc<Live>) {
        let mut runs = lock(&self.0);
        // After a lost lease, a later run may be listed already.
        if runs.get(id).is_some_and(|listed| Arc::ptr_eq(listed, live)) {
            runs.remove(id);
        }
    }
}

impl Job {
    pub(crate) async fn run(
        mut self,
        runner: Runner<impl Transport>,
        mut chat: Chat,
        on_error: OnError,
    ) -> Result<Outcome, RunError> {
        let (for_events, for_saves) = (self.live.clone(), self.live.clone());
        let (presenter, first) = (self.presenter.clone(), self.first);
        let runner = runner.control(self.live.control.clone()).and_on_event(move |event| for_events.show_event(event));
        let runner = runner.and_checkpoint(move |conversation| {
            for_saves.show_saved(presenter.answers(&conversation, first));
            std::future::ready(Ok(()))
        });
        let ended = runner.run_stored(&mut chat).await;

        self.presenter.is_live = false;
        let messages = self.presenter.answers(chat.conversation(), first);
        // The browser may send its next request as soon as it hears of the end.
        let closed = chat.close().await.map_err(RunError::Store);
        let ended = ended.and_then(|outcome| closed.map(|()| outcome));
        let end = match &ended {
            Ok(outcome) => end_for(outcome.stop()),
            Err(RunError::NothingToAnswer) => End::Finish("stop"),
            Err(error) => {
                on_error(&self.presenter.chat, error);
                End::Error(if self.presenter.shows_errors { error.to_string() } else { FAILED.to_owned() })
            }
        };
        let notice = ended.as_ref().is_ok_and(is_empty_answer).then_some("empty");
        self.runs.remove(&self.presenter.chat, &self.live);
        self.live.snapshot.send_replace(Snapshot { messages, notice, end: Some(end) });
        ended
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.runs.remove(&self.presenter.chat, &self.live);
        self.live.snapshot.send_modify(|snapshot| {
            snapshot.end.get_or_insert_with(|| End::Error(FAILED.to_owned()));
        });
    }
}

impl Live {
    pub(crate) async fn stop(&self) {
        self.control.cancel();
        // This holds the sender, so the wait cannot fail.
        let _ = self.snapshot.subscribe().wait_for(|snapshot| snapshot.end.is_some()).await;
    }

    pub(crate) async fn stop_when_unwatched(self: Arc<Self>, limit: Duration) {
        while self.snapshot.borrow().end.is_none() {
            self.snapshot.closed().await;
            tokio::time::sleep(limit).await;
            if self.snapshot.is_closed() {
                return self.control.cancel();
            }
        }
    }

    fn show_saved(&self, mut messages: Vec<Message>) {
        self.snapshot.send_modify(|snapshot| {
            if let (Some(earlier), Some(last)) = (snapshot.messages.last(), messages.last_mut()) {
                keep_progress(earlier, last);
            }
            *lock(&self.saved) = messages.last().cloned().unwrap_or_default();
            (snapshot.messages, snapshot.notice) = (messages, None);
        });
    }

    fn show_event(&self, event: Event<'_>) {
        self.snapshot.send_if_modified(|Snapshot { messages, notice, .. }| {
            let Some(message) = messages.last_mut() else { return false };
            let start = lock(&self.saved).parts.len();
            match event {
                Event::Text(text) => message.add_text(start, TextKind::Text, text),
                Event::Thinking(text) => message.add_text(start, TextKind::Reasoning, text),
                Event::Input { id, name, json, .. } => add_input(message, id, name, json),
                Event::Progress { id, done, total, message: text, .. } => {
                    set_progress(message, id, json!({ "done": done, "total": total, "message": text }));
                }
                Event::Call { id, name, .. } if id.contains('/') => {
                    set_progress(message, id, json!({ "message": name }))
                }
                Event::Discarded | Event::Retry { .. } | Event::Fallback { .. } => *message = lock(&self.saved).clone(),
                _ => return false,
            }
            *notice = matches!(event, Event::Retry { .. } | Event::Fallback { .. }).then_some("retrying");
            true
        });
    }
}

fn add_input(message: &mut Message, id: &str, name: &str, json: &str) {
    if let Some(Tool { state: ToolState::Streaming(earlier), .. }) = message.tool_mut(id) {
        return earlier.push_str(json);
    }
    let state = ToolState::Streaming(json.to_owned());
    message.add(Part::Tool(Tool { id: id.to_owned(), name: name.to_owned(), input: Value::Null, state }));
}

/// What happens inside a sub-agent is the progress of its own call.
fn set_progress(message: &mut Message, id: &str, progress: Value) {
    if let Some(tool) = message.tool_mut(id.split('/').next().unwrap_or_default())
        && matches!(tool.state, ToolState::Running | ToolState::Progress(_))
    {
        tool.state = ToolState::Progress(progress);
    }
}

/// Progress is not saved.
fn keep_progress(earlier: &Message, saved: &mut Message) {
    for part in &earlier.parts {
        if let Part::Tool(Tool { id, state: ToolState::Progress(progress), .. }) = &**part {
            set_progress(saved, id, progress.clone());
        }
    }
}

fn is_empty_answer(outcome: &Outcome) -> bool {
    *outcome.stop() == Stop::Finished && outcome.text().trim().is_empty()
}

fn end_for(stop: &Stop) -> End {
    match stop {
        Stop::Finished | Stop::EndedByTool { .. } => End::Finish("stop"),
        Stop::AwaitingApproval => End::Finish("tool-calls"),
        Stop::MaxTokens | Stop::ContextWindowExceeded => End::Finish("length"),
        Stop::Refusal { .. } => End::Finish("content-filter"),
        Stop::Cancelled => End::Abort,
        _ => End::Finish("other"),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
