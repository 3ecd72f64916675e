//! The body of an error response.

use serde_json::{Value, json};

use crate::util::json::{excerpt, type_of};

/// Any field may be missing, since a gateway words its errors in its own way.
pub(crate) struct ErrorBody {
    pub(crate) message: Option<String>,
    pub(crate) error_type: Option<String>,
    pub(crate) error_code: Option<String>,
    pub(crate) request_id: Option<String>,
    pub(crate) details: Option<Value>,
}

impl ErrorBody {
    pub(crate) fn read(body: &Value) -> Self {
        let label = |value: &Value| value.as_str().map(|text| excerpt(text, 200));
        let messages = [&body["error"]["message"], &body["message"], &body["error"], &body["detail"]];
        Self {
            message: messages.into_iter().find_map(Value::as_str).map(str::to_owned),
            details: body["error"].get("details").filter(|details| details.is_object()).cloned(),
            error_type: label(&body["error"]["type"]),
            error_code: label(&body["error"]["details"]["error_code"]),
            request_id: label(&body["request_id"]),
        }
    }
}

/// Whether a reply or an event is the API's error.
pub(crate) fn is_error(wire: &Value) -> bool {
    type_of(wire) == "error" || type_of(wire).is_empty() && wire["error"].is_object() && wire["content"].is_null()
}

/// Whether an error of this type may be gone on the next try.
#[cfg(feature = "client")]
pub(crate) fn is_passing(error_type: Option<&str>) -> bool {
    matches!(error_type, Some("overloaded_error" | "api_error" | "timeout_error" | "rate_limit_error"))
}

/// A spend limit comes as a 429, but a short wait does not lift it.
#[cfg(feature = "client")]
pub(crate) fn is_spend_limit(error_code: Option<&str>) -> bool {
    error_code.is_some_and(|code| code.ends_with("spend_limit_reached"))
}

pub(crate) fn invalid_request(message: String) -> Value {
    json!({ "error": { "type": "invalid_request_error", "message": message } })
}
