//! An agent whose model does what the user's text says.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{BoxError, Call, Decision, Image, Output, Request, Runner, Tool, Toolbox, Transport, TransportError};

const MODEL: &str = "claude-sonnet-5-6";
const GIF: &[u8] = b"GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;";

/// The names of the tools that have run.
pub type Ran = Arc<Mutex<Vec<String>>>;

#[derive(Default)]
pub struct Model {
    requests: AtomicUsize,
    has_failed: Mutex<Vec<String>>,
}

impl Transport for Model {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let (messages, number) =
            (request.body()["messages"].as_array().unwrap(), self.requests.fetch_add(1, Ordering::SeqCst));
        let last = &messages.last().unwrap()["content"];
        let said =
            last.as_str().or(last.as_array().and_then(|blocks| blocks.last()?["text"].as_str())).unwrap_or("results");
        let (mut content, mut stop) = (Vec::new(), "end_turn");
        match said.split(' ').collect::<Vec<_>>()[..] {
            ["call", ref names @ ..] => {
                request.emit_thinking("Let me see.");
                request.emit_text("One moment.");
                content.push(json!({ "type": "thinking", "thinking": "Let me see.", "signature": "s" }));
                content.push(json!({ "type": "text", "text": "One moment." }));
                for (place, name) in names.iter().enumerate() {
                    // The same in every chat, as a local model's may be.
                    let (id, input) = (format!("call_{}_{place}", messages.len()), json!({ "task": "call pay" }));
                    request.emit_input(&id, name, &input.to_string());
                    tokio::time::sleep(Duration::from_millis(5)).await;
                    content.push(json!({ "type": "tool_use", "id": id, "name": name, "input": input }));
                }
                stop = "tool_use";
            }
            ["hang"] => {
                request.emit_text("So far");
                std::future::pending::<()>().await;
            }
            ["silence"] => {}
            ["refuse"] => {
                request.emit_text("Well");
                tokio::time::sleep(Duration::from_millis(50)).await;
                stop = "refusal";
            }
            ["fail", _] if !self.has_failed.lock().unwrap().iter().any(|earlier| earlier == said) => {
                self.has_failed.lock().unwrap().push(said.to_owned());
                request.emit_text("Half");
                return Err(TransportError::api(401, "the secret key is wrong"));
            }
            _ => {
                let text = format!("Answer {number} to {said}.");
                for word in text.split_inclusive(' ') {
                    request.emit_text(word);
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
                content.push(json!({ "type": "text", "text": text }));
            }
        }
        Ok(json!({ "role": "assistant", "content": content, "stop_reason": stop }))
    }
}

fn tool(name: &'static str, ran: &Ran) -> Tool {
    let ran = ran.clone();
    let run = move |_: Value, call: Call| {
        ran.lock().unwrap().push(name.to_owned());
        async move {
            match name {
                "slow" | "build" => {
                    call.progress(1, Some(2), "Halfway");
                    tokio::time::sleep(Duration::from_millis(700)).await;
                }
                "pay" => tokio::time::sleep(Duration::from_millis(30)).await,
                "broken" => return Err("the secret table is missing".into()),
                "chart" => return Ok(Output::from("Sales.").and(Image::bytes(GIF))),
                _ => {}
            }
            Ok::<_, BoxError>(Output::json(&json!({ "done": name })))
        }
    };
    Tool::new(name, "", json!({ "type": "object" }), run).allow_short_description()
}

fn runner_with(tools: Vec<Tool>) -> Runner<Model> {
    let toolbox = Toolbox::builder().tools(tools).approval(async |_, _| Decision::Later).build().unwrap();
    Runner::new(Model::default(), toolbox, MODEL).system("The secret prompt.")
}

pub fn runner() -> (Runner<Model>, Ran) {
    let ran = Ran::default();
    let pay = || tool("pay", &ran).approval();
    let mut tools = Vec::from(["read", "slow", "broken", "chart"].map(|name| tool(name, &ran)));
    tools.extend([
        pay(),
        tool("mail", &ran).sequential(),
        tool("build", &ran).background(),
        runner_with(vec![pay()]).into_tool("clerk", "").allow_short_description(),
        Tool::external("locate", "", json!({ "type": "object" })).allow_short_description(),
    ]);
    (runner_with(tools), ran)
}
