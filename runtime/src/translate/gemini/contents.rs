//! Writes a request's history.

use serde_json::Value;

use crate::translate::history::{Answer, Call, Content, FILE_FOLLOWS, Part, Reply, Turn, as_users, file_label, joined};
use crate::translate::json::{Json, object};
use crate::translate::written::{Message, Source};
use crate::wire::anthropic::refusal::Path;

/// Stands in for the signature of a call that Gemini did not make. It is `skip_thought_signature_validator`.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";
const FILE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "application/pdf"];

/// The parts of one message, and where each has come from.
#[derive(Default)]
struct Parts<'a> {
    parts: Vec<Json<'a>>,
    paths: Vec<Path>,
}

impl<'a> Parts<'a> {
    fn add(&mut self, path: Path, part: Json<'a>) {
        self.parts.push(part);
        self.paths.push(path);
    }

    fn into_message(self, role: &'static str) -> Message<'a> {
        Message::new(object! { "role": role, "parts": self.parts }, Source::Parts("parts", self.paths))
    }
}

pub(super) fn contents(turns: Vec<Turn<'_>>, takes_files_in_results: bool) -> Vec<Message<'_>> {
    let mut contents = Vec::with_capacity(turns.len());
    // Gemini's own id for each call of the last reply, where it gave one.
    let mut ids: Vec<Option<&Value>> = Vec::new();
    for turn in turns {
        match turn {
            Turn::User(parts) => contents.push(said(parts)),
            Turn::System(parts) => contents.push(said(as_users(parts))),
            Turn::Model(replies) => {
                let mut parts = Parts::default();
                ids.clear();
                for reply in replies {
                    add_reply(&mut parts, &mut ids, reply);
                }
                contents.push(parts.into_message("model"));
            }
            // All of a reply's calls must be answered in one message, which holds nothing else.
            Turn::Results(answers) => {
                let (mut parts, mut later) = (Parts::default(), Vec::new());
                for answer in answers {
                    let id = ids.get(answer.call).copied().flatten();
                    let later = if takes_files_in_results { None } else { Some(&mut later) };
                    parts.add(answer.path, function_response(answer, id, later));
                }
                contents.push(parts.into_message("user"));
                if !later.is_empty() {
                    contents.push(said(later));
                }
            }
        }
    }
    contents
}

fn said(parts: Vec<Part<'_>>) -> Message<'_> {
    let paths = Part::paths(&parts);
    Parts { parts: parts.into_iter().map(user_part).collect(), paths }.into_message("user")
}

fn user_part(part: Part<'_>) -> Json<'_> {
    match part.content {
        Content::File { media_type, base64 } if is_inline(&part) => {
            object! { "inlineData": object! { "mimeType": media_type, "data": base64 } }
        }
        Content::Link { url, is_image: true } => object! { "fileData": object! { "fileUri": url } },
        Content::Link { url, is_image: false } => {
            object! { "fileData": object! { "fileUri": url, "mimeType": "application/pdf" } }
        }
        _ => object! { "text": part.into_text() },
    }
}

fn is_inline(part: &Part<'_>) -> bool {
    matches!(part.content, Content::File { media_type, .. } if FILE_TYPES.contains(&media_type))
}

/// With `later`, the result's files go there, to follow in a message of their own.
fn function_response<'a>(answer: Answer<'a>, id: Option<&'a Value>, mut later: Option<&mut Vec<Part<'a>>>) -> Json<'a> {
    let (mut texts, mut files) = (Vec::new(), Vec::new());
    for part in answer.parts {
        match &mut later {
            _ if !is_inline(&part) => texts.push(part),
            None => files.push(user_part(part)),
            Some(later) => {
                texts.push(Part::own(FILE_FOLLOWS));
                later.extend([file_label(&answer.name), part]);
            }
        }
    }
    let text = joined(texts, "\n");
    let content = if answer.is_error {
        object! { "error": text }
    } else {
        object! { "output": text }
    };
    let mut response = object! { "name": answer.name, "response": content };
    response.set_some("id", id);
    if !files.is_empty() {
        response.set("parts", files);
    }
    object! { "functionResponse": response }
}

/// The reply's own parts go back in their order, with its texts and its calls put in, unless one of those is gone.
fn add_reply<'a>(parts: &mut Parts<'a>, ids: &mut Vec<Option<&'a Value>>, reply: Reply<'a>) {
    let Some((path, own)) = reply.own_items(stands_for_text, is_call) else {
        for (path, text) in reply.texts {
            parts.add(path, object! { "text": text });
        }
        for call in reply.calls {
            let mut part = object! {};
            if ids.is_empty() {
                part.set("thoughtSignature", NO_SIGNATURE);
            }
            ids.push(None);
            parts.add(call.path, function_call(part, call, None));
        }
        return;
    };
    let (mut texts, mut calls) = (reply.texts.into_iter(), reply.calls.into_iter());
    for part in own {
        let mut json = Json::copy_of(part);
        if stands_for_text(part)
            && let Some((path, text)) = texts.next()
        {
            json.set("text", text);
            parts.add(path, json);
        } else if is_call(part)
            && let Some(call) = calls.next()
        {
            let id = part["functionCall"].get("id");
            ids.push(id);
            parts.add(call.path, function_call(json, call, id));
        } else {
            parts.add(path, json);
        }
    }
}

fn function_call<'a>(mut part: Json<'a>, call: Call<'a>, id: Option<&'a Value>) -> Json<'a> {
    let mut function = object! { "name": call.name, "args": call.input };
    function.set_some("id", id);
    part.set("functionCall", function);
    part
}

fn stands_for_text(part: &Value) -> bool {
    part.get("text").is_some_and(|text| text == true)
}

fn is_call(part: &Value) -> bool {
    part.get("functionCall").is_some()
}
