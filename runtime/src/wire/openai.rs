//! OpenAI's Responses and Chat Completions.

use serde_json::{Value, json};

use super::other::{
    Answer, Api, FullSchema, Function, FunctionCall, Part, Response, SentSchema, joined, list_in, parts_of, require_ids,
};
use crate::content::ToolResult;
use crate::rules::names::is_tool_name;
use crate::schema::Fault;
use crate::schema::openai::{Strict, loose};
use crate::util::json::{elements, field, type_of};

const MAX_NAME_LENGTH: usize = 64;

pub(crate) const RESPONSES: Api = Api {
    name: "OpenAI's Responses API",
    max_name_length: MAX_NAME_LENGTH,
    is_valid_name: |name| is_tool_name(name) && name.len() <= MAX_NAME_LENGTH,
    name_rule: "has at most 64 characters",
    schema,
    write_tools: |functions| functions.iter().map(responses_tool).collect(),
    read_response,
    write_results: |answers| answers.iter().map(function_call_output).collect(),
};

pub(crate) const CHAT: Api = Api {
    name: "OpenAI's Chat Completions API",
    write_tools: |functions| {
        functions.iter().map(|one| json!({ "type": "function", "function": function(one) })).collect()
    },
    read_response: read_completion,
    write_results: |answers| answers.iter().map(tool_message).collect(),
    ..RESPONSES
};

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
    let items = || Ok::<_, String>(list_in(response, "output")?.iter().filter(|item| type_of(item) == "function_call"));
    let calls = items()?.map(|item| FunctionCall::new(field(item, "call_id"), item, "arguments")).collect();
    let mut statuses = [response].into_iter().chain(items()?).filter_map(|part| field(part, "status").as_str());
    Ok(Response { calls: require_ids(calls)?, cut_off: statuses.find(|status| *status != "completed") })
}

fn read_completion(response: &Value) -> Result<Response<'_>, String> {
    let choice = list_in(response, "choices")?.first().unwrap_or(&Value::Null);
    let mut calls = Vec::new();
    for call in elements(field(field(choice, "message"), "tool_calls")) {
        let function = call.get("function").or(call.get("custom")).unwrap_or(&Value::Null);
        calls.push(FunctionCall::new(field(call, "id"), function, "arguments"));
    }
    // A forced call ends in `stop`.
    let cut_off = field(choice, "finish_reason").as_str().filter(|reason| !matches!(*reason, "tool_calls" | "stop"));
    Ok(Response { calls: require_ids(calls)?, cut_off })
}

/// Neither API has a flag for an error.
fn text_of(result: &ToolResult, parts: &[Part<'_>]) -> String {
    if result.is_error() { format!("Error: {}", joined(parts)) } else { joined(parts) }
}

fn tool_message((call, result): &Answer<'_>) -> Value {
    json!({ "role": "tool", "tool_call_id": call.id, "content": text_of(result, &parts_of(result)) })
}

fn function_call_output((call, result): &Answer<'_>) -> Value {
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
