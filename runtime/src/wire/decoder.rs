//! How the client reads a reply, whichever API has written it.

use std::ops::ControlFlow;

use serde_json::Value;

use super::anthropic::lossy::keep_written_inputs;
use super::anthropic::piece::Piece;
use super::anthropic::stream::{Assembler, is_known_event, is_last_event};

pub(crate) type Emit<'a> = &'a dyn Fn(Piece<'_>);

/// Why there is no reply.
pub(crate) enum Fault {
    /// The server has said so, in this body of an error.
    #[cfg_attr(
        not(any(feature = "gemini", feature = "openai")),
        expect(dead_code, reason = "only other APIs have these")
    )]
    Api(Value),
    Unreadable(String),
}

/// Reads one reply, whole or as events, into Claude's JSON. Each `json` is the text that its value was parsed from.
pub(crate) trait Decoder: Send + Sync {
    fn read_whole(&mut self, reply: Value, json: &str) -> Result<Value, Fault>;

    /// Breaks at the end of the reply.
    fn read_event(&mut self, event: Value, json: &str, emit: Emit<'_>) -> Result<ControlFlow<()>, Fault>;

    /// The reply that the events have made.
    fn finish(&mut self, emit: Emit<'_>) -> Result<Value, Fault>;

    /// Whether an event of this name is part of the reply, so that its data must be JSON.
    fn needs_event(&self, name: &str) -> bool {
        matches!(name, "message" | "error")
    }

    /// Whether the reply is whole, if the stream ends here: with `[DONE]`, or else without a word.
    fn is_complete(&self, has_end_mark: bool) -> bool;

    /// Whether any text or call has been passed on.
    fn has_begun(&self) -> bool;

    /// The counts so far, in Claude's terms, or `null`.
    fn usage(&self) -> Value;
}

/// For the Messages API.
#[derive(Default)]
pub(crate) struct MessagesDecoder(Assembler);

impl Decoder for MessagesDecoder {
    fn read_whole(&mut self, mut reply: Value, json: &str) -> Result<Value, Fault> {
        keep_written_inputs(&mut reply, json);
        Ok(reply)
    }

    fn read_event(&mut self, event: Value, json: &str, emit: Emit<'_>) -> Result<ControlFlow<()>, Fault> {
        if is_last_event(&event) {
            return Ok(ControlFlow::Break(()));
        }
        self.0.apply(event, json, emit).map_err(Fault::Unreadable)?;
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self, _: Emit<'_>) -> Result<Value, Fault> {
        std::mem::take(&mut self.0).finish().map_err(Fault::Unreadable)
    }

    fn needs_event(&self, name: &str) -> bool {
        is_known_event(name)
    }

    /// Gateways that translate from other APIs end a stream with that mark.
    fn is_complete(&self, has_end_mark: bool) -> bool {
        has_end_mark && self.0.has_stop_reason()
    }

    fn has_begun(&self) -> bool {
        self.0.has_begun()
    }

    fn usage(&self) -> Value {
        self.0.usage().clone()
    }
}
