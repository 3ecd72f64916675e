//! The answer to one call.

use std::error::Error;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::block::{Block, Citations, drop_blanks};
use super::cap::{MiddleCut, cap_blocks, cap_text};
use super::output::{Content, Output};
use super::tool_call::ToolCall;
use crate::util::error::{BoxError, unwrapped};
use crate::util::guard::catch;
use crate::util::json::is_blank;
use crate::util::marked_error::is_fatal;

/// Why a result is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    /// The toolbox has no such tool.
    UnknownTool,
    /// The input broke the schema, so the tool did not run.
    InvalidInput,
    /// The tool was switched off, lacked its context, had the wrong caller, or followed a failed
    /// step of its toolset. It did not run.
    Unavailable,
    /// The call was not approved, so the tool did not run.
    Denied,
    /// The tool returned `Err`.
    Error,
    /// The tool or a hook panicked.
    Panic,
    /// The call was dropped at its timeout, and its effect is unknown.
    Timeout,
    /// The tool ran, but returned something that the API would refuse.
    InvalidOutput,
    /// A crash or a cancel ended the call before it gave a result, or a hook's retry could not start. Its effect is
    /// unknown.
    Interrupted,
}

/// The answer to one call. It serializes as a `tool_result` block.
#[derive(Clone, Debug)]
pub struct ToolResult {
    id: Box<str>,
    toolset: Option<Box<str>>,
    /// All the content if `blocks` is empty; otherwise the text blocks, joined.
    text: String,
    blocks: Vec<Block>,
    failure: Option<Failure>,
    error: Option<Arc<dyn Error + Send + Sync>>,
    /// It only says that the call goes on in the background.
    is_running: bool,
}

impl ToolResult {
    /// The id of the call. It is empty after [`Toolbox::call`](crate::Toolbox::call).
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether the model is told that the call failed.
    pub fn is_error(&self) -> bool {
        self.failure.is_some()
    }

    /// Why the call failed.
    pub fn failure(&self) -> Option<Failure> {
        self.failure
    }

