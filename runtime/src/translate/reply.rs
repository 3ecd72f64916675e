//! Puts Claude's reply together from what another API has said.

use std::sync::Arc;

use serde_json::{Value, json};
use toolwright_core::internal::util::{field, is_blank};
use toolwright_core::internal::wire::{is_lossy, text_block};

use super::tools::Tools;
use crate::wire::anthropic::lossy::keep_written_input;
use crate::wire::anthropic::mend::valid_id;
use crate::wire::anthropic::reasoning::OPAQUE;

/// What a decoder knows of the request.
pub(crate) struct Asked {
    /// The API's name in a transcript.
    pub(super) api: &'static str,
    pub(super) origin: u64,
    pub(super) tools: Arc<Tools>,
    /// Differs between the replies of one chat, for the ids that we must make up.
    pub(super) number: usize,
}

pub(super) enum Ending {
    /// By itself, with or without calls.
    Done,
    MaxTokens,
    WindowFull,
    Refused {
        category: String,
        explanation: Option<String>,
    },
    MalformedCall,
    /// The server's own word.
    Other(String),
}

/// Counts as another API gives them: `input` includes what the cache has read and written.
pub(super) struct Counts {
    pub(super) input: u64,
    pub(super) cache_read: u64,
    pub(super) cache_write: u64,
    pub(super) output: u64,
}

impl Counts {
    pub(super) fn into_usage(self) -> Value {
        // OpenRouter counts a token twice if one request both writes it to Gemini's cache and reads it.
        let unread = self.input.saturating_sub(self.cache_read);
        json!({
            "input_tokens": unread.saturating_sub(self.cache_write),
            "cache_read_input_tokens": self.cache_read,
            "cache_creation_input_tokens": self.cache_write.min(unread),
            "output_tokens": self.output,
        })
    }
}

/// At most what no sum of counts overflows with.
pub(super) fn count(holder: &Value, key: &str) -> u64 {
    field(holder, key).as_u64().unwrap_or_default().min(u32::MAX.into())
}

pub(super) fn text_at<'a>(holder: &'a Value, key: &str) -> &'a str {
    field(holder, key).as_str().unwrap_or_default()
}

impl Asked {
    /// The id of the reply's call at this place, for a server that has given none.
    pub(super) fn id_or_own(&self, id: &str, place: usize) -> String {
        if id.is_empty() { format!("call_{}_{place}", self.number) } else { id.to_owned() }
    }

    pub(super) fn own_name<'a>(&'a self, sent: &'a str) -> &'a str {
        self.tools.get(sent).map_or(sent, |(name, _)| name)
    }
}

pub(super) struct ReplyBuilder<'a> {
    asked: &'a Asked,
    content: Vec<Value>,
    /// The inputs that parsing has changed, by their place in `content`.
    written: Vec<(usize, String)>,
    odd_ids: Vec<String>,
    calls: usize,
    /// What a person can read of the reasoning.
    pub(super) thinking: String,
    /// What the API needs back; `null` for nothing.
    pub(super) item: Value,
}

impl<'a> ReplyBuilder<'a> {
    pub(super) fn new(asked: &'a Asked) -> Self {
        let (content, written, odd_ids) = (Vec::new(), Vec::new(), Vec::new());
        Self { asked, content, written, odd_ids, calls: 0, thinking: String::new(), item: Value::Null }
    }

    /// Returns whether it has become a block, which a blank text cannot.
    pub(super) fn add_text(&mut self, text: &str) -> bool {
        if !is_blank(text) {
            self.content.push(text_block(text.to_owned()));
        }
        !is_blank(text)
    }

    /// `arguments` is an object, or JSON in a string. Text that is no JSON stays text, and the checker says what is wrong.
    pub(super) fn add_call(&mut self, id: &str, name: &str, arguments: &Value) {
        let mut input = match arguments {
            Value::Null => json!({}),
            Value::String(text) if is_blank(text) => json!({}),
            Value::String(text) => text.parse().unwrap_or_else(|_| arguments.clone()),
            _ => arguments.clone(),
        };
        if let Some(text) = arguments.as_str().filter(|text| is_lossy(text)) {
            self.written.push((self.content.len(), text.to_owned()));
        }
        if let Some(restore) = self.asked.tools.get(name).and_then(|(_, declared)| declared.restore.as_ref()) {
            restore(&mut input);
        }
        let id = self.asked.id_or_own(id, self.calls);
        if valid_id(&id) != id {
            self.odd_ids.push(id.clone());
        }
        let mut call = json!({ "type": "tool_use", "id": id, "name": self.asked.own_name(name) });
        call["input"] = input;
        self.content.push(call);
        self.calls += 1;
    }

    pub(super) fn finish(mut self, ending: Ending, id: &Value, model: &Value, usage: Value) -> Value {
        let blocks_before = self.add_reasoning();
        let mut reply = json!({ "id": id, "type": "message", "role": "assistant", "model": model });
        reply["content"] = self.content.into();
        reply["stop_reason"] = match ending {
            Ending::Done if self.calls > 0 => "tool_use".into(),
            Ending::Done => "end_turn".into(),
            Ending::MaxTokens => "max_tokens".into(),
            Ending::WindowFull => "model_context_window_exceeded".into(),
            Ending::MalformedCall => "schema_enforcement_failed".into(),
            Ending::Other(word) => word.into(),
            Ending::Refused { category, explanation } => {
                reply["stop_details"] = json!({ "type": "refusal", "category": category, "explanation": explanation });
                "refusal".into()
            }
        };
        reply["usage"] = usage;
        for (place, text) in &self.written {
            keep_written_input(&mut reply, blocks_before + place, text);
        }
        reply
    }

    /// A reply with calls always gets the block, which shows whose they are. It comes first only if it has something to
    /// read. Returns how many blocks it has put before the others.
    fn add_reasoning(&mut self) -> usize {
        if self.item.is_null() && self.thinking.is_empty() && self.calls == 0 {
            return 0;
        }
        let mut block =
            json!({ "type": OPAQUE, "api": self.asked.api, "origin": format!("{:016x}", self.asked.origin) });
        block["item"] = self.item.take();
        if !self.odd_ids.is_empty() {
            block["ids"] = std::mem::take(&mut self.odd_ids).into();
        }
        if self.thinking.is_empty() {
            self.content.push(block);
            return 0;
        }
        block["thinking"] = std::mem::take(&mut self.thinking).into();
        self.content.insert(0, block);
        1
    }
}
