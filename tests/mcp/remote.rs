use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Decision, Failure, Tool, ToolResult, Toolbox};
use toolwright_mcp::{Remote, RemoteConfig};

use crate::common::*;

pub const FAULTY: &str = env!("CARGO_BIN_EXE_faulty_mcp_server");

async fn start() -> (Remote, Toolbox) {
    let remote = Remote::spawn(Command::new(FAULTY)).await.unwrap();
    let toolbox = toolbox(remote.tools().await.unwrap());
    (remote, toolbox)
}

pub async fn run(toolbox: &Toolbox, name: &str) -> String {
    toolbox.call(name, &json!({})).await.text().to_owned()
}

/// Drops the call once it has had time to be sent.
async fn abandon(toolbox: &Toolbox, name: &str) {
    tokio::time::timeout(Duration::from_millis(300), run(toolbox, name)).await.unwrap_err();
}

/// A zombie has ended.
#[cfg(target_os = "linux")]
fn wait_for_end(pid: &str) {
    for _ in 0..3000 {
        if !std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z ")) {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("process {pid} still runs");
}

#[tokio::test]
async fn every_page_is_listed_and_a_tool_that_cannot_be_used_is_left_out() {
    let (remote, toolbox) = start().await;
    assert_eq!(toolbox.tools().count(), 14);
    toolbox.definitions().iter().for_each(assert_api_accepts);
    assert_eq!(toolbox.call("odd_name", &json!({ "_top": "3" })).await.text(), r#"{"$top":3}"#);
    let left_out = remote.left_out();
    assert_has(&left_out[0], &["\"faulty_mcp_server\"", "\"text_only\" is left out", "allows none"]);
    assert_has(format!("{left_out:?}"), &["the same name", "no name"]);
}

#[tokio::test]
async fn its_tools_are_ordinary_and_its_hints_waive_nothing() {
    let (remote, _) = start().await;
    let tools = remote.tools().await.unwrap().filter(|tool| ["pid", "return"].contains(&tool.name()));
    let tools = tools.map(|tool| if tool.name() == "pid" { Tool::approval(tool) } else { tool }).prefix("x_");
    let toolbox =
        builder(tools).max_result_bytes(100).approval(|_, _| async { Decision::Deny("No.".into()) }).build().unwrap();
    assert_eq!(toolbox.call("x_pid", &json!({})).await.failure(), Some(Failure::Denied));
    let long = toolbox.call("x_return", &json!({ "content": [text(&"x".repeat(1000))] })).await;
    assert_has(long.text(), &["xxx\n[Cut: "]);
    assert!(toolbox.tools().all(|tool| !tool.is_read_only()));
}

#[tokio::test]
async fn every_kind_of_content_is_mapped() {
    let (_, toolbox) = start().await;
    let returned = async |result: Value| -> ToolResult { toolbox.call("return", &result).await };
    let image = json!({ "type": "image", "mimeType": "image/gif", "data": "GIF" });
    let blob = |kind: &str, data: &str| json!({ "type": "resource", "resource": { "uri": "a:b", "mimeType": kind, "blob": data } });
    let result = returned(json!({ "content": [
        image,
        blob("application/pdf", "JVBERi0xLjQ"),
        blob("text/csv", "YSxi"),
        blob("application/zip", "UEs="),
        { "type": "resource", "resource": { "uri": "a:c", "text": "inside" } },
        { "type": "resource_link", "uri": "https://example.com/r", "name": "Report" },
        { "type": "audio", "mimeType": "audio/wav", "data": "UklGRg==" },
        { "type": "image", "mimeType": "image/png", "data": "!" },
    ] }))
    .await;
    assert_eq!([&result.content()[0]["type"], &result.content()[1]["type"]], ["image", "document"]);
    let notes = [
        "a:b]\na,b",
        "(application/zip) is left out",
        "a:c]\ninside",
        "Report: https://example.com/r",
        "Audio",
        "not base64",
    ];
    assert_has(result.text(), &notes);

    assert_eq!(returned(json!({ "content": [], "structuredContent": { "n": 1 } })).await.text(), r#"{"n":1}"#);
    assert_eq!(returned(json!({ "content": [text("1")], "structuredContent": { "n": 1 } })).await.text(), "1");
    assert!(!returned(json!({ "content": [] })).await.is_error());
    let failed = returned(json!({ "content": [text("No such file."), image], "isError": true })).await;
    assert_eq!(failed.failure(), Some(Failure::Error));
    assert_has(failed.text(), &["No such file.\n[An image"]);
    assert_has(run(&toolbox, "refuse").await, &["it answered with an error: not here"]);
}

#[tokio::test]
async fn a_change_of_tools_is_followed_under_both_handshakes() {
    for era in ["old", "new"] {
        let mut command = Command::new(FAULTY);
        command.arg(era);
        let remote = Remote::spawn(command).await.unwrap();
        let before = toolbox(remote.tools().await.unwrap());
        drop_when_stuck(remote.tools_changed());
        run(&before, "grow").await;
        remote.tools_changed().await;
        assert_eq!(toolbox(remote.tools().await.unwrap()).tools().count(), before.tools().count() + 1);
        drop_when_stuck(remote.tools_changed());
    }
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_and_a_server_that_answers_is_kept() {
    let (_, toolbox) = start().await;
    let pid = run(&toolbox, "pid").await;
    abandon(&toolbox, "ignore").await;
    while run(&toolbox, "cancelled").await == "0" {}
    assert_eq!([run(&toolbox, "noisy").await, run(&toolbox, "pid").await], ["heard".to_owned(), pid]);
}

#[tokio::test]
async fn a_server_that_dies_hangs_or_prints_rubbish_is_started_again() {
    let config = RemoteConfig::command(Command::new(FAULTY)).call_timeout(Duration::from_secs(2));
    let remote = Remote::connect(config).await.unwrap();
    let toolbox = toolbox(remote.tools().await.unwrap());
    for (fault, reason) in [("die", "connection was lost"), ("hang", "no answer in 2s"), ("rubbish", "no answer in 2s")]
    {
        let pid = run(&toolbox, "pid").await;
        assert_has(run(&toolbox, fault).await, &[reason, "effect is unknown"]);
        let pids = tokio::join!(run(&toolbox, "pid"), run(&toolbox, "pid"));
        assert!(pids.0 == pids.1 && pids.0 != pid && pids.0.parse::<u32>().is_ok(), "{pids:?}");
        remote.tools_changed().await;
        #[cfg(target_os = "linux")]
        wait_for_end(&pid);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_process_outlives_the_remote_and_its_tools() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (remote, toolbox) = runtime.block_on(start());
    drop(remote);
    // The toolbox needs no tokio of its own.
    let pids = ["pid", "fork"].map(|name| pollster::block_on(run(&toolbox, name)));
    runtime.block_on(abandon(&toolbox, "hang"));
    assert!(pids.iter().all(|pid| std::fs::exists(format!("/proc/{pid}")).unwrap()));
    drop(toolbox);
    pids.iter().for_each(|pid| wait_for_end(pid));
}

#[tokio::test]
async fn a_closed_server_stays_closed() {
    let (remote, toolbox) = start().await;
    remote.close().await;
    assert_has(run(&toolbox, "pid").await, &["did not run", "closed it"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_that_does_not_start_says_why() {
    let failure = async |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments);
        Remote::connect(RemoteConfig::command(command).start_timeout(Duration::from_secs(2))).await.unwrap_err()
    };
    assert_has(failure("no-such-program", &[]).await, &["\"no-such-program\" could not be started"]);
    assert_has(failure("false", &[]).await, &["ended before it answered (exit status: 1)"]);
    assert_has(failure("sleep", &["600"]).await, &["did not answer in 2s", "`start_timeout`"]);
}
