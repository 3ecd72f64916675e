//! Reads another API's error: its cause, whether another try can help, and the places that it names.

use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};
use toolwright_core::internal::util::{elements, field};

use super::reply::text_at;
use super::written::Source;
use crate::transport::{ErrorCause, TransportError};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::refusal::Path;

const EMPTY_BALANCE: [&str; 7] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "usage_limit_exceeded",
    "credits are depleted",
    "insufficient balance",
    "insufficient credits",
];
const FILTER_CODES: [&str; 5] =
    ["content_filter", "content_policy_violation", "invalid_prompt", "bio_policy", "misalignment_policy_violation"];
/// A changed key or route can make the server refuse its own reasoning.
const BAD_REASONING: [&str; 6] = [
    "encrypted_content",
    "encrypted content",
    "thought signature",
    "thought_signature",
    "of type 'reasoning'",
    "with id 'rs_",
];
const FORMAT_FIELDS: [&str; 6] = [
    "response_format",
    "response format",
    "text.format",
    "response_json_schema",
    "responsejsonschema",
    "response mime type",
];
const OUTPUT_LIMITS: [&str; 3] = ["max_completion_tokens", "max_output_tokens", "maxOutputTokens"];
const PER_DAY: [&str; 3] = ["per day", "per-day", "perday"];
/// Of the account or of how the server was started, under a status that could be about the history.
const SET_UP: [&str; 4] =
    ["failed_precondition", "location is not supported", "enable-auto-tool-choice", "does not support tools"];
const MAX_NAMED_PLACES: usize = 8;

/// Such as `messages[3].content[1].image_url`, and `"messages", 3` in a validator's list.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"\b(messages|input|contents)(?:[\[./]|["'], ?)(\d+)\]?(?:\.(\w+)[\[.](\d+)\]?)?(?:\.\w+|\[\d+\])*"#;
    Regex::new(pattern).expect("our own pattern is valid")
});

/// How the request that was sent relates to Claude's.
pub(super) struct Places {
    pub(super) key: &'static str,
    pub(super) sources: Vec<Source>,
    pub(super) first_reasoning: Option<Path>,
}

pub(super) fn read(mut error: TransportError, body: &Value, places: &Places) -> TransportError {
    // Google may wrap it in an array, and Mistral and the events of Responses have no `error` around it.
    let body = body.get(0).unwrap_or(body);
    let own = body.get("error").filter(|own| own.is_object()).unwrap_or(body);
    let (code, param) = (text_at(own, "code"), text_at(own, "param"));
    let words =
        format!("{} {code} {} {}", error.message(), error.error_type().unwrap_or_default(), field(own, "details"))
            .to_lowercase();
    let has_any = |list: &[&str]| list.iter().any(|one| words.contains(one));

    use_our_names(&mut error, code, param, places);
    error.0.retry_after = error.retry_after().or_else(|| asked_delay(own, &words));
    let status = error.0.inner_status.filter(|_| error.status() == Some(200)).or(error.status());
    let is_about_request = matches!(status, Some(200 | 400 | 404 | 422));
    // With `None`, the runner reads the error's words and details as it does Claude's.
    let cause = match status {
        _ if has_any(&EMPTY_BALANCE) || has_any(&SET_UP) => Some(ErrorCause::Rejected),
        // Gemini, for a field outside the messages.
        Some(400) if words.contains("unknown name") && !words.contains("messages.") => Some(ErrorCause::Rejected),
        // OpenRouter's moderation.
        Some(403) if field(own, "metadata").get("flagged_input").is_some() || words.contains("input was flagged") => {
            Some(ErrorCause::Refused)
        }
        // llama.cpp.
        _ if field(own, "n_ctx").is_u64() => Some(ErrorCause::TooLong {
            tokens: field(own, "n_prompt_tokens").as_u64(),
            window: field(own, "n_ctx").as_u64(),
        }),
        _ if FILTER_CODES.contains(&code) => Some(ErrorCause::Refused),
        _ if code == "tool_use_failed" => Some(ErrorCause::MalformedCall),
        // OpenRouter, while the credit is held by requests that are under way.
        Some(402) if error.retry_after().is_some() => Some(ErrorCause::RateLimited),
        // Groq, for a request that is larger than its limit for a minute.
        Some(413) if words.contains("request too large") && words.contains("requested ") => Some(ErrorCause::TooLong {
            tokens: number_after(&words, "requested "),
            window: number_after(&words, "limit "),
        }),
        _ if error.is_too_long() => None,
        _ if is_about_request && has_any(&BAD_REASONING) && places.first_reasoning.is_some() => {
            error.0.inner_status = Some(400);
            error.0.details = Some(json!({ "paths": [places.first_reasoning.map(write_path)] }));
            None
        }
        // llama.cpp has no better status for an image that its model cannot read.
        Some(500) if words.contains("image input is not supported") => {
            error.0.status = Some(400);
            None
        }
        _ if is_about_request && (has_any(&FORMAT_FIELDS) || FORMAT_FIELDS.contains(&param)) => {
            Some(ErrorCause::Unsupported(Feature::OutputFormat))
        }
        _ if code == "model_not_found" || is_about_settings(param, places) => Some(ErrorCause::Rejected),
        _ => None,
    };
    error.0.cause = cause;
    error.0.may_pass = match error.error_cause() {
        Some(ErrorCause::RateLimited) => Some(!has_any(&PER_DAY)),
        Some(ErrorCause::Unavailable) => Some(true),
        _ => Some(false),
    };
    error
}

