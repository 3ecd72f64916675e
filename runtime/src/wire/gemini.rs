//! Gemini's `generateContent` and Interactions.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::other::{
    Answer, Api, Function, FunctionCall, Part, Response, SentSchema, joined, list_in, parts_of, require_ids,
};
use crate::rules::names::is_tool_name;
use crate::schema::gemini::rewrite;
use crate::util::json::{elements, field, type_of};

const IMAGE_TYPES: [&str; 3] = ["image/png", "image/jpeg", "image/webp"];

pub(crate) const GENERATE_CONTENT: Api = Api {
    name: "Gemini's generateContent API",
    max_name_length: 128,
    is_valid_name: |name| {
        is_tool_name(name) && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    },
    name_rule: "starts with a letter or `_`",
    schema: |full, faults| SentSchema { schema: rewrite(full.schema, faults), restore: None },
    write_tools: function_declarations,
    read_response: read_candidate,
    // All of a turn's calls must be answered in one message.
    write_results: |answers| {
        vec![json!({ "role": "user", "parts": answers.iter().map(function_response).collect::<Value>() })]
    },
};

pub(crate) const INTERACTIONS: Api = Api {
    name: "Gemini's Interactions API",
    write_tools: |functions| functions.iter().map(function_tool).collect(),
    read_response: read_interaction,
    write_results: |answers| answers.iter().map(function_result).collect(),
    ..GENERATE_CONTENT
};

fn function_declarations(functions: &[Function]) -> Vec<Value> {
    let declaration = |one: &Function| json!({ "name": one.name, "description": one.description, "parametersJsonSchema": one.schema });
    if functions.is_empty() {
        return Vec::new();
    }
    vec![json!({ "functionDeclarations": functions.iter().map(declaration).collect::<Value>() })]
}

fn function_tool(one: &Function) -> Value {
    json!({ "type": "function", "name": one.name, "description": one.description, "parameters": one.schema })
}

/// The API writes camelCase, and a response that went through an SDK may be in snake_case.
fn either<'a>(value: &'a Value, keys: [&str; 2]) -> &'a Value {
    keys.into_iter().map(|key| field(value, key)).find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

fn read_candidate(response: &Value) -> Result<Response<'_>, String> {
    let is_blocked = !either(response, ["promptFeedback", "prompt_feedback"]).is_null();
    let candidates =
        if is_blocked { elements(field(response, "candidates")) } else { list_in(response, "candidates")? };
    let candidate = candidates.first().unwrap_or(&Value::Null);
    let parts = elements(field(field(candidate, "content"), "parts"));
    let calls = parts.iter().map(|part| either(part, ["functionCall", "function_call"])).filter(|call| !call.is_null());
    Ok(Response {
        calls: calls.map(|call| FunctionCall::new(field(call, "id"), call, "args")).collect(),
        cut_off: either(candidate, ["finishReason", "finish_reason"]).as_str().filter(|reason| *reason != "STOP"),
    })
}

fn read_interaction(response: &Value) -> Result<Response<'_>, String> {
    let steps = list_in(response, "steps")?;
    let of_type = |kind: &'static str| steps.iter().filter(move |step| type_of(step) == kind);
    // A stored interaction lists its earlier steps too.
    let answered: HashSet<&str> =
        of_type("function_result").filter_map(|step| field(step, "call_id").as_str()).collect();
    let calls = of_type("function_call").map(|step| FunctionCall::new(field(step, "id"), step, "arguments"));
    Ok(Response {
        calls: require_ids(calls.filter(|call| call.id.is_none_or(|id| !answered.contains(id))).collect())?,
        cut_off: field(response, "status")
            .as_str()
            .filter(|status| !matches!(*status, "requires_action" | "completed")),
    })
}

fn function_response((call, result): &Answer<'_>) -> Value {
    let (mut texts, mut files) = (Vec::new(), Vec::new());
    for part in parts_of(result) {
        match part {
            Part::File { media_type, base64 }
                if IMAGE_TYPES.contains(&media_type) || media_type == "application/pdf" =>
            {
                files.push(json!({ "inlineData": { "mimeType": media_type, "data": base64 } }));
            }
            other => texts.push(other),
        }
    }
    let key = if result.is_error() { "error" } else { "output" };
    let mut response = json!({ "name": call.name, "response": { key: joined(&texts) } });
    if let Some(id) = call.id {
        response["id"] = id.into();
    }
    if !files.is_empty() {
        response["parts"] = files.into();
    }
    json!({ "functionResponse": response })
}

fn function_result((call, result): &Answer<'_>) -> Value {
    let parts = parts_of(result);
    let is_image = |part: &Part<'_>| matches!(part, Part::File { media_type, .. } if IMAGE_TYPES.contains(media_type));
    let item = |part: &Part<'_>| match part {
        Part::File { media_type, base64 } if is_image(part) => {
            json!({ "type": "image", "mime_type": media_type, "data": base64 })
        }
        other => json!({ "type": "text", "text": other.to_text() }),
    };
    let content: Value =
        if parts.iter().any(is_image) { parts.iter().map(item).collect() } else { joined(&parts).into() };
    let mut step = json!({ "type": "function_result", "call_id": call.id, "name": call.name, "result": content });
    if result.is_error() {
        step["is_error"] = true.into();
    }
    step
}
