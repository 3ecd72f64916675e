//! A sub-agent's conversation inside its parent's paused turn.

use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::wire::BlockRef;
use toolwright_core::internal::{CallRecord, CallState, INTERRUPTED, Nested, PausedTurnExt, decidable};

use super::format::load_nested;
use super::state::Conversation;
use super::validate::last_exchange;

/// A shorter word is no secret.
const MIN_SECRET_BYTES: usize = 4;

/// A call's id and its tool's name.
pub(crate) type OpenCall = (String, String);

impl Conversation {
    /// This conversation, as it runs in the parent's call `id`. Only one that has paused offers its calls for decisions.
    #[inline] // So that only a program with a sub-agent compiles its serde code.
    pub(crate) fn to_nested(&self, id: &str, has_paused: bool) -> Nested {
        let mut waiting = Vec::new();
        for record in self.paused().iter().flat_map(|paused| decidable(paused.records())) {
            if has_paused && record.state.is_waiting() {
                let call = Arc::new(record.call.with_id(format!("{id}/{}", record.call.id)));
                waiting.push(CallRecord { call, state: CallState::AwaitingDecision });
            }
        }
        // It has only strings as keys, so writing it cannot fail.
        Nested { conversation: serde_json::to_string(self).unwrap_or_default(), waiting }
    }

    /// The calls that an event has opened and none has closed. Those inside a sub-agent come before it.
    pub(crate) fn open_calls(&self) -> Vec<OpenCall> {
        let mut open = Vec::new();
        for record in self.paused().iter().flat_map(|paused| paused.records()) {
            if let CallState::Nested(nested) = &record.state {
                open.extend(open_calls_in(nested, &record.call.id));
            }
            if !matches!(record.state, CallState::Queued | CallState::Done(_)) {
                open.push((record.call.id.to_string(), record.call.name.to_string()));
            }
        }
        open
    }

    /// The calls of the last reply that a run left as it died.
    pub(crate) fn interrupted_calls(&self) -> Vec<OpenCall> {
        let (calls, results) = last_exchange(self.messages());
        let mut interrupted = Vec::new();
        for result in results.iter().filter(|result| result.is_error() && result.0["content"] == INTERRUPTED) {
            if let Some(call) = calls.iter().find(|call| call.id() == result.answers()) {
                interrupted
                    .push((call.id().unwrap_or_default().to_owned(), call.name().unwrap_or_default().to_owned()));
            }
        }
        interrupted
    }
}

pub(crate) fn open_calls_in(nested: &Nested, id: &str) -> Vec<OpenCall> {
    let Ok(inner) = load_nested(&nested.conversation) else { return Vec::new() };
    let calls = [inner.open_calls(), inner.interrupted_calls(), inner.unreported].concat();
    calls.into_iter().map(|(inner, name)| (format!("{id}/{inner}"), name)).collect()
}

/// The sub-agent after the program has edited its call `id`, or what stands for its result.
///
/// It goes on with the new task, and needs new decisions. If it holds a word that the edit has removed, it must end,
/// since its own messages are out of the edit's reach.
pub(super) fn follow_edit(nested: &Nested, id: &str, old: &[Value], new: &[Value]) -> Option<Nested> {
    let (old, new) = (call_and_result(old, id), call_and_result(new, id));
    if old == new {
        return Some(nested.clone());
    }
    let mut inner = load_nested(&nested.conversation).ok()?;
    let task = new.first()?["input"]["task"].as_str()?;
    inner.edit(|messages| messages.iter_mut().take(1).for_each(|first| first["content"] = task.into())).ok()?;
    let followed = inner.to_nested(id, !nested.waiting.is_empty());

    let [old, new] = [old, new].map(|blocks| blocks.iter().map(ToString::to_string).collect::<String>());
    let words = old.split(|char: char| !char.is_alphanumeric());
    let mut removed =
        words.filter(|word| word.len() >= MIN_SECRET_BYTES && new.matches(word).count() < old.matches(word).count());
    if removed.any(|word| followed.conversation.contains(word)) { None } else { Some(followed) }
}

fn call_and_result<'a>(messages: &'a [Value], id: &str) -> Vec<&'a Value> {
    let (calls, results) = last_exchange(messages);
    let is_own = |block: &BlockRef<'_>| block.id() == Some(id) || block.answers() == Some(id);
    calls.into_iter().chain(results).filter(is_own).map(|block| block.0).collect()
}
