//! Gemini's `generateContent` and Interactions.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::other::{
    AnsweredCall, Api, Ending, Function, FunctionCall, Part, Response, SentSchema, error_in, is_text, joined, list_in,
    mend_arguments, parts_of, require_ids,
};
use crate::rules::names::is_tool_name;
use crate::schema::gemini::{fit_item_counts, rewrite};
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
    max_tools: 512,
    write_tools: function_declarations,
    read_response: read_candidate,
    write_history: |response| response.pointer("/candidates/0/content").into_iter().cloned().collect(),
    // All of a turn's calls must be answered in one message.
    write_results: |response, answers| {
        let parts: Value = answers.iter().map(|answer| function_response(answer, takes_files(response))).collect();
        vec![json!({ "role": "user", "parts": parts })]
    },
};

pub(crate) const INTERACTIONS: Api = Api {
    name: "Gemini's Interactions API",
    write_tools: |functions| fitted(functions).iter().map(function_tool).collect(),
    read_response: read_interaction,
    write_history: steps,
    write_results: |response, answers| {
        answers.iter().map(|answer| function_result(answer, takes_files(response))).collect()
    },
    ..GENERATE_CONTENT
};

fn fitted(functions: &mut [Function]) -> &[Function] {
    fit_item_counts(functions.iter_mut().map(|function| &mut function.schema).collect());
    functions
}

fn function_declarations(functions: &mut [Function]) -> Vec<Value> {
    let declaration = |one: &Function| json!({ "name": one.name, "description": one.description, "parametersJsonSchema": one.schema });
    if functions.is_empty() {
        return Vec::new();
    }
    vec![json!({ "functionDeclarations": fitted(functions).iter().map(declaration).collect::<Value>() })]
}

fn function_tool(one: &Function) -> Value {
    json!({ "type": "function", "name": one.name, "description": one.description, "parameters": one.schema })
}

/// The API writes camelCase, and a response that went through an SDK may be in snake_case.
fn either<'a>(value: &'a Value, keys: [&str; 2]) -> &'a Value {
    keys.into_iter().map(|key| field(value, key)).find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

fn read_candidate(response: &Value) -> Result<Response<'_>, String> {
    let feedback = either(response, ["promptFeedback", "prompt_feedback"]);
    let candidates =
        if feedback.is_null() { list_in(response, "candidates")? } else { elements(field(response, "candidates")) };
    let Some(candidate) = candidates.first() else {
        let reason = either(feedback, ["blockReason", "block_reason"]).as_str().unwrap_or("no candidates");
        let words = either(feedback, ["blockReasonMessage", "block_reason_message"]).as_str();
        return Ok(Response { calls: Vec::new(), has_text: false, ending: Ending::Failed(reason, words) });
    };
    let (mut calls, mut has_text) = (Vec::new(), false);
    for part in elements(field(field(candidate, "content"), "parts")) {
        let call = either(part, ["functionCall", "function_call"]);
        if !call.is_null() {
            calls.push(FunctionCall::new(field(call, "id"), call, "args"));
        }
        has_text |= is_text(field(part, "text")) && field(part, "thought") != true;
    }
    let ending = match either(candidate, ["finishReason", "finish_reason"]).as_str() {
        Some("STOP") | None => Ending::Whole,
        // A whole call of a tool that was not offered. An error result answers it.
        Some("UNEXPECTED_TOOL_CALL") if !calls.is_empty() => Ending::Whole,
        Some("MAX_TOKENS") => Ending::Cut("MAX_TOKENS"),
        Some(reason) => Ending::Failed(reason, either(candidate, ["finishMessage", "finish_message"]).as_str()),
    };
    Ok(Response { calls, has_text, ending })
}

fn read_interaction(response: &Value) -> Result<Response<'_>, String> {
    let steps = list_in(response, "steps")?;
    let of_type = |kind: &'static str| steps.iter().filter(move |step| type_of(step) == kind);
    // A stored interaction lists its earlier steps too.
    let answered: HashSet<&str> =
        of_type("function_result").filter_map(|step| field(step, "call_id").as_str()).collect();
    let calls = of_type("function_call").map(|step| FunctionCall::new(field(step, "id"), step, "arguments"));
    let calls = require_ids(calls.filter(|call| call.id.is_none_or(|id| !answered.contains(id))).collect())?;
    let last_content = elements(field(steps.last().unwrap_or(&Value::Null), "content"));
    let ending = match field(response, "status").as_str() {
        Some("requires_action" | "completed") | None => Ending::Whole,
        Some("incomplete") => Ending::Cut("incomplete"),
        Some(status) => Ending::Failed(status, error_in(response)),
    };
    Ok(Response { calls, has_text: last_content.iter().any(|part| is_text(field(part, "text"))), ending })
}

fn steps(response: &Value) -> Vec<Value> {
    let mut steps = elements(field(response, "steps")).to_vec();
    steps.iter_mut().for_each(mend_arguments);
    steps
}

/// Files in a result came with Gemini 3.
fn takes_files(response: &Value) -> bool {
    let version = either(response, ["modelVersion", "model_version"]).as_str();
    let model = version.or(field(response, "model").as_str()).unwrap_or_default();
    !["gemini-1.", "gemini-2."].iter().any(|older| model.contains(older))
}

fn function_response((call, result): &AnsweredCall<'_>, takes_files: bool) -> Value {
    let (mut texts, mut files) = (Vec::new(), Vec::new());
    for part in parts_of(result) {
        match part {
            Part::File { media_type, base64 }
                if takes_files && (IMAGE_TYPES.contains(&media_type) || media_type == "application/pdf") =>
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

fn function_result((call, result): &AnsweredCall<'_>, takes_files: bool) -> Value {
    let parts = parts_of(result);
    let is_image = |part: &Part<'_>| matches!(part, Part::File { media_type, .. } if IMAGE_TYPES.contains(media_type));
    let item = |part: &Part<'_>| match part {
        Part::File { media_type, base64 } if is_image(part) => {
            json!({ "type": "image", "mime_type": media_type, "data": base64 })
        }
        other => json!({ "type": "text", "text": other.to_text() }),
    };
    let content: Value = if takes_files && parts.iter().any(is_image) {
        parts.iter().map(item).collect()
    } else {
        joined(&parts).into()
    };
    let mut step = json!({ "type": "function_result", "call_id": call.id, "name": call.name, "result": content });
    if result.is_error() {
        step["is_error"] = true.into();
    }
    step
}
