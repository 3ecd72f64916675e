//! Reads a reply of Chat Completions. A whole message is read as a stream of one piece.

use std::ops::ControlFlow;

use serde_json::{Value, json};
use toolwright_core::internal::util::{elements, field, members, type_of};

use super::text_calls;
use super::think_tags::ThinkTags;
use crate::translate::reply::{Asked, Counts, Ending, ReplyBuilder, count, text_at};
use crate::wire::anthropic::piece::Piece;
use crate::wire::decoder::{Decoder, Emit, Fault};

const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

pub(super) struct ChatDecoder {
    asked: Asked,
    /// Then no text is passed on before the end, since any of it may turn out to be a call.
    reads_calls_in_text: bool,
    said: Said,
}

#[derive(Default)]
struct Said {
    id: Value,
    model: Value,
    usage: Value,
    has_choice: bool,
    has_begun: bool,
    /// Groq takes no reasoning back, whatever address it has.
    is_groqs: bool,
    tags: ThinkTags,
    text: String,
    refusal: String,
    thinking: String,
    /// Where the reasoning came, if as plain text.
    field: Option<&'static str>,
    details: Vec<Value>,
    /// Mistral's parts of reasoning.
    parts: Vec<Value>,
    extra_content: Value,
    calls: Vec<OpenCall>,
    finish_reason: Option<String>,
}

#[derive(Default)]
struct OpenCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Value,
}

impl ChatDecoder {
    pub(super) fn new(asked: Asked, reads_calls_in_text: bool) -> Self {
        Self { asked, reads_calls_in_text, said: Said::default() }
    }

    fn read(&mut self, chunk: &Value, is_whole: bool, emit: Emit<'_>) -> Result<(), Fault> {
        // Mistral's, and older vLLM's.
        if text_at(chunk, "object") == "error" {
            return Err(Fault::Api(json!({ "error": chunk })));
        }
        let said = &mut self.said;
        for (own, key) in [(&mut said.id, "id"), (&mut said.model, "model")] {
            if !text_at(chunk, key).is_empty() {
                *own = chunk[key].clone();
            }
        }
        said.is_groqs |= chunk.get("x_groq").is_some();
        if let Some(usage) =
            [field(chunk, "usage"), field(field(chunk, "x_groq"), "usage")].into_iter().find(|usage| usage.is_object())
        {
            said.usage = usage.clone();
        }
        let choice = elements(field(chunk, "choices")).iter().find(|choice| count(choice, "index") == 0);
        if let Some(holder) =
            [Some(chunk), choice].into_iter().flatten().find(|holder| !field(holder, "error").is_null())
        {
            return Err(Fault::Api(json!({ "error": holder["error"] })));
        }
        let Some(choice) = choice else { return Ok(()) };
        said.has_choice = true;
        if !text_at(choice, "finish_reason").is_empty() {
            said.finish_reason.get_or_insert_with(|| text_at(choice, "finish_reason").to_owned());
        }
        let message = field(choice, if is_whole { "message" } else { "delta" });
        self.read_reasoning(message, is_whole, emit);
        self.read_content(field(message, "content"), is_whole, emit);
        self.said.refusal += text_at(message, "refusal");
        for call in elements(field(message, "tool_calls")) {
            self.read_call(call, is_whole, emit);
        }
        Ok(())
    }

    fn read_reasoning(&mut self, message: &Value, is_whole: bool, emit: Emit<'_>) {
        let said = &mut self.said;
        let details = elements(field(message, "reasoning_details"));
        // A server may send the same text under both names, and again in the details.
        let mut shown = String::new();
        if let Some(key) = REASONING_FIELDS.into_iter().find(|key| !text_at(message, key).is_empty()) {
            said.field = Some(key);
            shown += text_at(message, key);
        } else {
            shown.extend(details.iter().flat_map(|detail| [text_at(detail, "text"), text_at(detail, "summary")]));
        }
        emit(Piece::Thinking(&shown));
        said.thinking += &shown;
        for detail in details {
            match said.details.last_mut() {
                Some(last) if !is_whole && goes_on(last, detail) => join_detail(last, detail),
                _ => said.details.push(detail.clone()),
            }
        }
        if field(message, "extra_content").is_object() {
            said.extra_content = message["extra_content"].clone();
        }
    }

