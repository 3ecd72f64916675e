//! Reads a server's message before rmcp does. rmcp skips a message that it cannot parse, so that its call waits out the
//! timeout, and it refuses a whole result for one odd field.

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, RequestId, ServerJsonRpcMessage};
use toolwright_core::serde_json::{self, Value, json};

use super::lenient::to_strict;

pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// A message's id is this near to its start or its end.
pub(super) const ENVELOPE_BYTES: usize = 200;
/// How many objects in one line are tried, so that the cost stays linear.
const MAX_STARTS: usize = 16;
/// The key of `_meta` under which a result passes through rmcp unread.
const RAW: &str = "toolwright/raw";
/// The key under which a listed tool says why it cannot be used.
pub(super) const FAULT: &str = "toolwright/fault";
/// The code of an error that stands for an answer which could not be read.
pub(super) const UNREADABLE: ErrorCode = ErrorCode(-39_001);

/// `None` if it is no message, and answers no request that can be told.
pub(super) fn read_message(bytes: &[u8]) -> Option<ServerJsonRpcMessage> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    if !text.starts_with('{') {
        return None;
    }
    if let Ok(message) = serde_json::from_str(text) {
        return from_json(message, false);
    }
    match serde_json::from_str(&to_strict(text)) {
        Ok(message) => from_json(message, true),
        Err(error) => Some(unreadable(id_in(text.as_bytes())?, &format!("it is not JSON: {error}"))),
    }
}

/// A result that shares its line with a log, as in `Loading... {"jsonrpc":"2.0","id":3,"result":{}} done`.
pub(super) fn result_among_text(bytes: &[u8]) -> Option<ServerJsonRpcMessage> {
    let text = String::from_utf8_lossy(bytes);
    if !text.contains("\"jsonrpc\"") || serde_json::from_str::<Value>(&text).is_ok() {
        return None;
    }
    for (start, _) in text.match_indices("{\"").take(MAX_STARTS) {
        if let Some(Ok(message)) = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next()
            && message.get("jsonrpc").is_some()
            && message.get("result").is_some()
        {
            return from_json(message, false);
        }
    }
    None
}

/// The error that stands for a message past the limit.
pub(super) fn too_large(id: RequestId) -> ServerJsonRpcMessage {
    unreadable(id, "it is larger than the limit of 16 MiB, so ask for less at a time")
}

pub(super) fn unreadable(id: RequestId, reason: &str) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::new(UNREADABLE, reason.to_owned(), None), Some(id))
}

/// The id of an answer that cannot be parsed. It needs only the answer's two ends: Python writes
/// `{"jsonrpc":"2.0","id":3,"result":…}`, and JavaScript `{"result":…,"jsonrpc":"2.0","id":3}`.
pub(super) fn id_in(bytes: &[u8]) -> Option<RequestId> {
    let compact = |part: &[u8]| String::from_utf8_lossy(part).split_whitespace().collect::<String>();
    let start = compact(&bytes[..bytes.len().min(ENVELOPE_BYTES)]);
    let end = compact(&bytes[bytes.len().saturating_sub(ENVELOPE_BYTES)..]);
    let (head, _) = start.split_once("\"result\":").or(start.split_once("\"error\":"))?;
    let tail = end.strip_suffix('}').unwrap_or_default().rsplit(['}', ']']).next()?;
    let (_, id) = head.split_once("\"id\":").or(tail.rsplit_once("\"id\":"))?;
    if !start.contains("\"jsonrpc\"") && !end.contains("\"jsonrpc\"") {
        return None;
    }
    id.split(',').next()?.parse().ok().map(RequestId::Number)
}

/// What [`read_message`] has passed through rmcp, or else the result itself.
pub(super) fn raw_result(mut result: Value) -> Value {
    match result.get_mut("_meta").and_then(|meta| meta.get_mut(RAW)) {
        Some(raw) => raw.take(),
        None => result,
    }
}

/// The error in a message, however it is written.
pub(super) fn error_in(message: &Value) -> Option<ErrorData> {
    let error = message.get("error").filter(|error| !error.is_null())?;
    let code =
        error["code"].as_i64().and_then(|code| i32::try_from(code).ok()).map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    let words = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    Some(ErrorData::new(code, words, error.get("data").cloned()))
}

fn from_json(mut message: Value, was_mended: bool) -> Option<ServerJsonRpcMessage> {
    if message.get("method").is_some() {
        return serde_json::from_value(message).ok();
    }
    // A log such as `{"level":"error","id":3,"error":"…"}` is no answer.
    let has_other_key = message.as_object()?.keys().any(|key| !["id", "result", "error"].contains(&key.as_str()));
    if has_other_key && message.get("jsonrpc").is_none() {
        return None;
    }
    let id: RequestId = serde_json::from_value(message.get("id")?.clone()).ok()?;
    if let Some(error) = error_in(&message) {
        return Some(ServerJsonRpcMessage::error(error, Some(id)));
    }
    let Some(result) = message.get_mut("result") else {
        return message.get("jsonrpc").map(|_| unreadable(id, "it has no result"));
    };
    let result = for_rmcp(result.take(), was_mended);
    let answer = serde_json::from_value(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    Some(answer.unwrap_or_else(|_| unreadable(id, "it is not an MCP result")))
}

fn for_rmcp(mut result: Value, was_mended: bool) -> Value {
    let is_call = ["content", "structuredContent", "isError", "toolResult"].iter().any(|key| result.get(key).is_some());
    let mut shown = if result["resultType"] == "input_required" {
        return result;
    } else if is_call {
        json!({ "content": [] })
    } else if let Some(Value::Array(tools)) = result.get_mut("tools") {
        // rmcp learns from these which arguments go in headers.
        let mut schemas = Vec::new();
        for tool in tools.iter_mut().filter(|tool| tool["name"].is_string()) {
            if was_mended && tool.to_string().contains(char::REPLACEMENT_CHARACTER) {
                tool[FAULT] = "its text holds half of a character".into();
            } else if tool["inputSchema"].is_object() {
                schemas.push(json!({ "name": tool["name"], "inputSchema": tool["inputSchema"] }));
            }
        }
        json!({ "tools": schemas })
    } else if is_bare_data(&result) {
        result = json!({ "toolResult": result });
        json!({ "content": [] })
    } else {
        return result;
    };
    shown["resultType"] = "complete".into();
    shown["_meta"][RAW] = result;
    shown
}

/// Whether a server has put a tool's value in the place of its result.
fn is_bare_data(result: &Value) -> bool {
    let Some(keys) = result.as_object() else { return !result.is_null() };
    let is_of_protocol =
        ["protocolVersion", "supportedVersions", "capabilities", "taskId"].iter().any(|key| keys.contains_key(*key));
    !is_of_protocol && keys.keys().any(|key| key != "_meta" && key != "resultType")
}
