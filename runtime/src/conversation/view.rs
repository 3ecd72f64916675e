//! The `messages` of a request: the transcript with its trims applied.
//!
//! A view is kept from one request to the next, and takes in only the new messages.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use toolwright_core::internal::util::sort_by;
use toolwright_core::internal::wire::{BlockRef, Citations, Kind, MessageRef, Role, message, text_block};

use super::trims::{Edit, Place, Trims};
use crate::paging::{is_paged_call, is_too_large, preview};
use crate::wire::anthropic::mend::valid_id;
use crate::wire::anthropic::profile::ThinkingPolicy;
use crate::wire::anthropic::reasoning::{is_opaque, origin_of};
use crate::wire::anthropic::refusal::Path;
use crate::wire::anthropic::rewrite;
use crate::wire::anthropic::size::Size;
use crate::wire::anthropic::transcript::blocks_mut;

pub(crate) const SUMMARY_REQUEST: &str =
    "[The start of this conversation was removed to save room. Your summary of it follows.]";
const GO_ON: &str = "[Your last reply was cut off. Go on from where it stopped, without repeating it.]";
const STOPPED: &str = "[The user stopped you here. Do not take that work up again unless they ask for it.]";
const LEFT_OUT: &str = "[A message was left out.]";
const LOST_CALL: &str = "[A call that ran in the background has ended. It was left out, and so is its result.]";
/// About what the API puts in place of a result that it clears.
const SERVER_NOTE_TOKENS: u64 = 30;

/// What the request as a whole demands of its messages.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Options {
    pub(crate) thinking: ThinkingPolicy,
    /// Of the other API's reasoning that is sent. Claude's thinking is sent only without one.
    pub(crate) origin: Option<u64>,
    pub(crate) citations: Citations,
    /// If the server would refuse a compaction block, its summary is sent as text.
    pub(crate) sends_compaction: bool,
    /// If the runner loads tools itself, a reference to one is sent as text.
    pub(crate) sends_references: bool,
    /// A result with more text than this is sent as a preview.
    pub(crate) page_bytes: Option<usize>,
}

/// One block as it is sent.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub(crate) place: Place,
    pub(crate) role: Role,
    pub(crate) kind: Kind,
    /// A plain string if that is all the message holds.
    pub(crate) block: BlockRef<'a>,
    pub(crate) size: Size,
}

#[derive(Clone)]
pub(crate) struct View {
    trims: Arc<Trims>,
    options: Options,
    pub(crate) messages: Vec<Value>,
    /// One for each message.
    origins: Vec<Source>,
    /// How many messages of the transcript it has taken in.
    length: usize,
    size: Size,
    breakpoints: usize,
    /// Each with how many came before it.
    references: HashMap<String, usize>,
    /// The ids of the calls that it shows as running.
    running: HashSet<String>,
    /// The calls after the last result that the server is to clear, if there is one.
    calls_since_clearing: Option<usize>,
    last_compaction: Option<Compaction>,
    /// The changes to the tools that stand before this message of the transcript have been taken in.
    changes_taken_in: usize,
}

/// A compaction block that is sent.
#[derive(Clone, Copy)]
pub(crate) struct Compaction {
    /// Its message in the transcript, or 0 if it is our summary.
    pub(crate) message: usize,
    pub(crate) is_signed: bool,
}

#[derive(Clone)]
struct Source {
    /// `None` for a message of our own.
    message: Option<usize>,
    /// For each block that is sent, its index in that message.
    blocks: Vec<(usize, Size)>,
}

