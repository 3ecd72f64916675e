//! Writes a request's settings and tools.

use serde_json::json;
use toolwright_core::internal::apis::gemini_schemas;
use toolwright_core::internal::util::elements;

use super::contents::contents;
use super::reply::{EARLIER_PARTS, GeminiDecoder};
use crate::translate::api::Api;
use crate::translate::fields::{Choice, Fields, Thinking};
use crate::translate::history::{Ids, Turn};
use crate::translate::json::{Json, object};
use crate::translate::models::{self, bare_name};
use crate::translate::reply::Asked;
use crate::translate::tools::{Declared, Function, Tools, sent_name};
use crate::translate::written::{Written, lacks};
use crate::transport::TransportError;
use crate::wire::anthropic::feature::Feature;
use crate::wire::anthropic::profile::Profile;
use crate::wire::decoder::Decoder;

const NAME: &str = "Gemini";
const MAX_TOOLS: usize = 512;
const MAX_REQUEST_BYTES: u64 = 19_900_000;
const SETTINGS: [(&str, &str); 5] = [
    ("max_tokens", "maxOutputTokens"),
    ("temperature", "temperature"),
    ("top_p", "topP"),
    ("top_k", "topK"),
    ("stop_sequences", "stopSequences"),
];

pub(crate) struct GenerateContent;

impl Api for GenerateContent {
    fn name(&self) -> &'static str {
        NAME
    }

    fn stored_name(&self) -> &'static str {
        "generate_content"
    }

    fn profile(&self, model: &str) -> Profile {
        let profile = models::profile(model, Some("gcp.gemini"), true).with_max_request_bytes(MAX_REQUEST_BYTES);
        let profile = profile.without(Feature::StrictTools);
        if is_before_3(model) { profile.without(Feature::Effort).with(Feature::ManualThinking) } else { profile }
    }

    /// Only its own ids are sent.
    fn ids(&self, _: &str) -> Ids {
        Ids::UpTo(usize::MAX)
    }

    fn declare(&self, _: &str, functions: &[Function<'_>]) -> Result<Vec<Declared>, TransportError> {
        if functions.len() > MAX_TOOLS {
            let what = format!("room for {} tools, and takes {MAX_TOOLS}", functions.len());
            return Err(lacks(NAME, &what, "choose some with `Toolbox::only`, or defer them behind `local_search`"));
        }
        let schemas = gemini_schemas(functions.iter().map(|function| function.schema)).map_err(|(place, repair)| {
            lacks(NAME, &format!("a way to write the schema of `{}`", functions[place].name), &repair)
        })?;
        let mut all = Vec::new();
        for (function, schema) in functions.iter().zip(schemas) {
            let json =
                json!({ "name": function.name, "description": function.description, "parametersJsonSchema": schema });
            all.push(Declared { json, restore: None });
        }
        Ok(all)
    }

    fn write<'a>(
        &self,
        fields: Fields<'a>,
        tools: &'a Tools,
        turns: Vec<Turn<'a>>,
    ) -> Result<Written<'a>, TransportError> {
        let is_old = is_before_3(fields.model());
        let mut config = object! {};
        for (ours, theirs) in SETTINGS {
            config.set_some(theirs, fields.get(ours));
        }
        config.set_some("thinkingConfig", thinking_config(fields, is_old)?);
        // Before Gemini 3, a schema beside tools is refused.
        let takes_schema = !is_old || tools.is_empty();
        if takes_schema && let Some(schema) = fields.output_schema() {
            let mut schemas = gemini_schemas([schema].into_iter())
                .map_err(|(_, repair)| lacks(NAME, "a way to write the answer's schema", &repair))?;
            config.set("responseMimeType", "application/json");
            config.set_some("responseJsonSchema", schemas.pop());
        }
        let mut request = object! { "generationConfig": config };
        if let Some(system) = fields.system(!takes_schema) {
            request.set("systemInstruction", object! { "parts": vec![object! { "text": system }] });
        }
        if !tools.is_empty() {
            let functions: Vec<Json<'a>> = tools.declared.iter().map(|declared| (&declared.json).into()).collect();
            request.set("tools", vec![object! { "functionDeclarations": functions }]);
            request.set_some("toolConfig", fields.choice().map(tool_config));
        }
        Ok(Written { fields: request, key: "contents", messages: contents(turns, !is_old) })
    }

    fn decoder(&self, fields: Fields<'_>, asked: Asked) -> Box<dyn Decoder> {
        let earlier = fields.get(EARLIER_PARTS).map(elements).unwrap_or_default();
        Box::new(GeminiDecoder::new(asked, fields.is_serial(), earlier.to_vec()))
    }
}

fn is_before_3(model: &str) -> bool {
    ["gemini-1.", "gemini-2."].iter().any(|start| bare_name(model).starts_with(start))
}

/// Gemini 2.5 takes a budget, and later models a level.
fn thinking_config(fields: Fields<'_>, is_old: bool) -> Result<Option<Json<'_>>, TransportError> {
    let mut config = match fields.thinking() {
        Thinking::Unset if fields.effort().is_none() => return Ok(None),
        Thinking::Unset => object! {},
        Thinking::Adaptive => object! { "includeThoughts": true },
        Thinking::Budget(tokens) if is_old => object! { "includeThoughts": true, "thinkingBudget": json!(tokens) },
        Thinking::Budget(_) => return Err(fields.lacks_budget()),
        Thinking::Off if is_old => object! { "thinkingBudget": json!(0) },
        // They always think.
        Thinking::Off => object! { "thinkingLevel": "LOW" },
    };
    match fields.effort() {
        None => {}
        Some(_) if is_old => return Err(fields.lacks_field("output_config.effort")),
        Some("xhigh" | "max") => config.set("thinkingLevel", "HIGH"),
        Some(effort) => config.set("thinkingLevel", effort.to_uppercase()),
    }
    Ok(Some(config))
}

fn tool_config(choice: Choice<'_>) -> Json<'_> {
    let config = match choice {
        Choice::Auto => object! { "mode": "AUTO" },
        Choice::None => object! { "mode": "NONE" },
        Choice::Any => object! { "mode": "ANY" },
        Choice::Tool(name) => object! { "mode": "ANY", "allowedFunctionNames": vec![sent_name(name).into()] },
    };
    object! { "functionCallingConfig": config }
}
