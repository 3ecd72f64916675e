//! Writes a request of Chat Completions.

use std::borrow::Cow;

use serde_json::{Value, json};
use toolwright_core::internal::util::{elements, field};

use super::chat_reply::ChatDecoder;
use super::common::{answer_format, arguments, data_url, declare, effort, result_text};
use super::servers::{Forcing, OpenAiServer, Quirks, Reasoning};
use crate::translate::api::Api;
use crate::translate::fields::{Choice, Fields, Thinking};
use crate::translate::history::{Answer, Content, FILE_FOLLOWS, Ids, Part, Reply, Turn, as_users, file_label, joined};
use crate::translate::json::{Json, object};
use crate::translate::models::bare_name;
use crate::translate::reply::Asked;
use crate::translate::tools::{Declared, Function, Tools, sent_name};
use crate::translate::written::{Message, Source, Written, lacks};
use crate::transport::TransportError;
use crate::wire::anthropic::profile::Profile;
use crate::wire::anthropic::refusal::Path;
use crate::wire::decoder::Decoder;

const NAME: &str = "Chat Completions";

pub(crate) struct Chat {
    pub(crate) server: Option<OpenAiServer>,
    pub(crate) reads_calls_in_text: bool,
}

impl Api for Chat {
    fn name(&self) -> &'static str {
        NAME
    }

    fn stored_name(&self) -> &'static str {
        "chat_completions"
    }

    fn profile(&self, model: &str) -> Profile {
        Quirks::of(self.server, model).profile(model)
    }

    fn ids(&self, model: &str) -> Ids {
        Quirks::of(self.server, model).ids
    }

    fn declare(&self, model: &str, functions: &[Function<'_>]) -> Result<Vec<Declared>, TransportError> {
        let quirks = Quirks::of(self.server, model);
        if functions.len() > quirks.max_tools {
            let what = format!("room for {} tools on this server, which takes {}", functions.len(), quirks.max_tools);
            return Err(lacks(NAME, &what, "choose some with `Toolbox::only`, or defer them behind `local_search`"));
        }
        let mut all: Vec<Declared> = functions.iter().map(|function| declare(function, quirks.has_strict)).collect();
        for declared in &mut all {
            declared.json = json!({ "type": "function", "function": declared.json });
        }
        Ok(all)
    }

    fn write<'a>(
        &self,
        fields: Fields<'a>,
        tools: &'a Tools,
        turns: Vec<Turn<'a>>,
    ) -> Result<Written<'a>, TransportError> {
        let quirks = Quirks::of(self.server, fields.model());
        let mut request = object! { "model": fields.model() };
        request.set_some(quirks.max_tokens_key, fields.get("max_tokens"));
        for (ours, theirs) in
            [("temperature", "temperature"), ("top_p", "top_p"), ("top_k", "top_k"), ("stop_sequences", "stop")]
        {
            request.set_some(theirs, fields.get(ours));
        }
        if fields.is_stream() {
            request.set("stream", true);
            if quirks.must_ask_for_usage {
                request.set("stream_options", object! { "include_usage": true });
            }
        }
        write_thinking(&mut request, fields, quirks, tools)?;
        write_tools(&mut request, fields, quirks, tools);
        let format = answer_format(fields, quirks, tools);
        let mut writer = Writer { quirks, messages: Vec::with_capacity(turns.len() + 1), follows_results: false };
        if let Some(system) = fields.system(format.is_none()) {
            writer.messages.push(Message::new(object! { "role": "system", "content": system }, Source::SystemPrompt));
        }
        request
            .set_some("response_format", format.map(|format| object! { "type": "json_schema", "json_schema": format }));
        writer.add_turns(turns);
        Ok(Written { fields: request, key: "messages", messages: writer.messages })
    }

    fn decoder(&self, fields: Fields<'_>, asked: Asked) -> Box<dyn Decoder> {
        let may_call = !asked.tools.is_empty() && fields.choice() != Some(Choice::None);
        Box::new(ChatDecoder::new(asked, self.reads_calls_in_text && may_call))
    }
}