impl View {
    pub(crate) fn new(transcript: &[Value], trims: Arc<Trims>, options: Options) -> Self {
        let mut view = Self {
            trims: trims.clone(),
            options,
            messages: Vec::new(),
            origins: Vec::new(),
            length: 0,
            size: Size::default(),
            breakpoints: 0,
            references: HashMap::new(),
            running: HashSet::new(),
            calls_since_clearing: None,
            last_compaction: None,
            changes_taken_in: 0,
        };
        if let Some(summary) = &trims.summary {
            if !options.sends_compaction && !summary.head.first().is_some_and(|first| MessageRef(first).is_from_user())
            {
                view.push_own(&message(Role::User, SUMMARY_REQUEST));
            }
            for message in &summary.head {
                view.push_own(message);
            }
            for places in summary.kept.chunk_by(|one, other| one.message == other.message) {
                view.take_in(transcript, places[0].message, &|block| places.iter().any(|place| place.block == block));
            }
            view.length = summary.end;
        }
        view.catch_up(transcript);
        view
    }

    pub(super) fn is_derived_from(&self, trims: &Arc<Trims>, options: Options) -> bool {
        Arc::ptr_eq(&self.trims, trims) && self.options == options
    }

    pub(super) fn catch_up(&mut self, transcript: &[Value]) {
        let trims = self.trims.clone();
        for index in self.length..transcript.len() {
            self.take_in_tool_changes(transcript, index);
            self.take_in(transcript, index, &|_| true);
            for (places, note) in [(&trims.continued, GO_ON), (&trims.stopped, STOPPED)] {
                if places.contains(&index) {
                    self.keep_system_in_place(Some(Role::User), None);
                    self.push_own(&message(Role::User, note));
                }
            }
        }
        self.take_in_tool_changes(transcript, transcript.len());
        self.length = transcript.len();
    }

    /// A system message must stand between a user's turn and a reply, so a change may have to wait for the next.
    fn take_in_tool_changes(&mut self, transcript: &[Value], before: usize) {
        let Some(tools) = &self.trims.tools else { return };
        let role = |message: Option<&Value>| message.and_then(|message| MessageRef(message).role());
        let follows_user = matches!(role(self.messages.last()), Some(Role::User | Role::System));
        if before < self.changes_taken_in || !follows_user || role(transcript.get(before)) == Some(Role::User) {
            return;
        }
        let blocks: Vec<Value> =
            tools.changes.range(self.changes_taken_in..=before).flat_map(|(_, blocks)| blocks).cloned().collect();
        self.changes_taken_in = before + 1;
        if !blocks.is_empty() {
            self.push_own(&message(Role::System, blocks));
        }
    }

    pub(crate) fn has_tool_changes(&self) -> bool {
        self.trims.tools.as_ref().is_some_and(|tools| !tools.changes.is_empty())
    }

    /// Whether this message of the request is a change to the tools.
    pub(crate) fn is_tool_change(&self, message: usize) -> bool {
        self.origins.get(message).is_some_and(|origin| origin.message.is_none())
            && MessageRef(&self.messages[message]).role() == Some(Role::System)
    }

    pub(super) fn has_taken_in(&self, message: usize) -> bool {
        message < self.length
    }

    pub(crate) fn trims(&self) -> &Arc<Trims> {
        &self.trims
    }

    pub(crate) fn options(&self) -> Options {
        self.options
    }

    pub(crate) fn size(&self) -> Size {
        self.size
    }

    pub(crate) fn breakpoints(&self) -> usize {
        self.breakpoints
    }

    /// The deferred tools that its results load.
    pub(crate) fn references(&self) -> impl Iterator<Item = &str> {
        self.references.keys().map(String::as_str)
    }

    /// How many other tools its results load before this one, if they load it.
    pub(crate) fn loading_order(&self, name: &str) -> Option<usize> {
        self.references.get(name).copied()
    }

    pub(crate) fn calls_since_clearing(&self) -> Option<usize> {
        self.calls_since_clearing
    }

    /// The same for a request that holds only its first `count` messages.
    pub(crate) fn calls_since_clearing_in_first(&self, count: usize) -> Option<usize> {
        let mut calls = 0;
        for part in (0..count).flat_map(|index| self.parts_of(index)).rev() {
            if self.trims.edits.get(&part.place) == Some(&Edit::ClearedByServer) {
                return Some(calls);
            }
            calls += usize::from(matches!(part.kind, Kind::Call | Kind::ServerCall));
        }
        None
    }

