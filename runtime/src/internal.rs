//! What `toolwright-test` needs to record a transport. The names may change in any release, so that crate pins this
//! one's version. The JSON is part of a cassette, and is frozen.

#![allow(missing_docs, missing_debug_implementations, reason = "users never see it")]

use std::error::Error;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolwright_core::BoxError;
use toolwright_core::internal::util::members;

use crate::transport::{ErrorCause, Notice, Request, Transport, TransportError, TransportErrorKind};
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::piece::Piece;
use crate::wire::anthropic::profile::{Profile, ThinkingPolicy};

const KINDS: [(TransportErrorKind, &str); 5] = [
    (TransportErrorKind::Api, "api"),
    (TransportErrorKind::Connection, "connection"),
    (TransportErrorKind::Timeout, "timeout"),
    (TransportErrorKind::InvalidReply, "invalid_reply"),
    (TransportErrorKind::Other, "other"),
];
const POLICIES: [(ThinkingPolicy, &str); 3] =
    [(ThinkingPolicy::Keep, "keep"), (ThinkingPolicy::DropStale, "drop_stale"), (ThinkingPolicy::DropAll, "drop_all")];

/// Sends the request. All that the transport emits arrives as ever, and goes to `record` too, as JSON.
pub async fn send_recorded(
    transport: &impl Transport,
    request: Request<'_>,
    record: &(dyn Fn(Value) + Sync),
) -> Result<Value, TransportError> {
    let on_text = |text: &str| {
        record(save_notice(&Notice::Piece(Piece::Text(text))));
        request.emit_text(text);
    };
    let on_notice = |notice: Notice<'_>| {
        record(save_notice(&notice));
        request.notify(notice);
    };
    transport.send(request.on_text(&on_text).on_notice(&on_notice)).await
}

/// What the client would post for this body. The benchmark times it.
#[cfg(feature = "client")]
pub async fn payload(client: &crate::Client, body: &Value) -> Result<String, TransportError> {
    client.payload(Request::new(body, &[])).await
}

fn save_notice(notice: &Notice<'_>) -> Value {
    match notice {
        Notice::Piece(Piece::Text(text)) => json!({ "type": "text", "text": text }),
        Notice::Piece(Piece::Thinking(text)) => json!({ "type": "thinking", "text": text }),
        Notice::Piece(Piece::Input { id, name, json }) => {
            json!({ "type": "input", "id": id, "name": name, "text": json })
        }
        Notice::Piece(Piece::BlockEnd) => json!({ "type": "block_end" }),
        Notice::Usage(usage) => json!({ "type": "usage", "usage": usage }),
        Notice::Model(model) => json!({ "type": "model", "model": model }),
        Notice::Retry(error, delay) => {
            json!({ "type": "retry", "error": save_error(error), "seconds": delay.as_secs_f64() })
        }
    }
}

/// Emits again what [`send_recorded`] has recorded.
pub fn emit_recorded(request: Request<'_>, saved: &Value) {
    let text = |key: &str| saved[key].as_str().unwrap_or_default();
    match text("type") {
        "text" => request.emit_text(text("text")),
        "thinking" => request.emit_thinking(text("text")),
        "input" => request.emit_input(text("id"), text("name"), text("text")),
        "block_end" => request.emit(Piece::BlockEnd),
        "usage" => request.report_usage(&saved["usage"]),
        "model" => request.notify(Notice::Model(text("model"))),
        "retry" => request.report_retry(&load_error(&saved["error"]), duration(&saved["seconds"]).unwrap_or_default()),
        _ => {}
    }
}

pub fn save_error(error: &TransportError) -> Value {
    let details = &error.0;
    // Only the text of the source is kept, and its type is what shows a network failure.
    let cause =
        if error.is_network_failure() { details.cause.or(Some(ErrorCause::Unavailable)) } else { details.cause };
    json!({
        "kind": name_in(&KINDS, details.kind),
        "message": details.message,
        "status": details.status,
        "error_type": details.error_type,
        "error_code": details.error_code,
        "request_id": details.request_id,
        "details": details.details,
        "inner_status": details.inner_status,
        "remarks": details.remarks,
        "cause": cause.map(save_cause),
        "retry_after": details.retry_after.map(|delay| delay.as_secs_f64()),
        "source": error.source().map(ToString::to_string),
    })
}