fn use_our_names(error: &mut TransportError, code: &str, param: &str, places: &Places) {
    let mut message = error.message().replace("the Messages API's answer", "the API's answer");
    if PATH.is_match(param) && !message.contains(param) {
        message = format!("{param}: {message}");
    }
    for name in OUTPUT_LIMITS {
        if !message.contains("max_tokens") {
            message = message.replace(name, "max_tokens");
        }
    }
    error.0.message = PATH.replace_all(&message, |found: &Captures<'_>| places.name(found)).into_owned();
    // A router passes on the words of the server behind it, which has numbered the messages in its own way.
    error.0.remarks = format!("{} {code}", PATH.replace_all(&error.0.remarks, "a message"));
    error.0.details = None;
}

/// No change to the history can mend a complaint about another field, or about the system prompt.
fn is_about_settings(param: &str, places: &Places) -> bool {
    match PATH.captures(param) {
        Some(found) => matches!(places.source(&found), Some(Source::SystemPrompt)),
        None => !param.is_empty() && !param.starts_with(places.key),
    }
}

impl Places {
    fn source(&self, found: &Captures<'_>) -> Option<&Source> {
        if &found[1] == self.key { self.sources.get(found[2].parse::<usize>().ok()?) } else { None }
    }

    fn name(&self, found: &Captures<'_>) -> String {
        match self.source(found) {
            Some(Source::SystemPrompt) => "the system prompt".to_owned(),
            Some(Source::Whole(path)) => write_path(*path),
            Some(Source::Parts(list, paths)) if !paths.is_empty() => {
                let place = found.get(4).and_then(|place| place.as_str().parse::<usize>().ok());
                let mut paths = match place.and_then(|place| paths.get(place)) {
                    Some(path) if &found[3] == *list => vec![*path],
                    _ => paths.clone(),
                };
                paths.dedup();
                paths.into_iter().take(MAX_NAMED_PLACES).map(write_path).collect::<Vec<_>>().join(", ")
            }
            _ => "a message".to_owned(),
        }
    }
}

fn write_path(path: Path) -> String {
    let mut text = format!("messages.{}", path.message);
    for place in [path.block, path.inner].into_iter().flatten() {
        text += &format!(".content.{place}");
    }
    text
}

/// Google has it among the details, and Azure in the words.
fn asked_delay(error: &Value, words: &str) -> Option<Duration> {
    let mut details = elements(field(error, "details")).iter();
    let seconds = details.find_map(|detail| text_at(detail, "retryDelay").strip_suffix('s')?.parse().ok());
    Duration::try_from_secs_f64(seconds.or(number_after(words, "retry after ").map(|seconds| seconds as f64))?).ok()
}

fn number_after(words: &str, marker: &str) -> Option<u64> {
    let mut rests = words.split(marker).skip(1);
    rests.find_map(|rest| rest.split(|char: char| !char.is_ascii_digit()).next()?.parse().ok())
}
