//! Puts a reply together from the events of a stream.

use std::collections::HashMap;

use serde_json::{Value, json};
use toolwright_core::internal::util::{is_blank, members, object_at, type_of};
use toolwright_core::internal::wire::{BlockRef, Kind, is_lossy};

use super::lossy::{keep_written_input, lossy_inputs};
use super::piece::Piece;

#[derive(Default)]
pub(crate) struct Assembler {
    message: Option<Value>,
    /// In the order that they began. One that the server withdrew is `None`.
    blocks: Vec<Option<OpenBlock>>,
    /// Where in `blocks` each `index` points now. Some gateways give every block the same one, or none.
    places: HashMap<Option<u64>, usize>,
    has_begun: bool,
}

struct OpenBlock {
    value: Value,
    /// The pieces of a call's input so far.
    input_json: String,
    /// An input that came whole, as it was written, if parsing changed it.
    written_input: Option<String>,
    state: StreamState,
}

#[derive(PartialEq)]
enum StreamState {
    /// It came whole in `message_start`.
    Given,
    Open,
    Closed,
}

pub(crate) fn is_last_event(event: &Value) -> bool {
    type_of(event) == "message_stop"
}

/// Whether an event of this name is part of the reply, so that its data must be JSON.
pub(crate) fn is_known_event(name: &str) -> bool {
    name.starts_with("message_") || name.starts_with("content_block") || name == "error"
}

/// Some gateways name an event only on its `event:` line.
pub(crate) fn with_event_name(mut data: Value, name: &str) -> Value {
    if data.is_object() && type_of(&data).is_empty() {
        data["type"] = name.into();
    }
    data
}

