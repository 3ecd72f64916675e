//! Worker processes that share conversations, and are killed and frozen at random.
//!
//! Each writes what it has done to one log. `TOOLWRIGHT_KILLS` and `TOOLWRIGHT_CHATS` set the size.

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::sleep;
use toolwright::store::{Query, Status};
use toolwright::{BoxError, Decision, Request, Runner, Store, Tool, Transport, TransportError, check_messages};
use toolwright_sql::SqlStore;

use crate::common::*;
use crate::databases::Database;
use crate::{on_both, pending};

on_both!(no_call_runs_twice_and_nothing_acknowledged_is_lost);

const LEASE: Duration = Duration::from_millis(400);

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Answers each user message with four calls, each with a token of its own, and then with a text.
struct Model;

impl Transport for Model {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        let messages = request.body()["messages"].as_array().unwrap();
        check_messages(messages).unwrap();
        sleep(Duration::from_millis(fastrand::u64(..4))).await;
        if !messages.last().unwrap()["content"].is_string() {
            return Ok(reply("end_turn", [text("Done.")]));
        }
        let call = |name: &str| {
            let token = format!("t{}", fastrand::u64(..));
            tool_use(&token, name, json!({ "token": token }))
        };
        Ok(reply("tool_use", ["read", "refund", "read", "commit"].map(call)))
    }
}

/// One write to a file in append mode is atomic.
fn log(folder: &Path, line: String) {
    OpenOptions::new()
        .append(true)
        .create(true)
        .open(folder.join("log"))
        .unwrap()
        .write_all(format!("{line}\n").as_bytes())
        .unwrap();
}

fn tool(name: &str, folder: &Path) -> Tool {
    let folder = folder.to_owned();
    tool_of(name, move |input| {
        log(&folder, format!("ran - {}", input["token"].as_str().unwrap()));
        async {
            sleep(Duration::from_millis(fastrand::u64(..15))).await;
            Ok("It ran.")
        }
    })
}

async fn serve(store: &SqlStore, runner: &Runner<Model>, folder: &Path, id: &str) -> Result<(), BoxError> {
    let mut chat = store.open(id).await?;
    let mut acknowledged = Vec::new();
    for call in pending(chat.conversation()) {
        let is_allowed = fastrand::u8(..4) > 0;
        let decision = if is_allowed { Decision::Allow } else { Decision::Deny("No.".into()) };
        chat.conversation_mut().paused_mut().unwrap().decide(&call, decision)?;
        acknowledged.push(format!("{} {id} {call}", if is_allowed { "allowed" } else { "denied" }));
    }
    if !folder.join("last-orders").exists() && (chat.conversation().paused().is_none() || fastrand::u8(..4) == 0) {
        let token = format!("m{}", fastrand::u64(..));
        chat.conversation_mut().queue_user(&token)?;
        acknowledged.push(format!("wrote {id} {token}"));
    }
    chat.save().await?;
    acknowledged.into_iter().for_each(|line| log(folder, line));
    let outcome = runner.run_stored(&mut chat).await;
    chat.close().await?;
    Ok(outcome.map(drop)?)
}

#[tokio::test]
#[ignore = "a process of the test below"]
async fn worker() {
    let (Ok(url), Ok(folder)) = (std::env::var("TOOLWRIGHT_WORKER_URL"), std::env::var("TOOLWRIGHT_WORKER_FOLDER"))
    else {
        panic!("only the crash test starts this")
    };
    let folder = Path::new(&folder);
    let store = SqlStore::connect(&url).await.unwrap().lease(LEASE);
    let tools = [tool("read", folder), tool("refund", folder).approval(), tool("commit", folder).sequential()];
    let runner = Runner::new(Model, builder(tools).approval(|_, _| async { Decision::Later }).build().unwrap(), "m");
    let chats = setting("TOOLWRIGHT_CHATS", 20);
    while folder.exists() {
        if let Err(error) = serve(&store, &runner, folder, &format!("chat-{}", fastrand::usize(..chats))).await {
            if error.to_string().contains("has lapsed") {
                log(folder, "fenced - -".into());
            }
            sleep(Duration::from_millis(1)).await;
        }
    }
}

struct Worker(Child);

