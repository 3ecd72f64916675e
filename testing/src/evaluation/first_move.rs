//! Gets a model's first choice of tools through a runner, which never sees that reply and so runs none.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use toolwright::{BoxTransport, ErrorCause, Profile, Request, Toolbox, Transport, TransportError};
use toolwright_core::internal::testing::is_local_search;
use toolwright_core::internal::wire::{Kind, MessageRef};

/// A model that searches more often has chosen nothing.
const MAX_SEARCHES: usize = 3;

/// A tool's name, and the input.
pub(super) type Call = (String, Value);

#[derive(Clone)]
pub(super) struct FirstMove {
    transport: BoxTransport,
    toolbox: Toolbox,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    searches: usize,
    calls: Option<Vec<Call>>,
}

impl FirstMove {
    pub(super) fn new(transport: BoxTransport, toolbox: Toolbox) -> Self {
        Self { transport, toolbox, progress: Arc::default() }
    }

    /// `None` if the model has not made its move.
    pub(super) fn take_calls(&self) -> Option<Vec<Call>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).calls.take()
    }
}

impl Transport for FirstMove {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let reply = self.transport.send(request).await?;
        let (mut calls, mut goes_on) = (Vec::new(), reply["stop_reason"] == "pause_turn");
        for block in MessageRef(&reply).blocks().filter(|block| block.kind() == Kind::Call) {
            match block.name().unwrap_or_default() {
                name if is_local_search(&self.toolbox, name) => goes_on = true,
                name => calls.push((name.to_owned(), block.0["input"].clone())),
            }
        }
        let has_moved = goes_on || !calls.is_empty() || MessageRef(&reply).has(Kind::Text);
        if reply["stop_reason"] == "max_tokens" && !has_moved {
            let error = TransportError::other("the reply was cut off before any call or text; raise `max_tokens`");
            return Err(error.with_cause(ErrorCause::Rejected));
        }
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if goes_on && calls.is_empty() && progress.searches < MAX_SEARCHES {
            progress.searches += 1;
            return Ok(reply);
        }
        progress.calls = Some(calls);
        Err(TransportError::other("the evaluation has what it needs").with_cause(ErrorCause::Rejected))
    }

    fn caches_by_default(&self) -> bool {
        self.transport.caches_by_default()
    }

    fn profile(&self, model: &str) -> Profile {
        self.transport.profile(model)
    }
}
