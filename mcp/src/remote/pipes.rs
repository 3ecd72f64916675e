//! The transport over a child's standard input and output.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::{Instant, timeout_at};

use super::incoming::{
    ENVELOPE_BYTES, MAX_MESSAGE_BYTES, UNREADABLE, id_in, read_message, result_among_text, too_large,
};

/// A result among text may be only a log's quote of one, so a proper answer gets this long to come first.
const HOLD: Duration = Duration::from_secs(1);

pub(super) struct Pipes {
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    lines: Lines,
    held: VecDeque<(Instant, ServerJsonRpcMessage)>,
}

struct Lines {
    reader: BufReader<ChildStdout>,
    /// Here, since `next` can be dropped in the middle of a line.
    line: Vec<u8>,
    is_too_long: bool,
}

enum Line {
    Whole(Vec<u8>),
    /// The start and the end of one that has passed the limit.
    Ends(Vec<u8>),
}

impl Pipes {
    pub(super) fn new(output: ChildStdout, input: ChildStdin) -> Self {
        let lines = Lines { reader: BufReader::new(output), line: Vec::new(), is_too_long: false };
        Self { writer: AsyncRwTransport::new_client(tokio::io::empty(), input), lines, held: VecDeque::new() }
    }
}

impl Lines {
    async fn next(&mut self) -> Option<Line> {
        loop {
            let room = (MAX_MESSAGE_BYTES + 1).saturating_sub(self.line.len()).max(1) as u64;
            let has_ended = (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await.ok()? == 0;
            if has_ended && self.line.is_empty() {
                return None;
            }
            if has_ended || self.line.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                return Some(if std::mem::take(&mut self.is_too_long) { Line::Ends(line) } else { Line::Whole(line) });
            }
            if self.line.len() > MAX_MESSAGE_BYTES {
                self.is_too_long = true;
                self.line.drain(ENVELOPE_BYTES..self.line.len() - ENVELOPE_BYTES);
            }
        }
    }
}

fn is_unreadable(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Error(answer) if answer.error.code == UNREADABLE)
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let line = match self.held.front() {
                Some((due, _)) => timeout_at(*due, self.lines.next()).await.unwrap_or(None),
                None => self.lines.next().await,
            };
            let message = match line {
                None => return self.held.pop_front().map(|(_, message)| message),
                Some(Line::Ends(ends)) => id_in(&ends).map(too_large),
                Some(Line::Whole(line)) => match read_message(&line) {
                    Some(message) if !is_unreadable(&message) => Some(message),
                    fault => match result_among_text(&line) {
                        Some(result) => {
                            self.held.push_back((Instant::now() + HOLD, result));
                            None
                        }
                        None => fault,
                    },
                },
            };
            if message.is_some() {
                return message;
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}
