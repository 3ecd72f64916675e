//! One browser's stream. It follows a run of this process, or else what another worker saves.

use std::time::Duration;

use bytes::Bytes;
use http::Response;
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;
use toolwright::store::Status;
use toolwright::{Store, StoreError};

use crate::chunks::{End, Snapshot, Writer};
use crate::live::Runs;
use crate::messages::{Presenter, current};
use crate::response::{self, Body};

/// A proxy closes a connection that is silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(500);
const COMMENT: &str = ":\n\n";

pub(crate) struct Viewer {
    body: mpsc::Sender<Bytes>,
    writer: Writer,
}

impl Viewer {
    pub(crate) fn new() -> (Self, Response<Body>) {
        let (body, response) = response::stream();
        (Self { body, writer: Writer::default() }, response)
    }

    pub(crate) async fn follow_run(&mut self, mut snapshots: watch::Receiver<Snapshot>) {
        loop {
            let snapshot = snapshots.borrow_and_update().clone();
            if !self.show(&snapshot).await {
                return;
            }
            // While it is held, the run must copy a text to add to it.
            drop(snapshot);
            tokio::select! {
                () = self.body.closed() => return,
                Ok(()) = snapshots.changed() => {}
                () = sleep(KEEP_ALIVE) => {}
            }
        }
    }

    /// Ends when nobody holds the chat.
    pub(crate) async fn follow_store(
        &mut self,
        store: &impl Store,
        runs: &Runs,
        presenter: &Presenter,
    ) -> Result<(), StoreError> {
        let (mut snapshot, mut first, mut shown) = (Snapshot::default(), None, None);
        loop {
            if let Some(live) = runs.get(&presenter.chat) {
                self.follow_run(live.snapshot.subscribe()).await;
                return Ok(());
            }
            let listing = store.listing(&presenter.chat).await?;
            if listing != shown {
                let conversation = store.read(&presenter.chat).await?.unwrap_or_default();
                snapshot.messages =
                    presenter.answers(&conversation, *first.get_or_insert_with(|| current(&conversation)));
            }
            if !listing.as_ref().is_some_and(|listing| listing.is_held()) {
                let status = listing.as_ref().map(|listing| listing.status());
                snapshot.notice = matches!(status, Some(Status::Unfinished | Status::Failed)).then_some("unfinished");
                snapshot.end =
                    Some(End::Finish(if status == Some(Status::AwaitingApproval) { "tool-calls" } else { "stop" }));
            }
            // The history has no empty message either.
            snapshot.messages.retain(|message| !message.parts.is_empty());
            if !self.show(&snapshot).await {
                return Ok(());
            }
            shown = listing;
            sleep(POLL).await;
        }
    }

    /// Returns whether the stream goes on.
    pub(crate) async fn show(&mut self, snapshot: &Snapshot) -> bool {
        let events = self.writer.update(snapshot);
        let events = if events.is_empty() { Bytes::from(COMMENT) } else { events.into() };
        self.body.send(events).await.is_ok() && snapshot.end.is_none()
    }
}