    fn read_content(&mut self, content: &Value, is_whole: bool, emit: Emit<'_>) {
        self.read_text(Some(content.as_str().unwrap_or_default()), emit);
        for part in elements(content) {
            if type_of(part) != "thinking" {
                self.read_text(Some(text_at(part, "text")), emit);
                continue;
            }
            let thinking: String =
                elements(field(part, "thinking")).iter().map(|inner| text_at(inner, "text")).collect();
            emit(Piece::Thinking(&thinking));
            self.said.thinking += &thinking;
            match self.said.parts.last_mut().and_then(|last| last.pointer_mut("/thinking/0/text")) {
                Some(Value::String(earlier)) if !is_whole => *earlier += &thinking,
                _ if is_whole || !thinking.is_empty() => self.said.parts.push(part.clone()),
                _ => {}
            }
        }
    }

    /// `None` is the end of the text.
    fn read_text(&mut self, piece: Option<&str>, emit: Emit<'_>) {
        let Said { tags, text, thinking, has_begun, .. } = &mut self.said;
        let mut take = |piece: Piece<'_>| match piece {
            Piece::Text(more) if self.reads_calls_in_text => *text += more,
            Piece::Text(more) => {
                *text += more;
                *has_begun = true;
                emit(piece);
            }
            Piece::Thinking(more) => {
                *thinking += more;
                emit(piece);
            }
            _ => {}
        };
        match piece {
            Some(piece) => tags.push(piece, &mut take),
            None => tags.finish(&mut take),
        }
    }

    fn read_call(&mut self, piece: &Value, is_whole: bool, emit: Emit<'_>) {
        let (index, id, function) = (field(piece, "index").as_u64(), text_at(piece, "id"), field(piece, "function"));
        let (name, calls) = (text_at(function, "name"), &mut self.said.calls);
        // Some servers send whole calls that all have the same index, or none. So a named piece starts another call if its
        // id is new or, without an id, if the open call's arguments are whole.
        let is_another = |open: &OpenCall| match id {
            "" => !name.is_empty() && open.arguments.parse::<Value>().is_ok(),
            _ => !open.id.is_empty() && open.id != id && !name.is_empty(),
        };
        let place = match calls.iter().rposition(|open| index.is_none() || open.index == index) {
            Some(place) if !is_whole && !is_another(&calls[place]) => place,
            _ => {
                calls.push(OpenCall { index, ..OpenCall::default() });
                calls.len() - 1
            }
        };
        let call = &mut calls[place];
        for (own, sent) in [(&mut call.id, id), (&mut call.name, name)] {
            if own.is_empty() {
                *own += sent;
            }
        }
        if field(piece, "extra_content").is_object() {
            call.extra_content = piece["extra_content"].clone();
        }
        let json = match field(function, "arguments") {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        call.arguments += &json;
        self.said.has_begun = true;
        emit(Piece::Input {
            id: &self.asked.id_or_own(&call.id, place),
            name: self.asked.own_name(&call.name),
            json: &json,
        });
    }

    fn ending(&self) -> Result<Ending, Fault> {
        let said = &self.said;
        let refused = |category: &str, explanation: Option<String>| Ending::Refused {
            category: category.to_owned(),
            explanation,
        };
        Ok(match said.finish_reason.as_deref().unwrap_or("stop") {
            _ if !said.has_choice => {
                return Err(Fault::Unreadable(
                    "the reply has no `choices`; check the base URL, and that it speaks Chat Completions".into(),
                ));
            }
            _ if !said.refusal.is_empty() => refused("refusal", Some(said.refusal.clone())),
            word @ ("content_filter" | "sensitive") => refused(word, None),
            "length" | "max_tokens" => Ending::MaxTokens,
            "model_length" | "model_context_window_exceeded" => Ending::WindowFull,
            "stop" | "tool_calls" | "function_call" | "tool_use" | "end_turn" | "stop_sequence" | "eos"
            | "eos_token" => Ending::Done,
            word if word.contains("error") || matches!(word, "abort" | "insufficient_system_resource") => {
                return Err(Fault::Api(json!({ "error": { "message": format!("the reply ended with `{word}`") } })));
            }
            word => Ending::Other(word.to_owned()),
        })
    }

    /// What `Chat` sends back.
    fn item(&self) -> Value {
        let (said, mut item) = (&self.said, Value::Null);
        match said.field {
            _ if !said.details.is_empty() => item["reasoning_details"] = said.details.clone().into(),
            Some(field) if !said.is_groqs => item["field"] = field.into(),
            _ => {}
        }
        if !said.parts.is_empty() {
            item["content"] = said.parts.clone().into();
        }
        if said.extra_content.is_object() {
            item["extra_content"] = said.extra_content.clone();
        }
        if said.calls.iter().any(|call| call.extra_content.is_object()) {
            item["calls"] = said.calls.iter().map(|call| call.extra_content.clone()).collect();
        }
        item
    }
}

