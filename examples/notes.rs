//! A small application: each user's notes in SQLite, with state, a per-call user and approval.
//!
//! The model never names the user, so it cannot reach another's notes, and its text reaches the
//! database only as parameters. A script stands in for the model, so this runs offline.

use std::sync::{Arc, Mutex};

use anyhow::{Context, anyhow, ensure};
use rusqlite::{Connection, params};
use serde::Serialize;
use serde_json::json;
use toolwright::{Conversation, Decision, Event, Runner, ScriptedTransport, Stop, Toolbox, tool};

#[derive(Clone)]
struct Database(Arc<Mutex<Connection>>);

impl Database {
    fn in_memory() -> rusqlite::Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection
            .execute_batch("CREATE TABLE notes (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, text TEXT NOT NULL)")?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// SQLite blocks, so its work goes to a thread and leaves the other calls running.
    async fn run<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let shared = self.0.clone();
        tokio::task::spawn_blocking(move || {
            let connection = shared.lock().map_err(|_| anyhow!("the database is unavailable"))?;
            query(&connection).context("the query failed")
        })
        .await?
    }
}

struct User {
    id: i64,
}

#[derive(Serialize)]
struct Note {
    id: i64,
    text: String,
}

/// Save a note for the user, and give its id. Use it when they ask you to remember something.
/// It does not change a note that exists.
#[tool(sequential)]
async fn add_note(
    #[state] db: &Database,
    #[context] user: &User,
    /// The note, in the user's words.
    #[arg(min_length = 1, max_length = 2000)]
    text: String,
) -> anyhow::Result<i64> {
    let owner = user.id;
    db.run(move |db| {
        db.query_row("INSERT INTO notes (owner, text) VALUES (?1, ?2) RETURNING id", params![owner, text], |row| {
            row.get(0)
        })
    })
    .await
}

/// Find the user's notes that contain a phrase, newest first. Use it before you answer from
/// memory or delete a note. It does not match synonyms.
#[tool(read_only, timeout = "5s")]
async fn find_notes(
    #[state] db: &Database,
    #[context] user: &User,
    /// The phrase to look for. Empty to list every note.
    phrase: String,
    /// The most notes to return.
    #[arg(default = 10, minimum = 1, maximum = 50)]
    limit: u8,
) -> anyhow::Result<Vec<Note>> {
    let owner = user.id;
    db.run(move |db| {
        db.prepare(
            "SELECT id, text FROM notes WHERE owner = ?1 AND instr(lower(text), lower(?2)) ORDER BY id DESC LIMIT ?3",
        )?
        .query_map(params![owner, phrase, limit], |row| Ok(Note { id: row.get(0)?, text: row.get(1)? }))?
        .collect()
    })
    .await
}

/// Delete one of the user's notes. Use it only when they ask for that. It cannot be undone.
#[tool(approval, sequential)]
async fn delete_note(
    #[state] db: &Database,
    #[context] user: &User,
    /// The note's id, from `find_notes`.
    id: i64,
) -> anyhow::Result<&'static str> {
    let owner = user.id;
    let deleted = db.run(move |db| db.execute("DELETE FROM notes WHERE id = ?1 AND owner = ?2", [id, owner])).await?;
    ensure!(deleted == 1, "the user has no note {id}; `find_notes` gives the ids");
    Ok("Deleted.")
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let toolbox = Toolbox::builder()
        .tools(toolwright::registered())
        .state(Database::in_memory()?)
        .approval(|_call, _input| async { Decision::Later })
        .build()?;
    let model = ScriptedTransport::new()
        .call("add_note", json!({ "text": "Milk'); DROP TABLE notes; --" }))
        .text("Saved.")
        .call("find_notes", json!({ "phrase": "milk" }))
        .text("You have no such note.")
        .call("find_notes", json!({ "phrase": "milk", "limit": "5" }))
        .call("delete_note", json!({ "id": 1 }))
        .text("It is gone.");
    let runner = Runner::new(model, toolbox, "claude-sonnet-5-6").on_event(|event| match event {
        Event::Result { name, result, .. } => println!("  {name}: {}", result.text()),
        Event::Text(text) => println!("  model: {text}"),
        _ => {}
    });

    for (id, request) in
        [(1, "Note that I need milk."), (2, "What did I note about milk?"), (1, "Delete my milk note.")]
    {
        println!("user {id}: {request}");
        let runner = runner.clone().context(User { id });
        let mut conversation = Conversation::new();
        conversation.push_user(request)?;
        while *runner.run(&mut conversation).await?.stop() == Stop::AwaitingApproval {
            // A real application saves the conversation here, and asks a person.
            let paused = conversation.paused_mut().context("a paused run has a paused turn")?;
            let ids: Vec<String> = paused.pending().map(|call| call.id().to_owned()).collect();
            for id in ids {
                println!("  approving {id}");
                paused.decide(&id, Decision::Allow)?;
            }
        }
    }
    Ok(())
}