    /// The text that the model reads; empty if there is none. Several text blocks are joined by
    /// line breaks.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The error that the tool returned, which can be downcast, or else the cause of a
    /// [`Panic`](Failure::Panic) or an [`InvalidOutput`](Failure::InvalidOutput). It is here even
    /// when hidden from the model, but does not survive saving.
    ///
    /// For an `anyhow::Error` it is the error inside. That is lost if the tool itself converts it to a
    /// [`BoxError`] with `?`; use anyhow's `reallocate_into_boxed_dyn_error_without_backtrace` there.
    pub fn error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.error.as_deref().map(unwrapped)
    }

    /// Rewrites all text in the result, that of documents, search results and browser tabs included. For
    /// redaction in [`after_call`](crate::ToolboxBuilder::after_call).
    pub fn map_text(&mut self, mut rewrite: impl FnMut(&str) -> String) {
        self.for_each_text(&mut |text| *text = rewrite(text));
        self.tidy();
    }

    /// Replaces the content. An error stays an error.
    pub fn set_content(&mut self, output: impl Into<Output>) {
        self.set(output.into());
    }

    #[inline]
    pub(crate) fn new(call: &ToolCall<'_>, output: Output) -> Self {
        let mut result = Self::empty(&call.id, call.toolset());
        match output.0 {
            Content::Text(text) if !is_blank(&text) => result.text = text,
            other => result.set(Output(other)),
        }
        result
    }

    pub(crate) fn failed(call: &ToolCall<'_>, failure: Failure, text: String) -> Self {
        Self { text, failure: Some(failure), ..Self::empty(&call.id, call.toolset()) }
    }

    pub(crate) fn with_error(self, error: BoxError) -> Self {
        Self { error: Some(error.into()), ..self }
    }

    pub(crate) fn with_failure(self, failure: Option<Failure>) -> Self {
        Self { failure, ..self }
    }

    pub(crate) fn with_running(self, is_running: bool) -> Self {
        Self { is_running, ..self }
    }

    pub(crate) fn with_id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.is_running
    }

    /// Whether its error is, or is caused by, a [`Fatal`](crate::Fatal). For a loop of your own, which should then stop.
    pub fn is_fatal(&self) -> bool {
        self.error().is_some_and(|error| catch(|| is_fatal(error)).unwrap_or_default())
    }

    /// Puts words of ours first, where the content allows any.
    pub(crate) fn prepend(&mut self, note: &str) {
        match &mut self.blocks[..] {
            [] => self.text = format!("{note}\n{}", self.text).trim_end().to_owned(),
            [Block::SearchResult(first), ..] => first.text = format!("{note}\n{}", first.text),
            [Block::ToolReference(_), ..] | [Block::BrowserState { .. }] => {}
            _ => self.blocks.insert(0, Block::Text(note.to_owned())),
        }
        self.tidy();
    }

    pub(crate) fn toolset(&self) -> Option<&str> {
        self.toolset.as_deref()
    }

    /// Empty if all the content is [`text`](Self::text).
    #[inline]
    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(crate) fn set_citations(&mut self, citations: Citations) {
        for block in &mut self.blocks {
            match block {
                Block::Document(document) => document.citations = citations.documents.unwrap_or(document.citations),
                Block::SearchResult(result) => result.citations = citations.search_results.unwrap_or(result.citations),
                _ => {}
            }
        }
    }

    pub(crate) fn cap(&mut self, limit: usize) {
        if self.blocks.is_empty() {
            cap_text(&mut self.text, limit);
        } else {
            cap_blocks(&mut self.blocks, limit);
            self.tidy();
        }
    }

    pub(crate) fn cap_middle(&mut self, limit: usize) {
        let mut total = 0;
        self.for_each_text(&mut |text| total += text.len());
        if total > limit {
            let mut cut = MiddleCut::new(total, limit);
            self.for_each_text(&mut |text| cut.apply(text));
            self.tidy();
        }
    }

    fn for_each_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        if self.blocks.is_empty() {
            visit(&mut self.text);
        }
        for block in &mut self.blocks {
            block.for_each_text(visit);
        }
    }

    #[inline]
    fn empty(id: &str, toolset: Option<&str>) -> Self {
        let (id, toolset) = (id.into(), toolset.map(Into::into));
        Self { id, toolset, text: String::new(), blocks: Vec::new(), failure: None, error: None, is_running: false }
    }

    fn set(&mut self, output: Output) {
        (self.text, self.blocks) = match output.0 {
            Content::Text(text) => (text, Vec::new()),
            Content::Blocks(blocks) => (String::new(), blocks),
            Content::Invalid(reason) => {
                self.refuse(reason);
                return;
            }
        };
        self.tidy();
    }

    /// Makes this the error for output that cannot be sent.
    pub(crate) fn refuse(&mut self, reason: String) {
        self.text = format!("The tool ran, but its result cannot be sent: {reason}.");
        self.blocks.clear();
        self.failure = Some(Failure::InvalidOutput);
        self.error = Some(BoxError::from(reason).into());
    }

    /// Drops what is blank, and brings `text` in line with `blocks`.
    fn tidy(&mut self) {
        if !self.blocks.is_empty() {
            drop_blanks(&mut self.blocks);
            let mut texts: Vec<&str> = Vec::new();
            for block in &self.blocks {
                if let Block::Text(text) = block {
                    texts.push(text);
                }
            }
            self.text = texts.join("\n");
        } else if is_blank(&self.text) {
            self.text.clear();
        }
    }
}

impl ToolCall<'_> {
    pub fn answered(&self, output: Output) -> ToolResult {
        ToolResult::new(self, output)
    }

    pub fn failed(&self, failure: Failure, text: &str) -> ToolResult {
        ToolResult::failed(self, failure, text.to_owned())
    }

    /// The same content, as the answer to this call.
    pub fn adopt(&self, result: ToolResult) -> ToolResult {
        ToolResult { id: (*self.id).into(), toolset: self.toolset().map(Into::into), ..result }
    }
}
