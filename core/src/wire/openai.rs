//! OpenAI's Responses and Chat Completions.

use serde_json::{Value, json};

use super::other::{
    AnsweredCall, Api, Ending, FullSchema, Function, FunctionCall, Part, Response, SentSchema, error_in, is_text,
    joined, list_in, mend_arguments, parts_of, require_ids,
};
use crate::content::ToolResult;
use crate::rules::names::is_tool_name;
use crate::schema::Fault;
use crate::schema::openai::{Strict, loose};
use crate::util::json::{elements, field, type_of};

const MAX_NAME_LENGTH: usize = 64;
const FAILED_REASONS: [&str; 4] = ["content_filter", "sensitive", "abort", "insufficient_system_resource"];

pub(crate) const RESPONSES: Api = Api {
    name: "OpenAI's Responses API",
    max_name_length: MAX_NAME_LENGTH,
    is_valid_name: |name| is_tool_name(name) && name.len() <= MAX_NAME_LENGTH,
    name_rule: "has at most 64 characters",
    schema,
    max_tools: usize::MAX,
    write_tools: |functions| functions.iter().map(responses_tool).collect(),
    read_response,
    write_history: output_items,
    write_results: |_, answers| answers.iter().map(function_call_output).collect(),
};

pub(crate) const CHAT: Api = Api {
    name: "OpenAI's Chat Completions API",
    max_tools: 128,
    write_tools: |functions| {
        functions.iter().map(|one| json!({ "type": "function", "function": function(one) })).collect()
    },
    read_response: read_completion,
    write_history: assistant_message,
    write_results: |_, answers| answers.iter().map(tool_message).collect(),
    ..RESPONSES
};

pub(crate) const COMPATIBLE: Api = Api { name: "the Chat Completions API", max_tools: usize::MAX, ..CHAT };

fn schema(full: &FullSchema<'_>, faults: &mut Vec<Fault>) -> SentSchema {
    if !full.is_strict {
        return SentSchema { schema: loose(full.schema), restore: None };
    }
    let strict = Strict::new(full.schema, full.is_foreign, faults);
    SentSchema { schema: strict.to_sent(), restore: Some(Box::new(move |input| strict.remove_nulls(input))) }
}

/// `strict` is always sent, since the Responses API tries it where it is left out.
fn function(Function { name, description, schema, is_strict }: &Function) -> Value {
    json!({ "name": name, "description": description, "parameters": schema, "strict": is_strict })
}

fn responses_tool(one: &Function) -> Value {
    let mut tool = function(one);
    tool["type"] = "function".into();
    tool
}

fn read_response(response: &Value) -> Result<Response<'_>, String> {
    let (mut calls, mut has_text) = (Vec::new(), false);
    let mut ending = match (field(response, "status").as_str(), error_in(response)) {
        (Some("completed") | None, None) => Ending::Whole,
        (Some("incomplete"), None) => match field(field(response, "incomplete_details"), "reason").as_str() {
            Some("max_output_tokens") => Ending::Cut("incomplete"),
            reason => Ending::Failed("incomplete", reason),
        },
        (status, error) => Ending::Failed(status.unwrap_or("failed"), error),
    };
    for item in list_in(response, "output")? {
        if type_of(item) == "message" {
            has_text |= elements(field(item, "content")).iter().any(|part| is_text(field(part, "text")));
        } else if type_of(item) == "function_call" {
            calls.push(FunctionCall::new(field(item, "call_id"), item, "arguments"));
            if let (Ending::Whole, Some(status)) = (&ending, field(item, "status").as_str())
                && status != "completed"
            {
                ending = Ending::Cut(status);
            }
        }
    }
    Ok(Response { calls: require_ids(calls)?, has_text, ending })
}

fn read_completion(response: &Value) -> Result<Response<'_>, String> {
    let choice = list_in(response, "choices")?.first().unwrap_or(&Value::Null);
    let message = field(choice, "message");
    let mut calls = Vec::new();
    for call in elements(field(message, "tool_calls")) {
        let function = call.get("function").or(call.get("custom")).unwrap_or(&Value::Null);
        calls.push(FunctionCall::new(field(call, "id"), function, "arguments"));
    }
    let content = field(message, "content");
    let has_text = is_text(content) || elements(content).iter().any(|part| is_text(field(part, "text")));
    let reason = field(choice, "finish_reason").as_str().unwrap_or_default();
    let ending = match (reason, error_in(choice).or(error_in(response))) {
        (_, Some(error)) => Ending::Failed("error", Some(error)),
        _ if choice.is_null() => Ending::Failed("no choices", None),
        // A forced call ends in `stop`, and Snowflake gives no reason.
        ("tool_calls" | "stop" | "", _) => Ending::Whole,
        _ if reason.contains("error") || FAILED_REASONS.contains(&reason) => Ending::Failed(reason, None),
        // `length`, or a server's own word, such as `eos`.
        _ => Ending::Cut(reason),
    };
    Ok(Response { calls: require_ids(calls)?, has_text, ending })
}

fn output_items(response: &Value) -> Vec<Value> {
    let mut items = elements(field(response, "output")).to_vec();
    for item in &mut items {
        if type_of(item) == "function_call" {
            mend_arguments(item);
        }
    }
    items
}

fn assistant_message(response: &Value) -> Vec<Value> {
    let Some(mut message) = response.pointer("/choices/0/message").cloned() else { return Vec::new() };
    if let Some(Value::Array(calls)) = message.get_mut("tool_calls") {
        for function in calls.iter_mut().filter_map(|call| call.get_mut("function")) {
            mend_arguments(function);
        }
    }
    vec![message]
}

/// Neither API has a flag for an error.
fn text_of(result: &ToolResult, parts: &[Part<'_>]) -> String {
    if result.is_error() { format!("Error: {}", joined(parts)) } else { joined(parts) }
}

fn tool_message((call, result): &AnsweredCall<'_>) -> Value {
    json!({ "role": "tool", "tool_call_id": call.id, "content": text_of(result, &parts_of(result)) })
}

fn function_call_output((call, result): &AnsweredCall<'_>) -> Value {
    let parts = parts_of(result);
    let is_text = result.is_error() || parts.iter().all(|part| matches!(part, Part::Text(_)));
    let output: Value = if is_text { text_of(result, &parts).into() } else { parts.iter().map(input_part).collect() };
    json!({ "type": "function_call_output", "call_id": call.id, "output": output })
}

fn input_part(part: &Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({ "type": "input_text", "text": text }),
        Part::File { media_type, base64 } if media_type.starts_with("image/") => {
            json!({ "type": "input_image", "image_url": format!("data:{media_type};base64,{base64}") })
        }
        Part::File { media_type, base64 } => {
            json!({ "type": "input_file", "filename": "result.pdf", "file_data": format!("data:{media_type};base64,{base64}") })
        }
        Part::Link { url, is_image: true } => json!({ "type": "input_image", "image_url": url }),
        Part::Link { url, is_image: false } => json!({ "type": "input_file", "file_url": url }),
    }
}
