//! Borrowed views of a message and of a block, and the messages that we write.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Value, json};

use crate::content::{Block, Caller, ToolCall};
use crate::util::json::{elements, field, is_blank, type_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    User,
    Assistant,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Text,
    Image,
    Document,
    SearchResult,
    ToolReference,
    BrowserState,
    /// Redacted or not, or another API's reasoning.
    Thinking,
    Call,
    Result,
    /// A call that the API answers itself: of a server tool, or through the MCP connector.
    ServerCall,
    /// The result of such a call.
    ServerResult,
    Compaction,
    /// Where another model took over the reply.
    Fallback,
    Unknown,
    /// It has no `type`.
    Malformed,
}

#[derive(Clone, Copy)]
pub struct MessageRef<'a>(pub &'a Value);

#[derive(Clone, Copy)]
pub struct BlockRef<'a>(pub &'a Value);

impl<'a> MessageRef<'a> {
    pub fn role(self) -> Option<Role> {
        match field(self.0, "role").as_str()? {
            "user" => Some(Role::User),
            "assistant" => Some(Role::Assistant),
            "system" => Some(Role::System),
            _ => None,
        }
    }

    /// None where the content is a string.
    pub fn blocks(self) -> impl DoubleEndedIterator<Item = BlockRef<'a>> + use<'a> {
        elements(self.content()).iter().map(BlockRef)
    }

    /// The blocks or, where the content is a string, that string as the only one.
    pub fn blocks_or_text(self) -> impl Iterator<Item = BlockRef<'a>> + use<'a> {
        let text = Some(self.content()).filter(|content| content.is_string());
        self.blocks().chain(text.map(BlockRef))
    }

    pub fn has(self, kind: Kind) -> bool {
        self.blocks().any(|block| block.kind() == kind)
    }

    pub fn is_empty(self) -> bool {
        self.content().as_str().map_or(elements(self.content()).is_empty(), is_blank)
    }

    /// Whether it says something. Only then may an assistant's message also have text that is all spaces.
    pub fn has_words(self) -> bool {
        self.blocks().any(|block| block.text().is_some_and(|text| !is_blank(text)))
    }

    /// The content, where that is a string.
    pub fn text(self) -> Option<&'a str> {
        self.content().as_str()
    }

    /// Whether the user wrote in it, so that it is more than results.
    pub fn is_from_user(self) -> bool {
        self.role() == Some(Role::User)
            && (self.text().is_some() || self.blocks().any(|block| block.kind() != Kind::Result))
    }

    pub fn content(self) -> &'a Value {
        field(self.0, "content")
    }
}

impl<'a> BlockRef<'a> {
    pub fn kind(self) -> Kind {
        match type_of(self.0) {
            "text" => Kind::Text,
            "image" => Kind::Image,
            "document" => Kind::Document,
            "search_result" => Kind::SearchResult,
            "tool_reference" => Kind::ToolReference,
            "browser_state" => Kind::BrowserState,
            "thinking" | "redacted_thinking" | "opaque_reasoning" => Kind::Thinking,
            "tool_use" => Kind::Call,
            "tool_result" => Kind::Result,
            "server_tool_use" | "mcp_tool_use" => Kind::ServerCall,
            "compaction" => Kind::Compaction,
            "fallback" => Kind::Fallback,
            "" => Kind::Malformed,
            kind if kind.ends_with("_tool_result") => Kind::ServerResult,
            _ => Kind::Unknown,
        }
    }

