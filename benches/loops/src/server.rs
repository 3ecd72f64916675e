//! A model on loopback that calls the tool once for each question, and then answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::{Json, Router, routing};
use memchr::memmem;
use serde_json::{Value, json};
use toolwright_bench_loops::{ANSWER, MODEL, QUESTION, RESULT_START};

pub struct Server {
    delay: Duration,
    results_seen: AtomicUsize,
}

impl Server {
    /// Returns the server and its URL. Each reply takes at least `delay`.
    pub fn start(delay: Duration) -> std::io::Result<(Arc<Self>, String)> {
        let socket = tokio::net::TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let listener = socket.listen(4096)?;
        let url = format!("http://{}", listener.local_addr()?);

        let server = Arc::new(Self { delay, results_seen: AtomicUsize::new(0) });
        let app = Router::new().fallback(routing::post(reply)).with_state(server.clone());
        tokio::spawn(async move { axum::serve(listener, app).await });
        Ok((server, url))
    }

    /// How many tool results all requests held since the last call of this.
    pub fn take_results_seen(&self) -> usize {
        self.results_seen.swap(0, Ordering::Relaxed)
    }
}

/// Counts and does not parse, so that the server's time hides no contender's.
async fn reply(State(server): State<Arc<Server>>, body: Bytes) -> Json<Value> {
    let questions = memmem::find_iter(&body, QUESTION).count();
    let results = memmem::find_iter(&body, RESULT_START).count();
    server.results_seen.fetch_add(results, Ordering::Relaxed);
    if !server.delay.is_zero() {
        tokio::time::sleep(server.delay).await;
    }

    let write = if cfg!(feature = "chat") { completion } else { message };
    Json(write(questions, results, body.len() / 4))
}

fn message(questions: usize, results: usize, tokens: usize) -> Value {
    let (block, stop_reason) = if results < questions {
        let id = format!("toolu_{questions}");
        (json!({ "type": "tool_use", "id": id, "name": "read_log", "input": { "order": "A-1042" } }), "tool_use")
    } else {
        (json!({ "type": "text", "text": ANSWER }), "end_turn")
    };
    json!({
        "id": format!("msg_{}", questions + results),
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [block],
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": { "input_tokens": tokens, "output_tokens": 20 },
    })
}

fn completion(questions: usize, results: usize, tokens: usize) -> Value {
    let (message, reason) = if results < questions {
        let function = json!({ "name": "read_log", "arguments": r#"{"order":"A-1042"}"# });
        let call = json!({ "id": format!("call_{questions}"), "type": "function", "function": function });
        (json!({ "role": "assistant", "content": null, "tool_calls": [call] }), "tool_calls")
    } else {
        (json!({ "role": "assistant", "content": ANSWER }), "stop")
    };
    json!({
        "id": format!("chatcmpl-{}", questions + results),
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [{ "index": 0, "message": message, "finish_reason": reason }],
        "usage": { "prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20 },
    })
}
