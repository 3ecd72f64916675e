//! Build time and binary size.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use toolwright_bench::seconds;

use crate::programs::{Contender, contenders};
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

pub fn run() {
    let projects = contenders().map(Project::new);
    let cold = interleaved(5, |index| {
        projects[index].cargo(&["clean", "--profile", "dev"]);
        projects[index].build_seconds(1)
    });
    let per_tool = |measure: &dyn Fn(usize) -> f64| (measure(MANY) - measure(1)) / (MANY - 1) as f64;
    row(
        "Rebuild per tool, ms",
        &interleaved(5, |index| 1e3 * per_tool(&|tools| projects[index].build_seconds(tools))),
        "0.30",
    );
    row(
        "Binary per tool, kB",
        &interleaved(1, |index| per_tool(&|tools| projects[index].release_bytes(tools)) / 1e3),
        "0.40",
    );
    row("Binary with one tool, kB", &interleaved(1, |index| projects[index].release_bytes(1) / 1e3), "1.8");
    row("Cold build, s", &cold, "1.7");
    row("Crates pulled in", &interleaved(1, |index| projects[index].dependencies() as f64), "33 crates");
}
