//! Kills a shell and all that it has started.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// In the environment of each shell, with a value of its own. A daemon still has it.
pub(super) const MARKER: &str = "TOOLWRIGHT_SHELL";
/// A process can fork while the others are being killed.
const MAX_ROUNDS: usize = 20;

struct Process {
    id: i32,
    parent: i32,
    session: i32,
}

/// Some programs leave the shell's process group, as the command `timeout` does. Only `/proc` leads to those.
pub(super) fn kill_all(shell: Pid, marker: &str) {
    for _ in 0..MAX_ROUNDS {
        // First, while each child still has its parent.
        let started = started_by(shell.as_raw_pid(), marker);
        let _ = kill_process_group(shell, Signal::KILL);
        if started.is_empty() {
            return;
        }
        for process in started.into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process(process, Signal::KILL);
        }
    }
}

fn started_by(shell: i32, marker: &str) -> HashSet<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all: Vec<Process> =
        entries.filter_map(|entry| read_process(entry.file_name().to_str()?.parse().ok()?)).collect();
    let variable = format!("{MARKER}={marker}");
    let mut started = HashSet::new();
    for process in &all {
        if process.session == shell || has_variable(process.id, &variable) {
            started.insert(process.id);
        }
    }
    loop {
        let count = started.len();
        for process in &all {
            if started.contains(&process.parent) {
                started.insert(process.id);
            }
        }
        if started.len() == count {
            return started;
        }
    }
}

/// `None` once it has ended.
fn read_process(id: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name, in brackets, can hold anything.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().take(4).collect();
    match fields[..] {
        [state, parent, _, session] if state != "Z" => {
            Some(Process { id, parent: parent.parse().ok()?, session: session.parse().ok()? })
        }
        _ => None,
    }
}

fn has_variable(id: i32, variable: &str) -> bool {
    let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry == variable.as_bytes())
}
