//! Reads what a refused request was refused for. A server words that as it likes, so this is a first guess.

use serde_json::Value;

use super::feature::Feature;
use crate::util::json::{elements, field};
use crate::util::sort::sort_by;

/// Words that put a refusal on the account, the tools or the settings.
const ELSEWHERE: [&str; 27] = [
    "credit balance",
    "billing",
    "quota",
    "api key",
    "api-key",
    "usage limit",
    "rate limit",
    "spend limit",
    "organization",
    "workspace",
    "retention",
    "anthropic-beta",
    "anthropic-version",
    "temperature",
    "top_p",
    "top_k",
    "tool_choice",
    "budget_tokens",
    "stop_sequences",
    "schema",
    "grammar",
    "strict tools",
    "defer_loading",
    "mcp server",
    "mcp_server",
    "invalid model",
    "unknown model",
];
const ELSEWHERE_CODES: [&str; 3] = ["tool_name_conflict", "mcp_server_name_invalid", "available_tools_limit_exceeded"];
const TOOL_CHANGE_WORDS: [&str; 10] = [
    "tool_addition",
    "tool_removal",
    "tool_definition",
    "inline-tools",
    "anthropic-beta",
    "tool_reference_unresolved",
    "tool_name_conflict",
    "available_tools_limit_exceeded",
    "role",
    "system message",
];
/// The request's fields whose names are plain words.
const PLAIN_FIELDS: [&str; 8] = ["model", "system", "tools", "thinking", "metadata", "stream", "speed", "fallbacks"];
const FILE_WORDS: [&str; 8] = ["image", "pdf", "document", "media", "file", "url", "download", "fetch"];
const LENGTH_WORDS: [&str; 7] = ["prompt", "context", "input", "conversation", "token", "history", "window"];
const EXCESS_WORDS: [&str; 10] = [
    "too long",
    "too large",
    "too big",
    "too many",
    "exceed",
    "overflow",
    "maximum",
    "longer than",
    "is full",
    "reduce",
];
/// A smaller number is a status or an index, and no count of tokens.
const MIN_TOKEN_COUNT: u64 = 512;

/// A message, a block or a block inside one, by its place in the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Path {
    pub(crate) message: usize,
    pub(crate) block: Option<usize>,
    pub(crate) inner: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Cause {
    Blocks(Vec<Path>),
    /// The first such block, if the server names it.
    BoundThinking(Option<Path>),
    TooLong {
        tokens: Option<u64>,
        window: Option<u64>,
    },
    TooManyBytes,
    TooManyFiles,
    /// Some image or document, which it does not name.
    File,
    RemoteFiles,
    Container,
    Prefill,
    /// It is not about the history.
    Elsewhere,
    Unknown,
}

pub(crate) struct Refusal<'a> {
    status: u16,
    has_type: bool,
    code: &'a str,
    details: &'a Value,
    /// The type and the code too, in lower case.
    text: String,
}

impl<'a> Refusal<'a> {
    pub(crate) fn new(status: u16, message: &str, error_type: Option<&str>, details: Option<&'a Value>) -> Self {
        let details = details.unwrap_or(&Value::Null);
        let code = field(details, "error_code").as_str().unwrap_or_default();
        let text = format!("{message} {} {code}", error_type.unwrap_or_default()).to_lowercase();
        Self { status, has_type: error_type.is_some(), code, details, text }
    }

    pub(crate) fn is_bad_request(&self) -> bool {
        // Gateways that are built on FastAPI answer 422.
        matches!(self.status, 400 | 422)
    }

    /// Not if the server has given it a type that says something else.
    pub(crate) fn may_be_about_a_field(&self) -> bool {
        !self.has_type || self.has_any(&["request", "valid", "field", "param", "argument", "support", "permit"])
    }

    pub(crate) fn names(&self, feature: Feature) -> bool {
        let names_edits = self.has_any(&["context_management", "context-management", "anthropic-beta"]);
        match feature {
            _ if !self.is_bad_request() => false,
            Feature::ToolChanges => self.has_any(&TOOL_CHANGE_WORDS),
            Feature::AsyncTools => self.has_any(&["wait_2", "max_wait_seconds", "async"]),
            Feature::Cache => self.has_any(&["cache_control", "caching"]),
            Feature::Clearing => self.has("clear_tool_uses") || names_edits && !self.has("compact"),
            Feature::Compaction => self.has("compact") || names_edits && !self.has("clear_tool_uses"),
            Feature::ThinkingBinding => {
                self.has_any(&["block_binding", "thinking-binding", "adaptive"]) && !self.is_about_binding()
            }
            _ => false,
        }
    }

    /// Whether it points at this entry of `tools`.
    pub(crate) fn is_about_tool(&self, index: usize) -> bool {
        self.is_bad_request()
            && self.has_any(&[&format!("tools.{index}."), &format!("tools.{index}:"), &format!("tools[{index}]")])
    }

