//! The body of an error response.

use serde_json::{Value, json};

use crate::util::json::{excerpt, type_of};

/// Any field may be missing, since a gateway words its errors in its own way.
pub(crate) struct ErrorBody {
    pub(crate) message: Option<String>,
    pub(crate) error_type: Option<String>,
    pub(crate) error_code: Option<String>,
    pub(crate) request_id: Option<String>,
}

impl ErrorBody {
    pub(crate) fn read(body: &Value) -> Self {
        let label = |value: &Value| value.as_str().map(|text| excerpt(text, 200));
        Self {
            message: body["error"]["message"].as_str().or(body["message"].as_str()).map(str::to_owned),
            error_type: label(&body["error"]["type"]),
            error_code: label(&body["error"]["details"]["error_code"]),
            request_id: label(&body["request_id"]),
        }
    }
}

/// Whether a reply or an event is the API's error.
pub(crate) fn is_error(wire: &Value) -> bool {
    type_of(wire) == "error"
}

pub(crate) fn invalid_request(message: String) -> Value {
    json!({ "error": { "type": "invalid_request_error", "message": message } })
}