fn write_thinking<'a>(
    request: &mut Json<'a>,
    fields: Fields<'a>,
    quirks: Quirks,
    tools: &Tools,
) -> Result<(), TransportError> {
    let effort = effort(fields)?;
    if quirks.has_thinking_switch && fields.thinking() == Thinking::Off {
        request.set("thinking", object! { "type": "disabled" });
    } else if effort.is_none()
        && !tools.is_empty()
        && quirks.has_strict
        && bare_name(fields.model()).starts_with("gpt-5.6")
    {
        // On this API it takes tools only then.
        request.set("reasoning_effort", "none");
    } else {
        request.set_some("reasoning_effort", effort);
    }
    Ok(())
}

fn write_tools<'a>(request: &mut Json<'a>, fields: Fields<'a>, quirks: Quirks, tools: &'a Tools) {
    if tools.is_empty() {
        return;
    }
    let mut sent: Vec<Json<'a>> = tools.declared.iter().map(|declared| (&declared.json).into()).collect();
    let choice: Option<Json<'a>> = fields.choice().map(|choice| match choice {
        Choice::Auto => "auto".into(),
        Choice::None => "none".into(),
        Choice::Any => "required".into(),
        Choice::Tool(name) => match tools.get(&sent_name(name)) {
            Some((_, only)) if quirks.forcing == Forcing::AnyTool => {
                sent = vec![(&only.json).into()];
                "required".into()
            }
            _ => object! { "type": "function", "function": object! { "name": sent_name(name) } },
        },
    });
    request.set("tools", sent);
    request.set_some("tool_choice", choice);
    if fields.is_serial() {
        request.set("parallel_tool_calls", false);
    }
}

struct Writer<'a> {
    quirks: Quirks,
    messages: Vec<Message<'a>>,
    follows_results: bool,
}

impl<'a> Writer<'a> {
    fn add_turns(&mut self, turns: Vec<Turn<'a>>) {
        // Some templates refuse two messages of the user in a row, so these are gathered.
        let mut said: Vec<Part<'a>> = Vec::new();
        for turn in turns {
            match turn {
                Turn::User(parts) => said.extend(parts),
                Turn::System(parts) if !self.quirks.takes_later_system => said.extend(as_users(parts)),
                Turn::System(parts) => {
                    self.add_said("user", std::mem::take(&mut said));
                    self.add_said("system", parts);
                }
                Turn::Model(replies) => {
                    self.add_said("user", std::mem::take(&mut said));
                    self.add_replies(replies);
                }
                Turn::Results(answers) => answers.into_iter().for_each(|answer| self.add_answer(answer, &mut said)),
            }
        }
        self.add_said("user", said);
    }

    fn add_said(&mut self, role: &'static str, parts: Vec<Part<'a>>) {
        if parts.is_empty() {
            return;
        }
        if std::mem::take(&mut self.follows_results) && self.quirks.needs_reply_to_results {
            self.messages.push(Message::new(object! { "role": "assistant", "content": "OK." }, Source::None));
        }
        let paths = Part::paths(&parts);
        let (list, content): (&str, Json<'a>) = if parts.iter().any(|part| self.takes_as_file(part)) {
            ("content", parts.into_iter().map(|part| self.content_part(part)).collect::<Vec<_>>().into())
        } else {
            ("", joined(parts, "\n\n").into())
        };
        self.messages.push(Message::new(object! { "role": role, "content": content }, Source::Parts(list, paths)));
    }

