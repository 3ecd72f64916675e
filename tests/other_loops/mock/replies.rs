//! Claude's reply as each API would have sent it.

use serde_json::{Value, json};

use super::{Dialect, events};

struct Reply {
    text: String,
    calls: Vec<Value>,
    reasoning: String,
    number: usize,
    stop: String,
    /// The input without the cache, what the cache has given, and the output.
    counts: [u64; 3],
}

pub fn write(dialect: Dialect, claudes: &Value, number: usize, is_stream: bool) -> String {
    let blocks = claudes["content"].as_array().unwrap();
    // Only the last text of Claude's is a typed answer.
    let text = blocks.iter().filter_map(|block| block["text"].as_str()).next_back().unwrap_or_default().to_owned();
    let reply = Reply {
        text,
        calls: blocks.iter().filter(|block| block["type"] == "tool_use").cloned().collect(),
        reasoning: format!("{} {number}.", dialect.mark()),
        number,
        stop: claudes["stop_reason"].as_str().unwrap().to_owned(),
        counts: ["input_tokens", "cache_read_input_tokens", "output_tokens"]
            .map(|key| claudes["usage"][key].as_u64().unwrap_or(0)),
    };
    match dialect {
        Dialect::DeepSeek | Dialect::Mistral => chat(dialect, &reply, is_stream),
        Dialect::Responses => responses(&reply, is_stream),
        Dialect::Gemini => gemini(&reply, is_stream),
    }
}

fn halves(text: &str) -> [&str; 2] {
    let middle = text.char_indices().nth(text.chars().count() / 2).map_or(0, |(place, _)| place);
    text.split_at(middle).into()
}

fn chat(dialect: Dialect, reply: &Reply, is_stream: bool) -> String {
    let [input, cached, output] = reply.counts;
    let usage = json!({ "prompt_tokens": input + cached, "prompt_tokens_details": { "cached_tokens": cached }, "completion_tokens": output });
    let reason = match reply.stop.as_str() {
        "tool_use" => "tool_calls",
        "max_tokens" => "length",
        "refusal" => "content_filter",
        _ => "stop",
    };
    let thinking = |text: &str| match dialect {
        Dialect::Mistral => {
            json!({ "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": text }] }] })
        }
        _ => json!({ "reasoning_content": text }),
    };
    let call = |call: &Value, arguments: &str| json!({ "id": call["id"], "type": "function", "function": { "name": call["name"], "arguments": arguments } });
    if !is_stream {
        let mut message = thinking(&reply.reasoning);
        match message["content"].as_array_mut() {
            Some(parts) => parts.push(json!({ "type": "text", "text": reply.text })),
            None => message["content"] = reply.text.as_str().into(),
        }
        message["tool_calls"] = reply.calls.iter().map(|one| call(one, &one["input"].to_string())).collect();
        return json!({ "choices": [{ "index": 0, "message": message, "finish_reason": reason }], "usage": usage })
            .to_string();
    }
    let mut deltas = halves(&reply.reasoning).map(thinking).to_vec();
    deltas.extend(halves(&reply.text).map(|text| json!({ "content": text })));
    for (index, one) in reply.calls.iter().enumerate() {
        let arguments = one["input"].to_string();
        let [start, rest] = halves(&arguments);
        let mut first = call(one, start);
        first["index"] = index.into();
        deltas.extend(
            [first, json!({ "index": index, "function": { "arguments": rest } })]
                .map(|piece| json!({ "tool_calls": [piece] })),
        );
    }
    let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "index": 0, "delta": delta }] }));
    let end = [
        json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] }),
        json!({ "choices": [], "usage": usage }),
    ];
    events(chunks.chain(end)) + "data: [DONE]\n\n"
}

fn responses(reply: &Reply, is_stream: bool) -> String {
    let ([input, cached, output], number) = (reply.counts, reply.number);
    let mut items = vec![
        json!({ "type": "reasoning", "id": format!("rs_{number}"), "summary": [], "encrypted_content": reply.reasoning }),
    ];
    if !reply.text.is_empty() {
        let content = json!([{ "type": "output_text", "text": reply.text, "annotations": [] }]);
        let phase = if reply.calls.is_empty() { "final_answer" } else { "commentary" };
        items.push(json!({ "type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "completed", "phase": phase, "content": content }));
    }
    for (index, call) in reply.calls.iter().enumerate() {
        let (id, arguments) = (format!("fc_{index}_{number}"), call["input"].to_string());
        items.push(json!({ "type": "function_call", "id": id, "call_id": call["id"], "name": call["name"], "arguments": arguments, "status": "completed" }));
    }
    let usage = json!({ "input_tokens": input + cached, "input_tokens_details": { "cached_tokens": cached }, "output_tokens": output });
    let mut response =
        json!({ "object": "response", "status": "completed", "error": null, "output": items, "usage": usage });
    if let Some((_, reason)) = [("max_tokens", "max_output_tokens"), ("refusal", "content_filter")]
        .iter()
        .find(|(stop, _)| *stop == reply.stop)
    {
        (response["status"], response["incomplete_details"]) = ("incomplete".into(), json!({ "reason": reason }));
    }
    if !is_stream {
        return response.to_string();
    }
    let mut stream = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let (kind, text) = match item["type"].as_str().unwrap() {
            "message" => ("response.output_text.delta", reply.text.as_str()),
            _ => ("response.function_call_arguments.delta", item["arguments"].as_str().unwrap_or_default()),
        };
        stream.push(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
        stream.extend(halves(text).map(|delta| json!({ "type": kind, "output_index": index, "delta": delta })));
        stream.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    stream.push(json!({ "type": format!("response.{}", response["status"].as_str().unwrap()), "response": response }));
    events(stream)
}

fn gemini(reply: &Reply, is_stream: bool) -> String {
    let [input, cached, output] = reply.counts;
    let usage = json!({ "promptTokenCount": input + cached, "cachedContentTokenCount": cached, "candidatesTokenCount": output / 2, "thoughtsTokenCount": output - output / 2 });
    let reason = match reply.stop.as_str() {
        "max_tokens" => "MAX_TOKENS",
        "refusal" => "SAFETY",
        _ => "STOP",
    };
    let texts = if is_stream { halves(&reply.text).to_vec() } else { vec![reply.text.as_str()] };
    let mut parts: Vec<Value> = texts.into_iter().map(|text| json!({ "text": text })).collect();
    if is_stream && reply.calls.is_empty() {
        parts.push(json!({ "text": "" }));
    }
    let signed = if reply.calls.is_empty() { parts.len() - 1 } else { parts.len() };
    parts.extend(
        reply
            .calls
            .iter()
            .map(|call| json!({ "functionCall": { "id": call["id"], "name": call["name"], "args": call["input"] } })),
    );
    parts[signed]["thoughtSignature"] = reply.reasoning.as_str().into();
    let response = |parts: &[Value], reason: Option<&str>| json!({ "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": reason }], "usageMetadata": usage });
    if is_stream {
        events(parts.chunks(1).map(|part| response(part, None)).chain([response(&[], Some(reason))]))
    } else {
        response(&parts, Some(reason)).to_string()
    }
}
