//! One bad block, line or listing costs only itself.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{ToolResult, Toolbox};
use toolwright_mcp::{Remote, RemoteConfig};

use crate::common::*;
use crate::remote::{FAULTY, run};

async fn start() -> (Remote, Toolbox) {
    let mut command = Command::new(FAULTY);
    command.arg("raw");
    let remote = Remote::connect(RemoteConfig::command(command).call_timeout(Duration::from_secs(30))).await.unwrap();
    let toolbox = toolbox(remote.tools().await.unwrap());
    (remote, toolbox)
}

fn answer(result: impl std::fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#)
}

async fn printing(toolbox: &Toolbox, line: &str) -> ToolResult {
    toolbox.call("print", &json!({ "line": line })).await
}

#[tokio::test]
async fn all_that_is_usable_in_a_result_reaches_the_model() {
    let (_, toolbox) = start().await;
    let odd = json!({ "type": "text", "text": "Door 4", "annotations": { "audience": ["operator"] } });
    let cases: [(Value, &[&str]); 9] = [
        (
            json!({ "content": [odd, { "type": "image", "mimeType": "image/png", "data": "PGh0bWw+" }] }),
            &["Door 4", "left out"],
        ),
        (json!({ "temperature": 21 }), &["21"]),
        (json!({ "content": [odd], "_meta": 7, "isError": null }), &["Door 4"]),
        (json!({ "content": [{ "type": "video", "data": "AAAA" }, null, odd] }), &["\"video\" is left out", "Door 4"]),
        (
            json!({ "content": [{ "text": "No type" }, { "type": "text", "text": 7 }, "Bare"] }),
            &["No type", "7", "Bare"],
        ),
        (json!({ "content": "Lone", "tools": [] }), &["Lone"]),
        (
            json!({ "content": [{ "type": "resource_link", "uri": "a:b" }, { "type": "json", "json": [1] }] }),
            &["a:b", "[1]"],
        ),
        (json!({ "content": [text("2 tickets")], "structuredContent": { "ids": ["T-81"] } }), &["2 tickets", "T-81"]),
        (json!({ "toolResult": { "n": 1 } }), &[r#"{"n":1}"#]),
    ];
    for (result, parts) in cases {
        let returned = printing(&toolbox, &answer(&result)).await;
        assert!(!returned.is_error(), "{result}: {}", returned.text());
        assert_has(returned.text(), parts);
    }
    for (texts, data) in [
        (vec!["{\n \"n\": 1, \"m\": 2 }"], json!({ "m": 2, "n": 1 })),
        (vec!["a", "b"], json!({ "result": ["a", "b"] })),
    ] {
        let result =
            json!({ "content": texts.iter().map(|one| text(one)).collect::<Value>(), "structuredContent": data });
        assert_eq!(printing(&toolbox, &answer(result)).await.text(), texts.join("\n"));
    }
}

#[tokio::test]
async fn a_line_that_is_not_quite_json_costs_no_timeout_and_no_restart() {
    let (_, toolbox) = start().await;
    let pid = run(&toolbox, "pid").await;
    let deep = format!(r#"{{"result":{}{},"jsonrpc":"2.0","id":ID}}"#, "[".repeat(500), "]".repeat(500));
    for (line, expected) in [
        (
            answer(r#"{"content":[{"type":"text","text":"\\u0041 \" NaN \ud83d\ude00\ud83d"}]}"#),
            "\\u0041 \" NaN 😀\u{fffd}",
        ),
        (answer(r#"{"structuredContent":[NaN,-Infinity,1]}"#), "[null,null,1]"),
        (format!("Loading... {}", answer(r#"{"content":"Glued"}"#)), "Glued"),
        (r#"{"id":ID,"error":"Out of paper"}"#.to_owned(), "an error: Out of paper"),
        (answer(r#"{"content":[{"type":"#), "it is not JSON"),
        (format!(r#"{{"level":"info"}}{} done"#, answer(r#"{"content":"Glued"}"#)), "Glued"),
        (format!("Upstream said {}\n{}", answer(r#"{"content":"Quoted"}"#), answer(r#"{"content":"Own"}"#)), "Own"),
        (format!("{}\n{}", r#"{"level":"error","id":ID,"error":"miss"}"#, answer(r#"{"content":"Own"}"#)), "Own"),
        (r#"{"jsonrpc":"2.0","id":ID}"#.to_owned(), "no result"),
        (deep, "it is not JSON"),
        (answer(r#"{"content":"HUGE"}"#), "limit of 16 MiB"),
        (r#"{"result":{"content":"HUGE","id":99},"jsonrpc":"2.0","id":ID}"#.to_owned(), "limit of 16 MiB"),
    ] {
        assert_has(printing(&toolbox, &line).await.text(), &[expected]);
    }
    assert_eq!(run(&toolbox, "pid").await, pid);
}

#[tokio::test]
async fn a_bad_listing_ends_no_session() {
    let (remote, toolbox) = start().await;
    let pid = run(&toolbox, "pid").await;
    let list_as = async |line: &str| {
        toolbox.call("list_as", &json!({ "line": line })).await;
        remote.tools().await
    };
    let refused = list_as(r#"{"jsonrpc":"2.0","id":ID,"error":{"code":-32603,"message":"Not now"}}"#).await;
    assert_has(refused.unwrap_err(), &["Not now"]);
    let halved = list_as(&answer(r#"{"tools":[{"name":"a","description":"\ud83d"},{"name":"b"}]}"#)).await;
    assert_eq!(halved.unwrap().into_iter().count(), 1);
    assert_has(&remote.left_out()[0], &["\"a\" is left out", "half of a character"]);
    assert_eq!(run(&toolbox, "pid").await, pid);
}

#[cfg(unix)]
#[tokio::test]
async fn a_death_is_noticed_while_another_process_holds_the_pipes() {
    let (_, toolbox) = start().await;
    assert_has(run(&toolbox, "die_forked").await, &["connection was lost"]);
    assert!(run(&toolbox, "pid").await.parse::<u32>().is_ok());
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_can_clean_up_before_it_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("sh");
    let script = r#"trap 'sleep 0.2; touch cleaned; exit' TERM; "$0"; while :; do sleep 0.1; done"#;
    command.args(["-c", script, FAULTY]).current_dir(&folder).stderr(std::process::Stdio::null());
    drop(Remote::spawn(command).await.unwrap());
    for _ in 0..600 {
        if folder.path().join("cleaned").exists() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it was given no time");
}
