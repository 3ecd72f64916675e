//! What a stored chat writes, how long a save takes, and how many turns a database holds.
//!
//! Postgres is measured if `TOOLWRIGHT_POSTGRES` has the URL of an empty database.

#[path = "../../../tests/long_chats/api.rs"]
mod api;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use toolwright::store::{Changes, Lease, Listing, MemoryLease, Parts, Query};
use toolwright::{
    BoxError, Chat, MemoryStore, Request, Runner, ScriptedTransport, Store, StoreError, Tool, Toolbox, Transport,
    TransportError,
};
use toolwright_bench::Samples;
use toolwright_sql::SqlStore;

use crate::api::support_agent;

const RESULT_BYTES: usize = 13_400;

#[derive(Default)]
struct Model(AtomicUsize);

impl Transport for Model {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        Ok(match request.body()["messages"].as_array() {
            Some(messages) if request.body()["tool_choice"].is_null() => {
                support_agent(messages, self.0.fetch_add(1, Ordering::Relaxed))
            }
            _ => json!({ "content": [{ "type": "text", "text": "So far. ".repeat(250) }], "stop_reason": "end_turn" }),
        })
    }
}

/// The result is text that does not repeat, since Postgres compresses what does.
fn runner(result_bytes: usize) -> Result<Runner<Model>, BoxError> {
    let result: String = (0..result_bytes).map(|_| fastrand::alphanumeric()).collect();
    let lookup = Tool::new("lookup", "", json!({}), move |_, _| std::future::ready(Ok(result.clone())));
    let toolbox = Toolbox::builder().tools(lookup.allow_short_description()).allow_unknown_keys(true).build()?;
    Ok(Runner::new(Model::default(), toolbox, "local"))
}

/// Returns the seconds that it took to save the question.
async fn turn(runner: &Runner<Model>, chat: &mut Chat) -> Result<f64, BoxError> {
    let started = Instant::now();
    chat.conversation_mut().push_user("Where is my order?")?;
    chat.save().await?;
    let seconds = started.elapsed().as_secs_f64();
    runner.run_stored(chat).await?;
    Ok(seconds)
}

async fn after_turns(store: &impl Store, runner: &Runner<Model>, id: &str, turns: usize) -> Result<Chat, BoxError> {
    let mut chat = store.open(id).await?;
    for _ in 0..turns {
        turn(runner, &mut chat).await?;
    }
    Ok(chat)
}

#[derive(Default)]
struct Counting(MemoryStore, Arc<AtomicUsize>);

struct CountingLease(MemoryLease, Arc<AtomicUsize>);

impl Store for Counting {
    type Lease = CountingLease;

    async fn list(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        self.0.list(query).await
    }

    async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        self.0.delete(id).await
    }

    async fn acquire(&self, id: &str) -> Result<(CountingLease, Parts), StoreError> {
        self.0.acquire(id).await.map(|(lease, parts)| (CountingLease(lease, self.1.clone()), parts))
    }

    async fn read_parts(&self, id: &str) -> Result<Parts, StoreError> {
        self.0.read_parts(id).await
    }
}

impl Lease for CountingLease {
    async fn write(&self, changes: &Changes) -> Result<(), StoreError> {
        let written = changes.written().map(|(name, text)| name.len() + text.len());
        self.1.fetch_add(written.chain(changes.removed().map(str::len)).sum(), Ordering::Relaxed);
        self.0.write(changes).await
    }

    async fn confirm(&self) -> Result<(), StoreError> {
        self.0.confirm().await
    }

    async fn release(&self) -> Result<(), StoreError> {
        self.0.release().await
    }
}

async fn bytes() -> Result<(), BoxError> {
    println!("\n| Bytes in a result | Transcript after 1,000 turns | Sent to the store | Ratio |\n|---|---|---|---|");
    for result_bytes in [20, 1000, RESULT_BYTES] {
        let store = Counting::default();
        let chat = after_turns(&store, &runner(result_bytes)?, "chat", 1000).await?;
        let (transcript, sent) =
            (serde_json::to_vec(chat.conversation().messages())?.len(), store.1.load(Ordering::Relaxed));
        println!("| {result_bytes} | {transcript} | {sent} | {:.2} |", sent as f64 / transcript as f64);
    }
    Ok(())
}

