//! Measures the tool loop of toolwright, rig and Anthropic's Python SDK against one server on loopback.
//!
//! Build all of this package's programs first: it runs those that lie beside it.

mod server;

use std::path::Path;
use std::time::Duration;

use tokio::process::Command;
use toolwright::BoxError;
use toolwright_bench::Samples;

use crate::server::Server;

const ROUNDS: usize = 3;

/// The commands of toolwright, rig and, on Claude's API, the Python SDK.
fn contenders() -> Result<Vec<Command>, BoxError> {
    let beside = std::env::current_exe()?;
    let mut commands = Vec::from(["with_toolwright", "with_rig"].map(|name| Command::new(beside.with_file_name(name))));
    if !cfg!(feature = "chat") {
        let python =
            std::env::var("TOOLWRIGHT_PYTHON").map_err(|_| "set TOOLWRIGHT_PYTHON to a Python with `anthropic`")?;
        let mut with_python = Command::new(python);
        with_python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("with_python.py"));
        commands.push(with_python);
    }
    Ok(commands)
}

async fn compare(job: &str, chats: usize, turns: usize, delay: Duration) -> Result<(), BoxError> {
    let (server, url) = Server::start(delay)?;
    let mut milliseconds = vec![Samples::default(); contenders()?.len()];
    let mut megabytes = milliseconds.clone();
    for _ in 0..ROUNDS {
        for (index, mut command) in contenders()?.into_iter().enumerate() {
            let output = command.args([&url, &chats.to_string(), &turns.to_string()]).output().await?;
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            // The two requests of turn n hold n - 1 and n results.
            assert_eq!(
                server.take_results_seen(),
                chats * turns * turns,
                "{command:?} must send each whole history once"
            );

            let printed = String::from_utf8(output.stdout)?;
            let (time, peak) = printed.trim().split_once(' ').ok_or("a contender prints two numbers")?;
            milliseconds[index].push(time.parse::<f64>()? * 1e3);
            megabytes[index].push(peak.parse::<f64>()? * 1024.0 / 1e6);
        }
    }
    for (measure, samples) in [("time, ms", milliseconds), ("peak memory, MB", megabytes)] {
        let cells: Vec<String> = samples.iter().map(Samples::to_string).collect();
        println!("| {job}: {measure} | {} |", cells.join(" | "));
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    println!("| Measure | toolwright | rig | Python SDK |\n|---|---|---|---|");
    compare("One chat of 200 turns", 1, 200, Duration::ZERO).await?;
    // The delay keeps all the chats waiting at once, as a real model does.
    compare("1,000 chats of 5 turns", 1000, 5, Duration::from_millis(100)).await
}
