//! Finds the parts of a conversation that have changed. The cost is that of the change, and not of the transcript.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde_json::Value;
use toolwright_core::PausedTurn;
use toolwright_core::internal::PausedTurnExt;
use toolwright_core::internal::stored::{save_call, save_extra, turn_v1};
use toolwright_core::internal::wire::{Kind, MessageRef};

use super::changes::{Changes, Parts};
use super::decode::message_number;
use super::listing::Status;
use crate::conversation::{
    Conversation, FallbackLane, Lane, LastRun, Trims, Unsaved, save_context, save_fallbacks, save_guess,
};
use crate::stored::parts::{self, State};
use crate::stored::v2;
use crate::util::tree::tree;
use crate::wire::anthropic::rewrite::with_content;
use crate::wire::anthropic::transcript::last_turn_start;

type Difference = BTreeMap<String, Option<String>>;

/// Knows what the store holds once every write so far has happened.
pub(super) struct Encoder {
    last_save: u64,
    /// For each message, how many parts it has.
    message_parts: Vec<usize>,
    all_message_parts: usize,
    /// The parts of the last user turn, whose results are still filled in.
    last_turn: Parts,
    lane: Lane,
    fallbacks: Arc<BTreeMap<String, FallbackLane>>,
    trim_parts: Parts,
    call_parts: Parts,
    other_parts: Parts,
}

impl Encoder {
    /// `stored` is what `conversation` was decoded from.
    pub(super) fn new(conversation: &mut Conversation, stored: Parts) -> Self {
        let mut encoder = Self {
            last_save: next_save_number(),
            message_parts: vec![0; conversation.messages().len()],
            all_message_parts: 0,
            last_turn: Parts::new(),
            lane: conversation.lane().clone(),
            fallbacks: conversation.fallbacks().clone(),
            trim_parts: Parts::new(),
            call_parts: Parts::new(),
            other_parts: Parts::new(),
        };
        conversation.mark_saved(0, encoder.last_save);
        let last_turn = last_turn_start(conversation.messages());
        for (name, text) in stored {
            if let Some(number) = message_number(&name).filter(|number| *number < encoder.message_parts.len()) {
                encoder.message_parts[number] += 1;
                encoder.all_message_parts += 1;
                if number >= last_turn {
                    encoder.last_turn.insert(name, text);
                }
            } else if name.starts_with(parts::EDITS)
                || [parts::CONTEXT, parts::SUMMARY, parts::TOOLS, parts::GUESS, parts::FALLBACKS]
                    .contains(&name.as_str())
            {
                encoder.trim_parts.insert(name, text);
            } else if name.starts_with(parts::CALL) {
                encoder.call_parts.insert(name, text);
            } else {
                encoder.other_parts.insert(name, text);
            }
        }
        // The second release gave these another status, which the first save corrects.
        if conversation.is_cut_off() || conversation.index().background_calls().next().is_some() {
            encoder.other_parts.remove(parts::SIZE);
        }
        encoder
    }

    pub(super) fn changes(&mut self, conversation: &mut Conversation) -> Changes {
        let mut difference = Difference::new();
        // Opening an id and closing it again leaves nothing behind.
        if self.other_parts.is_empty() && *conversation == Conversation::new() {
            return Changes { parts: difference, status: Status::Idle, metadata: None };
        }
        let (last, now) = (self.last_save, next_save_number());
        self.last_save = now;
        let Unsaved { unchanged, results, calls } = conversation.mark_saved(last, now);
        for (number, block) in results.into_iter().filter(|(number, _)| *number < unchanged) {
            self.diff_result(&conversation.messages()[number], number, block, &mut difference);
        }
        if unchanged < self.message_parts.len().max(conversation.messages().len()) {
            self.diff_messages(conversation.messages(), unchanged, &mut difference);
        }
        self.diff_calls(conversation.paused(), calls, &mut difference);
        if !self.lane.shares_trims_with(conversation.lane()) || !Arc::ptr_eq(&self.fallbacks, conversation.fallbacks())
        {
            (self.lane, self.fallbacks) = (conversation.lane().clone(), conversation.fallbacks().clone());
            let mut parts = trim_parts(&self.lane);
            if !self.fallbacks.is_empty() {
                parts.insert(parts::FALLBACKS.into(), json(&save_fallbacks(&self.fallbacks)));
            }
            diff(&mut self.trim_parts, parts, &mut difference);
        }
        let mut others = other_parts(conversation);
        let count = self.all_message_parts + self.trim_parts.len() + self.call_parts.len() + others.len() + 1;
        others.insert(parts::SIZE.into(), json(&(count, conversation.messages().len(), conversation.is_answered())));
        diff(&mut self.other_parts, others, &mut difference);

        let metadata = difference.contains_key(parts::METADATA).then(|| conversation.metadata().clone());
        Changes { parts: difference, status: Status::of(conversation), metadata }
    }

    fn diff_result(&mut self, message: &Value, number: usize, block: usize, difference: &mut Difference) {
        let is_split = self.message_parts.get(number).is_some_and(|count| *count > 1);
        let (name, text) = if is_split {
            (message_name(number, Some(block)), json(&message["content"][block]))
        } else {
            (message_name(number, None), json(message))
        };
        diff_one(&mut self.last_turn, name, text, difference);
    }

    fn diff_calls(&mut self, paused: Option<&PausedTurn>, changed: Option<Vec<usize>>, difference: &mut Difference) {
        let part = |index: usize| {
            Some((format!("{}{index}", parts::CALL), call_part(save_call(paused?.records().get(index)?))))
        };
        let Some(changed) = changed else {
            return diff(&mut self.call_parts, tree((0..).map_while(part)), difference);
        };
        for (name, text) in changed.into_iter().filter_map(part) {
            diff_one(&mut self.call_parts, name, text, difference);
        }
    }

