//! What Chat Completions and Responses share.

use std::borrow::Cow;

use serde_json::{Value, json};
use toolwright_core::internal::apis::openai_schema;

use super::servers::{Format, Quirks, is_openais, reasons};
use crate::translate::fields::{Fields, Thinking};
use crate::translate::json::{Json, object};
use crate::translate::tools::{Declared, Function, Tools};
use crate::transport::TransportError;

/// `strict` is sent wherever it is known, since Responses tries it where it is left out.
pub(super) fn declare(function: &Function<'_>, has_strict: bool) -> Declared {
    let (schema, restore) = openai_schema(function.schema, has_strict && function.is_strict);
    let mut json = json!({ "name": function.name, "description": function.description });
    json["parameters"] = schema;
    if has_strict {
        json["strict"] = restore.is_some().into();
    }
    Declared { json, restore }
}

/// The answer's format, if the request has one and the server can enforce it.
pub(super) fn answer_format<'a>(fields: Fields<'a>, quirks: Quirks, tools: &Tools) -> Option<Json<'a>> {
    if quirks.format == Format::Never || quirks.format == Format::WithoutTools && !tools.is_empty() {
        return None;
    }
    let (schema, restore) = openai_schema(fields.output_schema()?, quirks.has_strict);
    Some(object! { "name": "answer", "schema": schema, "strict": restore.is_some() })
}

/// Turning thinking off is an effort too, for a model that thinks at all.
pub(super) fn effort(fields: Fields<'_>) -> Result<Option<&str>, TransportError> {
    let never_thinks = is_openais(fields.model()) && !reasons(fields.model());
    match (fields.thinking(), fields.effort()) {
        (Thinking::Budget(_), _) => Err(fields.lacks_budget()),
        (Thinking::Off, None) if !never_thinks => Ok(Some("none")),
        (_, effort) => Ok(effort),
    }
}

/// Neither API has a flag for an error.
pub(super) fn result_text(text: Cow<'_, str>, is_error: bool) -> Cow<'_, str> {
    if is_error { format!("Error: {text}").into() } else { text }
}

pub(super) fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}

/// Some servers parse the arguments of earlier calls, so they are always an object's JSON.
pub(super) fn arguments(input: &Value) -> String {
    serde_json::to_string(input).unwrap_or_default()
}
