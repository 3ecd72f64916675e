//! The tools, on real folders and a real shell.

#![cfg(unix)]

mod editor;
mod memory;
mod permissions;
mod portable;
mod search;
mod shell;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use toolwright::{Decision, Tool, ToolResult, Toolbox, ToolboxBuilder};

fn folder(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

/// The model must get these tools' errors even where details are hidden.
fn builder(tool: Tool) -> ToolboxBuilder {
    Toolbox::builder().tools(tool).hide_error_details(true).approval(|_, _| async { Decision::Allow })
}

fn toolbox(tool: std::io::Result<Tool>) -> Toolbox {
    builder(tool.unwrap()).build().unwrap()
}

fn call(toolbox: &Toolbox, input: Value) -> ToolResult {
    pollster::block_on(toolbox.call(toolbox.tools().next().unwrap().name(), &input))
}

#[track_caller]
fn ok(toolbox: &Toolbox, input: Value) -> String {
    let result = call(toolbox, input);
    assert!(!result.is_error(), "{}", result.text());
    result.text().to_owned()
}

#[track_caller]
fn fails(toolbox: &Toolbox, input: Value, words: &str) {
    let result = call(toolbox, input.clone());
    assert!(result.is_error() && result.text().contains(words), "{input}: {}", result.text());
}

fn view(path: &str) -> Value {
    json!({ "command": "view", "path": path })
}

fn create(path: &str, text: &str) -> Value {
    json!({ "command": "create", "path": path, "file_text": text })
}

fn replace(path: &str, old: &str, new: &str) -> Value {
    json!({ "command": "str_replace", "path": path, "old_str": old, "new_str": new })
}

fn text_of(root: &TempDir, name: &str) -> String {
    fs::read_to_string(root.path().join(name)).unwrap()
}
