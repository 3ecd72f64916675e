//! Reads a reply of the Responses API.

use std::collections::HashMap;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use toolwright_core::internal::util::{elements, field, type_of};

use crate::translate::reply::{Asked, Counts, Ending, ReplyBuilder, count, text_at};
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::rewrite::remove_key;
use crate::wire::decoder::{Decoder, Emit, Fault};

pub(super) struct ResponsesDecoder {
    asked: Asked,
    /// Whole, or from the stream's last event.
    response: Value,
    /// Those that the stream has finished.
    items: Vec<Value>,
    /// The id and the name of each call that has begun, by its place.
    calls: HashMap<u64, (String, String)>,
    /// What the stream has shown.
    text: String,
    has_begun: bool,
}

impl ResponsesDecoder {
    pub(super) fn new(asked: Asked) -> Self {
        Self {
            asked,
            response: Value::Null,
            items: Vec::new(),
            calls: HashMap::new(),
            text: String::new(),
            has_begun: false,
        }
    }

    fn ending(&self, items: &[Value]) -> Result<Ending, Fault> {
        let response = &self.response;
        let mut parts = items.iter().flat_map(|item| elements(field(item, "content")));
        if let Some(part) = parts.find(|part| type_of(part) == "refusal") {
            return Ok(Ending::Refused {
                category: "refusal".into(),
                explanation: Some(text_at(part, "refusal").to_owned()),
            });
        }
        let has_cut_call =
            items.iter().any(|item| type_of(item) == "function_call" && text_at(item, "status") == "incomplete");
        Ok(match (text_at(response, "status"), text_at(field(response, "incomplete_details"), "reason")) {
            _ if !field(response, "error").is_null() => return Err(Fault::Api(json!({ "error": response["error"] }))),
            ("failed", _) => return Err(Fault::Api(json!({ "error": { "message": "the response has failed" } }))),
            ("incomplete", "content_filter") => {
                Ending::Refused { category: "content_filter".into(), explanation: None }
            }
            ("incomplete", "max_output_tokens" | "") => Ending::MaxTokens,
            ("incomplete", reason) => Ending::Other(reason.to_owned()),
            ("cancelled", _) => {
                return Err(Fault::Unreadable("the server has cancelled the response; try again".into()));
            }
            (status @ ("queued" | "in_progress"), _) => {
                return Err(Fault::Unreadable(format!(
                    "the response is `{status}`; leave `background` out, or stream it"
                )));
            }
            _ if !field(response, "output").is_array() && items.is_empty() => {
                return Err(Fault::Unreadable(
                    "the reply has no `output`; for another server, try `chat_completions(true)`".into(),
                ));
            }
            _ if has_cut_call => Ending::MaxTokens,
            _ => Ending::Done,
        })
    }
}

impl Decoder for ResponsesDecoder {
    fn read_whole(&mut self, reply: Value, _: &str) -> Result<Value, Fault> {
        self.response = reply;
        self.finish(&|_| {})
    }

    fn read_event(&mut self, mut event: Value, _: &str, emit: Emit<'_>) -> Result<ControlFlow<()>, Fault> {
        let (place, delta, item) = (count(&event, "output_index"), text_at(&event, "delta"), field(&event, "item"));
        match type_of(&event).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" if !delta.is_empty() => {
                self.has_begun = true;
                self.text += delta;
                emit(Piece::Text(delta));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => emit(Piece::Thinking(delta)),
            "reasoning_summary_part.added" if count(&event, "summary_index") > 0 => emit(Piece::Thinking("\n\n")),
            "output_item.added" if type_of(item) == "function_call" => {
                let id = self.asked.id_or_own(text_at(item, "call_id"), self.calls.len());
                self.calls.insert(place, (id, self.asked.own_name(text_at(item, "name")).to_owned()));
            }
            "function_call_arguments.delta" => {
                if let Some((id, name)) = self.calls.get(&place) {
                    self.has_begun = true;
                    emit(Piece::Input { id, name, json: delta });
                }
            }
            "output_item.done" => {
                emit(Piece::BlockEnd);
                self.items.push(event["item"].take());
            }
            "completed" | "incomplete" | "failed" | "done" => {
                self.response = event["response"].take();
                return Ok(ControlFlow::Break(()));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self, _: Emit<'_>) -> Result<Value, Fault> {
        // Some servers leave the items out of the last event, and a resumed stream lacks the first.
        let listed = elements(field(&self.response, "output"));
        let mut items = if listed.len() > self.items.len() { listed.to_vec() } else { std::mem::take(&mut self.items) };
        if !self.text.is_empty() && !items.iter().any(|item| type_of(item) == "message") {
            items.push(json!({ "type": "message", "content": [{ "text": self.text }] }));
        }
        let (ending, mut reply) = (self.ending(&items)?, ReplyBuilder::new(&self.asked));
        let mut thoughts: Vec<String> = Vec::new();
        for item in &mut items {
            let texts =
                |key: &str| elements(field(item, key)).iter().map(|part| text_at(part, "text")).collect::<Vec<_>>();
            match type_of(item) {
                "message" if reply.add_text(&texts("content").concat()) => remove_key(item, "content"),
                "reasoning" => {
                    thoughts.extend([texts("summary"), texts("content")].concat().into_iter().map(str::to_owned))
                }
                "function_call" => {
                    reply.add_call(text_at(item, "call_id"), text_at(item, "name"), field(item, "arguments"));
                    ["call_id", "name", "arguments"].into_iter().for_each(|key| remove_key(item, key));
                }
                _ => {}
            }
        }
        reply.thinking = thoughts.join("\n\n");
        // A plain message needs nothing of its item.
        if items.iter().any(|item| type_of(item) != "message" || !field(item, "phase").is_null()) {
            reply.item = items.into();
        }
        Ok(reply.finish(ending, field(&self.response, "id"), field(&self.response, "model"), self.usage()))
    }

    fn needs_event(&self, name: &str) -> bool {
        name.starts_with("response.") || matches!(name, "message" | "error")
    }

    /// Only its last event ends it.
    fn is_complete(&self, _: bool) -> bool {
        false
    }

    fn has_begun(&self) -> bool {
        self.has_begun
    }

    fn usage(&self) -> Value {
        let usage = field(&self.response, "usage");
        if !usage.is_object() {
            return Value::Null;
        }
        let details = field(usage, "input_tokens_details");
        let counts = Counts {
            input: count(usage, "input_tokens"),
            cache_read: count(details, "cached_tokens"),
            cache_write: count(details, "cache_write_tokens"),
            output: count(usage, "output_tokens"),
        };
        counts.into_usage()
    }
}
