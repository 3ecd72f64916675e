//! The schemas that check the input of Anthropic's tools. They are text, which takes far less code than `json!`.

pub(super) const BASH: &str = r#"{
    "properties": { "command": { "type": "string" }, "restart": { "type": "boolean" } },
    "if": { "properties": { "restart": { "const": true } }, "required": ["restart"] },
    "then": { "properties": { "command": { "const": "" } } },
    "else": { "required": ["command"] }
}"#;

pub(super) const ANY_PATH: &str = r#"{ "type": "string", "minLength": 1 }"#;

pub(super) const MEMORY_PATH: &str = r#"{
    "type": "string",
    "pattern": "^/memories(/|$)",
    "not": { "type": "string", "pattern": "/\\.\\.(/|$)|//|\\\\|\\x00|%(2[eEfF]|5[cC])" }
}"#;

/// `PATH` stands for one of those. Each command is closed, since a misspelt `new_str` would delete the text.
pub(super) const EDITOR_COMMANDS: &str = r#"{
    "type": "object",
    "properties": {
        "path": PATH,
        "view_range": {
            "type": "array",
            "prefixItems": [{ "type": "integer", "minimum": 1 }, { "type": "integer", "minimum": -1, "not": { "const": 0 } }],
            "minItems": 2,
            "maxItems": 2
        },
        "command": { "const": "view" }
    },
    "required": ["command", "path"],
    "additionalProperties": false
}, {
    "type": "object",
    "properties": {
        "path": PATH,
        "file_text": { "type": "string" },
        "command": { "const": "create" }
    },
    "required": ["command", "path", "file_text"],
    "additionalProperties": false
}, {
    "type": "object",
    "properties": {
        "path": PATH,
        "old_str": { "type": "string" },
        "new_str": { "type": "string" },
        "command": { "const": "str_replace" }
    },
    "required": ["command", "path", "old_str"],
    "additionalProperties": false
}, {
    "type": "object",
    "properties": {
        "path": PATH,
        "insert_line": { "type": "integer", "minimum": 0 },
        "insert_text": { "type": "string" },
        "command": { "const": "insert" }
    },
    "required": ["command", "path", "insert_line", "insert_text"],
    "additionalProperties": false
}"#;

/// Beside the editor's.
pub(super) const MEMORY_COMMANDS: &str = r#"{
    "type": "object",
    "properties": {
        "path": PATH,
        "command": { "const": "delete" }
    },
    "required": ["command", "path"],
    "additionalProperties": false
}, {
    "type": "object",
    "properties": {
        "old_path": PATH,
        "new_path": PATH,
        "command": { "const": "rename" }
    },
    "required": ["command", "old_path", "new_path"],
    "additionalProperties": false
}"#;
