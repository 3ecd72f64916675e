//! The job that each Rust contender does. `with_python.py` does the same.

use std::time::Instant;

pub const MODEL: &str = if cfg!(feature = "chat") { "gpt-4.1" } else { "claude-sonnet-4-5" };
pub const KEY: &str = "made-up";
pub const MAX_TOKENS: u32 = 1024;
pub const DESCRIPTION: &str = "Read the log of an order. Use it to trace a parcel. It changes nothing.";
/// The server finds its place in a chat by counting this, and [`RESULT_START`].
pub const QUESTION: &str = "Where is my parcel?";
pub const RESULT_START: &str = "Log of ";
pub const ANSWER: &str = "It is on its way.";

/// About 2 kB, so that 200 turns fit the window and no contender has to trim.
pub fn log_of(order: &str) -> String {
    format!("{RESULT_START}{order}. {}", "Scanned at the depot. ".repeat(90))
}

/// What the command line asks for.
pub struct Job {
    pub url: String,
    pub chats: usize,
    pub turns: usize,
}

impl Job {
    pub fn from_args() -> Self {
        let args: Vec<String> = std::env::args().collect();
        let number = |place: usize| args[place].parse().expect("the arguments are a URL, chats and turns");
        Self { url: args[1].clone(), chats: number(2), turns: number(3) }
    }

    /// Runs all the chats at once. Prints the seconds that they took, and the process's peak memory in kB.
    pub async fn measure<F: Future<Output = ()> + Send + 'static>(&self, chat: impl Fn(usize) -> F) {
        let started = Instant::now();
        let chats: tokio::task::JoinSet<()> = (0..self.chats).map(|_| chat(self.turns)).collect();
        chats.join_all().await;
        let seconds = started.elapsed().as_secs_f64();

        let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("the status has the peak");
        println!("{seconds} {}", peak.trim_end_matches("kB").trim());
    }
}
