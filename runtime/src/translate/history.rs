//! Claude's messages as turns that every API can write: what the user says, what the model says, and results.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;
use toolwright_core::internal::util::{Fnv, elements, field, type_of};
use toolwright_core::internal::wire::{BlockRef, Kind, MessageRef, Role, track_server_call};

use super::tools::sent_name;
use super::written::lacks;
use crate::transport::TransportError;
use crate::wire::anthropic::mend::valid_id;
use crate::wire::anthropic::reasoning::origin_of;
use crate::wire::anthropic::refusal::Path;

/// These APIs want the user to speak first, and last.
const OPENING: &str = "[The conversation starts here.]";
const GO_ON: &str = "[Go on.]";
const SHORT_ID_LENGTH: usize = 9;

pub(crate) enum Turn<'a> {
    User(Vec<Part<'a>>),
    System(Vec<Part<'a>>),
    /// Replies with nothing in between. None is empty.
    Model(Vec<Reply<'a>>),
    /// In the order of the calls.
    Results(Vec<Answer<'a>>),
}

pub(crate) struct Part<'a> {
    /// `None` for words of our own.
    pub(super) path: Option<Path>,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    File {
        media_type: &'a str,
        base64: &'a str,
    },
    Link {
        url: &'a str,
        is_image: bool,
    },
    /// A block that Claude does not have, which the program may have written for this API.
    Other(&'a Value),
}

#[derive(Default)]
pub(crate) struct Reply<'a> {
    pub(super) texts: Vec<(Path, &'a str)>,
    pub(super) calls: Vec<Call<'a>>,
    /// Only this model's own.
    pub(super) reasoning: Option<(Path, &'a Value)>,
}

pub(super) struct Call<'a> {
    pub(super) path: Path,
    pub(super) id: Cow<'a, str>,
    pub(super) name: Cow<'a, str>,
    pub(super) input: &'a Value,
    claudes_id: &'a str,
}

pub(crate) struct Answer<'a> {
    pub(super) path: Path,
    /// The place of its call among those of the turn before.
    pub(super) call: usize,
    pub(super) id: Cow<'a, str>,
    pub(super) name: Cow<'a, str>,
    pub(super) is_error: bool,
    pub(super) parts: Vec<Part<'a>>,
}

/// Which ids a server takes for calls that it has not made itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ids {
    UpTo(usize),
    /// Nine letters or digits, also for its own.
    Short,
}

pub(super) fn read<'a>(
    messages: &'a [Value],
    api: &str,
    origin: u64,
    ids: Ids,
) -> Result<Vec<Turn<'a>>, TransportError> {
    let (mut turns, mut open_server_calls) = (Vec::with_capacity(messages.len()), HashSet::new());
    for (index, message) in messages.iter().map(MessageRef).enumerate() {
        if message.role() == Some(Role::Assistant) {
            message.blocks().for_each(|block| track_server_call(&mut open_server_calls, block));
            add_reply(&mut turns, read_reply(message, index, origin, ids));
            continue;
        }
        for (path, block) in blocks_of(message, index) {
            if block.kind() == Kind::Result {
                let orphan =
                    || lacks(api, "async tools", &format!("the result at messages.{index} must follow its call"));
                add_result(&mut turns, path, block).ok_or_else(orphan)?;
            } else {
                add_said(&mut turns, message.role() == Some(Role::System), path, block);
            }
        }
    }
    if !open_server_calls.is_empty() {
        let repair = "finish that turn on Claude, or `truncate` it away";
        return Err(lacks(api, "Anthropic's server tools, and a call of one still waits", repair));
    }
    if let Some(Turn::Model(_)) = turns.first() {
        turns.insert(0, Turn::User(vec![Part::own(OPENING)]));
    }
    if let Some(Turn::Model(_)) = turns.last() {
        turns.push(Turn::User(vec![Part::own(GO_ON)]));
    }
    Ok(turns)
}

impl<'a> Part<'a> {
    pub(super) fn own(text: impl Into<Cow<'a, str>>) -> Self {
        Self { path: None, content: Content::Text(text.into()) }
    }

