//! A stand-in for the API that has a window, a cache and bound thinking. The benchmark uses it too.
//!
//! A token is four bytes. The cache is written at each breakpoint, and read from the longest match within 20 blocks
//! before one. It needs 1,024 tokens, and never expires.

#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{Request, Transport, TransportError, check_messages};

/// What the server does with `context_management`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edits {
    Honours,
    Refuses,
    Ignores,
}

pub const ALL_EDITS: [Edits; 3] = [Edits::Honours, Edits::Refuses, Edits::Ignores];

#[derive(Clone, Default)]
pub struct Stats {
    pub requests: usize,
    pub refusals: Vec<String>,
    pub summaries: usize,
    pub compactions: usize,
    pub input_tokens: u64,
    pub cache_reads: u64,
    pub cache_writes: u64,
    /// The messages of the last request that was answered, as the model read them.
    pub seen: Arc<Vec<Value>>,
    pub last_body: Arc<Value>,
    /// What the next requests get, whatever they hold.
    errors: VecDeque<TransportError>,
    cache: Arc<HashSet<u64>>,
}

type Rule = Arc<dyn Fn(&Value) -> Option<TransportError> + Send + Sync>;
type Model = Arc<dyn Fn(&[Value], usize) -> Value + Send + Sync>;

#[derive(Clone)]
pub struct Api {
    pub window: u64,
    pub edits: Edits,
    pub thinks: bool,
    pub bytes_per_token: u64,
    pub too_long: fn(u64, u64) -> TransportError,
    rule: Rule,
    model: Model,
    stats: Arc<Mutex<Stats>>,
}

pub fn bad_request(message: &str) -> TransportError {
    let body = json!({ "type": "error", "error": { "type": "invalid_request_error", "message": message } });
    TransportError::api(400, &body.to_string())
}

pub fn blocks(message: &Value) -> Vec<Value> {
    match &message["content"] {
        Value::Array(blocks) => blocks.clone(),
        text => vec![json!({ "type": "text", "text": text })],
    }
}

pub fn asks_for_summary(body: &Value) -> bool {
    let last = body["messages"].as_array().unwrap().last().unwrap();
    last["content"].as_str().is_some_and(|text| text.contains("Write a summary"))
}

/// Calls `lookup` for each question, and answers its result in 200 bytes.
pub fn support_agent(messages: &[Value], request: usize) -> Value {
    let last = messages.iter().rfind(|message| message["role"] != "system").unwrap();
    if blocks(last).iter().any(|block| block["type"] == "tool_result") {
        return json!({ "content": [{ "type": "text", "text": "It ships soon. ".repeat(14)[..200] }], "stop_reason": "end_turn" });
    }
    let call = json!({ "type": "tool_use", "id": format!("toolu_{request:08}"), "name": "lookup", "input": { "order": request } });
    json!({ "content": [call], "stop_reason": "tool_use" })
}

impl Api {
    pub fn new(window: u64, edits: Edits) -> Self {
        Self {
            window,
            edits,
            thinks: false,
            bytes_per_token: 4,
            too_long: |tokens, window| bad_request(&format!("prompt is too long: {tokens} tokens > {window} maximum")),
            rule: Arc::new(|_| None),
            model: Arc::new(support_agent),
            stats: Arc::default(),
        }
    }

    /// Adds a reason of this server's own to refuse a body.
    pub fn refusing(self, rule: impl Fn(&Value) -> Option<TransportError> + Send + Sync + 'static) -> Self {
        Self { rule: Arc::new(rule), ..self }
    }

    /// The model gets the messages and the number of the request.
    pub fn answering(self, model: impl Fn(&[Value], usize) -> Value + Send + Sync + 'static) -> Self {
        Self { model: Arc::new(model), ..self }
    }

    /// The next requests fail with these errors, in place of any that are left.
    pub fn fail_next(&self, errors: impl IntoIterator<Item = TransportError>) {
        self.stats.lock().unwrap().errors = errors.into_iter().collect();
    }

    pub fn stats(&self) -> Stats {
        self.stats.lock().unwrap().clone()
    }

