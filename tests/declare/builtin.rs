use serde_json::{Value, json};
use toolwright::Tool;

use crate::common::*;

fn read(tool: &Tool, input: Value) -> String {
    pollster::block_on(toolbox(tool.clone()).call(tool.name(), &input)).text().to_owned()
}

#[test]
fn bash_runs_or_restarts() {
    let bash = Tool::typed_bash(|input, _| async move { Ok(format!("{input:?}")) });
    assert_eq!(definition(bash.clone()), definition(Tool::bash(|_, _| async { Ok(()) })));
    assert_eq!(read(&bash, json!({ "command": "ls", "restart": false })), "Run(\"ls\")");
    assert_eq!(read(&bash, json!({ "restart": "true" })), "Restart");
    assert_has(read(&bash, json!({})), &["command: required"]);
    assert_has(read(&bash, json!({ "command": "ls", "restart": true })), &["did not run"]);
}

#[test]
fn the_editors_commands_are_checked_and_repaired() {
    let editor = Tool::typed_text_editor(|input, _| async move { Ok(format!("{input:?}")) }).unchecked_input();
    for (input, parts) in [
        (json!({ "command": "view", "view_range": "[2, -1]" }), ["View", "first_line: 2, last_line: None"]),
        (json!({ "command": "view", "view_range": [1, 3.0] }), ["View", "last_line: Some(3)"]),
        (json!({ "command": "create", "file_text": "" }), ["Create", "file_text: \"\""]),
        (json!({ "command": "str_replace", "old_str": "x" }), ["old_str: \"x\"", "new_str: \"\""]),
        (json!({ "command": "insert", "insert_line": "0", "insert_text": "x" }), ["Insert", "insert_line: 0"]),
        (
            json!({ "command": "str_replace", "old_str": "x", "new_string": "y" }),
            ["did not run", "did you mean \"new_str\""],
        ),
        (json!({ "command": "create" }), ["did not run", "file_text: required"]),
        (json!({ "command": "undo_edit" }), ["did not run", "one of \"view\""]),
    ] {
        let mut input = input;
        input["path"] = json!("a.txt");
        assert_has(read(&editor, input), &parts);
    }
}

#[test]
fn memory_stays_in_its_folder() {
    let memory = Tool::typed_memory(|input, _| async move { Ok(format!("{input:?}")) });
    assert_has(read(&memory, json!({ "command": "view", "path": "/memories" })), &["Edit(View"]);
    assert_has(read(&memory, json!({ "command": "delete", "path": "/memories/a..b.md" })), &["Delete"]);
    for path in [
        "/etc/passwd",
        "/memories2",
        "/memories/..",
        "/memories/../x",
        "/memories//etc",
        "/memories/%2e%2e/x",
        "/memories/..\\x",
    ] {
        let rename = json!({ "command": "rename", "old_path": "/memories/a", "new_path": path });
        assert_has(read(&memory, rename), &["did not run", "new_path: expected"]);
    }
}
