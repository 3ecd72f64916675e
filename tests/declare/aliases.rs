//! Keys that are accepted, and not shown.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::{Decision, Toolbox, tools};

use crate::bare;
use crate::common::*;

#[derive(Debug, Deserialize, JsonSchema)]
struct Listing {
    #[serde(alias = "dir", alias = "path")]
    folder: String,
    #[serde(alias = "max")]
    #[schemars(range(max = 9))]
    limit: Option<u8>,
    name: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Job {
    Copy {
        #[serde(alias = "where")]
        from: String,
    },
    Move {
        #[serde(alias = "where")]
        to: String,
    },
    List {
        listings: Vec<Listing>,
    },
}

bare! {
    fn own(#[arg(alias = "dir", alias = "path", max_length = 5)] folder: Option<&str>) -> String {
        format!("{folder:?}")
    }
    fn flat(#[arg(flatten)] listing: Listing, _deep: bool) -> String {
        format!("{} {:?} {:?}", listing.folder, listing.limit, listing.name)
    }
    fn nested(jobs: Vec<Job>) -> Vec<String> {
        let words = |job| match job {
            Job::Copy { from } => format!("from {from}"),
            Job::Move { to } => format!("to {to}"),
            Job::List { listings } => format!("{} {:?}", listings[0].folder, listings[0].limit),
        };
        jobs.into_iter().map(words).collect()
    }
}

#[test]
fn an_arguments_alias_is_accepted_and_checked() {
    for input in [json!({ "dir": "notes" }), json!({ "path": "notes" }), json!(r#"{"dir": "notes"}"#)] {
        assert_eq!(ok(tools![own], input), r#"Some("notes")"#);
    }
    assert!(!definition(tools![own]).to_string().contains("dir"));
    assert_has(problems(tools![own], json!({ "dir": "too long" })), &["folder:"]);
    assert_has(problems(tools![own], json!({ "dir": "a", "folder": "b" })), &["dir: unknown key"]);
}

#[test]
fn a_fields_alias_works_in_a_flattened_struct() {
    assert_eq!(ok(tools![flat], json!({ "dir": "notes", "max": "3", "deep": true })), "notes Some(3) None");
    assert!(!definition(tools![flat]).to_string().contains("dir"));
    assert_has(problems(tools![flat], json!({ "dir": "notes", "max": 10, "deep": true })), &["limit:"]);
    assert_has(problems(tools![flat], json!({ "dri": "notes", "deep": true })), &["dri: unknown", "folder: required"]);
}

#[test]
fn a_fields_alias_works_at_any_depth() {
    let jobs = json!([
        { "kind": "copy", "where": "a" },
        { "kind": "move", "where": "b" },
        { "kind": "list", "listings": [{ "path": "c", "max": 2 }] },
    ]);
    assert_eq!(ok(tools![nested], json!({ "jobs": jobs })), r#"["from a","to b","c Some(2)"]"#);
}

#[test]
fn an_alias_does_not_slip_past_the_checks_as_an_unknown_key() {
    let toolbox = builder(tools![nested]).allow_unknown_keys(true).build().unwrap();
    let input = json!({ "jobs": [{ "kind": "list", "listings": [{ "folder": "c", "max": 200 }] }] });
    assert_has(call_in(&toolbox, input).text(), &["jobs[0].listings[0].limit:"]);
}

#[test]
fn a_fields_alias_is_checked_beside_a_flattened_map_and_in_a_string() {
    #[derive(Deserialize, JsonSchema)]
    struct Open {
        #[serde(flatten)]
        listing: Listing,
        title: String,
        #[serde(flatten)]
        rest: std::collections::BTreeMap<String, serde_json::Value>,
    }
    bare! {
        fn open(all: Open) -> String {
            format!("{} {} {}", all.listing.folder, all.title, all.rest.len())
        }
    }
    assert_eq!(ok(tools![open], json!({ "all": { "dir": "a", "title": "b", "more": 1 } })), "a b 1");
    let too_many = json!({ "folder": "a", "max": 99, "title": "b" });
    for all in [too_many.to_string().into(), too_many] {
        assert_has(problems(tools![open], json!({ "all": all })), &["all.limit:"]);
    }
}

#[test]
fn the_approval_hook_sees_the_key() {
    let judge = |_, input: serde_json::Value| async move { Decision::Deny(input["folder"].to_string()) };
    let toolbox = builder(tools![flat].map(toolwright::Tool::approval)).approval(judge).build().unwrap();
    assert_has(call_in(&toolbox, json!({ "dir": "/etc", "deep": true })).text(), &["/etc"]);
}

#[test]
fn an_alias_may_not_be_a_flattened_key() {
    bare! {
        fn clash(#[arg(alias = "name")] _title: &str, #[arg(flatten)] _listing: Listing) {}
    }
    assert_has(Toolbox::new(tools![clash]).unwrap_err(), &["`clash`", "title", "its alias `name` is already a key"]);
}
