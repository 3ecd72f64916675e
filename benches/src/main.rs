//! Measures toolwright against hand-written code and rmcp's macros, on the same tools.
//!
//! Name parts to run only those: `builds`, `sizes`, `dispatch`, `schemas`, `agents`, `growth`, `search`,
//! `chats`, `stores`.

mod builds;
mod dispatch;
mod programs;
mod schemas;

use std::process::Command;

use toolwright_bench::Samples;

fn row(measure: &str, [ours, by_hand, rmcp]: [&Samples; 3], target: &str) {
    println!("| {measure} | {ours} | {by_hand} | {rmcp} | {:.2} | {target} |", ours.median() / by_hand.median());
}

/// Takes turns between the contenders, so that a drift in the machine's speed touches them alike.
fn interleaved<const N: usize>(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> [Samples; N] {
    let mut samples = std::array::from_fn(|_| Samples::default());
    for _ in 0..rounds {
        for (contender, samples) in samples.iter_mut().enumerate() {
            samples.push(measure(contender));
        }
    }
    samples
}

fn main() {
    let parts: Vec<String> = std::env::args().skip(1).collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    println!("| Measure | toolwright | By hand | rmcp | Ratio | Target |\n|---|---|---|---|---|---|");
    let comparisons: [(&str, fn()); 5] = [
        ("builds", builds::run),
        ("sizes", builds::run_sizes),
        ("dispatch", dispatch::run),
        ("schemas", schemas::run),
        ("agents", builds::run_agents),
    ];
    for (part, run) in comparisons {
        if wants(part) {
            run();
        }
    }
    // Programs of their own, because counting memory slows every allocation.
    for part in ["growth", "search", "chats", "paging", "stores"].into_iter().filter(|part| wants(part)) {
        let mut program = Command::new(env!("CARGO"));
        program.args(["run", "--quiet", "--release", "--bin", part]).current_dir(env!("CARGO_MANIFEST_DIR"));
        assert!(program.status().expect("cargo runs").success());
    }
}
