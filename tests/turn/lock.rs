use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use toolwright::{Tool, Toolbox, tool, toolbox};

use crate::common::*;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/lock-format-1.json");

struct Orders;

#[toolbox(as_tool = "order", allow(short_description, undocumented_arguments))]
impl Orders {
    #[tool]
    fn cancel(&self, _id: u32) {}
}

fn search(description: &str, change: impl FnOnce(&mut Value)) -> Tool {
    let mut schema = json!({
        "properties": { "limit": { "type": "integer", "maximum": 50 }, "sort": { "enum": ["new", "old"] } },
        "required": ["limit"],
    });
    change(&mut schema);
    let tool = Tool::new("search", description, schema, |_, _| async { Ok(()) });
    tool.strict().allow_short_description().allow_undocumented_arguments()
}

fn with(search: Tool) -> Toolbox {
    builder(search).tools(Orders.into_tools()).build().unwrap()
}

fn locked() -> Toolbox {
    with(search("Finds orders.", |_| {}))
}

#[test]
#[ignore = "another test runs it, with its own environment"]
fn write() {
    if let Some(path) = std::env::var_os("LOCK_PATH") {
        locked().check_lock(path).unwrap();
    }
}

#[test]
fn a_missing_file_fails_until_the_variable_writes_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.lock.json");
    assert_has(locked().check_lock(&path).unwrap_err(), &["tools.lock.json: it is missing", "TOOLWRIGHT_UPDATE=1"]);
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["lock::write", "--ignored"]).env("TOOLWRIGHT_UPDATE", "1").env("LOCK_PATH", &path);
    assert!(child.output().unwrap().status.success());
    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!(text, std::fs::read_to_string(FIXTURE).unwrap());

    let check = |text: &str| {
        std::fs::write(&path, text).unwrap();
        locked().check_lock(&path)
    };
    check(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_has(check(&format!("<<<<<<< HEAD\n{text}")).unwrap_err(), &["merge conflict"]);
    assert_has(check("{\"version\": 2}").unwrap_err(), &["upgrade toolwright"]);
}

#[test]
fn each_change_is_named_with_what_it_means_for_earlier_calls() {
    let changed = |tool: Tool| with(tool).check_lock(Path::new(FIXTURE)).unwrap_err().to_string();
    let (valid, refused) = ("`search`: earlier calls are still valid", "`search`: earlier calls may now be refused");
    assert_has(
        changed(search("Finds invoices.", |_| {})),
        &[valid, "was \"Finds orders.\", and is now \"Finds invoices.\""],
    );
    for (pointer, value, verdict, words) in [
        ("/properties/limit/maximum", json!(100), valid, "at `limit`, `maximum` was 50, and is now 100"),
        ("/properties/limit/maximum", json!(10), refused, "is now 10"),
        ("/properties/limit/type", json!("number"), valid, "`type` was"),
        ("/properties/limit/type", json!("string"), refused, "`type` was"),
        ("/properties/sort/enum", json!(["new", "old", "big"]), valid, "at `sort`, `enum`"),
        ("/properties/sort/enum", json!(["new"]), refused, "at `sort`, `enum`"),
        ("/required", json!([]), valid, "now optional"),
        ("/required", json!(["limit", "sort"]), refused, "at `sort`, the argument is now required"),
        ("/properties", json!({ "limit": { "type": "integer" } }), refused, "at `sort`, the argument is gone"),
    ] {
        assert_has(
            changed(search("Finds orders.", |schema| *schema.pointer_mut(pointer).unwrap() = value)),
            &[verdict, words],
        );
    }
    assert_has(
        changed(returning("other", "")),
        &["`other`: earlier calls are still valid\n  - the tool is new", refused, "is gone"],
    );
}

#[test]
fn an_action_is_judged_by_its_own_arguments() {
    struct Later;
    #[toolbox(as_tool = "order", allow(short_description, undocumented_arguments))]
    impl Later {
        #[tool]
        fn cancel(&self, _id: u32, _reason: String) {}
        #[tool]
        fn list(&self) {}
    }
    let toolbox = builder(search("Finds orders.", |_| {})).tools(Later.into_tools()).build().unwrap();
    let parts = [
        "may now be refused",
        "in the action `cancel`, at `reason`, there is a new required argument",
        "`list` is new",
    ];
    assert_has(toolbox.check_lock(FIXTURE).unwrap_err(), &parts);
}