    pub(crate) fn last_compaction(&self) -> Option<Compaction> {
        self.last_compaction
    }

    pub(crate) fn summary_size(&self) -> Size {
        self.origins.iter().take_while(|origin| origin.message.is_none()).map(Source::size).sum()
    }

    pub(crate) fn summary_text(&self) -> Option<&str> {
        let head = &self.trims.summary.as_ref()?.head;
        let summary = head.iter().map(MessageRef).find(|message| message.role() == Some(Role::Assistant))?;
        summary.text().or_else(|| summary.blocks().find_map(BlockRef::summary))
    }

    /// The blocks that come from the transcript, in the order that they are sent.
    pub(crate) fn parts(&self) -> Vec<Part<'_>> {
        (0..self.messages.len()).flat_map(|index| self.parts_of(index)).collect()
    }

    /// The places that a path into this request stands for.
    pub(crate) fn places_at(&self, path: Path) -> Vec<Place> {
        let parts = self.parts_of(path.message);
        let Some(part) = path.block.and_then(|block| parts.get(block)) else {
            return parts.iter().map(|part| part.place).collect();
        };
        match path.inner {
            Some(inner) if part.kind == Kind::Result && inner < part.block.inner().count() => {
                vec![part.place.inside(inner)]
            }
            _ => vec![part.place],
        }
    }

    /// How many of its messages stand for those of the transcript before `end`.
    pub(crate) fn count_before(&self, end: usize) -> usize {
        self.origins.iter().take_while(|origin| origin.is_before(end)).count()
    }

    /// The size of what stands before each of these messages of the transcript, which are in order.
    pub(crate) fn sizes_before(&self, ends: &[usize]) -> Vec<Size> {
        let mut origins = self.origins.iter().peekable();
        let mut size = Size::default();
        let mut sizes = Vec::with_capacity(ends.len());
        for end in ends {
            while let Some(origin) = origins.next_if(|origin| origin.is_before(*end)) {
                size += origin.size();
            }
            sizes.push(size);
        }
        sizes
    }

    /// The size of its first `count` messages.
    pub(crate) fn size_of_first(&self, count: usize) -> Size {
        self.origins.iter().take(count).map(Source::size).sum()
    }

    /// Takes the oldest cache markers away until the request can hold the rest.
    pub(crate) fn limit_breakpoints(&mut self, limit: usize) {
        for block in self.messages.iter_mut().filter_map(blocks_mut).flatten() {
            if self.breakpoints <= limit {
                return;
            }
            if BlockRef(block).has_breakpoint() {
                rewrite::drop_breakpoint(block);
                self.breakpoints -= 1;
            }
        }
    }

    fn parts_of(&self, index: usize) -> Vec<Part<'_>> {
        let (Some(sent), Some(origin)) = (self.messages.get(index).map(MessageRef), self.origins.get(index)) else {
            return Vec::new();
        };
        let (Some(message), Some(role)) = (origin.message, sent.role()) else { return Vec::new() };
        let mut parts = Vec::with_capacity(origin.blocks.len());
        for ((index, size), block) in origin.blocks.iter().zip(sent.blocks_or_text()) {
            let kind = if block.0.is_string() { Kind::Text } else { block.kind() };
            parts.push(Part { place: Place::of_block(message, *index), role, kind, block, size: *size });
        }
        parts
    }

    fn take_in(&mut self, transcript: &[Value], index: usize, is_wanted: &dyn Fn(usize) -> bool) {
        let Some(original) = transcript.get(index).map(MessageRef) else { return };
        if original.is_empty() {
            // Only a system message can say something without content.
            if original.role() == Some(Role::System) {
                self.push(original.0.clone(), Some(index), &[]);
            }
            return;
        }
        let mut blocks: Vec<(usize, Value)> = Vec::new();
        for (number, block) in original.blocks_or_text().enumerate().filter(|(number, _)| is_wanted(*number)) {
            if let Some(derived) = self.derive(Place::of_block(index, number), block) {
                blocks.push((number, derived));
            }
        }
        // A note that has replaced a result must follow the other results.
        let follows = |(_, block): &(usize, Value)| BlockRef(block).kind() != Kind::Result;
        sort_by(&mut blocks, |one, other| follows(one).cmp(&follows(other)));
        let (numbers, mut blocks): (Vec<usize>, Vec<Value>) = blocks.into_iter().unzip();
        let has_results = blocks.first().is_some_and(|first| BlockRef(first).kind() == Kind::Result);
        let content = match blocks.pop_if(|block| block.is_string()) {
            Some(text) => text,
            None if blocks.is_empty() => return,
            None => blocks.into(),
        };
        let original_before = index.checked_sub(1).map(|before| MessageRef(&transcript[before]));
        self.keep_system_in_place(original.role(), original_before);
        if has_results {
            self.keep_results_first(original_before);
        }
        self.push(rewrite::with_content(original.0, content), Some(index), &numbers);
    }

    /// A system message must stand between a user's and an assistant's, even if one of those is left out.
    fn keep_system_in_place(&mut self, role: Option<Role>, original_before: Option<MessageRef<'_>>) {
        let before =
            self.messages.iter().map(MessageRef).rfind(|message| !message.is_empty()).and_then(MessageRef::role);
        let followed_user = original_before.and_then(MessageRef::role) == Some(Role::User);
        match (before, role) {
            (Some(Role::System), Some(Role::User)) => self.push_own(&message(Role::Assistant, LEFT_OUT)),
            (Some(Role::Assistant) | None, Some(Role::System)) if followed_user => {
                self.push_own(&message(Role::User, LEFT_OUT))
            }
            _ => {}
        }
    }

    /// A background call's result must lead its turn, even if the reply before it is left out, as one that only thinks is.
    fn keep_results_first(&mut self, original_before: Option<MessageRef<'_>>) {
        let before = self.messages.last().and_then(|last| MessageRef(last).role());
        if before == Some(Role::User) && original_before.and_then(MessageRef::role) == Some(Role::Assistant) {
            self.push_own(&message(Role::Assistant, LEFT_OUT));
        }
    }

    fn derive(&self, place: Place, block: BlockRef<'_>) -> Option<Value> {
        let is_stale = self.trims.is_stale(place.message);
        let drops_thinking = match self.options.thinking {
            ThinkingPolicy::Keep => false,
            // No other API binds its reasoning to the earlier messages.
            ThinkingPolicy::DropStale => is_stale && self.options.origin.is_none(),
            ThinkingPolicy::DropAll => true,
        };
        let edit = self.trims.edits.get(&place);
        let mut derived = match (edit, block.kind()) {
            (Some(Edit::Omit), _) => return None,
            (_, Kind::Thinking) if drops_thinking || self.is_foreign(block) => return None,
            (None | Some(Edit::Note(_) | Edit::Cut(_) | Edit::ClearedByServer), Kind::Result)
                if self.has_lost_its_call(block) =>
            {
                text_block(LOST_CALL.into())
            }
            (Some(Edit::Note(note)), Kind::Result) => rewrite::with_note(block, note),
            (Some(Edit::Replace(note)), _) => text_block(note.clone()),
            (_, Kind::Compaction) => return self.derive_compaction(block),
            (_, Kind::Result) => self.derive_result(block),
            (Some(Edit::Cut(_)), _) => block.0.as_str().map_or_else(|| block.0.clone(), |text| text_block(text.into())),
            _ => block.0.clone(),
        };
        for (number, inner) in blocks_mut(&mut derived).into_iter().flatten().enumerate() {
            if let Some(Edit::Replace(note)) = self.trims.edits.get(&place.inside(number)) {
                *inner = text_block(note.clone());
            }
        }
        if let Some(Edit::Cut(bytes)) = edit {
            rewrite::cut(&mut derived, *bytes);
        }
        if is_stale {
            rewrite::drop_document_citations(&mut derived);
        }
        rewrite::set_citations(&mut derived, self.options.citations);
        rewrite::mend_id(&mut derived);
        Some(derived)
    }

    fn is_foreign(&self, thinking: BlockRef<'_>) -> bool {
        match self.options.origin {
            Some(origin) => origin_of(thinking) != Some(origin),
            None => is_opaque(thinking),
        }
    }

    fn derive_result(&self, result: BlockRef<'_>) -> Value {
        let Some(page_bytes) = self.options.page_bytes.filter(|bytes| is_too_large(result, *bytes)) else {
            return result.0.clone();
        };
        let id = valid_id(result.answers().unwrap_or_default());
        let mut blocks = self.messages.iter().rev().flat_map(|message| MessageRef(message).blocks());
        let call = blocks.find(|block| block.kind() == Kind::Call && block.id() == Some(&id));
        if call.is_none_or(is_paged_call) { preview(result, page_bytes) } else { result.0.clone() }
    }

    /// A call may be left out while it runs in the background, and the API refuses a result that has none.
    fn has_lost_its_call(&self, result: BlockRef<'_>) -> bool {
        if !result.has_status() {
            return false;
        }
        let Some(id) = result.answers() else { return false };
        let reply =
            self.messages.iter().rev().map(MessageRef).skip_while(|message| message.role() != Some(Role::Assistant));
        let mut blocks =
            reply.take_while(|message| message.role() == Some(Role::Assistant)).flat_map(MessageRef::blocks);
        !self.running.contains(id) && !blocks.any(|block| block.id() == Some(id))
    }

    fn derive_compaction(&self, block: BlockRef<'_>) -> Option<Value> {
        if self.options.sends_compaction {
            return Some(block.0.clone());
        }
        block.summary().map(|summary| text_block(summary.to_owned()))
    }

    fn push_own(&mut self, own: &Value) {
        let mut own = own.clone();
        for block in blocks_mut(&mut own).into_iter().flatten() {
            if BlockRef(block).kind() == Kind::Compaction
                && let Some(derived) = self.derive_compaction(BlockRef(block))
            {
                *block = derived;
            }
        }
        let numbers: Vec<usize> = (0..MessageRef(&own).blocks_or_text().count()).collect();
        self.push(own, None, &numbers);
    }

    fn push(&mut self, mut message: Value, index: Option<usize>, numbers: &[usize]) {
        let mut origin = Source { message: index, blocks: Vec::with_capacity(numbers.len()) };
        for (number, block) in numbers.iter().zip(MessageRef(&message).blocks_or_text()) {
            let mut size = Size::of_block(block);
            let edit = index.and_then(|index| self.trims.edits.get(&Place::of_block(index, *number)));
            if edit == Some(&Edit::ClearedByServer) {
                size.tokens = SERVER_NOTE_TOKENS;
                self.calls_since_clearing = Some(0);
            }
            if let (Kind::Call | Kind::ServerCall, Some(calls)) = (block.kind(), &mut self.calls_since_clearing) {
                *calls += 1;
            }
            if block.summary().is_some() {
                self.last_compaction =
                    Some(Compaction { message: index.unwrap_or(0), is_signed: block.is_signed_summary() });
            }
            if block.is_running() {
                self.running.extend(block.answers().map(str::to_owned));
            }
            self.breakpoints += usize::from(block.has_breakpoint());
            for name in block.references() {
                let count = self.references.len();
                self.references.entry(name.to_owned()).or_insert(count);
            }
            origin.blocks.push((*number, size));
        }
        if !self.options.sends_references {
            blocks_mut(&mut message).into_iter().flatten().for_each(rewrite::references_to_text);
        }
        self.size += origin.size();
        self.origins.push(origin);
        self.messages.push(message);
    }
}

impl Source {
    fn is_before(&self, end: usize) -> bool {
        self.message.is_none_or(|message| message < end)
    }

    fn size(&self) -> Size {
        self.blocks.iter().map(|(_, size)| *size).chain([Size::of_envelope()]).sum()
    }
}
