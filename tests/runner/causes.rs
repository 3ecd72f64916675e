use std::io;

use serde_json::json;
use toolwright::{ErrorCause, TransportError, TransportErrorKind};

fn api(status: u16, kind: &str, message: &str) -> TransportError {
    TransportError::api(status, &json!({ "error": { "type": kind, "message": message } }).to_string())
}

#[test]
fn a_length_refusal_is_known_under_any_status_and_in_any_envelope() {
    let words = "prompt is too long: 210000 tokens > 200000 maximum";
    let bodies = [
        json!({ "type": "error", "error": { "type": "api_error", "message": words } }),
        json!([{ "error": { "code": 400, "message": words, "status": "INVALID_ARGUMENT" } }]),
        json!({ "error": { "message": "Provider returned error", "metadata": { "raw": words } } }),
        json!({ "Message": words }),
        json!({ "errors": [{ "text": words }] }),
    ];
    let expected = Some(ErrorCause::TooLong { tokens: Some(210_000), window: Some(200_000) });
    for status in [200, 400, 403, 413, 424, 429, 500, 502] {
        for body in &bodies {
            assert_eq!(TransportError::api(status, &body.to_string()).error_cause(), expected, "{status} {body}");
        }
    }
    assert_eq!(TransportError::other(words).error_cause(), expected);
    let numberless = Some(ErrorCause::TooLong { tokens: None, window: None });
    assert_eq!(api(413, "invalid_request_error", "Prompt is too long").error_cause(), numberless);
}

#[test]
fn words_of_throttling_are_never_about_length() {
    for words in [
        "Too many tokens, please wait before trying again.",
        "Request exceeds the limit of 30,000 input tokens per minute. Reduce the prompt length.",
        "Throttled: the prompt is too long for your rate limit",
    ] {
        for status in [200, 400, 413, 429, 503] {
            assert_eq!(
                api(status, "some_error", words).error_cause(),
                Some(ErrorCause::RateLimited),
                "{status} {words}"
            );
        }
    }
}

#[test]
fn each_failure_has_its_cause_unless_the_transport_gives_another() {
    use ErrorCause::{Rejected, TooManyBytes, Unavailable};
    for (error, cause) in [
        (api(529, "overloaded_error", "Overloaded"), Some(Unavailable)),
        (api(200, "overloaded_error", "Overloaded"), Some(Unavailable)),
        (api(504, "api_error", "context deadline exceeded"), Some(Unavailable)),
        (TransportError::new(TransportErrorKind::Timeout, "Slow."), Some(Unavailable)),
        (TransportError::other(io::Error::from(io::ErrorKind::ConnectionRefused)), Some(Unavailable)),
        (TransportError::other("no token"), None),
        (api(401, "authentication_error", "invalid x-api-key"), Some(Rejected)),
        (api(400, "invalid_request_error", "Your credit balance is too low."), Some(Rejected)),
        (api(413, "request_too_large", "Request exceeds the maximum size"), Some(TooManyBytes)),
        (api(400, "invalid_request_error", "Hm."), None),
        (api(400, "invalid_request_error", "prompt is too long").with_cause(Unavailable), Some(Unavailable)),
    ] {
        assert_eq!(error.error_cause(), cause, "{error}");
    }
}
