//! Our server, as our own client sees it.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Notify;
use toolwright::{Tool, Toolbox, tools};
use toolwright_mcp::rmcp::service::{NotificationContext, RunningService};
use toolwright_mcp::rmcp::{ClientHandler, RoleClient, ServiceExt, model::CallToolRequestParams};
use toolwright_mcp::{Remote, RemoteConfig, Server};

use crate::common::*;
use crate::mock::within_a_while;

/// It opens with `initialize`, as older clients do.
struct OldClient(Arc<Notify>);

impl ClientHandler for OldClient {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

async fn connect(server: &Server) -> RunningService<RoleClient, OldClient> {
    let ((ours, theirs), server) = (tokio::io::duplex(4096), server.clone());
    tokio::spawn(async move { server.serve(theirs).await.unwrap().waiting().await });
    OldClient(Arc::default()).serve(ours).await.unwrap()
}

async fn text_of(client: &RunningService<RoleClient, OldClient>, name: &'static str) -> String {
    let result = within_a_while(client.call_tool(CallToolRequestParams::new(name))).await;
    json!(result.unwrap())["content"][0]["text"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn old_and_new_clients_hear_of_new_tools() {
    let server = Server::new(toolbox(returning("old", "Old.")));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = RemoteConfig::http(format!("http://{}/mcp", listener.local_addr().unwrap()));
    crate::http::serve_with(server.clone(), listener);
    let remote = Remote::connect(config.header("authorization", "Bearer right-token")).await.unwrap();
    assert_eq!(remote.tools().await.unwrap().into_iter().count(), 1);
    let client = connect(&server).await;
    assert_eq!(text_of(&client, "old").await, "Old.");

    server.set_toolbox(toolbox(returning("new", "New.")));
    within_a_while(client.service().0.notified()).await;
    within_a_while(remote.tools_changed()).await;
    assert_eq!(text_of(&client, "new").await, "New.");
    assert_eq!(toolbox(remote.tools().await.unwrap()).definitions()[0]["name"], "new");
}

#[tokio::test]
async fn a_calls_id_does_not_repeat_between_connections() {
    let id = Tool::new("id", "", json!({ "type": "object" }), |_, call| async move { Ok(call.id().to_owned()) });
    let server = Server::new(toolbox(id.allow_short_description()));
    assert_ne!(text_of(&connect(&server).await, "id").await, text_of(&connect(&server).await, "id").await);
}

#[tokio::test]
async fn a_sequential_call_that_awaits_approval_holds_up_no_other() {
    let asked = Arc::new(Notify::new());
    let for_hook = asked.clone();
    let toolbox = builder([returning("pay", "Paid.").sequential().approval(), returning("read", "Read.")]).approval(
        move |_, _| {
            for_hook.notify_one();
            std::future::pending()
        },
    );
    let server = Server::new(toolbox.build().unwrap());
    let payer = connect(&server).await;
    tokio::spawn(async move { text_of(&payer, "pay").await });
    asked.notified().await;
    assert_eq!(text_of(&connect(&server).await, "read").await, "Read.");
}

#[test]
fn an_output_schema_needs_a_type_with_a_structure() {
    crate::bare! {
        #[tool(output_schema)] fn words() -> String { String::new() }
        #[tool(output_schema)] fn nothing() {}
    }
    assert_has(
        Toolbox::new(tools![words, nothing]).unwrap_err(),
        &["tool `words`", "tool `nothing`", "`output_schema`"],
    );
}

#[tokio::test]
async fn a_schema_of_mcps_own_dialect_is_listed_as_it_was_given() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": { "$top": { "type": "integer" } },
        "anyOf": [{ "required": ["$top"] }, { "required": ["all"] }],
    });
    let echo = Tool::foreign("echo", "", schema.clone(), |input, _| async move { Ok(input.to_string()) });
    let client = connect(&Server::new(toolbox(echo))).await;
    assert_eq!(json!(client.list_all_tools().await.unwrap()[0].input_schema), schema);
    let request = serde_json::from_value(json!({ "name": "echo", "arguments": { "$top": 3 } })).unwrap();
    assert_eq!(json!(client.call_tool(request).await.unwrap())["content"][0]["text"], r#"{"$top":3}"#);
}
