//! Reads a reply. A whole one is read as a stream of one event.

use std::ops::ControlFlow;

use serde_json::{Value, json};
use toolwright_core::internal::util::{elements, field};

use crate::translate::reply::{Asked, Counts, Ending, ReplyBuilder, count, text_at};
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::rewrite::remove_key;
use crate::wire::decoder::{Decoder, Emit, Fault};

/// Carries a long reply's parts from one request to the next.
pub(super) const EARLIER_PARTS: &str = "toolwright_earlier_parts";
const TOKEN: &str = "continuationToken";
const SIGNATURE: &str = "thoughtSignature";
const FILTERS: [&str; 7] =
    ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION"];

pub(super) struct GeminiDecoder {
    asked: Asked,
    /// Gemini has no switch for that, so the calls after the first are dropped.
    is_serial: bool,
    parts: Vec<Value>,
    calls: usize,
    id: Value,
    model: Value,
    usage: Value,
    /// The last that had a reason for its end, or else the last, without its content.
    candidate: Value,
    feedback: Value,
    has_begun: bool,
}

/// The request for the rest, if Gemini has only paused in a long reply.
pub(crate) fn continuation(body: &Value, reply: &Value) -> Option<Value> {
    let (token, parts) = (reply.get(TOKEN)?, reply.get(EARLIER_PARTS)?);
    let mut next = body.clone();
    (next[TOKEN], next[EARLIER_PARTS]) = (token.clone(), parts.clone());
    Some(next)
}

impl GeminiDecoder {
    pub(super) fn new(asked: Asked, is_serial: bool, parts: Vec<Value>) -> Self {
        let calls = parts.iter().filter(|part| part.get("functionCall").is_some()).count();
        let [id, model, usage, candidate, feedback] = Default::default();
        Self { asked, is_serial, parts, calls, id, model, usage, candidate, feedback, has_begun: false }
    }

    fn read(&mut self, response: &Value, emit: Emit<'_>) {
        // Each event has the usage so far.
        let kept = [
            ("responseId", &mut self.id),
            ("modelVersion", &mut self.model),
            ("usageMetadata", &mut self.usage),
            ("promptFeedback", &mut self.feedback),
        ];
        for (key, own) in kept {
            if let Some(value) = response.get(key).filter(|value| !value.is_null()) {
                *own = value.clone();
            }
        }
        let Some(candidate) = elements(field(response, "candidates")).first() else { return };
        for part in elements(field(field(candidate, "content"), "parts")).iter().filter(|part| part.is_object()) {
            self.add_part(part, emit);
        }
        if self.finish_reason().is_empty() {
            self.candidate = candidate.clone();
            remove_key(&mut self.candidate, "content");
        }
    }

    fn add_part(&mut self, part: &Value, emit: Emit<'_>) {
        if let Some(call) = part.get("functionCall") {
            if self.is_serial && self.calls > 0 {
                return;
            }
            let (id, name) =
                (self.asked.id_or_own(text_at(call, "id"), self.calls), self.asked.own_name(text_at(call, "name")));
            emit(Piece::Input { id: &id, name, json: &call.get("args").map_or("{}".into(), Value::to_string) });
            (self.calls, self.has_begun) = (self.calls + 1, true);
        }
        let Some(text) = field(part, "text").as_str() else { return self.parts.push(part.clone()) };
        if is_thought(part) {
            emit(Piece::Thinking(text));
        } else if !text.is_empty() {
            self.has_begun = true;
            emit(Piece::Text(text));
        }
        let is_signed = part.get(SIGNATURE).is_some();
        match self.parts.last_mut() {
            _ if text.is_empty() && is_signed => self.parts.push(part.clone()),
            _ if text.is_empty() => {}
            // The pieces of a stream are one part, which can have one signature.
            Some(last)
                if !text_at(last, "text").is_empty()
                    && is_thought(last) == is_thought(part)
                    && !(is_signed && last.get(SIGNATURE).is_some()) =>
            {
                if let Value::String(earlier) = &mut last["text"] {
                    *earlier += text;
                }
                if is_signed {
                    last[SIGNATURE] = part[SIGNATURE].clone();
                }
            }
            _ => self.parts.push(part.clone()),
        }
    }

    fn finish_reason(&self) -> &str {
        text_at(&self.candidate, "finishReason")
    }

