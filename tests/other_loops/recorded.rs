//! Real exchanges. `TOOLWRIGHT_CASSETTES` is their folder.
//!
//! What each reply should give is worked out here in the plainest way, apart from the library's decoders.

use std::collections::BTreeMap;

use super::*;

#[derive(Debug, Default, PartialEq)]
struct Read {
    text: String,
    calls: Vec<(String, Value)>,
    stop: String,
    /// All the input, what the cache gave of it, and the output.
    counts: [u64; 3],
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(holder: &Value, pointers: &[&str]) -> u64 {
    pointers.iter().filter_map(|pointer| holder.pointer(pointer)?.as_u64()).sum()
}

fn parsed(arguments: &str) -> Value {
    if arguments.is_empty() { json!({}) } else { arguments.parse().unwrap_or(arguments.into()) }
}

fn chunks(response: &Value) -> Vec<Value> {
    match response.as_str() {
        Some(stream) => stream.lines().filter_map(|line| line.strip_prefix("data:")?.parse().ok()).collect(),
        None => vec![response.clone()],
    }
}

/// `None` if it is no reply.
fn expected(dialect: Dialect, response: &Value) -> Option<Read> {
    let (mut read, chunks) = (Read::default(), chunks(response));
    if chunks.iter().any(|chunk| chunk["error"].is_object() || chunk["status"] == "queued") {
        return None;
    }
    match dialect {
        Dialect::Responses => {
            expect_of_responses(chunks.last().map(|last| last.get("response").unwrap_or(last))?, &mut read)
        }
        Dialect::Gemini => chunks.iter().for_each(|chunk| expect_of_gemini(chunk, &mut read)),
        _ => expect_of_chat(&chunks, &mut read),
    }
    if read.stop.is_empty() {
        read.stop = if read.calls.is_empty() { "end_turn" } else { "tool_use" }.into();
    }
    read.text = read.text.trim().to_owned();
    Some(read)
}

fn expect_of_chat(chunks: &[Value], read: &mut Read) {
    let mut calls: Vec<(String, String)> = Vec::new();
    for chunk in chunks {
        let choice = &chunk["choices"][0];
        let message = choice.get("message").unwrap_or(&choice["delta"]);
        read.text += string(&message["content"]);
        read.text.extend(list(&message["content"]).iter().map(|part| string(&part["text"])));
        for function in list(&message["tool_calls"]).iter().map(|call| &call["function"]) {
            if !string(&function["name"]).is_empty() {
                calls.push((string(&function["name"]).into(), String::new()));
            }
            calls.last_mut().unwrap().1 += string(&function["arguments"]);
        }
        if choice["finish_reason"] == "length" {
            read.stop = "max_tokens".into();
        }
        if let Some(usage) = [&chunk["usage"], &chunk["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
            let cached = ["/prompt_tokens_details/cached_tokens", "/num_cached_tokens", "/cached_tokens"]
                .map(|place| number(usage, &[place]));
            read.counts = [
                number(usage, &["/prompt_tokens"]),
                cached.into_iter().max().unwrap(),
                number(usage, &["/completion_tokens"]),
            ];
        }
    }
    if read.text.starts_with("<think>") {
        read.text = read.text.split_once("</think>").unwrap_or_default().1.to_owned();
    }
    read.calls = calls.into_iter().map(|(name, arguments)| (name, parsed(&arguments))).collect();
}

fn expect_of_responses(response: &Value, read: &mut Read) {
    for item in list(&response["output"]) {
        match string(&item["type"]) {
            "message" => read.text.extend(list(&item["content"]).iter().map(|part| string(&part["text"]))),
            "function_call" => read.calls.push((string(&item["name"]).into(), parsed(string(&item["arguments"])))),
            _ => {}
        }
    }
    read.counts = ["/input_tokens", "/input_tokens_details/cached_tokens", "/output_tokens"]
        .map(|place| number(&response["usage"], &[place]));
}

fn expect_of_gemini(chunk: &Value, read: &mut Read) {
    let (candidate, usage) = (&chunk["candidates"][0], &chunk["usageMetadata"]);
    for part in list(&candidate["content"]["parts"]).iter().filter(|part| part["thought"] != true) {
        read.text += string(&part["text"]);
        read.calls.extend(part.get("functionCall").map(|call| (string(&call["name"]).into(), call["args"].clone())));
    }
    match string(&candidate["finishReason"]) {
        "MAX_TOKENS" => read.stop = "max_tokens".into(),
        "UNEXPECTED_TOOL_CALL" if read.calls.is_empty() => read.stop = "schema_enforcement_failed".into(),
        reason if matches!(reason, "SAFETY" | "MODEL_ARMOR") || chunk["promptFeedback"]["blockReason"].is_string() => {
            read.stop = "refusal".into()
        }
        _ => {}
    }
    let places: [&[&str]; 3] = [
        &["/promptTokenCount", "/toolUsePromptTokenCount"],
        &["/cachedContentTokenCount"],
        &["/candidatesTokenCount", "/thoughtsTokenCount"],
    ];
    read.counts = places.map(|places| number(usage, places));
}

fn read(reply: &Value) -> Read {
    let (blocks, usage) = (list(&reply["content"]), &reply["usage"]);
    let input = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
    Read {
        text: blocks.iter().map(|block| string(&block["text"])).collect::<String>().trim().to_owned(),
        calls: calls_in(reply).map(|call| (string(&call["name"]).into(), call["input"].clone())).collect(),
        stop: string(&reply["stop_reason"]).into(),
        counts: [number(usage, &input), number(usage, &input[1..2]), number(usage, &["/output_tokens"])],
    }
}

fn calls_in(reply: &Value) -> impl Iterator<Item = &Value> {
    list(&reply["content"]).iter().filter(|block| block["type"] == "tool_use")
}

/// What a request's history has of calls, results and reasoning, in order.
#[derive(Debug, Default, PartialEq)]
struct Carried {
    calls: Vec<(String, Value)>,
    /// Each with the id of its call.
    results: Vec<(String, String)>,
    reasoning: Vec<String>,
}

fn carried(value: &Value, found: &mut Carried) {
    let result = |id: &Value, content: &Value| {
        (string(id).to_owned(), content.as_str().map_or_else(|| content.to_string(), str::to_owned))
    };
    match value {
        Value::Array(items) => items.iter().for_each(|item| carried(item, found)),
        Value::Object(_) if value["role"] == "tool" => {
            found.results.push(result(&value["tool_call_id"], &value["content"]))
        }
        Value::Object(_) if value["type"] == "function_call_output" => {
            found.results.push(result(&value["call_id"], &value["output"]))
        }
        Value::Object(fields) => {
            for (key, inner) in fields {
                match key.as_str() {
                    "functionResponse" => found
                        .results
                        .push(result(&inner["name"], inner["response"].get("output").unwrap_or(&inner["response"]))),
                    "arguments" if value["name"].is_string() => {
                        found.calls.push((string(&value["name"]).into(), parsed(string(inner))))
                    }
                    "functionCall" => found.calls.push((string(&inner["name"]).into(), inner["args"].clone())),
                    // The recorder's SDK writes a signature in the other alphabet of base64.
                    "thoughtSignature" => found.reasoning.push(string(inner).replace('-', "+").replace('_', "/")),
                    "encrypted_content" | "signature" | "reasoning" | "reasoning_content" if inner.is_string() => {
                        found.reasoning.push(string(inner).into())
                    }
                    _ => carried(inner, found),
                }
            }
        }
        _ => {}
    }
}

/// `None` unless the next request ends in the results of just these calls. Otherwise, whether ours carries what it does.
fn carries_the_same(mock: &Mock, client: &Client, reply: &Value, next: &Value) -> Option<bool> {
    let (mut theirs, mut ours, calls) = (Carried::default(), Carried::default(), read(reply).calls);
    let sent = ["messages", "input", "contents"].iter().find_map(|key| next[key].as_array())?;
    carried(&json!(sent), &mut theirs);
    if calls.is_empty() || !theirs.calls.ends_with(&calls) || theirs.results.len() != theirs.calls.len() {
        return None;
    }
    let results = &theirs.results[theirs.results.len() - calls.len()..];
    let blocks: Vec<Value> = calls_in(reply)
        .zip(results)
        .map(|(call, (_, text))| json!({ "type": "tool_result", "tool_use_id": call["id"], "content": text }))
        .collect();
    let messages = json!([{ "role": "user", "content": "Hi." }, { "role": "assistant", "content": reply["content"] }, { "role": "user", "content": blocks }]);
    mock.raw(403, "");
    send(client, "m", json!({ "messages": messages })).unwrap_err();
    carried(&json!(history(&mock.last_body())), &mut ours);

    // The recorder makes up an id where the server gave none, and in some recordings puts the reply's or the item's in.
    let has_own_id = |id: &String| !["pyd_ai_", "resp_", "fc_"].iter().any(|start| id.starts_with(start));
    let is_same_result = |(ours, theirs): (&(String, String), &(String, String))| {
        ours.1 == theirs.1 && (ours.0 == theirs.0 || !has_own_id(&theirs.0))
    };
    // Theirs has that of the earlier replies too.
    let of_this_reply = |reasoning: &&String| {
        !reasoning.is_empty()
            && reply
                .to_string()
                .replace('-', "+")
                .replace('_', "/")
                .contains(json!(reasoning.replace('-', "+").replace('_', "/")).to_string().trim_matches('"'))
    };
    let has_reasoning =
        theirs.reasoning.iter().filter(of_this_reply).all(|reasoning| ours.reasoning.contains(reasoning));
    Some(
        ours.calls == calls
            && ours.results.len() == calls.len()
            && ours.results.iter().zip(results).all(is_same_result)
            && has_reasoning,
    )
}

#[test]
#[ignore = "needs the cassettes"]
fn every_recorded_reply_is_read_and_sent_back() {
    let folder = std::env::var("TOOLWRIGHT_CASSETTES").expect("set TOOLWRIGHT_CASSETTES");
    let mut faults = Vec::new();
    for (file, dialect) in
        [("chat-completions", Dialect::DeepSeek), ("openai-responses", Dialect::Responses), ("gemini", Dialect::Gemini)]
    {
        let lines = std::fs::read_to_string(format!("{folder}/{file}.jsonl")).unwrap();
        let exchanges: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
        let (mock, mut counts) = (Mock::new(dialect), BTreeMap::<String, usize>::new());
        let client = mock.client();
        for (place, exchange) in exchanges.iter().enumerate() {
            let (response, name) = (&exchange["response"], format!("{} {}", exchange["source"], exchange["index"]));
            mock.raw(
                exchange["status"].as_u64().unwrap() as u16,
                response.as_str().map_or_else(|| response.to_string(), str::to_owned),
            );
            let mut count = |what: String| *counts.entry(what).or_default() += 1;
            match (send(&client, "m", json!({ "stream": response.is_string() })), expected(dialect, response)) {
                (Err(error), None) => count(format!("refused: {:?} {:?}", error.kind(), error.error_cause())),
                (Ok(reply), Some(expected)) if read(&reply) == expected => {
                    count("read".into());
                    let next = exchanges.get(place + 1).filter(|next| {
                        next["source"] == exchange["source"] && next["index"] == exchange["index"].as_u64().unwrap() + 1
                    });
                    match next.and_then(|next| carries_the_same(&mock, &client, &reply, &next["request"])) {
                        Some(true) => count("next request the same".into()),
                        Some(false) => faults.push(format!("{name}: the next request differs")),
                        None => {}
                    }
                }
                (got, expected) => faults.push(format!("{name}: {:?}, and not {expected:?}", got.as_ref().map(read))),
            }
        }
        println!("{file}, {} exchanges: {counts:#?}", exchanges.len());
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
