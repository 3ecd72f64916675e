//! Puts a reply together from the events of a stream.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::message::BlockRef;
use crate::util::json::{is_blank, members, object_at, type_of};

#[derive(Default)]
pub(crate) struct Assembler {
    message: Option<Value>,
    blocks: BTreeMap<u64, Block>,
}

struct Block {
    value: Value,
    /// The pieces of a call's input so far.
    input_json: String,
    is_closed: bool,
}

pub(crate) fn is_last_event(event: &Value) -> bool {
    type_of(event) == "message_stop"
}

/// Whether an event of this name is part of the reply, so that its data must be JSON.
pub(crate) fn is_known_event(name: &str) -> bool {
    name.starts_with("message") || name.starts_with("content_block") || name == "error"
}

impl Assembler {
    /// Takes one event in. Events and deltas that we do not know are skipped.
    pub(crate) fn apply(&mut self, mut event: Value, on_text: &dyn Fn(&str)) -> Result<(), String> {
        let kind = type_of(&event).to_owned();
        let out_of_place = || format!("the stream has a `{kind}` event that is malformed or out of order");
        let index = event["index"].as_u64();
        match kind.as_str() {
            "message_start" => {
                let mut message = event["message"].take();
                if !message.is_object() {
                    return Err(out_of_place());
                }
                self.blocks.clear();
                // A reply that the server did not have to generate comes whole.
                if let Value::Array(blocks) = message["content"].take() {
                    for (index, value) in (0..).zip(blocks) {
                        self.blocks.insert(index, Block { value, input_json: String::new(), is_closed: true });
                    }
                }
                self.message = Some(message);
            }
            "content_block_start" => {
                let (Some(index), value @ Value::Object(_)) = (index, event["content_block"].take()) else {
                    return Err(out_of_place());
                };
                if let Some(text) = BlockRef(&value).text()
                    && !text.is_empty()
                {
                    on_text(text);
                }
                self.blocks.insert(index, Block { value, input_json: String::new(), is_closed: false });
            }
            "content_block_delta" => {
                let block = index.and_then(|index| self.blocks.get_mut(&index)).filter(|block| block.value.is_object());
                block.ok_or_else(out_of_place)?.apply(&event["delta"], on_text);
            }
            "content_block_stop" => {
                let index = index.ok_or_else(out_of_place)?;
                if event["incomplete"] == true {
                    self.blocks.remove(&index);
                } else if let Some(block) = self.blocks.get_mut(&index) {
                    block.is_closed = true;
                }
            }
            "message_delta" => {
                let message = self.message.as_mut().ok_or_else(out_of_place)?;
                overwrite(message, &event["delta"], &[]);
                overwrite(message, &event, &["type", "delta", "usage"]);
                overwrite(object_at(message, "usage"), &event["usage"], &[]);
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Value, String> {
        let mut message = self.message.ok_or("the stream has no `message_start` event")?;
        let is_cut_off = |block: &Block| type_of(&block.value) == "tool_use" && !block.is_closed;
        if message["stop_reason"] == "tool_use" && self.blocks.values().any(is_cut_off) {
            return Err("the stream stopped for `tool_use` inside a call, which may be cut off; try again".into());
        }
        message["content"] = self.blocks.into_values().map(Block::finish).collect();
        Ok(message)
    }
}

impl Block {
    fn apply(&mut self, delta: &Value, on_text: &dyn Fn(&str)) {
        let piece = |key: &str| delta[key].as_str().unwrap_or_default();
        match type_of(delta) {
            "text_delta" => {
                self.append("text", piece("text"));
                on_text(piece("text"));
            }
            "thinking_delta" => self.append("thinking", piece("thinking")),
            "input_json_delta" => self.input_json.push_str(piece("partial_json")),
            "signature_delta" | "compaction_delta" => overwrite(&mut self.value, delta, &["type"]),
            "citations_delta" => match &mut self.value["citations"] {
                Value::Array(citations) => citations.push(delta["citation"].clone()),
                other => *other = json!([delta["citation"]]),
            },
            _ => {}
        }
    }

    fn append(&mut self, key: &str, piece: &str) {
        match &mut self.value[key] {
            Value::String(text) => text.push_str(piece),
            other => *other = piece.into(),
        }
    }

    fn finish(mut self) -> Value {
        if !is_blank(&self.input_json) {
            // Input that is not JSON stays a string, which no schema accepts, so the tool does not run.
            self.value["input"] = serde_json::from_str(&self.input_json).unwrap_or(Value::String(self.input_json));
        } else if type_of(&self.value).ends_with("tool_use") && self.value["input"].is_null() {
            self.value["input"] = json!({});
        }
        self.value
    }
}

/// Copies the fields of `update` that are not null into the object `target`.
fn overwrite(target: &mut Value, update: &Value, except: &[&str]) {
    for (key, value) in members(update).filter(|(key, value)| !value.is_null() && !except.contains(&key.as_str())) {
        target[key] = value.clone();
    }
}
