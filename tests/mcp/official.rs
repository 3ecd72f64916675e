//! Other people's servers. `.ci/mcp` installs them in the folder that `TOOLWRIGHT_MCP_SERVERS` names.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use toolwright::{Failure, Toolbox};
use toolwright_mcp::{Remote, RemoteConfig};

use crate::common::*;
use crate::remote::run;

fn installed(program: &str) -> Command {
    let folder = std::env::var("TOOLWRIGHT_MCP_SERVERS").expect("set TOOLWRIGHT_MCP_SERVERS");
    let mut command = Command::new(format!("{folder}/{program}"));
    command.stderr(Stdio::null());
    command
}

fn python_server() -> Command {
    let mut command = installed("bin/python");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/python_server.py"));
    command
}

async fn all_tools(remote: &Remote) -> Toolbox {
    let toolbox = toolbox(remote.tools().await.unwrap());
    assert!(remote.left_out().is_empty());
    toolbox.definitions().iter().for_each(assert_api_accepts);
    toolbox
}

async fn check_python(remote: Remote) {
    let toolbox = all_tools(&remote).await;
    let order = json!({ "items": [{ "price": "2", "parts": { "price": 3 } }], "discount": null });
    assert_eq!(toolbox.call("order_total", &order).await.text(), "5");
    assert_eq!(toolbox.call("order_total", &json!({ "items": [{}] })).await.failure(), Some(Failure::InvalidInput));
    assert_eq!(toolbox.call("fail", &json!({})).await.failure(), Some(Failure::Error));
    tokio::select! {
        _ = run(&toolbox, "wait") => panic!("it ended"),
        () = async { while run(&toolbox, "log").await != "waiting" {} } => {}
    }
    let is_cancelled = async { while run(&toolbox, "log").await != "waiting cancelled" {} };
    tokio::time::timeout(Duration::from_secs(30), is_cancelled).await.unwrap();
    run(&toolbox, "grow").await;
    tokio::time::timeout(Duration::from_secs(30), remote.tools_changed()).await.unwrap();
    assert!(all_tools(&remote).await.tools().any(|tool| tool.name() == "grown"));
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn the_python_sdk_as_a_child() {
    check_python(Remote::spawn(python_server()).await.unwrap()).await;
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn the_python_sdk_over_http() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = tokio::process::Command::from(python_server());
    let mut server = command.arg(address.port().to_string()).stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    while std::net::TcpStream::connect(address).is_err() {
        assert!(server.try_wait().unwrap().is_none());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    check_python(Remote::connect(RemoteConfig::http(format!("http://{address}/mcp"))).await.unwrap()).await;
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn the_reference_servers() {
    let everything =
        all_tools(&Remote::spawn(installed("node_modules/.bin/mcp-server-everything")).await.unwrap()).await;
    assert_has(everything.call("get-sum", &json!({ "a": "2", "b": 3 })).await.text(), &["is 5"]);
    assert!(everything.call("get-tiny-image", &json!({})).await.content().iter().any(|block| block["type"] == "image"));
    assert_has(run(&everything, "get-resource-links").await, &["[A link to "]);
    assert_has(run(&everything, "get-resource-reference").await, &["[The resource "]);

    let folder = tempfile::tempdir().unwrap();
    let mut command = installed("node_modules/.bin/mcp-server-filesystem");
    command.arg(folder.path());
    let files = all_tools(&Remote::spawn(command).await.unwrap()).await;
    let path = folder.path().join("note.txt");
    assert!(files.call("read_text_file", &json!({ "path": path })).await.is_error());
    files.call("write_file", &json!({ "path": path, "content": "Hello." })).await;
    assert_eq!(files.call("read_text_file", &json!({ "path": path })).await.text(), "Hello.");

    let mut command = installed("node_modules/.bin/mcp-server-memory");
    command.env("MEMORY_FILE_PATH", folder.path().join("memory.jsonl"));
    let memory = all_tools(&Remote::spawn(command).await.unwrap()).await;
    let entity = json!({ "name": "Rome", "entityType": "city", "observations": "old" });
    memory.call("create_entities", &json!({ "entities": entity })).await;
    assert_has(run(&memory, "read_graph").await, &["Rome"]);
}
