//! The fields of Claude's request, apart from its messages and its tools.

use std::borrow::Cow;

use serde_json::Value;
use toolwright_core::internal::util::{elements, field, members, type_of};

use super::json::Json;
use super::written::lacks;
use crate::transport::{ErrorCause, TransportError};
use crate::wire::anthropic::body::schema_instruction;
use crate::wire::anthropic::feature::Feature;

/// Each API reads these in its own way, or has no need of them.
const TRANSLATED: [&str; 16] = [
    "model",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "max_tokens",
    "stream",
    "thinking",
    "output_config",
    "stop_sequences",
    "temperature",
    "top_p",
    "top_k",
    "metadata",
    "cache_control",
    "container",
];
const CLAUDES_FIELDS: [&str; 6] =
    ["compaction", "context_management", "fallbacks", "inference_geo", "mcp_servers", "speed"];
/// A field that starts so is for a decoder, and is not sent.
const PRIVATE: &str = "toolwright_";

#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    body: &'a Value,
    /// For messages.
    api: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Choice<'a> {
    Auto,
    None,
    Any,
    Tool(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thinking {
    Unset,
    Off,
    Adaptive,
    Budget(u64),
}

impl<'a> Fields<'a> {
    /// Refuses what only Claude's API has.
    pub(super) fn new(body: &'a Value, api: &'static str) -> Result<Self, TransportError> {
        let fields = Self { body, api };
        for key in CLAUDES_FIELDS {
            let Some(value) = fields.get(key) else { continue };
            let error = fields.lacks_field(key);
            // A runner adds this one by itself, if a wrapper has kept the profile from it.
            return Err(match key {
                "context_management" if value.to_string().contains("compact") => {
                    error.with_cause(ErrorCause::Unsupported(Feature::Compaction))
                }
                "context_management" => error.with_cause(ErrorCause::Unsupported(Feature::Clearing)),
                _ => error,
            });
        }
        // An id is left over from Claude, but an object is the program's own setting.
        if field(body, "container").is_object() {
            return Err(fields.lacks_field("container"));
        }
        match members(field(body, "output_config")).find(|(key, _)| *key != "effort" && *key != "format") {
            Some((key, _)) => Err(fields.lacks_field(&format!("output_config.{key}"))),
            None => Ok(fields),
        }
    }

    pub(super) fn lacks_field(self, key: &str) -> TransportError {
        lacks(self.api, &format!("Claude's `{key}`"), "leave it out for this model")
    }

    /// `None` for `null` too.
    pub(super) fn get(self, key: &str) -> Option<&'a Value> {
        self.body.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn model(self) -> &'a str {
        field(self.body, "model").as_str().unwrap_or_default()
    }

    pub(super) fn is_stream(self) -> bool {
        *field(self.body, "stream") == true
    }

    /// With the answer's schema in it, if the server is not to get that as a format.
    pub(super) fn system(self, holds_schema: bool) -> Option<Cow<'a, str>> {
        let system = field(self.body, "system");
        let blocks = elements(system).iter().filter_map(|block| field(block, "text").as_str());
        let mut texts: Vec<Cow<'a, str>> = system.as_str().into_iter().chain(blocks).map(Cow::from).collect();
        if holds_schema && let Some(schema) = self.output_schema() {
            texts.push(schema_instruction(schema).into());
        }
        texts.retain(|text| !text.is_empty());
        if texts.len() > 1 { Some(texts.join("\n\n").into()) } else { texts.pop() }
    }

    pub(super) fn choice(self) -> Option<Choice<'a>> {
        let choice = self.get("tool_choice")?;
        Some(match (type_of(choice), field(choice, "name").as_str()) {
            ("none", _) => Choice::None,
            ("any", _) => Choice::Any,
            ("tool", Some(name)) => Choice::Tool(name),
            _ => Choice::Auto,
        })
    }

    /// Whether a reply may have only one call.
    pub(super) fn is_serial(self) -> bool {
        *field(field(self.body, "tool_choice"), "disable_parallel_tool_use") == true
    }

    pub(super) fn thinking(self) -> Thinking {
        let thinking = field(self.body, "thinking");
        match (type_of(thinking), field(thinking, "budget_tokens").as_u64()) {
            ("", _) => Thinking::Unset,
            ("disabled", _) => Thinking::Off,
            ("enabled", Some(tokens)) => Thinking::Budget(tokens),
            _ => Thinking::Adaptive,
        }
    }

    pub(super) fn lacks_budget(self) -> TransportError {
        let error =
            lacks(self.api, "`thinking.budget_tokens` for this model", "use adaptive thinking, and set an effort");
        error.with_cause(ErrorCause::Unsupported(Feature::ManualThinking))
    }

    pub(super) fn effort(self) -> Option<&'a str> {
        field(field(self.body, "output_config"), "effort").as_str()
    }

    pub(super) fn output_schema(self) -> Option<&'a Value> {
        field(field(self.body, "output_config"), "format").get("schema")
    }

    /// Adds the fields that Claude does not have, which the program has set for this API. They outweigh ours.
    pub(super) fn pass_on(self, request: &mut Json<'a>) {
        for (key, value) in members(self.body) {
            if !TRANSLATED.contains(&key.as_str())
                && !CLAUDES_FIELDS.contains(&key.as_str())
                && !key.starts_with(PRIVATE)
            {
                request.merge(key, value);
            }
        }
    }
}
