//! The shells of all chats. Nothing says that a chat is over, so the least recently used make room.

use std::sync::{Arc, Mutex};

use super::session::Session;
use crate::util::lock;

/// One chat's shell.
#[derive(Default)]
pub(super) struct Slot {
    pub(super) session: Option<Session>,
    /// What its last command that finished has left. The next session starts from it.
    pub(super) state: Vec<u8>,
}

type Shared = Arc<Mutex<Slot>>;

/// The most recently used is last.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<(String, Shared)>>);

impl Pool {
    /// A shell that is in use is never closed, so there can be more than `max_shells` for a while.
    pub(super) fn slot(&self, owner: &str, max_shells: usize) -> Shared {
        let mut slots = lock(&self.0);
        let known = slots.iter().position(|(own, _)| own == owner);
        let slot = known.map(|place| slots.remove(place).1).unwrap_or_default();
        slots.push((owner.to_owned(), slot.clone()));
        let excess = slots.len().saturating_sub(max_shells);
        let closed: Vec<_> = slots.extract_if(.., |(_, slot)| Arc::strong_count(slot) == 1).take(excess).collect();
        // Killing takes a while, and other chats need not wait for it.
        drop(slots);
        drop(closed);
        slot
    }
}
