//! The inputs of Anthropic's bash, text editor and memory tools, as enums. Each has a schema that is never sent, and
//! that checks and repairs the input before it is read.

use serde_json::Value;

use super::builtin_schemas::{ANY_PATH, BASH, EDITOR_COMMANDS, MEMORY_COMMANDS, MEMORY_PATH};

/// What the model asks of the `bash` tool; see [`Tool::typed_bash`](crate::Tool::typed_bash).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BashInput {
    /// Run this command in the shell, which keeps its state between calls.
    Run(String),
    /// Start a new shell.
    Restart,
}

/// What the model asks of the text editor; see [`Tool::typed_text_editor`](crate::Tool::typed_text_editor).
///
/// A path is as the model wrote it, so keep it inside the folder that you mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextEditorInput {
    /// Show a file, or list a folder.
    View {
        /// The file or the folder.
        path: String,
        /// The first line to show, counted from 1.
        first_line: usize,
        /// The last line to show; `None` for the end.
        last_line: Option<usize>,
    },
    /// Write a whole file.
    Create {
        /// The file.
        path: String,
        /// Its content.
        file_text: String,
    },
    /// Replace text that occurs exactly once.
    StrReplace {
        /// The file.
        path: String,
        /// The text to find.
        old_str: String,
        /// What takes its place; empty to delete it.
        new_str: String,
    },
    /// Insert text after a line.
    Insert {
        /// The file.
        path: String,
        /// The line, or 0 for the top.
        insert_line: usize,
        /// The text.
        insert_text: String,
    },
}

/// What the model asks of the `memory` tool; see [`Tool::typed_memory`](crate::Tool::typed_memory).
///
/// Each path is `/memories` or lies under it, with no `..`, no empty step, no backslash and no escaped dot or slash.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryInput {
    /// One of the commands that the text editor has too.
    Edit(TextEditorInput),
    /// Delete a file or a folder.
    Delete {
        /// The file or the folder.
        path: String,
    },
    /// Rename or move a file or a folder.
    Rename {
        /// Where it is.
        old_path: String,
        /// Where it goes.
        new_path: String,
    },
}

impl BashInput {
    pub(super) fn schema() -> Value {
        parse(BASH)
    }

    pub(super) fn read(mut input: Value) -> Self {
        if input["restart"] == true { Self::Restart } else { Self::Run(take(&mut input, "command")) }
    }
}

impl TextEditorInput {
    pub(super) fn schema() -> Value {
        one_of(EDITOR_COMMANDS, ANY_PATH)
    }

    pub(super) fn read(mut input: Value) -> Self {
        let line = |value: &Value| value.as_f64().filter(|line| *line >= 0.0).map(|line| line as usize);
        let path = take(&mut input, "path");
        match take(&mut input, "command").as_str() {
            "create" => Self::Create { path, file_text: take(&mut input, "file_text") },
            "str_replace" => {
                Self::StrReplace { path, old_str: take(&mut input, "old_str"), new_str: take(&mut input, "new_str") }
            }
            "insert" => {
                let insert_line = line(&input["insert_line"]).unwrap_or_default();
                Self::Insert { path, insert_line, insert_text: take(&mut input, "insert_text") }
            }
            _ => {
                let range = &input["view_range"];
                Self::View { path, first_line: line(&range[0]).unwrap_or(1), last_line: line(&range[1]) }
            }
        }
    }
}

impl MemoryInput {
    pub(super) fn schema() -> Value {
        one_of(&format!("{EDITOR_COMMANDS}, {MEMORY_COMMANDS}"), MEMORY_PATH)
    }

    pub(super) fn read(mut input: Value) -> Self {
        match input["command"].as_str() {
            Some("delete") => Self::Delete { path: take(&mut input, "path") },
            Some("rename") => {
                Self::Rename { old_path: take(&mut input, "old_path"), new_path: take(&mut input, "new_path") }
            }
            _ => Self::Edit(TextEditorInput::read(input)),
        }
    }
}

fn one_of(commands: &str, path: &str) -> Value {
    parse(&format!(r#"{{ "oneOf": [{}] }}"#, commands.replace("PATH", path)))
}

fn parse(schema: &str) -> Value {
    schema.parse().expect("our own schemas are JSON")
}

/// The string under `key`, or an empty one.
fn take(input: &mut Value, key: &str) -> String {
    match input.get_mut(key).map(Value::take) {
        Some(Value::String(text)) => text,
        _ => String::new(),
    }
}