impl Decoder for ChatDecoder {
    fn read_whole(&mut self, reply: Value, _: &str) -> Result<Value, Fault> {
        self.read(&reply, true, &|_| {})?;
        self.finish(&|_| {})
    }

    /// The usage comes after the reason for the end.
    fn read_event(&mut self, event: Value, _: &str, emit: Emit<'_>) -> Result<ControlFlow<()>, Fault> {
        self.read(&event, false, emit).map(ControlFlow::Continue)
    }

    fn finish(&mut self, emit: Emit<'_>) -> Result<Value, Fault> {
        self.read_text(None, emit);
        let ending = self.ending()?;
        // A tag that a whole answer never closes was part of its text.
        if self.said.tags.is_open() && matches!(ending, Ending::Done) && self.said.calls.is_empty() {
            self.said.text = format!("<think>{}", std::mem::take(&mut self.said.thinking));
            if !self.reads_calls_in_text {
                emit(Piece::Text(&self.said.text));
            }
        }
        let said = &self.said;
        let may_hold_calls = self.reads_calls_in_text && said.calls.is_empty() && matches!(ending, Ending::Done);
        let found = if may_hold_calls { text_calls::find(&said.text, &self.asked.tools) } else { None };
        let (text, calls_in_text) = found.unwrap_or((&said.text, Vec::new()));
        if self.reads_calls_in_text && !text.is_empty() {
            emit(Piece::Text(text));
        }
        let mut reply = ReplyBuilder::new(&self.asked);
        (reply.thinking, reply.item) = (said.thinking.clone(), self.item());
        reply.add_text(text);
        for call in &said.calls {
            reply.add_call(&call.id, &call.name, &call.arguments.as_str().into());
        }
        for (name, arguments) in &calls_in_text {
            reply.add_call("", name, arguments);
        }
        Ok(reply.finish(ending, &said.id, &said.model, self.usage()))
    }

    /// Snowflake gives no reason for the end.
    fn is_complete(&self, has_end_mark: bool) -> bool {
        has_end_mark || self.said.finish_reason.is_some()
    }

    fn has_begun(&self) -> bool {
        self.said.has_begun
    }

    fn usage(&self) -> Value {
        let usage = &self.said.usage;
        if !usage.is_object() {
            return Value::Null;
        }
        let details = field(usage, "prompt_tokens_details");
        let elsewhere = ["prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens"].map(|key| count(usage, key));
        let counts = Counts {
            input: count(usage, "prompt_tokens"),
            cache_read: elsewhere.into_iter().fold(count(details, "cached_tokens"), u64::max),
            cache_write: count(details, "cache_write_tokens"),
            output: count(usage, "completion_tokens"),
        };
        counts.into_usage()
    }
}

/// Encrypted reasoning comes whole, and a signature ends a text.
fn goes_on(last: &Value, next: &Value) -> bool {
    type_of(last) == type_of(next)
        && field(last, "index") == field(next, "index")
        && last.is_object()
        && last.get("data").is_none()
        && text_at(last, "signature").is_empty()
}

fn join_detail(detail: &mut Value, next: &Value) {
    for (key, value) in members(next).filter(|(_, value)| !value.is_null()) {
        match (&mut detail[key], value) {
            (Value::String(text), Value::String(more)) if key == "text" || key == "summary" => *text += more,
            (own, _) => *own = value.clone(),
        }
    }
}
