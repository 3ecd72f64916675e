//! Long chats against the tests' stand-in for the API: refusals, the cache, and the runner's own time and memory.

#[path = "../../../tests/long_chats/api.rs"]
mod api;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use peak_alloc::PeakAlloc;
use serde_json::{Value, json};
use toolwright::{Conversation, Request, Runner, Stop, Tool, Toolbox, Transport, TransportError};
use toolwright_bench::{Samples, finish, seconds};

use crate::api::{ALL_EDITS, Api, Edits, support_agent};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const WINDOW: u64 = 200_000;
const RESULT_BYTES: usize = 13_400;

/// Twelve tools and a 4 kB system prompt.
fn runner<T: Transport>(transport: T, model: &str) -> Runner<T> {
    let schema = json!({ "properties": { "order": { "type": "integer", "description": "The number of the order." } } });
    let description =
        "Look up an order, with its items and its parcels. Use it for any question on an order. ".repeat(4);
    let names = (0..12).map(|number| if number == 0 { "lookup".to_owned() } else { format!("other_{number}") });
    let tool =
        |name: String| Tool::new(name, &description, schema.clone(), |_, _| async { Ok("x".repeat(RESULT_BYTES)) });
    let toolbox = Toolbox::new(names.map(tool).collect::<Vec<Tool>>()).expect("the tools are valid");
    Runner::new(transport, toolbox, model).system("You answer for a shop. Be brief and kind. ".repeat(98))
}

fn turn(runner: &Runner<impl Transport>, conversation: &mut Conversation) {
    let number = conversation.messages().len() / 4;
    conversation.push_user(format!("Where is order {number}?")).expect("the chat takes a message");
    assert_eq!(finish(runner.run(conversation)).expect("the run succeeds").stop(), &Stop::Finished);
}

fn cost() {
    println!("\n| Server | Model | Cache | Refusals | Summaries | Input tokens | From the cache | Cost in tokens |");
    println!("|---|---|---|---|---|---|---|---|");
    let known = ALL_EDITS.map(|edits| (edits, "claude-haiku-4-5", true));
    let others = [(Edits::Honours, "claude-sonnet-5-6", true), (Edits::Ignores, "claude-haiku-4-5", false)];
    for (edits, model, caches) in known.into_iter().chain(others) {
        let api = Api::new(WINDOW, edits);
        let runner = if caches { runner(api.clone(), model) } else { runner(api.clone(), model).cache(false) };
        let mut conversation = Conversation::new();
        for _ in 0..1000 {
            turn(&runner, &mut conversation);
        }
        let stats = api.stats();
        let (reads, writes) = (stats.cache_reads as f64, stats.cache_writes as f64);
        let cost = stats.input_tokens as f64 + 0.25 * writes - 0.9 * reads;
        let share = 100.0 * reads / stats.input_tokens as f64;
        let (refusals, summaries) = (stats.refusals.len(), stats.summaries + stats.compactions);
        println!(
            "| {edits:?} | {model} | {caches} | {refusals} | {summaries} | {} | {share:.1}% | {cost:.0} |",
            stats.input_tokens
        );
    }
}

/// Serializes each request as a client would, and answers at once.
#[derive(Clone, Default)]
struct Clock(Arc<Mutex<Times>>);

#[derive(Clone, Copy, Default)]
struct Times {
    requests: usize,
    serializing: f64,
    /// Serializing included.
    in_transport: f64,
}

impl Clock {
    fn read(&self) -> Times {
        *self.0.lock().expect("nothing has panicked")
    }
}

impl Transport for Clock {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let started = Instant::now();
        let mut times = self.0.lock().expect("nothing has panicked");
        times.serializing += seconds(1, || serde_json::to_vec(request.body()));
        times.requests += 1;
        let reply = match request.body()["messages"].as_array() {
            Some(messages) if request.body()["tool_choice"].is_null() => support_agent(messages, times.requests),
            _ => json!({ "content": [{ "type": "text", "text": "So far. ".repeat(250) }], "stop_reason": "end_turn" }),
        };
        times.in_transport += started.elapsed().as_secs_f64();
        Ok(reply)
    }
}

fn time() {
    println!("\n| Turns | Own time, mean µs | Median µs | Serializing, mean µs | Ratio of means | `push`, ns |");
    println!("|---|---|---|---|---|---|");
    let clock = Clock::default();
    let runner = runner(clock.clone(), "local");
    let mut conversation = Conversation::new();
    for first in (1..5000).step_by(1000) {
        let (mut own, mut own_sum, mut pushes) = (Samples::default(), 0.0, Samples::default());
        let before = clock.read();
        for _ in 0..1000 {
            let earlier = clock.read();
            let time =
                seconds(1, || turn(&runner, &mut conversation)) - (clock.read().in_transport - earlier.in_transport);
            own.push(time * 1e6);
            own_sum += time;
        }
        let mut longer = conversation.clone();
        for _ in 0..1001 {
            pushes.push(seconds(1, || longer.push_user("And?")) * 1e9);
        }
        let serializing = clock.read().serializing - before.serializing;
        let (mean, median, ratio, push) = (own_sum * 1e3, own.median(), own_sum / serializing, pushes.median());
        println!(
            "| {first}–{} | {mean:.0} | {median:.0} | {:.0} | {ratio:.2} | {push:.0} |",
            first + 999,
            serializing * 1e3
        );
    }
}

fn memory() {
    println!("\n| Turns | Most working memory, kB | Most saved trims, kB |\n|---|---|---|");
    let runner = runner(Clock::default(), "local");
    let mut conversation = Conversation::new();
    for first in (1..5000).step_by(1000) {
        let (mut working, mut trims) = (0, 0);
        for number in 1..=1000 {
            turn(&runner, &mut conversation);
            if number % 100 == 0 {
                trims = trims.max(json!(conversation)["context"].to_string().len());
            }
            if number % 10 == 0 {
                // A clone shares the transcript and the trims, and has nothing else.
                let heap = HEAP.current_usage();
                conversation = conversation.clone();
                working = working.max(heap - HEAP.current_usage());
            }
        }
        println!("| {first}–{} | {} | {} |", first + 999, working / 1000, trims / 1000);
    }
}

fn main() {
    time();
    memory();
    cost();
}
