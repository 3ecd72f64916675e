//! Runs the tool loop against the API: `agent "What is the weather in Rome?"`.
//!
//! It needs `ANTHROPIC_API_KEY`, and reads `ANTHROPIC_MODEL` and `ANTHROPIC_BASE_URL`. The answer
//! goes to standard output, and the exit status is 0 only if the model gave a final one.

mod forecast;

use std::io::Write;
use std::process::ExitCode;

use toolwright::{BoxError, Client, Conversation, Event, Runner, Stop, Toolbox, tools};

const DEFAULT_MODEL: &str = "claude-sonnet-5-6";

#[tokio::main]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<(), BoxError> {
    let question = std::env::args().skip(1).collect::<Vec<String>>().join(" ");
    let model = std::env::var("ANTHROPIC_MODEL").ok().filter(|model| !model.trim().is_empty());
    let toolbox = Toolbox::new(tools![forecast::get_weather])?;
    let runner = Runner::new(Client::from_env()?, toolbox, model.as_deref().unwrap_or(DEFAULT_MODEL))
        .stream(true)
        .on_event(show);

    let mut conversation = Conversation::new();
    conversation.push_user(question).map_err(|_| "give a question, such as \"What is the weather in Rome?\"")?;
    let outcome = runner.run(&mut conversation).await?;
    eprintln!("[{} input and {} output tokens]", outcome.usage().input_tokens(), outcome.usage().output_tokens());
    match outcome.stop() {
        Stop::Finished => Ok(()),
        other => Err(format!("the run ended without a final answer: {other:?}").into()),
    }
}

fn show(event: Event<'_>) {
    let text = match event {
        Event::Text(text) => text.to_owned(),
        Event::Reply(_) => "\n".to_owned(),
        Event::Discarded => "[that reply was discarded]\n".to_owned(),
        Event::Call { name, input, .. } => format!("-> {name} {input}\n"),
        Event::Result { result, .. } => {
            format!("<- {}{}\n", if result.is_error() { "error: " } else { "" }, result.text())
        }
        _ => return,
    };
    // Escape sequences in the model's text must not drive the terminal.
    let text = text.replace(|char: char| char.is_control() && char != '\n' && char != '\t', "\u{fffd}");
    let mut stdout = std::io::stdout();
    // A reader that has gone away, such as `head`, is no reason to stop the run.
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}
