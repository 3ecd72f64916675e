//! What it costs to write a request for each other API, against serializing it for Claude.

use serde_json::{Value, json};
use toolwright::internal::payload;
use toolwright::{BoxError, Gemini, OpenAi};
use toolwright_bench::{Samples, finish, seconds};
use toolwright_bench_loops::{ANSWER, DESCRIPTION, KEY, MAX_TOKENS, MODEL, QUESTION, log_of};

const TURNS: usize = 200;
/// Nothing is sent.
const URL: &str = "http://127.0.0.1:9";

fn request(result: &str) -> Value {
    let mut messages = Vec::new();
    for turn in 0..TURNS {
        let id = format!("call_{turn}");
        let call = json!({ "type": "tool_use", "id": id, "name": "read_log", "input": { "order": "A-1042" } });
        messages.extend([
            json!({ "role": "assistant", "content": [{ "type": "text", "text": ANSWER }] }),
            json!({ "role": "user", "content": QUESTION }),
            json!({ "role": "assistant", "content": [call] }),
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": result }] }),
        ]);
    }
    let schema = json!({ "type": "object", "properties": { "order": { "type": "string" } } });
    let tool = json!({ "name": "read_log", "description": DESCRIPTION, "input_schema": schema });
    json!({ "model": MODEL, "max_tokens": MAX_TOKENS, "tools": [tool], "messages": messages[1..] })
}

fn main() -> Result<(), BoxError> {
    let openai = || OpenAi::new().api_key(KEY).base_url(URL);
    let clients = [
        ("Chat Completions", openai().chat_completions(true).build()?),
        ("Responses", openai().chat_completions(false).build()?),
        ("Gemini", Gemini::new().api_key(KEY).base_url(URL).build()?),
    ];
    println!("| API | Results | Translated, µs | Serialized, µs | Ratio |\n|---|---|---|---|---|");
    for (api, client) in &clients {
        for (size, body) in [("2 kB", request(&log_of("A-1042"))), ("3 bytes", request("Ok."))] {
            assert!(finish(payload(client, &body))?.contains(ANSWER));
            let (mut translated, mut serialized) = (Samples::default(), Samples::default());
            for _ in 0..41 {
                translated.push(seconds(20, || finish(payload(client, &body))) * 1e6);
                serialized.push(seconds(20, || serde_json::to_string(&body)) * 1e6);
            }
            let ratio = translated.median() / serialized.median();
            println!("| {api} | {size} | {translated} | {serialized} | {ratio:.2} |");
        }
    }
    Ok(())
}
