//! Chats that outgrow the window, and histories that a server refuses.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod caching;
mod editing;
mod evidence;
mod fallback;
mod files;
mod passing_errors;
mod profiles;
mod property;
mod refusals;
mod saves;
mod summaries;
mod tool_changes;
mod window;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolwright::{Conversation, Event, Outcome, RunError, Runner, Stop, Tools, Transport, Trim, TrimKind};

use crate::api::Api;

const MODEL: &str = "claude-sonnet-5-6";

/// A conversation with its runner, and the trims that were reported.
struct Chat<T = Api> {
    runner: Runner<T>,
    conversation: Conversation,
    trims: Arc<Mutex<Vec<Trim>>>,
}

impl<T: Transport + Clone> Chat<T> {
    fn new(transport: &T, model: &str, tools: impl Into<Tools>) -> Self {
        let trims: Arc<Mutex<Vec<Trim>>> = Arc::default();
        let seen = trims.clone();
        let runner = Runner::new(transport.clone(), common::toolbox(tools), model)
            .resend_delay(Duration::ZERO)
            .on_event(move |event| {
                if let Event::Trimmed(trim) = event {
                    seen.lock().unwrap().push(trim.clone());
                }
            });
        Self { runner, conversation: Conversation::new(), trims }
    }

    fn with(self, change: impl FnOnce(Runner<T>) -> Runner<T>) -> Self {
        Self { runner: change(self.runner), ..self }
    }

    fn run(&mut self) -> Result<Outcome, RunError> {
        pollster::block_on(self.runner.run(&mut self.conversation))
    }

    #[track_caller]
    fn ask(&mut self, question: &str) {
        self.conversation.push_user(question).unwrap();
        assert_eq!(self.run().unwrap().stop(), &Stop::Finished);
    }

    #[track_caller]
    fn turns(&mut self, count: usize) {
        for turn in 0..count {
            self.ask(&format!("Where is order {turn}?"));
        }
    }

    /// As a new process would load it.
    #[track_caller]
    fn reload(&mut self) {
        let loaded: Conversation = serde_json::from_str(&serde_json::to_string(&self.conversation).unwrap()).unwrap();
        assert_eq!(loaded, self.conversation);
        self.conversation = loaded;
    }

    /// Each kind of trim that was reported, and whether the server made it, once.
    fn kinds(&self) -> Vec<(TrimKind, bool)> {
        let mut kinds = Vec::new();
        for trim in self.trims.lock().unwrap().iter() {
            if !kinds.contains(&(trim.kind(), trim.is_by_server())) {
                kinds.push((trim.kind(), trim.is_by_server()));
            }
        }
        kinds
    }
}

fn lookup(bytes: usize) -> toolwright::Tool {
    common::returning("lookup", "x".repeat(bytes))
}
