//! The transport over a child's standard input and output.

use std::io;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};

use super::incoming::{ENVELOPE_BYTES, MAX_MESSAGE_BYTES, id_in, read_message, too_large};

pub(super) struct Pipes {
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    reader: BufReader<ChildStdout>,
    /// Here, since `receive` can be dropped in the middle of a line.
    line: Vec<u8>,
    /// Whether the line has passed the limit, so that only its two ends are kept.
    is_too_long: bool,
}

impl Pipes {
    pub(super) fn new(output: ChildStdout, input: ChildStdin) -> Self {
        let writer = AsyncRwTransport::new_client(tokio::io::empty(), input);
        Self { writer, reader: BufReader::new(output), line: Vec::new(), is_too_long: false }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let room = (MAX_MESSAGE_BYTES + 1).saturating_sub(self.line.len()).max(1) as u64;
            let has_ended = (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await.ok()? == 0;
            if has_ended && self.line.is_empty() {
                return None;
            }
            if has_ended || self.line.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                let message = if std::mem::take(&mut self.is_too_long) {
                    id_in(&line).map(too_large)
                } else {
                    read_message(&line)
                };
                if message.is_some() {
                    return message;
                }
            } else if self.line.len() > MAX_MESSAGE_BYTES {
                self.is_too_long = true;
                self.line.drain(ENVELOPE_BYTES..self.line.len() - ENVELOPE_BYTES);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}