    pub fn seen(&self) -> String {
        Value::from(self.stats().seen.to_vec()).to_string()
    }

    fn answer(&self, body: &Value, betas: &[String], stats: &mut Stats) -> Result<Value, TransportError> {
        let sent = body["messages"].as_array().unwrap();
        check_messages(sent).map_err(|error| bad_request(&error.to_string()))?;
        if let Some(error) = stats.errors.pop_front().or_else(|| (self.rule)(body)) {
            return Err(error);
        }
        if self.edits == Edits::Refuses && body.get("context_management").is_some() {
            return Err(bad_request("context_management: Extra inputs are not permitted"));
        }
        let edit = |kind: &str, beta: &str| {
            let edit = body["context_management"]["edits"].as_array()?.iter().find(|edit| edit["type"] == kind)?;
            assert!(betas.iter().any(|sent| sent == beta), "{kind} needs its beta");
            Some(edit).filter(|_| self.edits == Edits::Honours)
        };
        let (clear, compact) = (
            edit("clear_tool_uses_20250919", "context-management-2025-06-27"),
            edit("compact_20260112", "compact-2026-01-12"),
        );

        let compacted = sent.iter().rposition(|message| message["content"][0]["type"] == "compaction");
        if compacted.is_some() && compact.is_none() {
            return Err(bad_request("messages.0.content.0: Input tag 'compaction' does not match any expected tag"));
        }
        let mut messages = sent[compacted.unwrap_or(0)..].to_vec();
        if messages
            .last()
            .is_some_and(|last| last["role"] == "assistant" && last["content"][0]["type"] != "server_tool_use")
        {
            return Err(bad_request("This model does not support assistant message prefill."));
        }
        let signature = if self.thinks { check_thinking(body, &mut messages)? } else { String::new() };
        let cleared = clear.map_or(0, |edit| clear_results(&mut messages, edit));

        let prefixes = self.prefixes(body, &messages);
        let tokens = prefixes.last().unwrap().1;
        if tokens > self.window {
            return Err((self.too_long)(tokens, self.window));
        }
        let mut usage = use_cache(&prefixes, body.get("cache_control").is_some(), stats);
        if compact.is_some_and(|edit| tokens > edit["trigger"]["value"].as_u64().unwrap()) {
            assert!(compact.unwrap()["instructions"].is_string(), "the model may call a tool in place of writing");
            stats.compactions += 1;
            usage["type"] = json!("compaction");
            let block = json!({ "type": "compaction", "content": "The API's summary. ".repeat(40) });
            return Ok(json!({ "content": [block], "stop_reason": "compaction", "usage": { "iterations": [usage] } }));
        }

        let mut reply = if asks_for_summary(body) {
            stats.summaries += 1;
            json!({ "content": [{ "type": "text", "text": "The model's summary. ".repeat(20) }], "stop_reason": "end_turn" })
        } else {
            (self.model)(&messages, stats.requests)
        };
        if self.thinks {
            let thinking = json!({ "type": "thinking", "thinking": "", "signature": signature });
            reply["content"].as_array_mut().unwrap().insert(0, thinking);
        }
        usage["output_tokens"] = json!(reply["content"].to_string().len() as u64 / self.bytes_per_token);
        reply["usage"] = usage;
        if cleared > 0 {
            reply["context_management"] =
                json!({ "applied_edits": [{ "type": "clear_tool_uses_20250919", "cleared_tool_uses": cleared }] });
        }
        stats.seen = Arc::new(messages);
        stats.last_body = Arc::new(body.clone());
        Ok(reply)
    }

    /// The hash and the tokens of the request up to each block, and whether that has a breakpoint.
    fn prefixes(&self, body: &Value, messages: &[Value]) -> Vec<(u64, u64, bool)> {
        let tools = body["tools"].as_array().cloned().unwrap_or_default();
        let all = tools.into_iter().chain([body["system"].clone()]).chain(messages.iter().flat_map(blocks));
        let (mut hasher, mut bytes) = (DefaultHasher::new(), 0);
        body["tool_choice"].to_string().hash(&mut hasher);
        let mut prefixes = Vec::new();
        for mut block in all {
            let is_marked = block.as_object_mut().is_some_and(|fields| fields.remove("cache_control").is_some());
            let text = block.to_string();
            text.hash(&mut hasher);
            bytes += (text.len() - file_bytes(&block)) as u64;
            prefixes.push((hasher.finish(), bytes / self.bytes_per_token, is_marked));
        }
        prefixes
    }
}

