//! What a command has written. A command can write for ever, so only both ends are kept.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use toolwright_core::Call;

/// At each end.
const MAX_KEPT_BYTES: usize = 5_000_000;
const MAX_PROGRESS_BYTES: usize = 8000;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Capture<'a> {
    call: &'a Call,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    unreported: Vec<u8>,
    reported_at: Instant,
}

impl<'a> Capture<'a> {
    pub(super) fn new(call: &'a Call) -> Self {
        Self {
            call,
            head: Vec::new(),
            tail: VecDeque::new(),
            total: 0,
            unreported: Vec::new(),
            reported_at: Instant::now(),
        }
    }

    /// Call it with nothing too, so that what is left gets reported.
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(MAX_KEPT_BYTES - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(for_tail);
        self.tail.drain(..self.tail.len().saturating_sub(MAX_KEPT_BYTES));

        self.unreported.extend(bytes);
        if self.unreported.len() > MAX_PROGRESS_BYTES {
            self.unreported.splice(..self.unreported.len() - MAX_PROGRESS_BYTES, *b"\n[...]\n");
        }
        if self.reported_at.elapsed() >= PROGRESS_INTERVAL {
            // The rest of a character may be on its way.
            let unfinished = self.unreported.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            self.report(self.unreported.len() - unfinished);
        }
    }

    /// Unless it is empty, it ends in a line break.
    pub(super) fn into_text(mut self) -> String {
        self.report(self.unreported.len());
        let lost = self.total - (self.head.len() + self.tail.len()) as u64;
        if lost > 0 {
            self.head.extend(format!("\n[{lost} bytes of output were not kept.]\n").bytes());
        }
        self.head.extend(self.tail);
        if self.head.last().is_some_and(|last| *last != b'\n') {
            self.head.push(b'\n');
        }
        String::from_utf8_lossy(&self.head).into_owned()
    }

    fn report(&mut self, length: usize) {
        if length > 0 {
            self.call.progress(self.total, None, String::from_utf8_lossy(&self.unreported[..length]));
            self.unreported.drain(..length);
            self.reported_at = Instant::now();
        }
    }
}