pub fn load_error(saved: &Value) -> TransportError {
    let text = |key: &str| saved[key].as_str().map(str::to_owned);
    let status = |key: &str| u16::try_from(saved[key].as_u64()?).ok();
    let kind = named_in(&KINDS, &saved["kind"]).unwrap_or(TransportErrorKind::Other);
    let mut error = TransportError::new(kind, text("message").unwrap_or_default());
    let details = &mut error.0;
    (details.status, details.inner_status) = (status("status"), status("inner_status"));
    (details.error_type, details.error_code) = (text("error_type"), text("error_code"));
    details.request_id = text("request_id");
    details.details = saved.get("details").filter(|value| !value.is_null()).cloned();
    details.remarks = text("remarks").unwrap_or_default();
    details.cause = load_cause(&saved["cause"]);
    details.retry_after = duration(&saved["retry_after"]);
    details.source = text("source").map(|source| BoxError::from(source).into());
    error
}

fn save_cause(cause: ErrorCause) -> Value {
    match cause {
        ErrorCause::TooLong { tokens, window } => json!({ "type": "too_long", "tokens": tokens, "window": window }),
        ErrorCause::TooManyBytes => json!({ "type": "too_many_bytes" }),
        ErrorCause::Unsupported(feature) => json!({ "type": "unsupported", "feature": feature.name() }),
        ErrorCause::RateLimited => json!({ "type": "rate_limited" }),
        ErrorCause::Unavailable => json!({ "type": "unavailable" }),
        ErrorCause::Rejected => json!({ "type": "rejected" }),
        ErrorCause::Refused => json!({ "type": "refused" }),
        ErrorCause::MalformedCall => json!({ "type": "malformed_call" }),
    }
}

fn load_cause(saved: &Value) -> Option<ErrorCause> {
    Some(match saved["type"].as_str()? {
        "too_long" => ErrorCause::TooLong { tokens: saved["tokens"].as_u64(), window: saved["window"].as_u64() },
        "too_many_bytes" => ErrorCause::TooManyBytes,
        "unsupported" => ErrorCause::Unsupported(Feature::all().find(|feature| saved["feature"] == feature.name())?),
        "rate_limited" => ErrorCause::RateLimited,
        "unavailable" => ErrorCause::Unavailable,
        "refused" => ErrorCause::Refused,
        "malformed_call" => ErrorCause::MalformedCall,
        _ => ErrorCause::Rejected,
    })
}

pub fn save_profile(profile: &Profile) -> Value {
    let features: Map<_, _> =
        Feature::all().map(|feature| (feature.name().to_owned(), profile.has(feature).into())).collect();
    let mut saved = json!({
        "context_window": profile.context_window(),
        "max_output_tokens": profile.max_output_tokens(),
        "max_request_bytes": profile.max_request_bytes,
        "max_files": profile.max_files,
        "thinking": name_in(&POLICIES, profile.thinking),
        "provider": profile.provider(),
        "features": features,
    });
    if let Some(origin) = profile.origin {
        saved["origin"] = format!("{origin:016x}").into();
        saved["trims_silently"] = profile.trims_silently.into();
    }
    saved
}

/// What the cassette does not say is as the model's name suggests.
pub fn load_profile(model: &str, saved: &Value) -> Profile {
    let mut profile = Profile::for_model(model);
    profile.context_window = saved["context_window"].as_u64();
    profile.max_output_tokens = saved["max_output_tokens"].as_u64().unwrap_or(profile.max_output_tokens);
    profile.max_request_bytes = saved["max_request_bytes"].as_u64().unwrap_or(profile.max_request_bytes);
    profile.max_files = saved["max_files"].as_u64().unwrap_or(profile.max_files);
    profile.thinking = named_in(&POLICIES, &saved["thinking"]).unwrap_or(profile.thinking);
    profile.provider = saved["provider"].as_str().map(str::to_owned);
    profile.origin = saved["origin"].as_str().and_then(|origin| u64::from_str_radix(origin, 16).ok());
    profile.trims_silently = saved["trims_silently"] == true;
    for (name, has) in members(&saved["features"]) {
        if let Some(feature) = Feature::all().find(|feature| feature.name() == name) {
            profile = if *has == true { profile.with(feature) } else { profile.without(feature) };
        }
    }
    profile
}

fn duration(seconds: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds.as_f64()?).ok()
}

fn name_in<T: PartialEq>(names: &[(T, &'static str)], value: T) -> Option<&'static str> {
    names.iter().find(|(own, _)| *own == value).map(|(_, name)| *name)
}

fn named_in<T: Copy>(names: &[(T, &str)], name: &Value) -> Option<T> {
    names.iter().find(|(_, own)| name == own).map(|(value, _)| *value)
}
