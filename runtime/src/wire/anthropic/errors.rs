//! The body of an error response.

use serde_json::{Value, json};
use toolwright_core::internal::util::excerpt;
use toolwright_core::internal::wire::error_message;

/// Any field may be missing, since a gateway words its errors in its own way.
pub(crate) struct ErrorBody {
    pub(crate) message: Option<String>,
    pub(crate) error_type: Option<String>,
    pub(crate) error_code: Option<String>,
    pub(crate) request_id: Option<String>,
    pub(crate) details: Option<Value>,
    /// The status that the body gives, which matters inside a stream.
    pub(crate) status: Option<u16>,
    /// What else it says of the cause: a code in words, or the error of the server behind a gateway.
    pub(crate) remarks: String,
}

impl ErrorBody {
    pub(crate) fn read(body: &Value) -> Self {
        // Google wraps the error of a stream in an array.
        let body = body.get(0).unwrap_or(body);
        let error = &body["error"];
        let label = |value: &Value| value.as_str().map(|text| excerpt(text, 200));
        let remarks = [&error["code"], &error["metadata"]["raw"], &body["originalMessage"]];
        Self {
            message: error_message(body).map(str::to_owned),
            details: error.get("details").filter(|details| details.is_object()).cloned(),
            error_type: [&error["type"], &error["status"], &body["__type"]].into_iter().find_map(label),
            error_code: label(&error["details"]["error_code"]),
            request_id: label(&body["request_id"]),
            status: error["code"]
                .as_u64()
                .and_then(|code| code.try_into().ok())
                .filter(|code| (400..600).contains(code)),
            remarks: excerpt(&remarks.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "), 2000),
        }
    }
}

/// Whether an error of this type may be gone on the next try.
#[cfg(feature = "client")]
pub(crate) fn is_passing(error_type: Option<&str>) -> bool {
    matches!(error_type, Some("overloaded_error" | "api_error" | "timeout_error" | "rate_limit_error"))
}

/// A spend limit comes as a 429, but a short wait does not lift it.
pub(crate) fn is_spend_limit(error_code: Option<&str>) -> bool {
    error_code.is_some_and(|code| code.ends_with("spend_limit_reached"))
}

/// The status that an error of this type would have had outside a stream.
pub(crate) fn status_of_type(error_type: Option<&str>) -> u16 {
    match error_type.unwrap_or_default() {
        "invalid_request_error" | "INVALID_ARGUMENT" | "validationException" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        _ => 500,
    }
}

pub(crate) fn invalid_request(message: String) -> Value {
    json!({ "error": { "type": "invalid_request_error", "message": message } })
}
