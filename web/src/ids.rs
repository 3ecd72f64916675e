//! The ids that the browser gets. Each has a hash of what it names, so that a page which is out of date names nothing.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde_json::{Value, json};
use toolwright::{Conversation, Entry, PendingCall};

/// Of an id that the browser has made.
pub(crate) const MAX_ID_BYTES: usize = 100;
/// In the metadata: the ids that browsers have given the latest messages, each with our own.
const ALIASES: &str = "use_chat_ids";
const MAX_ALIASES: usize = 20;

/// A user's message, and all that follows it until the next.
#[derive(Default)]
pub(crate) struct Exchange<'a> {
    pub(crate) number: usize,
    /// Empty for what comes before the user's first message.
    pub(crate) question: Vec<Entry<'a>>,
    pub(crate) answer: Vec<Entry<'a>>,
    pub(crate) is_queued: bool,
}

/// Each is at the place of its number, and there is always the one with the number 0.
pub(crate) fn exchanges(conversation: &Conversation) -> Vec<Exchange<'_>> {
    let (mut all, mut current) = (Vec::new(), Exchange::default());
    for entry in conversation.entries() {
        if !matches!(entry, Entry::User { .. } | Entry::File { .. }) {
            current.answer.push(entry);
            continue;
        }
        if current.place() != Some(entry.message()) {
            let is_queued = entry.message() >= conversation.messages().len();
            let next = Exchange { number: current.number + 1, is_queued, ..Exchange::default() };
            all.push(std::mem::replace(&mut current, next));
        }
        current.question.push(entry);
    }
    all.push(current);
    all
}

impl Exchange<'_> {
    /// Of the user's message, in the conversation.
    pub(crate) fn place(&self) -> Option<usize> {
        self.question.first().map(Entry::message)
    }

    pub(crate) fn question_id(&self) -> String {
        format!("user:{}:{:x}", self.number, self.hash())
    }

    pub(crate) fn answer_id(&self) -> String {
        format!("assistant:{}:{:x}", self.number, self.hash())
    }

    pub(crate) fn hash(&self) -> u64 {
        hash(self.question.iter().map(|entry| match entry {
            Entry::User { text, .. } => *text,
            Entry::File { data, url, .. } => data.or(*url).unwrap_or_default(),
            _ => "",
        }))
    }
}

/// The user's message of an exchange.
pub(crate) struct Located {
    /// In the conversation.
    pub(crate) place: usize,
    pub(crate) hash: u64,
    pub(crate) is_last: bool,
    pub(crate) is_queued: bool,
}

pub(crate) enum Found {
    Message(Located),
    /// The chat has had such a message, and no longer has it.
    Gone,
    Unknown,
}

pub(crate) fn find(conversation: &Conversation, id: &str) -> Found {
    let alias = aliases(conversation).iter().rfind(|pair| pair[0] == id).and_then(|pair| pair[1].as_str());
    let id = alias.unwrap_or(id);
    let Some(rest) = id.strip_prefix("user:").or(id.strip_prefix("assistant:")) else { return Found::Unknown };
    let number = rest.split(':').next().and_then(|number| number.parse().ok()).unwrap_or(usize::MAX);
    let all = exchanges(conversation);
    match all.get(number) {
        Some(exchange) if id == exchange.question_id() || id == exchange.answer_id() => {
            let (hash, is_last, is_queued) = (exchange.hash(), number + 1 == all.len(), exchange.is_queued);
            exchange.place().map_or(Found::Gone, |place| Found::Message(Located { place, hash, is_last, is_queued }))
        }
        _ => Found::Gone,
    }
}

/// Remembers that the browser calls the last user's message `id`, as it does until it is reloaded.
pub(crate) fn add_alias(conversation: &mut Conversation, id: &str) {
    let own = exchanges(conversation).last().map(Exchange::question_id);
    let earlier = aliases(conversation);
    let mut kept = earlier[earlier.len().saturating_sub(MAX_ALIASES - 1)..].to_vec();
    kept.push(json!([id, own]));
    conversation.set_metadata(ALIASES, kept);
}

/// Whether an id that is unknown may be one that has been forgotten.
pub(crate) fn may_have_forgotten(conversation: &Conversation) -> bool {
    aliases(conversation).len() == MAX_ALIASES
}

/// A call's own id may come again, in another chat or after a regeneration.
pub(crate) fn approval_id(chat: &str, call: PendingCall<'_>) -> String {
    format!("approval:{:x}", hash([chat, call.id(), call.name(), &call.input().to_string()]))
}

fn aliases(conversation: &Conversation) -> &[Value] {
    conversation.metadata().get(ALIASES).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn hash<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    let mut hasher = FnvHasher::default();
    for text in texts {
        hasher.write(text.as_bytes());
        hasher.write_u8(0);
    }
    hasher.finish()
}
