//! Conversations that survive crashes and move between workers.
//!
//! ```
//! use toolwright::{MemoryStore, Runner, ScriptedTransport, Store, Toolbox, tools};
//!
//! # pollster::block_on(async {
//! # let runner = Runner::new(ScriptedTransport::new().text("In Rome."), Toolbox::new(tools![])?, "claude-sonnet-5-6");
//! let store = MemoryStore::new(); // in production, `toolwright_sql::SqlStore`
//! let mut chat = store.open("chat-42").await?;
//! chat.conversation_mut().push_user("Where is my order?")?;
//! runner.run_stored(&mut chat).await?;
//! chat.close().await?;
//!
//! assert_eq!(store.read("chat-42").await?.map(|saved| saved.messages().len()), Some(2));
//! # Ok::<(), toolwright::BoxError>(()) }).unwrap();
//! ```
//!
//! To write a store of your own, implement [`Store`] and [`Lease`], and run `test_store` from the
//! feature `store-tests` on it.

mod api;
mod changes;
mod chat;
mod decode;
mod encode;
mod error;
mod journal;
mod lease;
mod listing;
mod memory;
#[cfg(feature = "store-tests")]
mod suite;

pub use self::api::Store;
pub use self::changes::{Changes, Parts};
pub use self::chat::Chat;
pub use self::error::{StoreError, StoreErrorKind};
pub(crate) use self::journal::{Journal, LeaseCheck};
pub use self::lease::Lease;
pub use self::listing::{Listing, Query, Status};
pub use self::memory::{MemoryLease, MemoryStore};
#[cfg(feature = "store-tests")]
pub use self::suite::test_store;
