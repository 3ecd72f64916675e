//! A coding agent in the terminal, for the current folder. The README says how to run it.

mod script;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use toolwright::{
    BoxError, BoxTransport, Chat, Client, ClientError, Control, Conversation, Decision, Entry, Event, Runner, Stop,
    Store, Toolbox,
};
use toolwright_builtins::{
    Editor, Permission, Permissions, discard_typed_ahead, find_files, memory, printable, search_files, shell,
};
use toolwright_sql::SqlStore;

const SYSTEM: &str =
    "You are a coding agent in the user's project. Read before you edit, and test what you change. Be brief.";
/// If the program is killed, the next start waits this long for its chat.
const LEASE: Duration = Duration::from_secs(6);

struct Coder {
    runner: Runner<BoxTransport>,
    editor: Editor,
    permissions: Permissions,
    terminal: DefaultEditor,
}

#[tokio::main]
async fn main() -> ExitCode {
    if let Err(error) = run().await {
        eprintln!("coder: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn run() -> Result<(), BoxError> {
    let root = std::env::current_dir()?;
    let data = std::env::var_os("CODER_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".coder")));
    let data = data.ok_or("set CODER_HOME to a folder for the chats")?;
    let (editor, permissions) = (Editor::new(&root)?, Permissions::new());
    let toolbox = Toolbox::builder()
        .tools([editor.clone().into_tool().approval(), shell(&root)?, memory(data.join("memory"))?])
        .tools([find_files(&root)?, search_files(&root)?])
        .approval(permissions.hook())
        .build()?;

    let (transport, is_scripted) = match Client::from_env() {
        Ok(client) => (BoxTransport::new(client), false),
        Err(ClientError::MissingKey) => (BoxTransport::new(script::model()), true),
        Err(error) => return Err(error.into()),
    };
    let model = std::env::var("CODER_MODEL").unwrap_or_else(|_| "claude-sonnet-5-6".to_owned());
    let runner =
        Runner::new(transport, toolbox, model).system(SYSTEM).stream(true).page_results(20_000).max_iterations(100);
    let mut coder = Coder { runner: runner.on_event(show), editor, permissions, terminal: DefaultEditor::new()? };

    // One chat for each folder. The script has its own, so that a real model never reads it.
    let store = SqlStore::from_sqlite_file(data.join("chats.db")).await?.lease(LEASE);
    let id = format!("{}{}", if is_scripted { "scripted:" } else { "" }, root.display());
    let mut chat = store.open_waiting(&id, LEASE).await?;
    println!("Ctrl-C stops a turn, /new starts a new chat, and Ctrl-D quits.");
    if is_scripted {
        println!("{}", script::NOTICE);
    }
    let earlier = chat.conversation().messages().len();
    if earlier > 0 {
        println!("Resumed this folder's chat, which has {earlier} messages.");
        let answer = |entry| if let Entry::Text { text, .. } = entry { Some(text) } else { None };
        println!("{}", printable(chat.conversation().entries().rev().find_map(answer).unwrap_or_default()));
    } else if is_scripted {
        println!("> {}", script::REQUEST);
        chat.conversation_mut().push_user(script::REQUEST)?;
        coder.take_turn(&mut chat).await;
    }
    let ended = coder.converse(&mut chat).await;
    chat.close().await?;
    ended
}

impl Coder {
    async fn converse(&mut self, chat: &mut Chat) -> Result<(), BoxError> {
        loop {
            let conversation = chat.conversation_mut();
            let is_waiting = conversation.paused().is_some_and(|paused| paused.pending().next().is_some());
            let asked =
                if is_waiting { self.ask_for_decisions(conversation) } else { self.ask_for_message(conversation) };
            let Err(error) = asked else {
                self.take_turn(chat).await;
                continue;
            };
            match error.downcast_ref() {
                Some(ReadlineError::Interrupted) => conversation.abandon_paused(),
                // A call that waits is asked about again next time.
                Some(ReadlineError::Eof) => return Ok(()),
                _ => return Err(error),
            }
        }
    }

    fn ask_for_message(&mut self, conversation: &mut Conversation) -> Result<(), BoxError> {
        loop {
            match self.terminal.readline("> ")?.trim() {
                "" => {}
                "/new" => *conversation = Conversation::new(),
                message => {
                    self.terminal.add_history_entry(message)?;
                    return Ok(conversation.push_user(message)?);
                }
            }
        }
    }

    fn ask_for_decisions(&mut self, conversation: &mut Conversation) -> Result<(), BoxError> {
        let Some(paused) = conversation.paused_mut() else { return Ok(()) };
        for call in paused.clone().pending() {
            let shown = match call.name() {
                "bash" => Ok(format!("$ {}", call.input()["command"].as_str().unwrap_or_default())),
                _ => self.editor.diff(call.input()),
            };
            let decision = match shown {
                Ok(shown) => self.ask(&shown, Permission::for_call(call.name(), call.input()))?,
                // Nobody need be asked about an edit that cannot be made.
                Err(error) => Decision::Deny(error.to_string()),
            };
            paused.decide(call.id(), decision)?;
        }
        Ok(())
    }

    fn ask(&mut self, shown: &str, always: Option<Permission>) -> Result<Decision, ReadlineError> {
        println!("{}", printable(shown.trim_end()));
        let offer = always.as_ref().map_or(String::new(), |permission| format!(", [a]lways allow {permission}"));
        discard_typed_ahead();
        let answer = self.terminal.readline(&format!("[y]es{offer}, or say why not: "))?;
        Ok(match (answer.trim().to_lowercase().as_str(), always) {
            ("y" | "yes", _) => Decision::Allow,
            ("a" | "always", Some(permission)) => {
                self.permissions.add(permission);
                Decision::Allow
            }
            _ => Decision::Deny(format!("The user refused. {answer}")),
        })
    }

    async fn take_turn(&self, chat: &mut Chat) {
        // A cancelled control stays so, and each turn needs its own.
        let control = Control::new();
        let runner = self.runner.clone().control(control.clone());
        let ctrl_c = tokio::spawn(async move {
            if tokio::signal::ctrl_c().await.is_ok() {
                control.cancel();
            }
        });
        let ended = runner.run_stored(chat).await;
        ctrl_c.abort();
        let tokens = chat.conversation().usage().total_tokens();
        match ended.as_ref().map(|outcome| outcome.stop()) {
            Ok(Stop::AwaitingApproval) => {}
            Ok(Stop::Finished) => println!("\n[{tokens} tokens so far]"),
            Ok(stop) => println!("\n[Stopped: {stop:?}. {tokens} tokens so far]"),
            Err(error) => println!("\n[{}]", printable(&error.to_string())),
        }
    }
}

fn show(event: Event<'_>) {
    let text = match event {
        Event::Text(text) | Event::Progress { message: text, .. } => text.to_owned(),
        Event::Call { name, input, .. } => {
            let subject = ["path", "pattern", "command"].iter().find_map(|key| input[key].as_str());
            format!("\n* {name} {}\n", subject.and_then(|subject| subject.lines().next()).unwrap_or_default())
        }
        Event::Result { result, .. } if result.is_error() => {
            format!("{}\n", result.text().lines().last().unwrap_or_default())
        }
        Event::Discarded => "\n[That reply was discarded.]\n".to_owned(),
        Event::Retry { error, delay, .. } => format!("\n[{error}. Trying again in {delay:.0?}.]\n"),
        _ => return,
    };
    print!("{}", printable(&text));
    let _ = std::io::stdout().flush();
}
