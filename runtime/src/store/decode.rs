//! Puts a conversation's parts together, and refuses them if one is damaged or missing.
//!
//! The functions are `#[inline]`, so that only a program with a store compiles their serde code.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwright_core::internal::stored::turn::PausedTurn;
use toolwright_core::internal::stored::turn_v1;
use toolwright_core::internal::util::quoted;
use toolwright_core::internal::wire::MessageRef;

use super::changes::Parts;
use super::error::{StoreError, StoreErrorKind};
use crate::conversation::{Change, Conversation, End, LastRun};
use crate::stored::parts::{self, State};
use crate::stored::v2;
use crate::wire::anthropic::transcript::last_turn_start;

#[inline]
pub(super) fn decode(id: &str, parts: &Parts) -> Result<Conversation, StoreError> {
    if parts.is_empty() {
        return Ok(Conversation::new());
    }
    let version = read::<Value>(parts, parts::STATE).ok().and_then(|state| state["version"].as_u64());
    if let Some(version) = version.filter(|version| *version > parts::VERSION) {
        let message = format!(
            "conversation {} is stored in format {version}, and this toolwright reads format {}; upgrade toolwright",
            quoted(id),
            parts::VERSION
        );
        return Err(StoreError::new(StoreErrorKind::NewerFormat, message));
    }
    load(parts).map_err(|fault| {
        let fault = fault.trim_start_matches("the saved conversation is damaged: ");
        let message =
            format!("conversation {} is damaged: {fault}; restore it from a backup, or delete it", quoted(id));
        StoreError::new(StoreErrorKind::Damaged, message)
    })
}

/// The message that a part belongs to, if it is a message's.
pub(super) fn message_number(name: &str) -> Option<usize> {
    name.strip_prefix(parts::MESSAGE)?.split('.').next()?.parse().ok()
}

#[inline]
fn load(parts: &Parts) -> Result<Conversation, String> {
    let mut conversation: Conversation = serde_json::from_value(assemble(parts)?).map_err(|error| error.to_string())?;
    let run: parts::Run = read_optional(parts, parts::RUN)?.unwrap_or_default();
    let end = run.end.as_deref().map(End::from_name).unwrap_or_default();
    conversation.apply(Change::SetLastRun(LastRun { end, tries: run.tries }));
    conversation.apply(Change::SetAwaitsAnswer(run.awaits_answer));
    Ok(conversation)
}

/// Returns the JSON of format 2, so that one loader checks both.
#[inline]
fn assemble(parts: &Parts) -> Result<Value, String> {
    let state: State = read(parts, parts::STATE)?;
    let (count, length, answered): (usize, usize, bool) = read(parts, parts::SIZE)?;
    let messages = (0..length).map(|number| message(parts, number)).collect::<Result<Vec<Value>, String>>()?;
    if count != parts.len() {
        return Err(format!("it has {} parts, and was saved with {count}", parts.len()));
    }
    let calls = calls(parts, &messages)?;
    let extras = read_optional(parts, parts::EXTRAS)?.unwrap_or_default();
    let paused = PausedTurn::new(calls, state.server_call_pending, extras);
    let mut whole = json!({
        "version": v2::VERSION,
        "container": state.container,
        "paused": if paused.calls.is_empty() { None } else { Some(paused) },
        "prefix_hash": state.prefix_hash,
        "drop_stale_thinking": state.drop_stale_thinking,
        "answered": answered,
        "context": context(parts)?,
        "queued": [],
        "metadata": {},
    });
    for name in parts.keys().filter(|name| parts::is_whole_key(name)) {
        whole[name] = read(parts, name)?;
    }
    whole["messages"] = messages.into();
    Ok(whole)
}

#[inline]
fn message(parts: &Parts, number: usize) -> Result<Value, String> {
    let name = format!("{}{number}", parts::MESSAGE);
    let mut message: Value = read(parts, &name)?;
    if let Some(count) = message["content"].as_u64() {
        message["content"] =
            (0..count).map(|block| read::<Value>(parts, &format!("{name}.{block}"))).collect::<Result<_, _>>()?;
    }
    Ok(message)
}

#[inline]
fn calls(parts: &Parts, messages: &[Value]) -> Result<Vec<turn_v1::SavedCall>, String> {
    let mut calls = Vec::new();
    while let Some(mut call) = read_optional::<turn_v1::SavedCall>(parts, &format!("{}{}", parts::CALL, calls.len()))? {
        if let turn_v1::State::Done { result, .. } = &mut call.state {
            let mut blocks =
                messages[last_turn_start(messages)..].iter().flat_map(|message| MessageRef(message).blocks());
            *result =
                blocks.find(|block| block.answers() == Some(&call.id)).map(|block| block.0.clone()).unwrap_or_default();
        }
        calls.push(call);
    }
    Ok(calls)
}

#[inline]
fn context(parts: &Parts) -> Result<v2::Context, String> {
    let mut context: v2::Context = read_optional(parts, parts::CONTEXT)?.unwrap_or_default();
    context.tools = read_optional(parts, parts::TOOLS)?;
    context.summary = read_optional(parts, parts::SUMMARY)?;
    context.measure = read_optional(parts, parts::MEASURE)?;
    for name in parts.keys().filter(|name| name.starts_with(parts::EDITS)) {
        context.edits.append(&mut read(parts, name)?);
    }
    Ok(context)
}

fn read<T: DeserializeOwned>(parts: &Parts, name: &str) -> Result<T, String> {
    read_optional(parts, name)?.ok_or_else(|| format!("its part `{name}` is missing"))
}

fn read_optional<T: DeserializeOwned>(parts: &Parts, name: &str) -> Result<Option<T>, String> {
    let read = parts.get(name).map(|text| serde_json::from_str(text)).transpose();
    read.map_err(|error| format!("its part {} cannot be read ({error})", quoted(name)))
}