    fn diff_messages(&mut self, messages: &[Value], unchanged: usize, difference: &mut Difference) {
        let unchanged = unchanged.min(self.message_parts.len());
        for (number, count) in (unchanged..).zip(self.message_parts.drain(unchanged..)) {
            self.all_message_parts -= count;
            difference.insert(message_name(number, None), None);
            difference.extend((1..count).map(|block| (message_name(number, Some(block - 1)), None)));
        }
        let last_turn = last_turn_start(messages);
        let mut known = std::mem::take(&mut self.last_turn);
        for (number, message) in messages.iter().enumerate().skip(unchanged) {
            let parts = message_parts(number, message);
            self.message_parts.push(parts.len());
            self.all_message_parts += parts.len();
            for (name, text) in parts {
                let is_known = known.remove(&name).is_some_and(|known| known == text);
                if number >= last_turn {
                    self.last_turn.insert(name.clone(), text.clone());
                }
                if is_known {
                    difference.remove(&name);
                } else {
                    difference.insert(name, Some(text));
                }
            }
        }
        known.retain(|name, _| message_number(name).is_some_and(|number| (last_turn..unchanged).contains(&number)));
        self.last_turn.extend(known);
    }
}

fn next_save_number() -> u64 {
    static SAVES: AtomicU64 = AtomicU64::new(1);
    SAVES.fetch_add(1, Ordering::Relaxed)
}

fn diff(known: &mut Parts, new: Parts, difference: &mut Difference) {
    for name in known.keys().filter(|name| !new.contains_key(*name)) {
        difference.insert(name.clone(), None);
    }
    for (name, text) in new.iter().filter(|(name, text)| known.get(*name) != Some(text)) {
        difference.insert(name.clone(), Some(text.clone()));
    }
    *known = new;
}

fn diff_one(known: &mut Parts, name: String, text: String, difference: &mut Difference) {
    if known.get(&name) != Some(&text) {
        known.insert(name.clone(), text.clone());
        difference.insert(name, Some(text));
    }
}

/// Its result is in the messages.
fn call_part(mut call: turn_v1::SavedCall) -> String {
    if let turn_v1::State::Done { result, .. } = &mut call.state {
        *result = Value::Null;
    }
    json(&call)
}

fn message_name(number: usize, block: Option<usize>) -> String {
    match block {
        Some(block) => format!("{}{number}.{block}", parts::MESSAGE),
        None => format!("{}{number}", parts::MESSAGE),
    }
}

/// Results come in one at a time, so each of several is a part of its own.
fn message_parts(number: usize, message: &Value) -> Vec<(String, String)> {
    let blocks = MessageRef(message).blocks();
    if blocks.filter(|block| block.kind() == Kind::Result).count() < 2 {
        return vec![(message_name(number, None), json(message))];
    }
    let mut parts = Vec::new();
    for (index, block) in MessageRef(message).blocks().enumerate() {
        parts.push((message_name(number, Some(index)), json(block.0)));
    }
    parts.push((message_name(number, None), json(&with_content(message, parts.len()))));
    parts
}

fn trim_parts(Lane { trims, guess, .. }: &Lane) -> Parts {
    let mut all = Parts::new();
    if let Some(guess) = guess {
        all.insert(parts::GUESS.into(), json(&save_guess(guess)));
    }
    if **trims == Trims::default() {
        return all;
    }
    let mut context = save_context(trims, None);
    for edits in std::mem::take(&mut context.edits).chunk_by(|one, other| one.message == other.message) {
        all.insert(format!("{}{}", parts::EDITS, edits[0].message), json(&edits));
    }
    if let Some(summary) = context.summary.take() {
        all.insert(parts::SUMMARY.into(), json(&summary));
    }
    if let Some(tools) = context.tools.take() {
        all.insert(parts::TOOLS.into(), json(&tools));
    }
    all.insert(parts::CONTEXT.into(), json(&context));
    all
}

fn other_parts(conversation: &Conversation) -> Parts {
    let paused = conversation.paused();
    let state = State {
        version: parts::VERSION,
        container: conversation.container().map(str::to_owned),
        prefix_hash: conversation.lane().prefix_hash.clone(),
        drop_stale_thinking: conversation.lane().drops_stale_thinking,
        server_call_pending: paused.is_some_and(PausedTurn::has_pending_server_call),
    };
    let mut all = Parts::new();
    all.insert(parts::STATE.into(), json(&state));
    let extras: Vec<_> = paused.iter().flat_map(|paused| paused.records()).filter_map(save_extra).collect();
    if !extras.is_empty() {
        all.insert(parts::EXTRAS.into(), json(&extras));
    }
    if let Some(measure) = conversation.measure().filter(|measure| measure.matters) {
        all.insert(parts::MEASURE.into(), json(&v2::Measure { tokens: measure.tokens, estimate: measure.estimate }));
    }
    let (LastRun { end, tries }, awaits_answer) = (conversation.last_run(), conversation.awaits_answer());
    if conversation.last_run() != LastRun::default() || awaits_answer {
        all.insert(parts::RUN.into(), json(&parts::Run { end: Some(end.name().to_owned()), tries, awaits_answer }));
    }
    if let Ok(Value::Object(fields)) = serde_json::to_value(conversation.save_fields()) {
        for (name, value) in fields {
            all.insert(name, json(&value));
        }
    }
    if !conversation.queued().is_empty() {
        all.insert(parts::QUEUED.into(), json(&conversation.queued()));
    }
    if !conversation.metadata().is_empty() {
        all.insert(parts::METADATA.into(), json(conversation.metadata()));
    }
    all
}

/// These types have only strings as keys, so writing them cannot fail.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
