//! The answer to one call.

use std::error::Error;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::media::check_total_size;
use super::output::{Content, Output};
use super::rule::check_result_content;
use super::text::{cap_blocks, cap_text, drop_blanks, for_each_text, text_block};
use super::tool_call::ToolCall;
use crate::util::error::BoxError;
use crate::util::json::{elements, is_blank, quoted, type_of};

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
}

/// The answer to one call. It serializes as a `tool_result` block.
#[derive(Clone, Debug)]
pub struct ToolResult {
    id: Box<str>,
    toolset: Option<Box<str>>,
    /// All the content if `blocks` is empty; otherwise the text blocks, joined.
    text: String,
    blocks: Vec<Value>,
    failure: Option<Failure>,
    error: Option<Arc<dyn Error + Send + Sync>>,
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

    /// All the content, as the API's blocks.
    pub fn content(&self) -> Vec<Value> {
        if self.blocks.is_empty() && !self.text.is_empty() {
            vec![text_block(self.text.clone())]
        } else {
            self.blocks.clone()
        }
    }

    /// The error that the tool returned, which can be downcast, or else the cause of a
    /// [`Panic`](Failure::Panic) or an [`InvalidOutput`](Failure::InvalidOutput). It is here even
    /// when hidden from the model, but does not survive saving.
    pub fn error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.error.as_deref()
    }

    /// Rewrites all text in the result, that of documents and search results included. For
    /// redaction in [`after_call`](crate::ToolboxBuilder::after_call).
    pub fn map_text(&mut self, mut rewrite: impl FnMut(&str) -> String) {
        if self.blocks.is_empty() {
            self.text = rewrite(&self.text);
        } else {
            for_each_text(&mut self.blocks, &mut |text| *text = rewrite(text));
        }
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

    /// The result that `to_block` wrote.
    pub(crate) fn from_block(block: &Value, failure: Option<Failure>) -> Self {
        let mut result = Self::empty(block["tool_use_id"].as_str().unwrap_or_default(), block["toolset_name"].as_str());
        result.failure = failure;
        result.set(Output(match &block["content"] {
            Value::String(text) => Content::Text(text.clone()),
            blocks => Content::Blocks(elements(blocks).to_vec()),
        }));
        result
    }

    pub(crate) fn to_block(&self) -> Value {
        let mut block = json!({ "type": "tool_result", "tool_use_id": self.id });
        if !self.blocks.is_empty() {
            block["content"] = self.blocks.clone().into();
        } else if !self.text.is_empty() {
            block["content"] = self.text.as_str().into();
        }
        if self.is_error() {
            block["is_error"] = true.into();
        }
        if let Some(toolset) = &self.toolset {
            block["toolset_name"] = (**toolset).into();
        }
        block
    }

    /// Turns a result that the API would refuse for `call` into an error that says why.
    pub(crate) fn conform(&mut self, call: &ToolCall<'_>, is_defined: &dyn Fn(&str) -> bool) {
        if self.blocks.is_empty() {
            if self.is_error() && is_blank(&self.text) {
                self.text = format!("Tool {} failed, and gave no reason.", quoted(&call.name));
            }
        } else if let Err(rule) = check_result_content(&self.blocks, self.is_error(), call) {
            self.refuse(rule.to_string());
        } else if let Err(reason) = check_total_size(&self.blocks) {
            self.refuse(reason);
        } else if let Some(name) =
            self.blocks.iter().filter_map(|block| block["tool_name"].as_str()).find(|name| !is_defined(name))
        {
            self.refuse(format!("it refers to {}, which is not among the tools", quoted(name)));
        }
    }

    pub(crate) fn enable_citations(&mut self) {
        for block in self.blocks.iter_mut().filter(|block| matches!(type_of(block), "search_result" | "document")) {
            block["citations"] = json!({ "enabled": true });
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

    #[inline]
    fn empty(id: &str, toolset: Option<&str>) -> Self {
        let (id, toolset) = (id.into(), toolset.map(Into::into));
        Self { id, toolset, text: String::new(), blocks: Vec::new(), failure: None, error: None }
    }

    fn set(&mut self, output: Output) {
        (self.text, self.blocks) = match output.0 {
            Content::Text(text) => (text, Vec::new()),
            Content::Blocks(blocks) => (String::new(), blocks),
            Content::Invalid(reason) => return self.refuse(reason),
        };
        self.tidy();
    }

    fn refuse(&mut self, reason: String) {
        self.text = format!("The tool ran, but its result cannot be sent: {reason}.");
        self.blocks.clear();
        self.failure = Some(Failure::InvalidOutput);
        self.error = Some(BoxError::from(reason).into());
    }

    /// Drops what is blank, and brings `text` in line with `blocks`.
    fn tidy(&mut self) {
        if !self.blocks.is_empty() {
            drop_blanks(&mut self.blocks);
            let texts: Vec<&str> = self.blocks.iter().filter_map(|block| block["text"].as_str()).collect();
            self.text = texts.join("\n");
        } else if is_blank(&self.text) {
            self.text.clear();
        }
    }
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_block().serialize(serializer)
    }
}
