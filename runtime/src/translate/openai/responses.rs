//! Writes a request of the Responses API. The server stores nothing, so each request has the whole history.

use serde_json::Value;
use toolwright_core::internal::util::{elements, field, type_of};

use super::common::{answer_format, arguments, data_url, declare, effort, result_text};
use super::responses_reply::ResponsesDecoder;
use super::servers::{OpenAiServer, Quirks, reasons};
use crate::translate::api::Api;
use crate::translate::fields::{Choice, Fields, Thinking};
use crate::translate::history::{Answer, Call, Content, Ids, Part, Reply, Turn, joined};
use crate::translate::json::{Json, object};
use crate::translate::reply::{Asked, text_at};
use crate::translate::tools::{Declared, Function, Tools, sent_name};
use crate::translate::written::{Message, Source, Written};
use crate::transport::TransportError;
use crate::wire::anthropic::profile::Profile;
use crate::wire::anthropic::refusal::Path;
use crate::wire::decoder::Decoder;

const MAX_ID_LENGTH: usize = 64;

pub(crate) struct Responses(pub(crate) Option<OpenAiServer>);

impl Responses {
    /// A server that we do not know has most likely copied OpenAI.
    fn quirks(&self, model: &str) -> Quirks {
        Quirks::of(self.0.or(Some(OpenAiServer::OpenAi)), model)
    }
}

impl Api for Responses {
    fn name(&self) -> &'static str {
        "The Responses API"
    }

    fn stored_name(&self) -> &'static str {
        "responses"
    }

    fn profile(&self, model: &str) -> Profile {
        self.quirks(model).profile(model)
    }

    fn ids(&self, _: &str) -> Ids {
        Ids::UpTo(MAX_ID_LENGTH)
    }

    fn declare(&self, _: &str, functions: &[Function<'_>]) -> Result<Vec<Declared>, TransportError> {
        let mut all: Vec<Declared> = functions.iter().map(|function| declare(function, true)).collect();
        for declared in &mut all {
            declared.json["type"] = "function".into();
        }
        Ok(all)
    }

    fn write<'a>(
        &self,
        fields: Fields<'a>,
        tools: &'a Tools,
        turns: Vec<Turn<'a>>,
    ) -> Result<Written<'a>, TransportError> {
        if let Some(key) = ["stop_sequences", "top_k"].into_iter().find(|key| fields.get(key).is_some()) {
            return Err(fields.lacks_field(key));
        }
        let mut request = object! { "model": fields.model(), "store": false };
        for (ours, theirs) in [("max_tokens", "max_output_tokens"), ("temperature", "temperature"), ("top_p", "top_p")]
        {
            request.set_some(theirs, fields.get(ours));
        }
        if fields.is_stream() {
            request.set("stream", true);
        }
        write_reasoning(&mut request, fields)?;
        let format = answer_format(fields, self.quirks(fields.model()), tools);
        request.set_some("instructions", fields.system(format.is_none()));
        if let Some(mut format) = format {
            format.set("type", "json_schema");
            request.set("text", object! { "format": format });
        }
        write_tools(&mut request, fields, tools);

        let mut items = Vec::with_capacity(turns.len());
        for turn in turns {
            match turn {
                Turn::User(parts) => items.push(said("user", parts)),
                Turn::System(parts) => items.push(said("system", parts)),
                Turn::Model(replies) => replies.into_iter().for_each(|reply| add_reply(&mut items, reply)),
                Turn::Results(answers) => items.extend(answers.into_iter().map(call_output)),
            }
        }
        Ok(Written { fields: request, key: "input", messages: items })
    }

    fn decoder(&self, _: Fields<'_>, asked: Asked) -> Box<dyn Decoder> {
        Box::new(ResponsesDecoder::new(asked))
    }
}

fn write_reasoning<'a>(request: &mut Json<'a>, fields: Fields<'a>) -> Result<(), TransportError> {
    let (effort, reasons) = (effort(fields)?, reasons(fields.model()));
    let wants_summary = reasons && fields.thinking() == Thinking::Adaptive;
    if effort.is_some() || wants_summary {
        let mut reasoning = object! {};
        reasoning.set_some("effort", effort);
        if wants_summary {
            reasoning.set("summary", "auto");
        }
        request.set("reasoning", reasoning);
    }
    // OpenAI now sends it by default, but a server that follows an older version does not.
    if reasons {
        request.set("include", vec!["reasoning.encrypted_content".into()]);
    }
    Ok(())
}

fn write_tools<'a>(request: &mut Json<'a>, fields: Fields<'a>, tools: &'a Tools) {
    if tools.is_empty() {
        return;
    }
    request.set("tools", tools.declared.iter().map(|declared| (&declared.json).into()).collect::<Vec<Json<'a>>>());
    let choice: Option<Json<'a>> = fields.choice().map(|choice| match choice {
        Choice::Auto => "auto".into(),
        Choice::None => "none".into(),
        Choice::Any => "required".into(),
        Choice::Tool(name) => object! { "type": "function", "name": sent_name(name) },
    });
    request.set_some("tool_choice", choice);
    if fields.is_serial() {
        request.set("parallel_tool_calls", false);
    }
}

