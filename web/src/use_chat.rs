//! [`UseChat`]: the public face of this crate.

use std::collections::HashSet;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response, StatusCode};
use tokio::task::JoinHandle;
use toolwright::store::Status;
use toolwright::{BoxError, Chat, Outcome, RunError, Runner, Store, Transport};

use crate::chunks::{End, Snapshot};
use crate::live::{FAILED, Live, OnError, Runs};
use crate::messages::Presenter;
use crate::response::{self, Body, Refusal};
use crate::route::{self, Route};
use crate::submission::{Next, Rules, Submission, Verdict};
use crate::viewer::Viewer;

/// Enough for a run that was just stopped to end.
const WAIT_FOR_CHAT: Duration = Duration::from_secs(3);

/// Serves the chats of a [`Store`] to `useChat`. Make one, and clone it: clones know of each other's runs.
///
/// It needs a tokio runtime. See the [crate's page](crate) for an example.
#[must_use]
pub struct UseChat<S> {
    store: Arc<S>,
    runs: Runs,
    on_error: OnError,
    shows_errors: bool,
    user_approves: bool,
    max_text_bytes: usize,
    unwatched_limit: Option<Duration>,
}

impl<S: Store + 'static> UseChat<S> {
    /// Keeps each chat in `store`, under the id `OWNER/CHAT` and with its `owner` in the metadata.
    pub fn new(store: S) -> Self {
        Self {
            store: Arc::new(store),
            runs: Runs::default(),
            on_error: Arc::new(|chat, error| eprintln!("chat {chat:?}: {error}")),
            shows_errors: false,
            user_approves: true,
            max_text_bytes: 100_000,
            unwatched_limit: None,
        }
    }

    /// Whether a chat's owner may approve and deny its calls. On by default.
    ///
    /// If not, your own code decides and calls [`run`](Self::run). A message that comes meanwhile is queued.
    pub fn user_approves(self, user_approves: bool) -> Self {
        Self { user_approves, ..self }
    }

    /// Whether the browser gets the text of errors: those of tools, of the model's API and of the store. Off by default.
    pub fn show_errors(self, shows_errors: bool) -> Self {
        Self { shows_errors, ..self }
    }

    /// Sets what gets each error of a run or of the store, with the chat's id. By default they go to standard error.
    ///
    /// It also gets a panic that ends a run which a browser has started, as one in the transport does. A panic in a tool
    /// or in a hook of the toolbox only fails that call.
    pub fn on_error(self, hook: impl Fn(&str, &(dyn Error + 'static)) + Send + Sync + 'static) -> Self {
        Self { on_error: Arc::new(hook), ..self }
    }

    /// Sets the most text that one message may have, its text files included: 100,000 bytes by default.
    pub fn max_text_bytes(self, max_text_bytes: usize) -> Self {
        Self { max_text_bytes, ..self }
    }

    /// Stops a run that a browser has started, once no browser has followed it for this long. By default it goes on.
    pub fn stop_when_unwatched(self, limit: Duration) -> Self {
        Self { unwatched_limit: Some(limit), ..self }
    }

    /// Answers one of the [four requests](crate#requests) of a page.
    ///
    /// `owner` is who is signed in, by your own check, and the request can reach only their chats. Give `runner` their
    /// context. Its [`control`](Runner::control) is replaced.
    pub async fn respond<T, B>(&self, runner: &Runner<T>, owner: &str, request: Request<B>) -> Response<Body>
    where
        T: Transport + 'static,
        B: http_body::Body<Error: Into<BoxError>>,
    {
        let (id, answered) = match route::read(request).await {
            Ok((chat, route)) => {
                let id = format!("{owner}/{chat}");
                let answered = self.answer(runner, owner, &id, route).await;
                (id, answered)
            }
            Err(refusal) => (String::new(), Err(refusal)),
        };
        match answered {
            Ok(response) => response,
            Err(Refusal::User(status, text)) => response::text(status, text),
            Err(Refusal::Store(error)) => response::text(StatusCode::INTERNAL_SERVER_ERROR, self.report(&id, &error)),
        }
    }

    /// Runs a chat that you have opened, so that browsers can join the run and stop it, and then closes it.
    ///
    /// Use it after a decision of your own, and in [`Runner::sweep_with`]. Dropping this future drops the run, so from a
    /// request's handler, spawn it.
    ///
    /// # Errors
    ///
    /// See [`RunError`]. [`on_error`](Self::on_error) has seen it too.
    pub fn run<T: Transport + 'static>(
        &self,
        runner: &Runner<T>,
        chat: Chat,
    ) -> impl Future<Output = Result<Outcome, RunError>> + Send + use<S, T> {
        let job = self.runs.add(chat.conversation(), self.presenter(runner, chat.id()));
        job.run(runner.clone(), chat, self.on_error.clone())
    }

    async fn answer<T: Transport + 'static>(
        &self,
        runner: &Runner<T>,
        owner: &str,
        id: &str,
        route: Route,
    ) -> Result<Response<Body>, Refusal> {
        match route {
            Route::Send(submission) => self.send(runner, owner, id, submission).await,
            Route::History => {
                let conversation = self.store.read(id).await?.unwrap_or_default();
                Ok(response::json(self.presenter(runner, id).history(&conversation).to_string()))
            }
            Route::Resume => self.resume(self.presenter(runner, id)).await,
            Route::Stop => self.stop(id).await,
        }
    }

    async fn send<T: Transport + 'static>(
        &self,
        runner: &Runner<T>,
        owner: &str,
        id: &str,
        submission: Submission,
    ) -> Result<Response<Body>, Refusal> {
        let (user_approves, max_text_bytes) = (self.user_approves, self.max_text_bytes);
        let rules = Rules { chat: id, toolbox: runner.get_toolbox(), user_approves, max_text_bytes };
        if submission.is_decision()
            && let Some(live) = self.runs.get(id)
            && self.decide_during(&live, &submission, &rules).await?
        {
            return Ok(follow(&live));
        }

        let mut chat = self.store.open_waiting(id, WAIT_FOR_CHAT).await?;
        // A refusal leaves the chat as it was.
        let mut changed = chat.conversation().clone();
        let next = match submission.apply(&mut changed, &rules) {
            Ok(_) if changed.messages().is_empty() => Err(Refusal::bad_request("This chat has no message yet.")),
            applied => applied,
        };
        if next.is_ok() {
            changed.set_metadata("owner", owner);
            *chat.conversation_mut() = changed;
        }
        if !matches!(next, Ok(Next::Run)) {
            chat.close().await?;
            return next.map(|_| queued());
        }

        // Before the stream starts, so that a page whose message is not saved still has it to send again.
        chat.save().await?;
        let job = self.runs.add(chat.conversation(), self.presenter(runner, id));
        let response = follow(&job.live);
        if let Some(limit) = self.unwatched_limit {
            tokio::spawn(job.live.clone().stop_when_unwatched(limit));
        }
        // In a task of its own, so that closing the page interrupts no call.
        let run = tokio::spawn(job.run(runner.clone(), chat, self.on_error.clone()));
        tokio::spawn(report_panic(run, id.to_owned(), self.on_error.clone()));
        Ok(response)
    }

    /// A run goes on beside a waiting call while it has others. Returns whether it has taken the decisions.
    async fn decide_during(&self, live: &Live, submission: &Submission, rules: &Rules<'_>) -> Result<bool, Refusal> {
        let conversation = self.store.read(rules.chat).await?.unwrap_or_default();
        let mut verdicts = submission.verdicts(&conversation, rules)?.into_iter();
        Ok(verdicts.all(|(id, verdict)| match verdict {
            Verdict::Decision(decision) => live.control.decide(&id, decision).is_ok(),
            Verdict::Answer(output) => live.control.answer(&id, output).is_ok(),
        }))
    }

    /// A chat at rest gets its last answer too, since its run may have ended after the page read the history.
    async fn resume(&self, presenter: Presenter) -> Result<Response<Body>, Refusal> {
        if self.runs.get(&presenter.chat).is_none() && self.store.listing(&presenter.chat).await?.is_none() {
            return Ok(response::no_content());
        }
        let (chats, (mut viewer, response)) = (self.clone(), Viewer::new());
        tokio::spawn(async move {
            if let Err(error) = viewer.follow_store(&*chats.store, &chats.runs, &presenter).await {
                let end = Some(End::Error(chats.report(&presenter.chat, &error)));
                viewer.show(&Snapshot { end, ..Snapshot::default() }).await;
            }
        });
        Ok(response)
    }

    async fn stop(&self, id: &str) -> Result<Response<Body>, Refusal> {
        if let Some(live) = self.runs.get(id) {
            live.stop().await;
        }
        let Some(listing) = self.store.listing(id).await? else { return Ok(response::no_content()) };
        if listing.is_held() {
            return Err(Refusal::conflict(
                "This chat is in use elsewhere, and cannot be stopped from here. Try again soon.",
            ));
        }
        // Neither a decision nor a sweep may take it up later.
        if listing.status() != Status::Idle {
            let mut chat = self.store.open_waiting(id, WAIT_FOR_CHAT).await?;
            chat.conversation_mut().abandon_paused();
            chat.close().await?;
        }
        Ok(response::no_content())
    }

    fn presenter(&self, runner: &Runner<impl Transport>, id: &str) -> Presenter {
        Presenter {
            chat: id.to_owned(),
            toolbox: runner.get_toolbox().clone(),
            shows_errors: self.shows_errors,
            is_live: false,
            interrupted: HashSet::new(),
        }
    }

    /// Returns the text for the browser.
    fn report(&self, id: &str, error: &(dyn Error + 'static)) -> String {
        (self.on_error)(id, error);
        if self.shows_errors { error.to_string() } else { FAILED.to_owned() }
    }
}

async fn report_panic<T>(run: JoinHandle<T>, chat: String, on_error: OnError) {
    if let Err(error) = run.await
        && error.is_panic()
    {
        on_error(&chat, &error);
    }
}

fn follow(live: &Live) -> Response<Body> {
    let (snapshots, (mut viewer, response)) = (live.snapshot.subscribe(), Viewer::new());
    tokio::spawn(async move { viewer.follow_run(snapshots).await });
    response
}

fn queued() -> Response<Body> {
    let snapshot = Snapshot { messages: Vec::new(), notice: Some("queued"), end: Some(End::Finish("tool-calls")) };
    let (mut viewer, response) = Viewer::new();
    tokio::spawn(async move { viewer.show(&snapshot).await });
    response
}

impl<S> Clone for UseChat<S> {
    fn clone(&self) -> Self {
        Self { store: self.store.clone(), runs: self.runs.clone(), on_error: self.on_error.clone(), ..*self }
    }
}

impl<S> fmt::Debug for UseChat<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("UseChat").field("user_approves", &self.user_approves).finish_non_exhaustive()
    }
}
