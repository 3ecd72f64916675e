//! Build time and binary size.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use toolwright_bench::{Samples, seconds};

use crate::programs::{Contender, agents, contenders, with_a_struct};
use crate::{interleaved, row};

const MANY: usize = 200;

struct Project {
    folder: PathBuf,
    source: fn(usize) -> String,
}

impl Project {
    fn new(contender: Contender) -> Self {
        let here = Path::new(env!("CARGO_MANIFEST_DIR"));
        let project = Self { folder: here.join("target/projects").join(contender.name), source: contender.source };
        let manifest = format!(
            "[package]\nname = \"app\"\nedition = \"2024\"\n[workspace]\n[profile.release]\nstrip = \
             true\n[dependencies]\n{}\n",
            contender.dependencies
        );
        fs::create_dir_all(project.folder.join("src")).expect("the folder can be made");
        fs::write(project.folder.join("Cargo.toml"), manifest).expect("the manifest can be written");
        fs::copy(here.join("Cargo.lock"), project.folder.join("Cargo.lock")).expect("the lockfile can be copied");
        project.write(1);
        project.cargo(&["fetch"]);
        project
    }

    fn write(&self, tools: usize) {
        fs::write(self.folder.join("src/main.rs"), (self.source)(tools)).expect("the source can be written");
    }

    fn cargo(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(env!("CARGO"));
        command.args(arguments).current_dir(&self.folder).env("CARGO_INCREMENTAL", "0").env_remove("CARGO_TARGET_DIR");
        let output = command.output().expect("cargo runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn build_seconds(&self, tools: usize) -> f64 {
        self.write(tools);
        seconds(1, || self.cargo(&["build", "--offline"]))
    }

    fn cold_seconds(&self) -> f64 {
        self.cargo(&["clean", "--profile", "dev"]);
        self.build_seconds(1)
    }

    fn release_bytes(&self, tools: usize) -> f64 {
        self.write(tools);
        self.cargo(&["build", "--offline", "--release"]);
        let binary = self.folder.join(format!("target/release/app{}", std::env::consts::EXE_SUFFIX));
        fs::metadata(binary).expect("the binary exists").len() as f64
    }

    fn dependencies(&self) -> usize {
        let tree = self.cargo(&["tree", "--edges", "normal,build", "--prefix", "none"]);
        tree.lines().skip(1).map(|line| line.trim_end_matches(" (*)")).collect::<BTreeSet<&str>>().len()
    }
}

fn per_tool(measure: impl Fn(usize) -> f64) -> f64 {
    (measure(MANY) - measure(1)) / (MANY - 1) as f64
}

pub fn run() {
    let projects = contenders().map(Project::new);
    let cold = interleaved(5, |index| projects[index].cold_seconds());
    let [whole, by_hand, rmcp, core] = &cold;
    row("Cold build of the core, s", [core, by_hand, rmcp], "1.9");
    row("Cold build of the whole, s", [whole, by_hand, rmcp], "2.4");

    let rebuild = interleaved(9, |index| 1e3 * per_tool(|tools| projects[index].build_seconds(tools)));
    row("Rebuild per tool, ms", rebuild.each_ref(), "0.33");
}

pub fn run_sizes() {
    let [ours, by_hand, rmcp, _] = contenders();
    let projects = [ours, by_hand, rmcp].map(Project::new);
    let bytes = interleaved(1, |index| per_tool(|tools| projects[index].release_bytes(tools)) / 1e3);
    row("Binary per tool, kB", bytes.each_ref(), "0.40");
    let fixed = interleaved(1, |index| projects[index].release_bytes(1) / 1e3);
    row("Binary with one tool, kB", fixed.each_ref(), "2.4");
    let [with_struct] = interleaved(1, |_| Project::new(with_a_struct()).release_bytes(1) / 1e3);
    row("The same, if the tool takes a struct, kB", [&with_struct, &fixed[1], &fixed[2]], "");

    let crates = interleaved(1, |index| projects[index].dependencies() as f64);
    row("Crates pulled in", crates.each_ref(), "33 crates");
}

/// A whole agent with an HTTP client, beside the same on rig.
pub fn run_agents() {
    let projects = agents().map(Project::new);
    let row = |measure: &str, [ours, rig]: [Samples; 2]| {
        println!("| {measure} | {ours} | {rig} | {:.2} |", ours.median() / rig.median());
    };
    println!("\n| Measure | toolwright | rig | Ratio |\n|---|---|---|---|");
    row("Cold build, s", interleaved(1, |index| projects[index].cold_seconds()));
    row("Binary, kB", interleaved(1, |index| projects[index].release_bytes(1) / 1e3));
    row("Crates pulled in", interleaved(1, |index| projects[index].dependencies() as f64));
}
