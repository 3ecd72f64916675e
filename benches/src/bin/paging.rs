//! What a result of 10 MB costs a runner that pages it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use toolwright::{Conversation, MemoryStore, Request, Runner, Store, Tool, Toolbox, Transport, TransportError};
use toolwright_bench::{Samples, finish, seconds};

const RESULT_BYTES: usize = 10_000_000;
const PAGE_BYTES: usize = 4000;
const ROUNDS: usize = 21;

/// Makes the call that the user's message spells out, if it is JSON. It keeps the size of the last request.
#[derive(Clone, Default)]
struct Model(Arc<AtomicUsize>);

impl Transport for Model {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        self.0.store(request.body().to_string().len(), Ordering::Relaxed);
        let last = request.body()["messages"].as_array().and_then(|messages| messages.last()?["content"].as_str());
        Ok(match last.and_then(|text| text.parse::<Value>().ok()) {
            Some(call) => json!({ "content": [call], "stop_reason": "tool_use" }),
            None => json!({ "content": [{ "type": "text", "text": "Done." }], "stop_reason": "end_turn" }),
        })
    }
}

fn runner(model: &Model, result: String) -> Runner<Model> {
    let fetch = Tool::foreign("fetch", "", json!({}), move |_, _| std::future::ready(Ok(result.clone())));
    Runner::new(model.clone(), Toolbox::new(fetch).expect("the tool is valid"), "claude-sonnet-5-6")
}

fn call(name: &str, input: Value) -> String {
    json!({ "type": "tool_use", "id": name, "name": name, "input": input }).to_string()
}

fn turn(runner: &Runner<Model>, conversation: &mut Conversation, message: &str) {
    conversation.push_user(message).expect("the chat takes a message");
    finish(runner.run(conversation)).expect("the run succeeds");
}

fn milliseconds(mut work: impl FnMut()) -> Samples {
    let mut samples = Samples::default();
    for _ in 0..ROUNDS {
        samples.push(1e3 * seconds(1, &mut work));
    }
    samples
}

/// `line` returns each line of the result.
fn measure(kind: &str, line: fn(usize) -> String, wrap: fn(String) -> String) {
    let (model, mut text) = (Model::default(), String::new());
    turn(&runner(&model, String::new()), &mut Conversation::new(), &call("fetch", json!({})));
    let bytes_without = model.0.load(Ordering::Relaxed);
    while text.len() < RESULT_BYTES {
        text += &line(text.len());
    }
    let (runner, mut conversation) = (runner(&model, wrap(text)).page_results(PAGE_BYTES), Conversation::new());
    turn(&runner, &mut conversation, &call("fetch", json!({})));
    let added = model.0.load(Ordering::Relaxed) - bytes_without;

    let search = call("read_result", json!({ "id": "fetch", "find": "status: lost" }));
    let searching = milliseconds(|| turn(&runner, &mut conversation, &search));
    let store = MemoryStore::new();
    let mut chat = finish(store.open("chat")).expect("the chat opens");
    *chat.conversation_mut() = conversation;
    let stored_turn = |chat: &mut toolwright::Chat| {
        chat.conversation_mut().push_user("Thanks.").expect("the chat takes a message");
        finish(runner.run_stored(chat)).expect("the run succeeds");
    };
    stored_turn(&mut chat);
    let later = milliseconds(|| stored_turn(&mut chat));
    finish(chat.close()).expect("the chat closes");
    let reopened = milliseconds(|| stored_turn(&mut finish(store.open("chat")).expect("the chat opens")));
    println!("| {kind} | {added} | {searching} | {later} | {reopened} |");
}

fn main() {
    println!(
        "\n| A result of 10 MB | Added to a request, bytes | A turn with a search, ms | A later turn, ms | The same, \
         with opening the chat, ms |\n|---|---|---|---|---|"
    );
    measure("A log", |number| format!("parcel {number} was scanned at the depot, status: on its way\n"), |text| text);
    measure("JSON", |number| format!(r#"{{"id":{number},"status":"on its way"}},"#), |text| format!("[{text}0]"));
}