impl Assembler {
    /// Takes one event in, which was parsed from `json`. Events and deltas that we do not know are skipped.
    pub(crate) fn apply(&mut self, mut event: Value, json: &str, on_piece: &dyn Fn(Piece<'_>)) -> Result<(), String> {
        let kind = type_of(&event).to_owned();
        let out_of_place = || format!("the stream has a `{kind}` event that is malformed or out of order");
        let index = event["index"].as_u64();
        match kind.as_str() {
            "message_start" => {
                let message @ Value::Object(_) = event["message"].take() else { return Err(out_of_place()) };
                self.start_message(message);
                self.keep_written_inputs(0, json);
            }
            "content_block_start" => {
                let value @ Value::Object(_) = event["content_block"].take() else { return Err(out_of_place()) };
                let text = BlockRef(&value).text().unwrap_or_default();
                if !text.is_empty() {
                    on_piece(Piece::Text(text));
                }
                if let Some(thinking) = value["thinking"].as_str().filter(|thinking| !thinking.is_empty()) {
                    on_piece(Piece::Thinking(thinking));
                }
                self.has_begun |= !text.is_empty() || BlockRef(&value).kind() == Kind::Call;
                self.start_block(index, value);
                self.keep_written_inputs(self.blocks.len() - 1, json);
            }
            "content_block_delta" => {
                self.has_begun |= event["delta"]["text"].as_str().is_some_and(|text| !text.is_empty());
                match self.block_at(index) {
                    Some(Some(block)) if block.value.is_object() => block.apply(&event["delta"], on_piece),
                    _ => return Err(out_of_place()),
                }
            }
            "content_block_stop" => {
                match self.block_at(index) {
                    Some(block) if event["incomplete"] == true => *block = None,
                    Some(Some(block)) => block.state = StreamState::Closed,
                    _ => {}
                }
                on_piece(Piece::BlockEnd);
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

    /// Whether any text or call has come.
    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(crate) fn has_stop_reason(&self) -> bool {
        self.message.as_ref().is_some_and(|message| message["stop_reason"].is_string())
    }

    /// The usage so far.
    pub(crate) fn usage(&self) -> &Value {
        self.message.as_ref().map_or(&Value::Null, |message| &message["usage"])
    }

    pub(crate) fn finish(self) -> Result<Value, String> {
        let mut message = self.message.ok_or("the stream has no `message_start` event")?;
        let is_cut_off =
            |block: &OpenBlock| BlockRef(&block.value).kind() == Kind::Call && block.state == StreamState::Open;
        // A runner may be told to run the calls of a reply that ends its turn, so those must be whole too.
        if let Some(reason @ ("tool_use" | "end_turn")) = message["stop_reason"].as_str()
            && self.blocks.iter().flatten().any(is_cut_off)
        {
            return Err(format!("the stream stopped for `{reason}` inside a call, which may be cut off; try again"));
        }
        for (index, block) in self.blocks.iter().flatten().enumerate() {
            if let Some(text) = block.lossy_input() {
                keep_written_input(&mut message, index, text);
            }
        }
        message["content"] = self.blocks.into_iter().flatten().map(OpenBlock::finish).collect();
        Ok(message)
    }

    fn start_message(&mut self, mut message: Value) {
        self.blocks.clear();
        self.places.clear();
        // A reply that the server did not have to generate comes whole.
        if let Value::Array(blocks) = message["content"].take() {
            for (index, value) in (0..).zip(blocks) {
                self.places.insert(Some(index), self.blocks.len());
                self.blocks.push(Some(OpenBlock {
                    value,
                    input_json: String::new(),
                    written_input: None,
                    state: StreamState::Given,
                }));
            }
        }
        self.message = Some(message);
    }

    fn start_block(&mut self, index: Option<u64>, value: Value) {
        // A block that is announced again starts over. Any other at a used index is a new one.
        let is_same = |block: &OpenBlock| match block.state {
            StreamState::Given => true,
            StreamState::Open => block.value["id"].is_string() && block.value["id"] == value["id"],
            StreamState::Closed => false,
        };
        if let Some(earlier) = self.block_at(index)
            && earlier.as_ref().is_some_and(is_same)
        {
            *earlier = None;
        }
        self.places.insert(index, self.blocks.len());
        self.blocks.push(Some(OpenBlock {
            value,
            input_json: String::new(),
            written_input: None,
            state: StreamState::Open,
        }));
    }

    /// `first` is the place of the first block that the event brought.
    fn keep_written_inputs(&mut self, first: usize, json: &str) {
        for (index, text) in lossy_inputs(json) {
            if let Some(Some(block)) = self.blocks.get_mut(first + index) {
                block.written_input = Some(text.to_owned());
            }
        }
    }

    fn block_at(&mut self, index: Option<u64>) -> Option<&mut Option<OpenBlock>> {
        self.blocks.get_mut(*self.places.get(&index)?)
    }
}

impl OpenBlock {
    fn apply(&mut self, delta: &Value, on_piece: &dyn Fn(Piece<'_>)) {
        let piece = |key: &str| delta[key].as_str().unwrap_or_default();
        match type_of(delta) {
            "text_delta" => {
                self.append("text", piece("text"));
                on_piece(Piece::Text(piece("text")));
            }
            "thinking_delta" => {
                self.append("thinking", piece("thinking"));
                on_piece(Piece::Thinking(piece("thinking")));
            }
            "input_json_delta" => {
                self.input_json.push_str(piece("partial_json"));
                let block = BlockRef(&self.value);
                let (id, name) = (block.id().unwrap_or_default(), block.name().unwrap_or_default());
                on_piece(Piece::Input { id, name, json: piece("partial_json") });
            }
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

    fn lossy_input(&self) -> Option<&str> {
        if is_blank(&self.input_json) {
            return self.written_input.as_deref();
        }
        if is_lossy(&self.input_json) { Some(&self.input_json) } else { None }
    }

    fn finish(mut self) -> Value {
        if !is_blank(&self.input_json) {
            // Input that is not JSON stays a string, for the checker to repair or refuse.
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
