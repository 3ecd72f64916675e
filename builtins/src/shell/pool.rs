//! The shells of all chats. Nothing says that a chat is over, so the least recently used make room.

use std::sync::{Arc, Mutex};

use super::session::{Session, State};
use crate::util::lock;

/// For so many chats, the folder and the variables are kept after their shell is closed.
const MAX_SLOTS: usize = 2000;

/// One chat's shell.
#[derive(Default)]
pub(super) struct Slot {
    pub(super) session: Option<Session>,
    /// What its last command that finished has left. The next session starts from it.
    pub(super) state: Option<State>,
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
        let (mut open, mut closed) = (0, Vec::new());
        for (_, other) in slots.iter().rev() {
            if Arc::strong_count(other) > 1 {
                open += 1;
            } else if open < max_shells {
                open += usize::from(lock(other).session.is_some());
            } else {
                closed.extend(lock(other).session.take());
            }
        }
        if slots.len() > MAX_SLOTS.max(max_shells) && Arc::strong_count(&slots[0].1) == 1 {
            slots.remove(0);
        }
        // Killing takes a while, and other chats need not wait for it.
        drop(slots);
        drop(closed);
        slot
    }
}
