//! Reads the entries from the messages and the paused turn.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use toolwright_core::internal::util::{field, type_of};
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role};
use toolwright_core::internal::{CallState, INTERRUPTED, PausedTurnExt};
use toolwright_core::{Failure, PendingCall};

use super::entry::{CallEntry, CallStatus, Entry};
use super::last_run::End;
use super::state::Conversation;
use super::validate::last_exchange;
use crate::wire::anthropic::saved_result::saved_failure;

/// What is known of the calls, by their ids.
struct Calls<'a> {
    /// The last of each, since a background call has two.
    results: HashMap<&'a str, BlockRef<'a>>,
    states: HashMap<&'a str, &'a CallState>,
    /// Those inside a sub-agent are under its id.
    pending: HashMap<&'a str, Vec<PendingCall<'a>>>,
    /// Started, and saved without an end.
    started: HashSet<&'a str>,
    is_held: bool,
}

pub(super) fn entries(conversation: &Conversation) -> Vec<Entry<'_>> {
    let (calls, mut entries) = (Calls::new(conversation), Vec::new());
    for (message, json) in conversation.messages.iter().chain(&conversation.queued).enumerate() {
        let role = MessageRef(json).role();
        for block in MessageRef(json).blocks_or_text() {
            if let Some(text) = block.0.as_str().or(block.text()).filter(|text| !text.is_empty()) {
                entries.push(match role {
                    Some(Role::Assistant) => Entry::Text { message, text },
                    Some(Role::System) => Entry::System { message, text },
                    _ => Entry::User { message, text },
                });
            }
            match block.kind() {
                Kind::Image | Kind::Document => entries.push(file(message, block)),
                Kind::Thinking => match field(block.0, "thinking").as_str() {
                    None | Some("") => {}
                    Some(text) => entries.push(Entry::Thinking { message, text }),
                },
                Kind::Call | Kind::ServerCall => calls.add(&mut entries, message, block),
                _ => {}
            }
        }
    }
    entries
}

/// The calls that are saved as they would be after a crash, and so may still be running.
pub(super) fn started_calls(conversation: &Conversation) -> HashSet<&str> {
    let (mut started, mut in_background) = (HashSet::new(), HashSet::new());
    for block in conversation.messages.iter().flat_map(|message| MessageRef(message).blocks()) {
        match block.answers() {
            Some(id) if block.is_running() => in_background.insert(id),
            Some(id) => in_background.remove(id),
            None => false,
        };
    }
    // A call that has started is saved with this text, until it ends or another run takes the chat up.
    let results = last_exchange(&conversation.messages).1;
    let has_new_message = conversation.messages.last().is_some_and(|last| MessageRef(last).is_from_user());
    if !has_new_message && conversation.last_run().end != End::Recovering {
        let interrupted = results.iter().filter(|result| result.result_text() == Some(INTERRUPTED));
        started.extend(interrupted.filter_map(|result| result.answers()));
    }
    for record in conversation.paused().iter().flat_map(|paused| paused.records()) {
        if matches!(&record.state, CallState::Nested(nested) if nested.waiting.is_empty()) {
            started.insert(&record.call.id);
        }
    }
    started.extend(in_background);
    started
}

impl<'a> Calls<'a> {
    fn new(conversation: &'a Conversation) -> Self {
        let blocks = conversation.messages.iter().flat_map(|message| MessageRef(message).blocks());
        let results = blocks.filter_map(|block| Some((block.answers()?, block))).collect();
        let (mut states, mut pending) = (HashMap::new(), HashMap::<&str, Vec<PendingCall<'_>>>::new());
        if let Some(paused) = conversation.paused() {
            states.extend(paused.records().iter().map(|record| (&*record.call.id, &record.state)));
            for call in paused.pending() {
                pending.entry(call.id().split('/').next().unwrap_or_default()).or_default().push(call);
            }
        }
        Self { results, states, pending, started: started_calls(conversation), is_held: conversation.working.is_held }
    }

    fn add(&self, entries: &mut Vec<Entry<'a>>, message: usize, block: BlockRef<'a>) {
        let (id, name) = (block.id().unwrap_or_default(), block.name().unwrap_or_default());
        let pending = self.pending.get(id).map_or(&[][..], Vec::as_slice);
        // What is pending is either the call itself, or calls inside its sub-agent, which follow it.
        if pending.first().is_none_or(|call| call.id() != id) {
            let (status, result) = self.status(id);
            let input = field(block.0, "input");
            entries.push(Entry::Call(CallEntry { message, id, name, input, status, result, pending: None }));
        }
        for call in pending {
            entries.push(Entry::Call(CallEntry {
                message,
                id: call.id(),
                name: call.name(),
                input: call.input(),
                status: CallStatus::AwaitingApproval,
                result: None,
                pending: Some(*call),
            }));
        }
    }

    fn status(&self, id: &str) -> (CallStatus, Option<&'a Value>) {
        let is_started = self.started.contains(id);
        // Until a call ends, its result in the messages is a stand-in.
        let is_open = self.states.get(id).is_some_and(|state| !matches!(state, CallState::Done(_)));
        match self.results.get(id) {
            _ if is_started && self.is_held => (CallStatus::Running, None),
            Some(result) if result.is_running() => (CallStatus::Interrupted, None),
            Some(result) if !is_open => (status_of(*result), Some(result.0)),
            _ => (CallStatus::Waiting, None),
        }
    }
}

fn status_of(result: BlockRef<'_>) -> CallStatus {
    match saved_failure(result) {
        Some(Failure::Interrupted) => CallStatus::Interrupted,
        Some(Failure::Denied) => CallStatus::Denied,
        Some(_) => CallStatus::Failed,
        None if type_of(field(result.0, "content")).ends_with("_error") => CallStatus::Failed,
        None => CallStatus::Succeeded,
    }
}

fn file(message: usize, block: BlockRef<'_>) -> Entry<'_> {
    let source = field(block.0, "source");
    let usual = if block.kind() == Kind::Image { "image/*" } else { "application/pdf" };
    Entry::File {
        message,
        media_type: field(source, "media_type").as_str().unwrap_or(usual),
        data: block.base64(),
        url: field(source, "url").as_str(),
        title: field(block.0, "title").as_str(),
    }
}