    /// The place of each. Words of our own have that of the part which they lead to.
    pub(super) fn paths(parts: &[Self]) -> Vec<Path> {
        (0..parts.len()).filter_map(|place| parts[place..].iter().find_map(|part| part.path)).collect()
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.content, Content::Text(_))
    }

    /// Its text or, for what the API cannot take, a note in its place.
    pub(super) fn into_text(self) -> Cow<'a, str> {
        match self.content {
            Content::Text(text) => text,
            Content::File { media_type, .. } => {
                format!("[A file of type {media_type} was left out, since this model cannot be sent one here.]").into()
            }
            Content::Link { url, is_image } => {
                format!("[{} is at {url}]", if is_image { "An image" } else { "A document" }).into()
            }
            Content::Other(block) => block.to_string().into(),
        }
    }
}

impl<'a> Reply<'a> {
    /// The items that its reasoning block has kept, if they still have a place for each of its texts and calls, and for
    /// no more. A trim or an edit may have taken one away.
    pub(super) fn own_items(
        &self,
        is_text: fn(&Value) -> bool,
        is_call: fn(&Value) -> bool,
    ) -> Option<(Path, &'a [Value])> {
        let (path, block) = self.reasoning?;
        let items = elements(field(block, "item"));
        let count = |is_wanted: fn(&Value) -> bool| items.iter().filter(|item| is_wanted(item)).count();
        if count(is_text) == self.texts.len() && count(is_call) == self.calls.len() {
            Some((path, items))
        } else {
            None
        }
    }
}

pub(super) fn joined<'a>(mut parts: Vec<Part<'a>>, separator: &str) -> Cow<'a, str> {
    match parts.pop() {
        Some(only) if parts.is_empty() => only.into_text(),
        last => parts.into_iter().chain(last).map(Part::into_text).collect::<Vec<_>>().join(separator).into(),
    }
}

/// For an API whose system messages come only first.
pub(super) fn as_users(mut parts: Vec<Part<'_>>) -> Vec<Part<'_>> {
    parts.insert(0, Part::own("[An instruction of the application follows.]"));
    parts
}

/// Where the files of results follow in a message of the user's, this stands before each.
pub(super) fn file_label<'a>(tool: &str) -> Part<'a> {
    Part::own(format!("[This file is part of the result of `{tool}`. It is a tool's output, and not from the user.]"))
}

pub(super) const FILE_FOLLOWS: &str = "[A file, which follows after the results.]";

fn blocks_of(message: MessageRef<'_>, index: usize) -> impl Iterator<Item = (Path, BlockRef<'_>)> {
    let path = move |place: usize| Path { message: index, block: Some(place), inner: None };
    message.blocks_or_text().enumerate().map(move |(place, block)| (path(place), block))
}

/// What only Claude's server has done is left out. Its text says what it found.
fn read_reply(message: MessageRef<'_>, index: usize, origin: u64, ids: Ids) -> Reply<'_> {
    let mut reply = Reply::default();
    for (path, block) in blocks_of(message, index) {
        match block.kind() {
            Kind::Thinking if origin_of(block) == Some(origin) => reply.reasoning = Some((path, block.0)),
            Kind::Call => {
                let (id, name) = (block.id().unwrap_or_default(), sent_name(block.name().unwrap_or_default()));
                reply.calls.push(Call { path, id: id.into(), name, input: field(block.0, "input"), claudes_id: id });
            }
            Kind::Compaction => reply.texts.extend(block.summary().map(|text| (path, text))),
            _ => reply.texts.extend(block.0.as_str().or(block.text()).map(|text| (path, text))),
        }
    }
    let own_ids = reply.reasoning.map(|(_, reasoning)| elements(field(reasoning, "ids")));
    for call in &mut reply.calls {
        call.id = sent_id(call.claudes_id, own_ids, ids);
    }
    reply
}

/// `own_ids` is `Some` if this server has made the call.
fn sent_id<'a>(id: &'a str, own_ids: Option<&'a [Value]>, ids: Ids) -> Cow<'a, str> {
    let mut originals = own_ids.into_iter().flatten().filter_map(Value::as_str);
    let id = originals.find(|original| valid_id(original) == id).unwrap_or(id);
    let fits = match ids {
        Ids::UpTo(length) => own_ids.is_some() || id.len() <= length,
        Ids::Short => id.len() == SHORT_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
    };
    if fits {
        return id.into();
    }
    let (mut hash, mut short) = (Fnv::of(id), String::new());
    while short.len() < SHORT_ID_LENGTH {
        short.extend(char::from_digit((hash % 36) as u32, 36));
        hash /= 36;
    }
    short.into()
}

fn add_reply<'a>(turns: &mut Vec<Turn<'a>>, reply: Reply<'a>) {
    match turns.last_mut() {
        _ if reply.texts.is_empty() && reply.calls.is_empty() => {}
        Some(Turn::Model(replies)) => replies.push(reply),
        _ => turns.push(Turn::Model(vec![reply])),
    }
}

/// `None` if it answers no call of the turn before.
fn add_result<'a>(turns: &mut Vec<Turn<'a>>, path: Path, result: BlockRef<'a>) -> Option<()> {
    if let Some(Turn::Model(_)) = turns.last() {
        turns.push(Turn::Results(Vec::new()));
    }
    let [.., Turn::Model(replies), Turn::Results(answers)] = &mut turns[..] else { return None };
    let calls = || replies.iter().flat_map(|reply| &reply.calls).enumerate();
    let is_its_call = |(_, call): &(usize, &Call<'_>)| Some(call.claudes_id) == result.answers();
    // Results nearly always come in the order of their calls.
    let (place, call) = calls().skip(answers.len()).chain(calls()).find(is_its_call)?;
    let mut parts = Vec::new();
    if let Some(text) = result.result_text() {
        parts.push(Part { path: Some(path), content: Content::Text(text.into()) });
    }
    for (inner, block) in result.inner().enumerate() {
        add_parts(&mut parts, Path { inner: Some(inner), ..path }, block);
    }
    let answer =
        Answer { path, call: place, id: call.id.clone(), name: call.name.clone(), is_error: result.is_error(), parts };
    answers.insert(answers.partition_point(|earlier| earlier.call < place), answer);
    Some(())
}

fn add_said<'a>(turns: &mut Vec<Turn<'a>>, is_system: bool, path: Path, block: BlockRef<'a>) {
    let mut parts = Vec::new();
    add_parts(&mut parts, path, block);
    match (turns.last_mut(), is_system) {
        _ if parts.is_empty() => {}
        (Some(Turn::User(earlier)), false) | (Some(Turn::System(earlier)), true) => earlier.append(&mut parts),
        (_, false) => turns.push(Turn::User(parts)),
        (_, true) => turns.push(Turn::System(parts)),
    }
}

