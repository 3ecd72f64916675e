//! What all requests share, and the runs that no customer's request starts.

use std::sync::Arc;
use std::time::Duration;

use toolwright::{BoxTransport, Chat, Conversation, Outcome, RunError, Runner};
use toolwright_sql::SqlStore;
use toolwright_web::UseChat;

use crate::session::User;
use crate::shop::Shop;

pub struct App {
    pub runner: Runner<BoxTransport>,
    pub chats: UseChat<SqlStore>,
    pub store: SqlStore,
    pub shop: Shop,
    pub is_scripted: bool,
}

impl App {
    /// Runs a chat as its owner, whose page can follow the run.
    pub fn run(&self, chat: Chat) -> impl Future<Output = Result<Outcome, RunError>> + use<> {
        self.chats.run(&self.runner.clone().context(owner(chat.conversation())), chat)
    }

    pub async fn restart_dead_runs(self: Arc<Self>) {
        loop {
            if let Err(error) = self.runner.sweep_with(&self.store, 3, |chat| self.run(chat)).await {
                eprintln!("{error}");
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }
}

pub fn owner(conversation: &Conversation) -> User {
    let name = conversation.metadata().get("owner").and_then(|name| name.as_str());
    User { name: name.unwrap_or_default().to_owned() }
}