    fn ending(&self) -> Result<Ending, Fault> {
        let refused = |reason: &str, words: &Value| Ending::Refused {
            category: reason.to_lowercase(),
            explanation: words.as_str().map(str::to_owned),
        };
        let (blocked, words) = (text_at(&self.feedback, "blockReason"), field(&self.candidate, "finishMessage"));
        let failed = |code: u16, reason: &str| {
            let message = format!("the reply ended with `{reason}`. {}", words.as_str().unwrap_or_default());
            Fault::Api(json!({ "error": { "code": code, "message": message } }))
        };
        Ok(match self.finish_reason() {
            _ if !blocked.is_empty() => refused(blocked, field(&self.feedback, "blockReasonMessage")),
            _ if self.candidate.is_null() => {
                return Err(Fault::Unreadable("the reply has no `candidates`; check the base URL".into()));
            }
            "STOP" | "" => Ending::Done,
            "MAX_TOKENS" => Ending::MaxTokens,
            // A whole call of a tool that was not offered. An error result answers it.
            "UNEXPECTED_TOOL_CALL" if self.calls > 0 => Ending::Done,
            "UNEXPECTED_TOOL_CALL" | "MALFORMED_FUNCTION_CALL" => Ending::MalformedCall,
            reason if FILTERS.iter().any(|filter| reason.ends_with(filter)) => refused(reason, words),
            reason @ "MISSING_THOUGHT_SIGNATURE" => return Err(failed(400, reason)),
            reason @ ("MALFORMED_RESPONSE" | "OTHER") => return Err(failed(500, reason)),
            reason => Ending::Other(reason.to_lowercase()),
        })
    }
}

impl Decoder for GeminiDecoder {
    fn read_whole(&mut self, reply: Value, _: &str) -> Result<Value, Fault> {
        // A proxy that has lost `alt=sse` gets a stream as one array.
        for response in reply.as_array().map_or(std::slice::from_ref(&reply), Vec::as_slice) {
            if field(response, "error").is_object() {
                return Err(Fault::Api(response.clone()));
            }
            self.read(response, &|_| {});
        }
        self.finish(&|_| {})
    }

    fn read_event(&mut self, event: Value, _: &str, emit: Emit<'_>) -> Result<ControlFlow<()>, Fault> {
        self.read(&event, emit);
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self, _: Emit<'_>) -> Result<Value, Fault> {
        let mut parts = std::mem::take(&mut self.parts);
        if let ("CONTINUATION", Some(token)) = (self.finish_reason(), self.candidate.get(TOKEN)) {
            return Ok(json!({ TOKEN: token, EARLIER_PARTS: parts, "usage": self.usage() }));
        }
        let (ending, mut reply) = (self.ending()?, ReplyBuilder::new(&self.asked));
        for part in &mut parts {
            if let Some(call) = part.get_mut("functionCall") {
                let id = text_at(call, "id");
                reply.add_call(id, text_at(call, "name"), field(call, "args"));
                *call = if id.is_empty() { json!({}) } else { json!({ "id": id }) };
            } else if is_thought(part) {
                reply.thinking += text_at(part, "text");
            } else if reply.add_text(text_at(part, "text")) {
                part["text"] = true.into();
            }
        }
        if parts.iter().any(|part| *part != json!({ "text": true })) {
            reply.item = parts.into();
        }
        Ok(reply.finish(ending, &self.id, &self.model, self.usage()))
    }

    fn is_complete(&self, _: bool) -> bool {
        !self.finish_reason().is_empty() || !text_at(&self.feedback, "blockReason").is_empty()
    }

    fn has_begun(&self) -> bool {
        self.has_begun
    }

    fn usage(&self) -> Value {
        let usage = &self.usage;
        if !usage.is_object() {
            return Value::Null;
        }
        let counts = Counts {
            input: count(usage, "promptTokenCount").saturating_add(count(usage, "toolUsePromptTokenCount")),
            cache_read: count(usage, "cachedContentTokenCount"),
            cache_write: 0,
            output: count(usage, "candidatesTokenCount").saturating_add(count(usage, "thoughtsTokenCount")),
        };
        counts.into_usage()
    }
}

fn is_thought(part: &Value) -> bool {
    *field(part, "thought") == true
}