fn said<'a>(role: &'static str, parts: Vec<Part<'a>>) -> Message<'a> {
    let source = Source::Parts("content", Part::paths(&parts));
    let content: Json<'a> = match &parts[..] {
        [only] if only.is_text() => joined(parts, "").into(),
        _ => parts.into_iter().map(input_part).collect::<Vec<_>>().into(),
    };
    Message::new(object! { "role": role, "content": content }, source)
}

fn call_output(answer: Answer<'_>) -> Message<'_> {
    let (source, output): (Source, Json<'_>) = if answer.is_error || answer.parts.iter().all(Part::is_text) {
        (Source::Whole(answer.path), result_text(joined(answer.parts, "\n"), answer.is_error).into())
    } else {
        let paths = Part::paths(&answer.parts);
        (Source::Parts("output", paths), answer.parts.into_iter().map(input_part).collect::<Vec<_>>().into())
    };
    Message::new(object! { "type": "function_call_output", "call_id": answer.id, "output": output }, source)
}

fn input_part(part: Part<'_>) -> Json<'_> {
    let image = |url| object! { "type": "input_image", "image_url": Json::Text(url), "detail": "auto" };
    match part.content {
        Content::Text(text) => object! { "type": "input_text", "text": text },
        Content::File { media_type, base64 } if media_type.starts_with("image/") => {
            image(data_url(media_type, base64).into())
        }
        Content::File { media_type, base64 } => {
            object! { "type": "input_file", "filename": "document.pdf", "file_data": data_url(media_type, base64) }
        }
        Content::Link { url, is_image: true } => image(url.into()),
        Content::Link { url, is_image: false } => object! { "type": "input_file", "file_url": url },
        Content::Other(block) => block.into(),
    }
}

/// The reply's own items go back in their order, with its texts and its calls put in. If one of those is gone, the items
/// are of no use, since reasoning must be followed by what it led to.
fn add_reply<'a>(items: &mut Vec<Message<'a>>, reply: Reply<'a>) {
    let Some((path, own)) = reply.own_items(stands_for_text, is_call) else {
        items
            .extend(reply.texts.into_iter().map(|(path, text)| Message::new(plain_message(text), Source::Whole(path))));
        items.extend(reply.calls.into_iter().map(|call| function_call(object! { "type": "function_call" }, call)));
        return;
    };
    // An id is tied to the reasoning before it, and the server has kept none of that.
    let keeps_ids = own.iter().all(|item| !is_reasoning(item) || holds_its_reasoning(item));
    let end = own.iter().rposition(|item| !is_reasoning(item)).map_or(0, |last| last + 1);
    let (mut texts, mut calls) = (reply.texts.into_iter(), reply.calls.into_iter());
    for item in &own[..end] {
        if stands_for_text(item) {
            items.extend(texts.next().map(|(path, text)| own_message(item, path, text, keeps_ids)));
        } else if is_call(item) {
            let mut json = Json::copy_of(item);
            if !keeps_ids {
                json.remove("id");
            }
            items.extend(calls.next().map(|call| function_call(json, call)));
        } else if keeps_ids {
            items.push(Message::new(item.into(), Source::Whole(path)));
        }
    }
}

fn plain_message(text: &str) -> Json<'_> {
    object! { "role": "assistant", "content": text }
}

fn own_message<'a>(item: &'a Value, path: Path, text: &'a str, keeps_id: bool) -> Message<'a> {
    let mut json = plain_message(text);
    if keeps_id && item.get("id").is_some() {
        json = Json::copy_of(item);
        json.set("content", vec![object! { "type": "output_text", "text": text, "annotations": Vec::new() }]);
    }
    json.set_some("phase", item.get("phase").filter(|phase| !phase.is_null()));
    Message::new(json, Source::Whole(path))
}

fn function_call<'a>(mut json: Json<'a>, call: Call<'a>) -> Message<'a> {
    json.set("call_id", call.id);
    json.set("name", call.name);
    json.set("arguments", arguments(call.input));
    Message::new(json, Source::Whole(call.path))
}

fn stands_for_text(item: &Value) -> bool {
    type_of(item) == "message" && item.get("content").is_none()
}

fn is_call(item: &Value) -> bool {
    type_of(item) == "function_call"
}

fn is_reasoning(item: &Value) -> bool {
    type_of(item) == "reasoning"
}

fn holds_its_reasoning(item: &Value) -> bool {
    !text_at(item, "encrypted_content").is_empty() || !elements(field(item, "content")).is_empty()
}
