//! Reads a shell's output between commands. Otherwise a job in the background would stop once the pipe is full.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::thread::JoinHandle;

use rustix::event::{PollFd, PollFlags, poll};

/// The most that a pipe holds, so that one read has all that was written before it.
const MAX_READ_BYTES: u64 = 1 << 20;
const MAX_KEPT_BYTES: usize = 4000;

/// Dropping it ends its thread.
pub(super) struct Drain {
    stop: PipeWriter,
    thread: JoinHandle<io::Result<Vec<u8>>>,
}

impl Drain {
    pub(super) fn start(output: PipeReader) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let thread = std::thread::Builder::new().name("toolwright-shell".into()).spawn(move || {
            let mut kept = Vec::new();
            loop {
                let mut awaited = [PollFd::new(&stopped, PollFlags::IN), PollFd::new(&output, PollFlags::IN)];
                rustix::io::retry_on_intr(|| poll(&mut awaited, None))?;
                kept.extend(read_available(&output)?);
                kept.drain(..kept.len().saturating_sub(MAX_KEPT_BYTES));
                if !awaited[0].revents().is_empty() {
                    return Ok(kept);
                }
            }
        })?;
        Ok(Self { stop, thread })
    }

    /// The end of what it has read, with a note, or nothing.
    pub(super) fn stop(self) -> Vec<u8> {
        drop(self.stop);
        match self.thread.join() {
            Ok(Ok(kept)) if !kept.is_empty() => {
                [kept.trim_ascii_end(), b"\n[That is the latest output of jobs in the background.]\n"].concat()
            }
            _ => Vec::new(),
        }
    }
}

pub(super) fn read_available(pipe: &PipeReader) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match pipe.take(MAX_READ_BYTES).read_to_end(&mut bytes) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
        _ => Ok(bytes),
    }
}