    /// The text of a text block.
    pub fn text(self) -> Option<&'a str> {
        if self.kind() == Kind::Text { field(self.0, "text").as_str() } else { None }
    }

    /// The id of a call.
    pub fn id(self) -> Option<&'a str> {
        field(self.0, "id").as_str()
    }

    /// The id of the call that a result answers, a server tool's included.
    pub fn answers(self) -> Option<&'a str> {
        field(self.0, "tool_use_id").as_str()
    }

    /// The call in a `tool_use` block, or `None` if that lacks its id or its name.
    pub fn as_call(self) -> Option<ToolCall<'a>> {
        let caller = match type_of(field(self.0, "caller")) {
            "" | "direct" => Caller::Direct,
            kind if kind.starts_with("code_execution") => Caller::CodeExecution,
            _ => Caller::Unknown,
        };
        Some(ToolCall {
            id: self.id().filter(|id| !id.is_empty())?.into(),
            name: field(self.0, "name").as_str()?.into(),
            toolset: field(self.0, "toolset_name").as_str().map(Into::into),
            caller,
            input: Cow::Borrowed(field(self.0, "input")),
        })
    }

    /// The blocks inside a result or a search result.
    pub fn inner(self) -> impl DoubleEndedIterator<Item = BlockRef<'a>> + use<'a> {
        elements(field(self.0, "content")).iter().map(BlockRef)
    }

    /// The blocks of a document that is made of blocks.
    pub fn source_blocks(self) -> impl Iterator<Item = BlockRef<'a>> + use<'a> {
        BlockRef(field(self.0, "source")).inner()
    }

    /// Whether this is a result with blocks of one kind alone.
    pub fn holds_only(self, kind: Kind) -> bool {
        self.inner().next().is_some() && self.inner().all(|inner| inner.kind() == kind)
    }

    /// Whether this is an image or a PDF.
    pub fn is_file(self) -> bool {
        matches!(self.kind(), Kind::Image | Kind::Document)
            && !matches!(type_of(field(self.0, "source")), "text" | "content")
    }

    pub fn base64(self) -> Option<&'a str> {
        field(field(self.0, "source"), "data").as_str()
    }

    /// The URL or the id of a file that the API must fetch.
    pub fn address(self) -> Option<&'a str> {
        let source = field(self.0, "source");
        field(source, "url").as_str().or(field(source, "file_id").as_str())
    }

    /// The name of the tool in a call.
    pub fn name(self) -> Option<&'a str> {
        field(self.0, "name").as_str()
    }

    /// The deferred tools that this result loads.
    pub fn references(self) -> impl Iterator<Item = &'a str> + use<'a> {
        let content = field(self.0, "content");
        let found = elements(content).iter().chain(elements(field(content, "tool_references")));
        found.filter_map(|reference| field(reference, "tool_name").as_str())
    }

    /// The summary in a compaction block. One that failed has none.
    pub fn summary(self) -> Option<&'a str> {
        if self.kind() == Kind::Compaction { field(self.0, "content").as_str() } else { None }
    }

    /// Whether this is a compaction block that was made on demand, and so must come first.
    pub fn is_signed_summary(self) -> bool {
        self.kind() == Kind::Compaction && field(self.0, "signature").is_string()
    }

    /// The text of a result that holds nothing else.
    pub fn result_text(self) -> Option<&'a str> {
        field(self.0, "content").as_str()
    }

    pub fn has_breakpoint(self) -> bool {
        !field(self.0, "cache_control").is_null()
    }

    /// Whether this text cites a document or a search result of the request.
    pub fn cites_documents(self) -> bool {
        elements(field(self.0, "citations")).iter().any(|citation| !type_of(citation).starts_with("web_"))
    }

    pub fn is_error(self) -> bool {
        *field(self.0, "is_error") == true
    }

    /// Whether this is the first result of a call that goes on in the background.
    pub fn is_running(self) -> bool {
        *field(self.0, "status") == "running"
    }

    pub fn has_status(self) -> bool {
        !field(self.0, "status").is_null()
    }

    pub fn is_cited(self) -> bool {
        field(self.0, "citations")["enabled"] == true
    }

    /// Whether the API refuses this in any assistant message.
    pub fn is_refused_from_assistant(self) -> bool {
        let lacks = |key: &str| field(self.0, key).as_str().is_none_or(is_blank);
        match type_of(self.0) {
            "thinking" => lacks("signature"),
            "redacted_thinking" => lacks("data"),
            _ => matches!(self.kind(), Kind::Image | Kind::Document | Kind::SearchResult | Kind::BrowserState),
        }
    }

    pub fn is_blank_text(self) -> bool {
        self.kind() == Kind::Text && self.text().is_none_or(is_blank)
    }
}

impl Kind {
    pub(super) fn from_block(block: &Block) -> Self {
        match block {
            Block::Text(_) => Self::Text,
            Block::Image(_) => Self::Image,
            Block::Document(_) => Self::Document,
            Block::SearchResult(_) => Self::SearchResult,
            Block::ToolReference(_) => Self::ToolReference,
            Block::BrowserState { .. } => Self::BrowserState,
            Block::Other(wire) => BlockRef(wire).kind(),
        }
    }
}

/// `content` is a string or an array of blocks.
pub fn message(role: Role, content: impl Into<Value>) -> Value {
    let role = match role {
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::System => "system",
    };
    let mut message = json!({ "role": role });
    message["content"] = content.into();
    message
}

/// Keeps `open` to the ids of the server and MCP connector calls that have no result yet.
pub fn track_server_call(open: &mut HashSet<String>, block: BlockRef<'_>) {
    if block.kind() == Kind::ServerCall {
        open.extend(block.id().map(str::to_owned));
    } else if !open.is_empty()
        && let Some(id) = block.answers()
    {
        open.remove(id);
    }
}
