//! A conversation as UI messages. The history and every stream come from here, so they cannot disagree.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use toolwright::{CallEntry, CallStatus, Conversation, Entry, Failure, ToolResult, Toolbox};

use crate::ids::{Exchange, approval_id, exchanges};
use crate::part::{Message, Part, TextKind, Tool, ToolState};

const MAX_OUTPUT_BYTES: usize = 100_000;
const TOOL_FAILED: &str = "The tool has failed.";
const NOT_RUN: &str = "The call did not run.";
const INTERRUPTED: &str = "The call was interrupted, and its effect is unknown.";

#[derive(Clone)]
pub(crate) struct Presenter {
    /// The chat's id in the store.
    pub(crate) chat: String,
    pub(crate) toolbox: Toolbox,
    pub(crate) shows_errors: bool,
    /// Whether the conversations are copies from a run of this process.
    pub(crate) is_live: bool,
    /// In such a copy a running call reads as interrupted. Only these really were, before the run.
    pub(crate) interrupted: HashSet<String>,
}

/// The number of the exchange that a run would go on with.
pub(crate) fn current(conversation: &Conversation) -> usize {
    exchanges(conversation).iter().rposition(|exchange| !exchange.is_queued).unwrap_or(0)
}

impl Presenter {
    pub(crate) fn history(&self, conversation: &Conversation) -> Value {
        let mut messages = Vec::new();
        for exchange in exchanges(conversation) {
            let question = self.message(exchange.question_id(), &exchange.question);
            if !question.parts.is_empty() {
                let mut json = question.to_json("user");
                if exchange.is_queued && conversation.paused().is_some() {
                    json["metadata"] = json!({ "queued": true });
                }
                messages.push(json);
            }
            let answer = self.answer(&exchange);
            if !answer.parts.is_empty() {
                messages.push(answer.to_json("assistant"));
            }
        }
        messages.into()
    }

    /// The assistant's messages from exchange `first` on. The last is the one that a run adds to, and may be empty.
    pub(crate) fn answers(&self, conversation: &Conversation, first: usize) -> Vec<Message> {
        let mut all = exchanges(conversation);
        // A run takes up the queued messages as soon as its calls have ended.
        let is_running = |entry: &Entry<'_>| matches!(entry, Entry::Call(call) if self.is_running(*call));
        let has_calls =
            conversation.paused().is_some() || all.iter().flat_map(|exchange| &exchange.answer).any(is_running);
        if !self.is_live || has_calls {
            all.retain(|exchange| !exchange.is_queued);
        }
        let last = all.len() - 1;
        let is_shown = |exchange: &&Exchange<'_>| exchange.number == last || !exchange.answer.is_empty();
        all[first.min(last)..].iter().filter(is_shown).map(|exchange| self.answer(exchange)).collect()
    }

    fn is_running(&self, call: CallEntry<'_>) -> bool {
        self.is_live && call.status() == CallStatus::Interrupted && !self.interrupted.contains(call.id())
    }

    fn answer(&self, exchange: &Exchange<'_>) -> Message {
        self.message(exchange.answer_id(), &exchange.answer)
    }

    fn message(&self, id: String, entries: &[Entry<'_>]) -> Message {
        let mut message = Message { id, parts: Vec::new() };
        let is_asking = entries.iter().any(|entry| matches!(entry, Entry::Call(call) if call.pending().is_some()));
        // The first part of the reply in hand.
        let (mut reply, mut start) = (None, 0);
        for entry in entries {
            if reply.replace(entry.message()) != Some(entry.message()) {
                start = message.parts.len();
            }
            match *entry {
                Entry::User { text, .. } | Entry::Text { text, .. } => message.add_text(start, TextKind::Text, text),
                Entry::Thinking { text, .. } => message.add_text(start, TextKind::Reasoning, text),
                Entry::File { media_type, data, url, title, .. } => {
                    if let Some(file) = file(media_type, data, url, title) {
                        message.add(file);
                    }
                }
                Entry::Call(call) => self.add_call(&mut message, call, is_asking),
                _ => {}
            }
        }
        message
    }

    fn add_call(&self, message: &mut Message, call: CallEntry<'_>, is_asking: bool) {
        let result = call.result();
        let state = self.state(call, result.as_ref());
        let tool = Tool { id: call.id().to_owned(), name: call.name().to_owned(), input: call.input().clone(), state };
        let is_held_up = call.status() == CallStatus::Waiting && (is_asking || !self.is_live);
        message.add(if is_held_up { Part::Waiting(tool) } else { Part::Tool(tool) });

        for block in result.iter().flat_map(ToolResult::content) {
            let (source, usual) =
                (&block["source"], if block["type"] == "image" { "image/*" } else { "application/pdf" });
            let media_type = source["media_type"].as_str().unwrap_or(usual);
            if let Some(file) =
                file(media_type, source["data"].as_str(), source["url"].as_str(), block["title"].as_str())
            {
                message.add(file);
            }
        }
    }

    fn state(&self, call: CallEntry<'_>, result: Option<&ToolResult>) -> ToolState {
        if let Some(pending) = call.pending() {
            return match pending.is_external(&self.toolbox) {
                false => ToolState::Asking(approval_id(&self.chat, pending)),
                // The browser runs it each time that it is sent, so it is sent once, as the stream ends.
                true if self.is_live => ToolState::Running,
                true => ToolState::External,
            };
        }
        let text = call.output().unwrap_or_default();
        match call.status() {
            CallStatus::Succeeded => ToolState::Output(output(&text)),
            CallStatus::Denied => ToolState::Denied,
            CallStatus::Failed if self.shows_errors && !text.is_empty() => ToolState::Error(capped(&text)),
            CallStatus::Failed if result.and_then(ToolResult::failure) == Some(Failure::Unavailable) => {
                ToolState::Error(NOT_RUN.to_owned())
            }
            CallStatus::Failed => ToolState::Error(TOOL_FAILED.to_owned()),
            CallStatus::Interrupted if !self.is_running(call) => ToolState::Error(INTERRUPTED.to_owned()),
            _ => ToolState::Running,
        }
    }
}

fn output(text: &str) -> Value {
    if text.len() <= MAX_OUTPUT_BYTES
        && text.starts_with(['{', '['])
        && let Ok(json) = text.parse()
    {
        return json;
    }
    capped(text).into()
}

fn capped(text: &str) -> String {
    if text.len() <= MAX_OUTPUT_BYTES {
        return text.to_owned();
    }
    let end = (0..=MAX_OUTPUT_BYTES).rfind(|end| text.is_char_boundary(*end)).unwrap_or(0);
    format!("{}…", &text[..end])
}

fn file(media_type: &str, data: Option<&str>, url: Option<&str>, title: Option<&str>) -> Option<Part> {
    let url = match data {
        Some(text) if media_type == "text/plain" => {
            format!("data:text/plain;charset=utf-8;base64,{}", BASE64_STANDARD.encode(text))
        }
        Some(base64) => format!("data:{media_type};base64,{base64}"),
        // A page may make a link of it.
        None => url.filter(|url| url.starts_with("https://") || url.starts_with("http://"))?.to_owned(),
    };
    Some(Part::File { media_type: media_type.to_owned(), url, name: title.map(str::to_owned) })
}