impl Worker {
    fn start(database: &Database) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "crashes::worker", "--ignored"]).stdout(Stdio::null());
        Self(
            command
                .env("TOOLWRIGHT_WORKER_URL", &database.url)
                .env("TOOLWRIGHT_WORKER_FOLDER", database.folder.path())
                .spawn()
                .unwrap(),
        )
    }

    fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

async fn no_call_runs_twice_and_nothing_acknowledged_is_lost(database: Database) {
    let (kills, mut rng) = (setting("TOOLWRIGHT_KILLS", 30), fastrand::Rng::with_seed(13));
    let mut workers: Vec<Worker> = (0..4).map(|_| Worker::start(&database)).collect();
    for kill in 0..kills {
        sleep(Duration::from_millis(rng.u64(30..150))).await;
        let victim = rng.usize(..workers.len());
        assert!(workers[victim].0.try_wait().unwrap().is_none(), "a worker has ended by itself");
        workers[victim] = Worker::start(&database);
        if kill % 10 == 9 {
            let frozen = &workers[(victim + 1) % 4];
            frozen.signal("STOP");
            sleep(LEASE * 3).await;
            frozen.signal("CONT");
        }
    }
    std::fs::write(database.folder.path().join("last-orders"), "").unwrap();
    let (store, deadline) = (database.store().await, Instant::now() + Duration::from_secs(300));
    // A worker may have been about to write when the file was made, so the end must be seen with all of them gone.
    let chats = loop {
        sleep(Duration::from_millis(200)).await;
        assert!(Instant::now() < deadline, "some conversations do not end");
        let is_over =
            async || store.list(&Query::new()).await.unwrap().iter().all(|chat| chat.status() == Status::Idle);
        if is_over().await {
            workers.clear();
            if is_over().await {
                break store.list(&Query::new()).await.unwrap();
            }
            workers.push(Worker::start(&database));
        }
    };

    let log = std::fs::read_to_string(database.folder.path().join("log")).unwrap();
    let lines: Vec<Vec<&str>> = log.lines().map(|line| line.split(' ').collect()).collect();
    let mut ran = HashSet::new();
    for line in lines.iter().filter(|line| line[0] == "ran") {
        assert!(ran.insert(line[2]), "{} ran twice", line[2]);
    }
    let (mut answered, mut unknown) = (HashSet::new(), 0);
    for chat in &chats {
        let messages = store.read(chat.id()).await.unwrap().unwrap().messages().to_vec();
        check_messages(&messages).unwrap();
        assert_eq!(messages.last().unwrap()["content"][0]["text"], "Done.");
        let blocks = || messages.iter().filter_map(|message| message["content"].as_array()).flatten();
        let result = |id: &str| blocks().find(|block| block["tool_use_id"] == id).unwrap()["content"].as_str().unwrap();
        for id in blocks().filter_map(|block| block["tool_use_id"].as_str()) {
            answered.insert(id.to_owned());
            match result(id) {
                "It ran." => assert!(ran.contains(id)),
                text if text.contains("effect is unknown") => unknown += 1,
                text => assert!(text.contains("not approved") && !ran.contains(id), "{text}"),
            }
        }
        for line in lines.iter().filter(|line| line[1] == chat.id()) {
            match line[0] {
                "wrote" => assert_eq!(messages.iter().filter(|message| message["content"] == line[2]).count(), 1),
                decision => assert_eq!(result(line[2]).contains("not approved"), decision == "denied"),
            }
        }
    }
    assert!(ran.iter().all(|id| answered.contains(*id)), "a call ran that no conversation knows of");
    assert!(
        lines.iter().all(|line| line[1] == "-" || chats.iter().any(|chat| chat.id() == line[1])),
        "a conversation is gone"
    );
    assert!(!ran.is_empty());
    let count = |kind: &str| lines.iter().filter(|line| line[0] == kind).count();
    println!(
        "{kills} kills, {} freezes, {} conversations, {} messages, {} decisions, {} calls run, {unknown} of unknown effect, {} fenced",
        kills / 10,
        chats.len(),
        count("wrote"),
        count("allowed") + count("denied"),
        ran.len(),
        count("fenced"),
    );
}
