//! Answers a Messages API reply, offline.
//!
//! `weather` prints the definitions and answers a built-in reply. `weather reply.json` answers the
//! reply in that file (`-` for standard input), and prints only the user message.

mod forecast;

use std::io::Read;
use std::process::ExitCode;

use serde_json::{Value, json};
use toolwright::{BoxError, Toolbox};

fn main() -> ExitCode {
    match pollster::block_on(run(std::env::args().nth(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(path: Option<String>) -> Result<(), BoxError> {
    let toolbox = Toolbox::registered()?;
    let reply = match &path {
        Some(path) => read_json(path).map_err(|error| format!("cannot read a reply from `{path}`: {error}"))?,
        None => {
            println!("Definitions:\n{:#}\n\nThe answer to a reply with two calls:", json!(toolbox.definitions()));
            json!({
                "role": "assistant",
                "content": [
                    { "type": "text", "text": "I'll check both." },
                    { "type": "tool_use", "id": "toolu_1", "name": "get_weather", "input": { "city": "Rome, IT" } },
                    { "type": "tool_use", "id": "toolu_2", "name": "get_weather", "input": { "city": "Atlantis" } },
                ],
                "stop_reason": "tool_use",
            })
        }
    };
    let message = toolbox.respond(&reply).await?;
    if message.is_none() {
        eprintln!("The reply has no tool call to answer.");
    }
    println!("{:#}", json!(message));
    Ok(())
}

fn read_json(path: &str) -> Result<Value, BoxError> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    // Editors on Windows may start a file with a byte order mark.
    Ok(serde_json::from_str(std::io::read_to_string(source)?.trim_start_matches('\u{feff}'))?)
}
