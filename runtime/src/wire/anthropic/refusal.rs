//! Reads what a request was refused for. A server words that as it likes, so this is only a reading.

use serde_json::Value;
use toolwright_core::internal::util::{Fnv, elements, field, sort_by};

use super::errors::is_spend_limit;
use super::feature::Feature;
use super::wording;

/// A smaller number is a status or an index, and no count of tokens.
const MIN_TOKEN_COUNT: u64 = 600;

/// A message, a block or a block inside one, by its place in the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Path {
    pub(crate) message: usize,
    pub(crate) block: Option<usize>,
    pub(crate) inner: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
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
    Lacks(Feature),
    /// Some beta, which may be one of ours.
    Beta,
    Throttled,
    Unavailable,
    Account,
    /// The tools, the model or another field of the program's.
    Settings,
    Unknown,
}

pub(crate) struct Refusal<'a> {
    /// 0 if there is none.
    status: u16,
    error_type: String,
    code: &'a str,
    details: &'a Value,
    /// The message in lower case, without the addresses that it quotes.
    message: String,
    /// That, the type and the code.
    text: String,
}

impl<'a> Refusal<'a> {
    pub(crate) fn new(status: u16, message: &str, error_type: Option<&str>, details: Option<&'a Value>) -> Self {
        let details = details.unwrap_or(&Value::Null);
        let code = field(details, "error_code").as_str().unwrap_or_default();
        let error_type = error_type.unwrap_or_default().to_lowercase();
        let words = message.split_whitespace().skip_while(|word| word.ends_with("Exception:"));
        let words: Vec<&str> = words.map(|word| if word.contains("://") { "url" } else { word }).collect();
        let message = words.join(" ").to_lowercase();
        Self { status, code, details, text: format!("{message} {error_type} {code}"), message, error_type }
    }

    /// Is the same when the server gives the same refusal again, though its numbers and ids may differ.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hash = Fnv::new();
        hash.write(&self.status.to_string());
        for word in self.text.split(|char: char| !char.is_alphanumeric()) {
            if !word.contains(|char: char| char.is_ascii_digit()) {
                hash.write(word);
            }
        }
        hash.finish()
    }

    pub(crate) fn is_bad_request(&self) -> bool {
        // Gateways that are built on FastAPI answer 422.
        matches!(self.status, 400 | 422)
    }

    /// Not if the server has given it a type that says something else.
    pub(crate) fn may_be_about_a_field(&self) -> bool {
        self.error_type.is_empty()
            || self.has_any(&["request", "valid", "field", "param", "argument", "support", "permit"])
    }

    pub(crate) fn names(&self, feature: Feature) -> bool {
        let is_named = self.has_any(wording::names_of(feature));
        let names_edits = self.has("context_management");
        match feature {
            _ if !self.is_bad_request() => false,
            Feature::Cache => is_named && !self.has_any(&["tools.", "tools["]),
            Feature::Clearing => is_named || names_edits && !self.has("compact"),
            Feature::Compaction => is_named || names_edits && !self.has("clear_tool_uses"),
            Feature::ThinkingBinding => is_named && !self.is_about_binding(),
            Feature::ToolReferences => is_named && !self.has_any(&["unresolved", "not found in"]),
            // These are the program's own, so a complaint about their value is for the program.
            Feature::ToolCache | Feature::StrictTools | Feature::DeferLoading | Feature::OutputFormat => {
                is_named && self.has_any(wording::UNKNOWN_FIELD) && paths_in(&self.text).is_empty()
            }
            _ => is_named,
        }
    }

    /// The limit on `max_tokens` that it states, if that is below what was sent.
    pub(crate) fn output_limit(&self, sent: u64) -> Option<u64> {
        if !self.is_bad_request() || !self.is_about_the_reply() {
            return None;
        }
        counts_in(&self.text).into_iter().filter(|count| *count < sent).max()
    }

    /// Whether it points at this entry of `tools`.
    pub(crate) fn is_about_tool(&self, index: usize) -> bool {
        self.is_bad_request()
            && self.has_any(&[&format!("tools.{index}."), &format!("tools.{index}:"), &format!("tools[{index}]")])
    }

    pub(crate) fn cause(&self) -> Cause {
        let listed = elements(field(self.details, "paths")).iter().filter_map(Value::as_str);
        let paths: Vec<Path> = listed.flat_map(paths_in).collect();
        let is_throttled = wording::THROTTLING.iter().any(|words| self.message.contains(words));
        let is_too_long =
            self.has_any(wording::TOO_LONG) || self.has_any(wording::WINDOW) && self.has_any(wording::EXCESS);
        match (self.status, self.code) {
            (400 | 403 | 404 | 413 | 422, _) if !paths.is_empty() => Cause::Blocks(paths),
            _ if is_spend_limit(Some(self.code)) || self.has("insufficient_quota") => Cause::Account,
            (401 | 402, _) if !is_too_long => Cause::Account,
            _ if is_throttled => Cause::Throttled,
            _ if is_too_long && !self.is_about_the_reply() => self.too_long(),
            (429, _) => Cause::Throttled,
            (408 | 409 | 500.., _) => Cause::Unavailable,
            (400 | 413 | 422, _) if self.has_any(wording::THROTTLING) => Cause::Throttled,
            (413, _) if self.has_any(&["token", "context"]) => self.too_long(),
            (413, _) | (_, "request_json_values_limit_exceeded") => Cause::TooManyBytes,
            (_, "organization_media_urls_disabled" | "file_expired" | "media_download_failed") => {
                self.by_path().unwrap_or(Cause::RemoteFiles)
            }
            (400 | 404 | 410 | 422, _) if self.has("container") && self.by_path().is_none() => Cause::Container,
            (404, _) if self.has_any(&["file not found", "file_"]) => Cause::RemoteFiles,
            _ if self.is_bad_request() => self.by_wording(),
            (403, _) => Cause::Account,
            _ => Cause::Settings,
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
        if self.has_any(wording::ACCOUNT) {
            return Cause::Account;
        }
        if self.has_any(&["anthropic-beta", "anthropic_beta", "beta flag"]) {
            return Cause::Beta;
        }
        if self.starts_with_another_field() || self.has_any(wording::SETTINGS) {
            return Cause::Settings;
        }
        if self.has_any(wording::FILES) && !self.has("token") {
            return if self.has_any(&["too many", "too much"]) { Cause::TooManyFiles } else { Cause::File };
        }
        if self.has_any(wording::BUSY) {
            return Cause::Unavailable;
        }
        if self.is_about_the_reply() {
            return Cause::Settings;
        }
        if self.has_any(wording::LENGTH) && self.has_any(wording::EXCESS) {
            return self.too_long();
        }
        if self.has("model") && self.has_any(&["not found", "not exist", "not available", "deprecated"]) {
            return Cause::Settings;
        }
        Cause::Unknown
    }

    fn is_about_the_reply(&self) -> bool {
        self.has("max_tokens") && !self.has_any(&["context", "prompt", "input"])
    }

    fn too_long(&self) -> Cause {
        let mut counts = counts_in(&self.text);
        sort_by(&mut counts, Ord::cmp);
        counts.dedup();
        let marked = wording::BEFORE_WINDOW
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
        let is_field = wording::PLAIN_FIELDS.contains(&root) || root.contains('_') && !root.contains("error");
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
