//! The same tools for OpenAI and Gemini.

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod endings;
mod limits;
mod outside;
mod schemas;

use serde_json::{Value, json};
use toolwright::{Adapter, BuildError, Toolbox};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Api {
    Responses,
    Chat,
    Gemini,
    Interactions,
}

const APIS: [Api; 4] = [Api::Responses, Api::Chat, Api::Gemini, Api::Interactions];

impl Api {
    fn adapt(self, toolbox: &Toolbox) -> Result<Adapter, BuildError> {
        match self {
            Self::Responses => toolbox.openai_responses(),
            Self::Chat => toolbox.openai_chat(),
            Self::Gemini => toolbox.gemini(),
            Self::Interactions => toolbox.gemini_interactions(),
        }
    }

    /// The name and the schema of the first tool.
    fn first_tool(self, adapter: &Adapter) -> (String, Value) {
        let first = &adapter.definitions()[0];
        let (function, key) = match self {
            Self::Responses | Self::Interactions => (first, "parameters"),
            Self::Chat => (&first["function"], "parameters"),
            Self::Gemini => (&first["functionDeclarations"][0], "parametersJsonSchema"),
        };
        (function["name"].as_str().unwrap().to_owned(), function[key].clone())
    }

    /// A response with these calls. Arguments in a string are sent as they stand.
    fn response(self, calls: &[(&str, Value)]) -> Value {
        let mut items = Vec::new();
        for (index, (name, input)) in calls.iter().enumerate() {
            let (id, text) = (format!("id_{index}"), input.as_str().map_or_else(|| input.to_string(), str::to_owned));
            items.push(match self {
                Self::Responses => {
                    json!({ "type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": text })
                }
                Self::Chat => json!({ "id": id, "type": "function", "function": { "name": name, "arguments": text } }),
                Self::Gemini => json!({ "functionCall": { "name": name, "args": input }, "thoughtSignature": "c2ln" }),
                Self::Interactions => json!({ "type": "function_call", "id": id, "name": name, "arguments": input }),
            });
        }
        match self {
            Self::Responses => json!({ "status": "completed", "output": items }),
            Self::Chat => json!({ "choices": [{ "finish_reason": "tool_calls", "message": { "tool_calls": items } }] }),
            Self::Gemini => {
                json!({ "candidates": [{ "finishReason": "STOP", "content": { "role": "model", "parts": items } }] })
            }
            Self::Interactions => json!({ "status": "requires_action", "steps": items }),
        }
    }

    /// The text of each result. An error's starts with `Error: `.
    fn texts(self, outputs: &[Value]) -> Vec<String> {
        let marked = |text: &Value, is_error: bool| {
            format!("{}{}", if is_error { "Error: " } else { "" }, text.as_str().unwrap())
        };
        let from_part = |part: &Value| {
            let (key, text) = part["functionResponse"]["response"].as_object().unwrap().iter().next().unwrap();
            marked(text, key == "error")
        };
        match self {
            Self::Responses => outputs.iter().map(|item| marked(&item["output"], false)).collect(),
            Self::Chat => outputs.iter().map(|message| marked(&message["content"], false)).collect(),
            Self::Gemini => {
                outputs.iter().flat_map(|message| message["parts"].as_array().unwrap()).map(from_part).collect()
            }
            Self::Interactions => {
                outputs.iter().map(|step| marked(&step["result"], step["is_error"] == true)).collect()
            }
        }
    }

    #[track_caller]
    fn outputs(self, adapter: &Adapter, calls: &[(&str, Value)]) -> Vec<Value> {
        pollster::block_on(adapter.respond(&self.response(calls))).unwrap()
    }

    #[track_caller]
    fn answer(self, toolbox: &Toolbox, calls: &[(&str, Value)]) -> Vec<String> {
        self.texts(&self.outputs(&self.adapt(toolbox).unwrap(), calls))
    }
}

/// A PNG's header, for an image of one pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

fn media() -> toolwright::Output {
    use toolwright::{Document, Image, Output};
    let images = Output::from("Chart:").and(Image::bytes(PNG)).and(Image::bytes(common::GIF));
    images.and(Image::url("https://example.com/a.png")).and(Document::pdf(b"%PDF-1.4\n%%EOF").title("Report"))
}