/// One reply makes all the calls, and each is saved before the next starts.
async fn many_calls() -> Result<(), BoxError> {
    println!("\n| Calls in a reply | µs for each |\n|---|---|");
    let lookup = Tool::new("lookup", "", json!({}), |_, _| async { Ok("x".repeat(RESULT_BYTES)) });
    let toolbox = Toolbox::new(lookup.allow_short_description().sequential().ends_run())?;
    for count in [50, 200, 800] {
        let call =
            |id: usize| json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": "lookup", "input": {} });
        let reply = json!({ "content": (0..count).map(call).collect::<Vec<Value>>(), "stop_reason": "tool_use" });
        let mut samples = Samples::default();
        for _ in 0..9 {
            let runner = Runner::new(ScriptedTransport::new().reply(reply.clone()), toolbox.clone(), "local");
            let mut chat = MemoryStore::new().open("chat").await?;
            chat.conversation_mut().push_user("Go.")?;
            let started = Instant::now();
            runner.run_stored(&mut chat).await?;
            samples.push(started.elapsed().as_secs_f64() * 1e6 / count as f64);
        }
        println!("| {count} | {samples} |");
    }
    Ok(())
}

/// The two take turns, so that a drift in the machine's speed touches them alike.
async fn save_time(name: &str, store: &impl Store) -> Result<(), BoxError> {
    let runner = runner(RESULT_BYTES)?;
    let mut long = after_turns(store, &runner, "long", 999).await?;
    let (mut early, mut late, mut opening) = (Samples::default(), Samples::default(), Samples::default());
    for round in 0..101 {
        let mut short = after_turns(store, &runner, &format!("short-{round}"), 9).await?;
        early.push(turn(&runner, &mut short).await? * 1e6);
        late.push(turn(&runner, &mut long).await? * 1e6);
        short.close().await?;
    }
    long.close().await?;
    for _ in 0..9 {
        let started = Instant::now();
        let chat = store.open("long").await?;
        opening.push(started.elapsed().as_secs_f64() * 1e3);
        chat.close().await?;
    }
    println!("| {name} | {early} | {late} | {:.2} | {opening} |", late.median() / early.median());
    Ok(())
}

/// Each turn opens its chat, runs it and closes it. A chat has ten turns.
async fn throughput(name: &str, store: &SqlStore, at_once: usize) -> Result<(), BoxError> {
    let (runner, started, mut tasks) = (runner(RESULT_BYTES)?, Instant::now(), JoinSet::new());
    for task in 0..at_once {
        let (store, runner) = (store.clone(), runner.clone());
        tasks.spawn(async move {
            let mut turns: usize = 0;
            while started.elapsed() < Duration::from_secs(10) {
                after_turns(&store, &runner, &format!("{at_once}-{task}-{}", turns / 10), 1).await?.close().await?;
                turns += 1;
            }
            Ok::<usize, BoxError>(turns)
        });
    }
    let turns: usize = tasks.join_all().await.into_iter().sum::<Result<usize, BoxError>>()?;
    println!("| {name} | {at_once} | {:.0} |", turns as f64 / started.elapsed().as_secs_f64());
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let mut stores =
        vec![("SQLite", SqlStore::connect(&format!("sqlite://{}/chats.db", folder.path().display())).await?)];
    if let Ok(url) = std::env::var("TOOLWRIGHT_POSTGRES") {
        stores.push(("Postgres", SqlStore::connect(&url).await?));
    }
    many_calls().await?;
    bytes().await?;
    println!(
        "\n| Store | Save at turn 10, µs | At turn 1,000, µs | Ratio | Open at turn 1,100, ms |\n|---|---|---|---|---|"
    );
    for (name, store) in &stores {
        save_time(name, store).await?;
    }
    println!("\n| Store | Chats at once | Turns a second |\n|---|---|---|");
    for (name, store) in &stores {
        for at_once in [1, 10, 100] {
            throughput(name, store, at_once).await?;
        }
    }
    Ok(())
}
