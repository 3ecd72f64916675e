//! The chunks that take a browser from what it was sent to what is true now.
//!
//! No `start-step` is ever sent. So `reset-step` clears the whole message, and what cannot be appended is sent anew.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::part::{Message, Part, Tool, ToolState};

/// All that a stream is to show.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub(crate) messages: Vec<Message>,
    pub(crate) notice: Option<&'static str>,
    pub(crate) end: Option<End>,
}

#[derive(Clone)]
pub(crate) enum End {
    /// With the protocol's reason.
    Finish(&'static str),
    Abort,
    Error(String),
}

#[derive(Default)]
pub(crate) struct Writer {
    /// The last part of it, if that is a text, has had no end.
    sent: Message,
    notice: Option<&'static str>,
    events: String,
}

impl Writer {
    /// Returns server-sent events.
    pub(crate) fn update(&mut self, snapshot: &Snapshot) -> String {
        let from = snapshot.messages.iter().position(|message| message.id == self.sent.id);
        for message in &snapshot.messages[from.unwrap_or(0)..] {
            self.show(message);
        }
        if std::mem::replace(&mut self.notice, snapshot.notice) != snapshot.notice {
            self.write(json!({ "type": "data-notice", "data": { "kind": snapshot.notice }, "transient": true }));
        }
        if let Some(end) = &snapshot.end {
            self.end_text();
            match end {
                End::Finish(reason) => self.write(json!({ "type": "finish", "finishReason": reason })),
                End::Abort => self.write(json!({ "type": "abort" })),
                End::Error(text) => self.write(json!({ "type": "error", "errorText": text })),
            }
            self.events.push_str("data: [DONE]\n\n");
        }
        std::mem::take(&mut self.events)
    }

    fn show(&mut self, message: &Message) {
        let is_new = message.id != self.sent.id;
        if is_new {
            self.end_text();
            self.write(json!({ "type": "start", "messageId": message.id }));
        }
        // The browser may have a message of this id already, in any state.
        if is_new || !can_grow(&self.sent.parts, &message.parts) {
            self.write(json!({ "type": "reset-step" }));
            self.sent = Message { id: message.id.clone(), parts: Vec::new() };
        }
        for (place, part) in message.parts.iter().enumerate() {
            match self.sent.parts.get(place).cloned() {
                Some(sent) => {
                    if !is_same(&sent, part) {
                        self.write_part(place, Some(&sent), part);
                    }
                    self.sent.parts[place] = part.clone();
                }
                None => {
                    self.end_text();
                    self.write_part(place, None, part);
                    self.sent.parts.push(part.clone());
                }
            }
        }
    }

    fn end_text(&mut self) {
        if let Some(Part::Text(kind, _)) = self.sent.parts.last().map(Arc::as_ref) {
            let id = (self.sent.parts.len() - 1).to_string();
            self.write(json!({ "type": format!("{}-end", kind.name()), "id": id }));
        }
    }

    fn write_part(&mut self, place: usize, sent: Option<&Part>, part: &Part) {
        match (sent, part) {
            (_, Part::Text(kind, text)) => {
                let (kind, id) = (kind.name(), place.to_string());
                let mut delta = text.as_str();
                match sent {
                    Some(Part::Text(_, earlier)) => delta = &text[earlier.len()..],
                    _ => self.write(json!({ "type": format!("{kind}-start"), "id": id })),
                }
                self.write(json!({ "type": format!("{kind}-delta"), "id": id, "delta": delta }));
            }
            (Some(Part::Tool(sent)), Part::Tool(tool)) => self.write_tool(Some(sent), tool),
            (_, Part::Tool(tool)) => self.write_tool(None, tool),
            (_, other) => self.write(other.to_json()),
        }
    }

    fn write_tool(&mut self, sent: Option<&Tool>, tool: &Tool) {
        let mut write = |mut chunk: Value| {
            chunk["toolCallId"] = tool.id.as_str().into();
            self.write(chunk);
        };
        let opening =
            |kind: &str| json!({ "type": kind, "toolName": tool.name, "providerExecuted": tool.is_on_server() });
        if let ToolState::Streaming(json) = &tool.state {
            let mut delta = json.as_str();
            match sent.map(|sent| &sent.state) {
                Some(ToolState::Streaming(earlier)) => delta = &json[earlier.len()..],
                _ => write(opening("tool-input-start")),
            }
            return write(json!({ "type": "tool-input-delta", "inputTextDelta": delta }));
        }
        let has_input = sent.is_some_and(|sent| !matches!(sent.state, ToolState::Streaming(_)));
        if !has_input || !matches!(tool.state, ToolState::Progress(_)) {
            let mut chunk = opening("tool-input-available");
            chunk["input"] = tool.input.clone();
            write(chunk);
        }
        match &tool.state {
            ToolState::Streaming(_) | ToolState::Running | ToolState::External => {}
            ToolState::Progress(progress) => write(
                json!({ "type": "tool-output-available", "output": { "progress": progress }, "preliminary": true }),
            ),
            ToolState::Asking(id) => write(json!({ "type": "tool-approval-request", "approvalId": id })),
            ToolState::Output(output) => write(json!({ "type": "tool-output-available", "output": output })),
            ToolState::Error(text) => write(json!({ "type": "tool-output-error", "errorText": text })),
            ToolState::Denied => {
                write(json!({ "type": "tool-approval-request", "approvalId": tool.denial_id() }));
                write(json!({ "type": "tool-approval-response", "approvalId": tool.denial_id(), "approved": false }));
                write(json!({ "type": "tool-output-denied" }));
            }
        }
    }

    fn write(&mut self, chunk: Value) {
        // Writing to a string cannot fail.
        let _ = write!(self.events, "data: {chunk}\n\n");
    }
}

fn is_same(sent: &Arc<Part>, part: &Arc<Part>) -> bool {
    Arc::ptr_eq(sent, part) || sent == part
}

fn can_grow(sent: &[Arc<Part>], parts: &[Arc<Part>]) -> bool {
    let can_become = |place: usize| match (&*sent[place], &*parts[place]) {
        (Part::Text(old_kind, old), Part::Text(kind, new)) => {
            old_kind == kind && place + 1 == sent.len() && new.starts_with(old)
        }
        (Part::Tool(old), Part::Tool(new)) if old.id == new.id => match (&old.state, &new.state) {
            (ToolState::Streaming(old), ToolState::Streaming(new)) => new.starts_with(old),
            (ToolState::Streaming(_) | ToolState::Running | ToolState::Progress(_), _) => true,
            _ => false,
        },
        _ => false,
    };
    sent.len() <= parts.len() && (0..sent.len()).all(|place| is_same(&sent[place], &parts[place]) || can_become(place))
}