    pub(crate) fn cause(&self) -> Cause {
        let listed = elements(field(self.details, "paths")).iter().filter_map(Value::as_str);
        let paths: Vec<Path> = listed.flat_map(paths_in).collect();
        match (self.status, self.code) {
            (400 | 403 | 404 | 413 | 422, _) if !paths.is_empty() => Cause::Blocks(paths),
            (413, _) if self.has_any(&["token", "context"]) => self.too_long(),
            (413, _) | (_, "request_json_values_limit_exceeded") => Cause::TooManyBytes,
            (_, "organization_media_urls_disabled" | "file_expired" | "media_download_failed") => {
                self.by_path().unwrap_or(Cause::RemoteFiles)
            }
            (400 | 404 | 410 | 422, _) if self.has("container") && self.by_path().is_none() => Cause::Container,
            (404, _) if self.has_any(&["file not found", "file_"]) => Cause::RemoteFiles,
            _ if self.is_bad_request() => self.by_wording(),
            _ => Cause::Elsewhere,
        }
    }

    fn by_path(&self) -> Option<Cause> {
        let paths = paths_in(&self.text);
        if paths.is_empty() { None } else { Some(Cause::Blocks(paths)) }
    }

    fn by_wording(&self) -> Cause {
        if self.is_about_binding() {
            return Cause::BoundThinking(paths_in(&self.text).first().copied());
        }
        if self.has_any(&["prefill", "end with a user message", "final assistant"]) {
            return Cause::Prefill;
        }
        if let Some(cause) = self.by_path() {
            return cause;
        }
        if self.starts_with_another_field() || self.has_any(&ELSEWHERE) || ELSEWHERE_CODES.contains(&self.code) {
            return Cause::Elsewhere;
        }
        if self.has_any(&FILE_WORDS) && !self.has("token") {
            return if self.has_any(&["too many", "too much"]) { Cause::TooManyFiles } else { Cause::File };
        }
        let is_about_the_reply = self.has("max_tokens") && !self.has_any(&["context", "prompt", "input"]);
        if is_about_the_reply {
            return Cause::Elsewhere;
        }
        if self.has_any(&LENGTH_WORDS) && self.has_any(&EXCESS_WORDS) {
            return self.too_long();
        }
        if self.has("model") && self.has_any(&["not found", "not exist", "not available", "deprecated"]) {
            return Cause::Elsewhere;
        }
        Cause::Unknown
    }

    fn too_long(&self) -> Cause {
        let mut counts = counts_in(&self.text);
        sort_by(&mut counts, Ord::cmp);
        counts.dedup();
        let marked = [">", "context length is", "context size", "maximum of", "limit of", "window of"]
            .iter()
            .find_map(|marker| counts_in(self.text.split_once(marker)?.1).first().copied());
        // With no word to go by, the larger of two numbers is the request's.
        let window = marked.or_else(|| counts.iter().rev().nth(1).copied());
        let tokens = counts.iter().copied().rfind(|count| window.is_some_and(|window| *count != window));
        Cause::TooLong { tokens, window }
    }

    fn is_about_binding(&self) -> bool {
        self.has("bound to a different") || self.has("thinking") && self.has("signature") && self.has("invalid `")
    }

    /// Most of the API's messages start with the path of the field at fault.
    fn starts_with_another_field(&self) -> bool {
        let Some((path, _)) = self.text.split_once(": ") else { return false };
        let root = path.split(['.', '[']).next().unwrap_or_default();
        let is_field = PLAIN_FIELDS.contains(&root) || root.contains('_') && !root.contains("error");
        is_field && !path.contains(' ') && !root.contains("exceed") && !root.contains("too_")
    }

    fn has(&self, words: &str) -> bool {
        self.text.contains(words)
    }

    fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|words| self.has(words))
    }
}

/// Each `messages.2.content.0.content.1` in a text, also when written with brackets or slashes.
fn paths_in(text: &str) -> Vec<Path> {
    let mut paths = Vec::new();
    for rest in text.split("messages").skip(1).filter(|rest| rest.starts_with(['.', '[', '/'])) {
        let path = rest.split([' ', ':', ',']).next().unwrap_or_default();
        let steps: Vec<&str> = path.split(|char: char| !char.is_alphanumeric() && char != '_').collect();
        let mut steps = steps.into_iter().filter(|step| !step.is_empty());
        let Some(message) = steps.next().and_then(|step| step.parse().ok()) else { continue };
        // The API puts a block's type between the steps: `content.0.tool_result.content.1`.
        let mut index = || steps.find(|step| *step == "content").and_then(|_| steps.next()?.parse().ok());
        let block = index();
        paths.push(Path { message, block, inner: block.and_then(|_| index()) });
    }
    paths
}

fn counts_in(text: &str) -> Vec<u64> {
    let words = text.split(|char: char| !char.is_alphanumeric() && !matches!(char, ',' | '_' | '-'));
    words.filter_map(|word| word.replace(',', "").parse().ok()).filter(|count| *count >= MIN_TOKEN_COUNT).collect()
}