impl Transport for Api {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let mut stats = self.stats.lock().unwrap();
        stats.requests += 1;
        let answer = self.answer(request.body(), request.betas(), &mut stats);
        if let Err(error) = &answer {
            stats.refusals.push(error.message().to_owned());
        }
        answer
    }

    fn caches_by_default(&self) -> bool {
        true
    }
}

/// A file's bytes are not text, and cost no tokens here.
fn file_bytes(block: &Value) -> usize {
    let own = if block["source"]["type"] == "base64" { block["source"]["data"].as_str().unwrap().len() } else { 0 };
    own + block["content"].as_array().map_or(0, |inner| inner.iter().map(file_bytes).sum())
}

fn use_cache(prefixes: &[(u64, u64, bool)], marks_the_end: bool, stats: &mut Stats) -> Value {
    let (mut read, mut cached) = (0, 0);
    for (index, (hash, tokens, is_marked)) in prefixes.iter().enumerate() {
        if (*is_marked || marks_the_end && index + 1 == prefixes.len()) && *tokens >= 1024 {
            let hit = prefixes[index.saturating_sub(20)..=index].iter().rfind(|(hash, ..)| stats.cache.contains(hash));
            read = read.max(hit.map_or(0, |hit| hit.1));
            Arc::make_mut(&mut stats.cache).insert(*hash);
            cached = *tokens;
        }
    }
    let tokens = prefixes.last().unwrap().1;
    stats.input_tokens += tokens;
    stats.cache_reads += read;
    stats.cache_writes += cached - read;
    json!({ "input_tokens": tokens - cached, "cache_read_input_tokens": read, "cache_creation_input_tokens": cached - read })
}

fn clear_results(messages: &mut [Value], edit: &Value) -> usize {
    let calls: Vec<Value> = messages.iter().flat_map(blocks).filter(|block| block["type"] == "tool_use").collect();
    let old = &calls[..calls.len().saturating_sub(edit["keep"]["value"].as_u64().unwrap() as usize)];
    let is_excluded =
        |call: &&Value| edit["exclude_tools"].as_array().is_some_and(|names| names.contains(&call["name"]));
    let ids: HashSet<&str> =
        old.iter().filter(|call| !is_excluded(call)).filter_map(|call| call["id"].as_str()).collect();
    for block in messages.iter_mut().filter_map(|message| message["content"].as_array_mut()).flatten() {
        if block["tool_use_id"].as_str().is_some_and(|id| ids.contains(id)) {
            block["content"] = json!("[Tool result cleared]");
        }
    }
    ids.len()
}

/// A signature is the hash of all before it but the thinking, and that of the thinking block just before.
/// Gives the one for the next reply.
fn check_thinking(body: &Value, messages: &mut [Value]) -> Result<String, TransportError> {
    let drops = body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    let mut hasher = DefaultHasher::new();
    (body["system"].to_string(), body["tools"].to_string()).hash(&mut hasher);
    let mut previous = String::new();
    for (index, message) in messages.iter_mut().enumerate() {
        let mut kept = Vec::new();
        for (place, block) in blocks(message).into_iter().enumerate() {
            if block["type"] != "thinking" {
                block.to_string().hash(&mut hasher);
            } else {
                let (own, before) = block["signature"].as_str().unwrap().split_once('/').unwrap_or_default();
                if own != hasher.finish().to_string() || !previous.is_empty() && before != previous {
                    if drops {
                        continue;
                    }
                    return Err(bad_request(&format!(
                        "messages.{index}.content.{place}: Invalid `signature` in `thinking` block. The block is bound \
                         to a different conversation."
                    )));
                }
                previous = own.to_owned();
            }
            kept.push(block);
        }
        message["content"] = kept.into();
    }
    Ok(format!("{}/{previous}", hasher.finish()))
}