    /// A result can hold only text, so its files go to `said`.
    fn add_answer(&mut self, mut answer: Answer<'a>, said: &mut Vec<Part<'a>>) {
        for part in &mut answer.parts {
            if self.takes_as_file(part) && !matches!(part.content, Content::Other(_)) {
                said.extend([file_label(&answer.name), std::mem::replace(part, Part::own(FILE_FOLLOWS))]);
            }
        }
        let content = result_text(joined(answer.parts, "\n"), answer.is_error);
        let json = object! { "role": "tool", "tool_call_id": answer.id, "content": content };
        self.messages.push(Message::new(json, Source::Whole(answer.path)));
        self.follows_results = true;
    }

    fn add_replies(&mut self, replies: Vec<Reply<'a>>) {
        let (mut texts, mut calls, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        let (mut reasoning, mut first_text) = (&Value::Null, None::<Path>);
        for reply in replies {
            let own = reply.reasoning.map_or(&Value::Null, |(_, own)| own);
            if !own.is_null() {
                reasoning = own;
            }
            first_text = first_text.or(reply.texts.first().map(|(path, _)| *path));
            texts.extend(reply.texts.iter().map(|(_, text)| *text));
            let extras = elements(field(field(own, "item"), "calls"));
            let has_all = extras.len() == reply.calls.len();
            for (place, call) in reply.calls.into_iter().enumerate() {
                let function = object! { "name": call.name, "arguments": arguments(call.input) };
                let mut json = object! { "id": call.id, "type": "function", "function": function };
                if has_all && !extras[place].is_null() {
                    json.set("extra_content", &extras[place]);
                }
                calls.push(json);
                paths.push(call.path);
            }
        }
        let text: Cow<'a, str> = if let [only] = texts[..] { only.into() } else { texts.concat().into() };
        let mut json = object! { "role": "assistant", "content": text.clone() };
        if self.quirks.reasoning == Reasoning::Required && !calls.is_empty() {
            json.set("reasoning_content", "");
        }
        if self.quirks.reasoning != Reasoning::Never {
            add_reasoning(&mut json, reasoning, text);
        }
        if !calls.is_empty() {
            json.set("tool_calls", calls);
        }
        paths.extend(first_text);
        self.messages.push(Message::new(json, Source::Parts("tool_calls", paths)));
        self.follows_results = false;
    }

    fn takes_as_file(&self, part: &Part<'_>) -> bool {
        match part.content {
            Content::Text(_) => false,
            Content::File { media_type, .. } if media_type.starts_with("image/") => self.quirks.takes_images,
            Content::File { .. } => self.quirks.takes_pdfs,
            Content::Link { is_image, .. } => is_image && self.quirks.takes_images && self.quirks.takes_links,
            Content::Other(_) => true,
        }
    }

    fn content_part(&self, part: Part<'a>) -> Json<'a> {
        let image = |url: Json<'a>| object! { "type": "image_url", "image_url": object! { "url": url } };
        match (self.takes_as_file(&part), &part.content) {
            (true, Content::File { media_type, base64 }) if media_type.starts_with("image/") => {
                image(data_url(media_type, base64).into())
            }
            (true, Content::File { media_type, base64 }) => {
                object! { "type": "file", "file": object! { "filename": "document.pdf", "file_data": data_url(media_type, base64) } }
            }
            (true, Content::Link { url, .. }) => image((*url).into()),
            (true, Content::Other(block)) => (*block).into(),
            _ => object! { "type": "text", "text": part.into_text() },
        }
    }
}

/// `ChatDecoder` has written the block.
fn add_reasoning<'a>(message: &mut Json<'a>, block: &'a Value, text: Cow<'a, str>) {
    let item = field(block, "item");
    if let Some(key) = field(item, "field").as_str() {
        message.set(key, field(block, "thinking").as_str().unwrap_or_default());
    }
    for key in ["reasoning_details", "extra_content"] {
        message.set_some(key, item.get(key));
    }
    if let Value::Array(parts) = field(item, "content") {
        let mut content: Vec<Json<'a>> = parts.iter().map(Json::from).collect();
        if !text.is_empty() {
            content.push(object! { "type": "text", "text": text });
        }
        message.set("content", content);
    }
}