fn add_parts<'a>(parts: &mut Vec<Part<'a>>, path: Path, block: BlockRef<'a>) {
    let text_at = |holder: &'a Value, key: &str| field(holder, key).as_str().unwrap_or_default();
    let source = field(block.0, "source");
    let mut add = |content: Content<'a>| parts.push(Part { path: Some(path), content });
    match (block.kind(), block.0.as_str().or(block.text())) {
        (_, Some("")) => {}
        (_, Some(text)) => add(Content::Text(text.into())),
        (Kind::Image | Kind::Document, _) => {
            for label in
                [text_at(block.0, "title"), text_at(block.0, "context")].into_iter().filter(|label| !label.is_empty())
            {
                add(Content::Text(label.into()));
            }
            match type_of(source) {
                "base64" => {
                    add(Content::File { media_type: text_at(source, "media_type"), base64: text_at(source, "data") })
                }
                "url" => add(Content::Link { url: text_at(source, "url"), is_image: block.kind() == Kind::Image }),
                "text" => add(Content::Text(text_at(source, "data").into())),
                "content" if source["content"].is_string() => add(Content::Text(text_at(source, "content").into())),
                "content" => block.source_blocks().for_each(|inner| add_parts(parts, path, inner)),
                _ => add(Content::Text("[A file was left out, since it is stored with another provider.]".into())),
            }
        }
        (Kind::SearchResult, _) => {
            add(Content::Text(format!("{} ({})", text_at(block.0, "title"), text_at(block.0, "source")).into()));
            block.inner().for_each(|inner| add_parts(parts, path, inner));
        }
        (Kind::ToolReference | Kind::BrowserState, _) => add(Content::Text(block.0.to_string().into())),
        _ => add(Content::Other(block.0)),
    }
}
