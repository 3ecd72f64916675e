//! What the APIs other than Claude's have in common.

use serde_json::Value;

use super::anthropic::blocks::write_block;
use crate::content::{Block, Source, ToolResult};
use crate::schema::Fault;
use crate::util::json::{excerpt, field};

/// One API's rules, and how to read and write its JSON.
pub(crate) struct Api {
    pub(crate) name: &'static str,
    pub(crate) max_name_length: usize,
    pub(crate) is_valid_name: fn(&str) -> bool,
    pub(crate) name_rule: &'static str,
    pub(crate) schema: fn(&FullSchema<'_>, &mut Vec<Fault>) -> SentSchema,
    pub(crate) max_tools: usize,
    pub(crate) write_tools: fn(&mut [Function]) -> Vec<Value>,
    /// `Err` says why the value is not this API's response.
    pub(crate) read_response: for<'a> fn(&'a Value) -> Result<Response<'a>, String>,
    /// The model's own output in a response, as the next request takes it.
    pub(crate) write_history: fn(&Value) -> Vec<Value>,
    /// From the response and the answers to its calls.
    pub(crate) write_results: fn(&Value, &[AnsweredCall<'_>]) -> Vec<Value>,
}

#[cfg_attr(not(feature = "openai"), expect(dead_code, reason = "only OpenAI has a strict mode"))]
pub(crate) struct FullSchema<'a> {
    pub(crate) schema: &'a Value,
    pub(crate) is_strict: bool,
    pub(crate) is_foreign: bool,
}

pub type Restore = Box<dyn Fn(&mut Value) + Send + Sync>;

pub(crate) struct SentSchema {
    pub(crate) schema: Value,
    /// Turns input for this schema into input for the full one, where they differ.
    pub(crate) restore: Option<Restore>,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
    #[cfg_attr(not(feature = "openai"), expect(dead_code, reason = "only OpenAI has a strict mode"))]
    pub(crate) is_strict: bool,
}

pub(crate) struct Response<'a> {
    pub(crate) calls: Vec<FunctionCall<'a>>,
    pub(crate) has_text: bool,
    pub(crate) ending: Ending<'a>,
}

pub(crate) enum Ending<'a> {
    Whole,
    /// At the request's limit on tokens. Its text is good as far as it goes, and a call may be cut off.
    Cut(&'a str),
    /// Its reason, and the server's own words if it has any.
    Failed(&'a str, Option<&'a str>),
}

/// Whether this is a text that says something.
pub(super) fn is_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// The words of the `error` that a response or a part of it holds.
pub(super) fn error_in(holder: &Value) -> Option<&str> {
    let error = field(holder, "error");
    field(error, "message").as_str().or(error.as_str())
}

/// Some servers parse the arguments of earlier calls, and refuse every request that holds broken ones.
pub(super) fn mend_arguments(call: &mut Value) {
    if let Some(Value::String(text)) = call.get_mut("arguments")
        && !text.parse::<Value>().is_ok_and(|arguments| arguments.is_object())
    {
        *text = "{}".to_owned();
    }
}

pub(crate) struct FunctionCall<'a> {
    pub(crate) id: Option<&'a str>,
    pub(crate) name: &'a str,
    /// An object, or JSON in a string.
    pub(crate) arguments: &'a Value,
}

impl<'a> FunctionCall<'a> {
    /// From an object that has the `name`, and the arguments under `key`.
    pub(super) fn new(id: &'a Value, function: &'a Value, key: &str) -> Self {
        Self {
            id: id.as_str(),
            name: field(function, "name").as_str().unwrap_or_default(),
            arguments: field(function, key),
        }
    }
}

pub(crate) type AnsweredCall<'a> = (&'a FunctionCall<'a>, &'a ToolResult);

/// One piece of a result.
pub(super) enum Part<'a> {
    Text(String),
    File { media_type: &'a str, base64: &'a str },
    Link { url: &'a str, is_image: bool },
}

impl Part<'_> {
    /// Its text or, for what the API cannot take, a note in its place.
    pub(super) fn to_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::File { media_type, .. } => {
                format!(
                    "[A file of type {media_type} was left out, since this API does not take it in a tool's result.]"
                )
            }
            Self::Link { url, is_image } => {
                format!("[{} is at {url}]", if *is_image { "An image" } else { "A document" })
            }
        }
    }
}

pub(super) fn parts_of(result: &ToolResult) -> Vec<Part<'_>> {
    if result.blocks().is_empty() {
        return vec![Part::Text(result.text().to_owned())];
    }
    let mut parts = Vec::new();
    for block in result.blocks() {
        match block {
            Block::Text(text) => parts.push(Part::Text(text.clone())),
            Block::Image(source) => parts.push(part_of(source, true)),
            Block::Document(document) => {
                parts.extend(document.title.iter().chain(&document.context).cloned().map(Part::Text));
                parts.push(part_of(&document.source, false));
            }
            Block::SearchResult(found) => {
                parts.push(Part::Text(format!("{} ({})\n{}", found.title, found.source, found.text)))
            }
            other => parts.push(Part::Text(write_block(other).to_string())),
        }
    }
    parts
}

fn part_of(source: &Source, is_image: bool) -> Part<'_> {
    match source {
        Source::Base64 { media_type, data } => Part::File { media_type, base64: data },
        Source::Text(text) => Part::Text(text.clone()),
        Source::Url(url) => Part::Link { url, is_image },
        Source::File(_) => Part::Text("[A file was left out, since it is stored with another provider.]".into()),
    }
}

pub(super) fn joined<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> String {
    parts.into_iter().map(Part::to_text).collect::<Vec<_>>().join("\n")
}

/// The array at `key`, which every response has.
pub(super) fn list_in<'a>(response: &'a Value, key: &str) -> Result<&'a [Value], String> {
    match (field(response, key), error_in(response)) {
        (Value::Array(list), _) => Ok(list),
        (_, Some(error)) => Err(format!("it has no `{key}` array, and reports the error {:?}", excerpt(error, 500))),
        (_, None) => Err(format!("it has no `{key}` array")),
    }
}

/// A call that lacks its id cannot be answered.
pub(super) fn require_ids(calls: Vec<FunctionCall<'_>>) -> Result<Vec<FunctionCall<'_>>, String> {
    if calls.iter().all(|call| call.id.is_some()) { Ok(calls) } else { Err("one of its calls has no id".into()) }
}
