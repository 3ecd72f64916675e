//! The API's rules for messages.

use std::fmt;

use super::message::{BlockRef, Kind};
use crate::content::{Block, Caller};
use crate::util::json::type_of;

const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

/// A rule of the API that a message breaks. `Display` says how to fix it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// A message or block lacks a field that it needs.
    Malformed,
    /// A `tool_use` has no `tool_result` in the very next message.
    UnansweredCall,
    /// A `tool_result` answers no `tool_use` of the message before, or answers one twice.
    OrphanResult,
    /// A `tool_result` comes after other content.
    ResultsFirst,
    /// A user message holds more than results while a server tool's call lacks its result.
    ServerCallPending,
    /// A message or a text block is empty or blank.
    Blank,
    /// An error result has no text, or holds something other than text.
    ErrorContent,
    /// Search results or tool references share a result with other content.
    MixedContent,
    /// An image's media type is not one that the API takes.
    ImageType,
    /// A result for a code-execution caller holds something other than text.
    CodeExecutionContent,
    /// A toolset's result lacks its `toolset_name`, or holds content that is not allowed there.
    ToolsetResult,
    /// A block inside a result has `cache_control`.
    InnerCacheControl,
    /// A result has both `status` and `is_error`.
    StatusWithError,
    /// Search results, or documents, differ in whether `citations` is enabled.
    MixedCitations,
    /// A call's id has a character that the API refuses.
    InvalidId,
    /// A server tool's result has no call before it.
    OrphanServerResult,
    /// An assistant message holds a file, or thinking without its signature.
    AssistantContent,
    /// A system message does not follow a user turn, or a user message follows it.
    SystemPlacement,
    /// A result is `running` for a call that cannot run in the background.
    NotAsync,
    /// A user's file is of a type or a size that the API refuses.
    UserContent,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Malformed => {
                "a message needs a `role` and a `content`, a block its `type`, and a `tool_use` its own `id`, a `name` \
                 and an object as `input`"
            }
            Self::UnansweredCall => {
                "every `tool_use` needs a `tool_result` in the very next message; add one, or remove the call"
            }
            Self::OrphanResult => {
                "each `tool_result` must answer a `tool_use` of the message just before, and only once; a runner \
                 answers every call itself, waiting ones too, so remove the result, or append the reply with its call"
            }
            Self::ResultsFirst => "`tool_result` blocks must come before all other content; move the text after them",
            Self::ServerCallPending => {
                "only `tool_result` blocks may be sent while a server tool's call lacks its result; add text after the \
                 next reply"
            }
            Self::Blank => "messages and text blocks must not be empty or blank; write some text, or leave it out",
            Self::ErrorContent => "an error result must hold text, and nothing but text",
            Self::MixedContent => {
                "search results and tool references cannot share a result with other content; return them alone"
            }
            Self::ImageType => "an image must be image/jpeg, image/png, image/gif or image/webp; convert it",
            Self::CodeExecutionContent => "a result for code execution can hold only text",
            Self::ToolsetResult => {
                "a toolset's result must echo `toolset_name` and hold only text and images; only the browser's may add \
                 one valid `browser_state`, which its tab actions return alone"
            }
            Self::InnerCacheControl => "`cache_control` goes on the `tool_result`, not on a block inside it",
            Self::StatusWithError => "a result takes `status` or `is_error`, not both; use `status: \"failed\"` alone",
            Self::MixedCitations => {
                "`citations` must be the same on every search result of a request, and on every document"
            }
            Self::InvalidId => {
                "a call's `id` may hold only ASCII letters, digits, `_` and `-`; change it, and its result's"
            }
            Self::OrphanServerResult => {
                "a server tool's result needs its `server_tool_use` before it; remove the result"
            }
            Self::AssistantContent => {
                "an assistant message cannot hold a file, or thinking without its signature; remove the block"
            }
            Self::SystemPlacement => {
                "a system message must follow a user message, and be last or precede the assistant's; move it, or use \
                 the request's `system`"
            }
            Self::NotAsync => "only a direct call of a custom tool can be `running`; give this one its final result",
            Self::UserContent => "a user's message can hold only text, and files that the API takes",
        })
    }
}

impl std::error::Error for Rule {}

/// What the rules need to know of a block in a result, whether it is typed or JSON.
pub(super) struct Shape {
    kind: Kind,
    is_blank: bool,
    has_bad_image_type: bool,
    has_cache_control: bool,
}

impl Shape {
    pub(super) fn from_json(block: BlockRef<'_>) -> Self {
        let source = &block.0["source"];
        Self {
            kind: block.kind(),
            is_blank: block.is_blank_text() || block.inner().any(BlockRef::is_blank_text),
            has_bad_image_type: block.kind() == Kind::Image
                && type_of(source) == "base64"
                && !IMAGE_TYPES.iter().any(|name| source["media_type"] == *name),
            has_cache_control: !block.0["cache_control"].is_null(),
        }
    }

    /// The types of our own blocks rule out all but their kind.
    pub(super) fn from_block(block: &Block) -> Self {
        Self { kind: Kind::from_block(block), is_blank: false, has_bad_image_type: false, has_cache_control: false }
    }
}

/// Checks the blocks of a result for a call of this caller and toolset.
pub(super) fn check_result_content(
    blocks: &[Shape],
    is_error: bool,
    caller: Caller,
    toolset: Option<&str>,
) -> Result<(), Rule> {
    let count = |kind: Kind| blocks.iter().filter(|block| block.kind == kind).count();
    let only = |kinds: &[Kind]| blocks.iter().all(|block| kinds.contains(&block.kind));
    if is_error && (blocks.is_empty() || !only(&[Kind::Text])) {
        return Err(Rule::ErrorContent);
    }
    if blocks.iter().any(|block| block.is_blank) {
        return Err(Rule::Blank);
    }
    for kind in [Kind::SearchResult, Kind::ToolReference] {
        if count(kind) > 0 && !only(&[kind]) {
            return Err(Rule::MixedContent);
        }
    }
    if blocks.iter().any(|block| block.has_bad_image_type) {
        return Err(Rule::ImageType);
    }
    if caller == Caller::CodeExecution && !only(&[Kind::Text]) {
        return Err(Rule::CodeExecutionContent);
    }
    if toolset.is_some() && !only(&[Kind::Text, Kind::Image, Kind::BrowserState]) {
        return Err(Rule::ToolsetResult);
    }
    if count(Kind::BrowserState) > usize::from(toolset == Some("browser")) {
        return Err(Rule::ToolsetResult);
    }
    if blocks.iter().any(|block| block.has_cache_control) {
        return Err(Rule::InnerCacheControl);
    }
    Ok(())
}
