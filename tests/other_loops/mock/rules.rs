//! What each API is documented or reported to refuse.

use serde_json::Value;

use super::{DIALECTS, Dialect};

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_object_text(value: &Value) -> bool {
    value.as_str().and_then(|text| text.parse::<Value>().ok()).is_some_and(|value| value.is_object())
}

pub fn check(dialect: Dialect, body: &Value) -> Result<(), String> {
    let text = body.to_string();
    require(
        DIALECTS.iter().all(|other| *other == dialect || !text.contains(&other.mark())),
        "another API's reasoning",
    )?;
    for word in
        ["\"signature\"", "opaque_reasoning", "cache_control", "\"tool_use\"", "\"tool_result\"", "input_schema"]
    {
        require(!text.contains(word), &format!("Claude's {word}"))?;
    }
    match dialect {
        Dialect::DeepSeek | Dialect::Mistral => chat(dialect, body),
        Dialect::Responses => responses(body),
        Dialect::Gemini => gemini(body),
    }
}

fn chat(dialect: Dialect, body: &Value) -> Result<(), String> {
    require(body["max_tokens"].is_u64() && body.get("max_completion_tokens").is_none(), "the name of the cap")?;
    require(dialect != Dialect::Mistral || body.get("stream_options").is_none(), "no `stream_options`")?;
    let (mut open, mut last): (Vec<&Value>, &str) = (Vec::new(), "");
    for message in list(&body["messages"]) {
        let role = message["role"].as_str().unwrap();
        match role {
            "tool" => {
                let place = open.iter().position(|id| **id == message["tool_call_id"]).ok_or("a result of no call")?;
                open.remove(place);
                require(message["content"].is_string(), "a result is text")?;
            }
            _ if !open.is_empty() => return Err("a call has no result".into()),
            "system" => require(last.is_empty(), "one system message, first")?,
            "user" => require(
                last != "user" && (last != "tool" || dialect != Dialect::Mistral),
                "the order of a user's message",
            )?,
            _ => require(matches!(last, "user" | "tool"), "the order of a reply")?,
        }
        for call in list(&message["tool_calls"]) {
            let id = call["id"].as_str().unwrap();
            let is_short = id.len() == 9 && id.chars().all(|char| char.is_ascii_alphanumeric());
            require(is_short || dialect != Dialect::Mistral, "an id of nine letters or digits")?;
            require(
                dialect != Dialect::DeepSeek || message["reasoning_content"].is_string(),
                "`reasoning_content` beside calls",
            )?;
            require(is_object_text(&call["function"]["arguments"]), "arguments are an object")?;
            open.push(&call["id"]);
        }
        last = role;
    }
    require(open.is_empty() && last != "assistant", "the last message is the user's or a result")
}

fn responses(body: &Value) -> Result<(), String> {
    require(
        body["store"] == false && list(&body["tools"]).iter().all(|tool| tool["strict"].is_boolean()),
        "`store` and `strict`",
    )?;
    let (items, mut open, mut reasoning) = (list(&body["input"]), Vec::new(), "");
    for (place, item) in items.iter().enumerate() {
        // The mock's ids end in the number of their reply.
        let reply =
            |item: &Value| item["id"].as_str().and_then(|id| id.rsplit('_').next()).unwrap_or_default().to_owned();
        match item["type"].as_str().unwrap_or("message") {
            "reasoning" => {
                require(item["encrypted_content"].is_string(), "reasoning that was not stored")?;
                require(items.get(place + 1).map(reply) == Some(reply(item)), "reasoning without its following item")?;
                reasoning = item["id"].as_str().unwrap();
            }
            "function_call" => {
                require(
                    item["call_id"].as_str().unwrap().len() <= 64 && is_object_text(&item["arguments"]),
                    "a call's form",
                )?;
                require(
                    item.get("id").is_none() || reasoning == format!("rs_{}", reply(item)),
                    "an id without its reasoning",
                )?;
                open.push(&item["call_id"]);
            }
            "function_call_output" => {
                open.remove(open.iter().position(|id| **id == item["call_id"]).ok_or("a result of no call")?);
            }
            _ => require(open.is_empty() || item["role"] == "assistant", "a call has no result")?,
        }
    }
    require(open.is_empty(), "a call has no result")
}

fn gemini(body: &Value) -> Result<(), String> {
    let (mut open, mut last): (Vec<&Value>, &str) = (Vec::new(), "model");
    for content in list(&body["contents"]) {
        let (role, parts) = (content["role"].as_str().unwrap(), list(&content["parts"]));
        require(!parts.is_empty() && (role == "user" || last == "user"), "a model's turn follows a user's")?;
        let responses: Vec<&Value> = parts.iter().filter_map(|part| part.get("functionResponse")).collect();
        let answers =
            |(response, call): (&&Value, &&Value)| response["name"] == call["name"] && response["id"] == call["id"];
        require(
            responses.len() == open.len() && responses.iter().zip(&open).all(answers),
            "one response for each call",
        )?;
        require(responses.is_empty() || responses.len() == parts.len(), "nothing beside responses")?;
        let first_call = parts.iter().find(|part| part.get("functionCall").is_some());
        require(first_call.is_none_or(|part| part["thoughtSignature"].is_string()), "a signature on the first call")?;
        require(parts.iter().all(|part| part.get("text").is_none_or(Value::is_string)), "a text is a string")?;
        open = parts.iter().filter_map(|part| part.get("functionCall")).collect();
        last = role;
    }
    require(open.is_empty() && last == "user", "the last turn is the user's")
}
