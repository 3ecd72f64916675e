//! Our side of MCP's conformance suite: a server with the tools that it asks for or, given a URL, a client.

#[path = "../common/mod.rs"]
mod common;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{BoxError, Call, Document, Image, Output, Toolbox, tool};
use toolwright_mcp::rmcp::ErrorData;
use toolwright_mcp::rmcp::model::{ContentBlock, ResourceContents};
use toolwright_mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use toolwright_mcp::rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use toolwright_mcp::{McpRequest, Remote, RemoteConfig, Server};

static SERVER: OnceLock<Server> = OnceLock::new();
const PAUSE: Duration = Duration::from_millis(50);

/// The suite wants a description on each tool.
macro_rules! fixtures {
    ($(fn $name:ident $arguments:tt $(-> $returned:ty)? $body:block)*) => {$(
        #[tool(description = "A fixture.", allow(short_description, undocumented_arguments))]
        async fn $name $arguments $(-> $returned)? $body
    )*};
}

fixtures! {
    fn test_simple_text() -> &'static str { "Some text." }
    fn test_image_content() -> Image { Image::bytes(common::GIF) }
    fn test_audio_content(#[context] mcp: &McpRequest) { mcp.attach(ContentBlock::audio("UklGRg==", "audio/wav")) }
    fn test_embedded_resource(#[context] mcp: &McpRequest) {
        mcp.attach(ContentBlock::resource(ResourceContents::text("Terms", "test://terms").with_mime_type("text/plain")));
    }
    fn test_multiple_content_types() -> Output {
        Output::from("Both:").and(Image::bytes(common::GIF)).and(Document::text("Terms"))
    }
    fn test_error_handling() -> Result<(), &'static str> { Err("on purpose") }
    fn test_tool_with_progress(#[context] call: &Call) -> &'static str {
        for done in [0, 50, 100] {
            call.progress(done, Some(100), "");
            tokio::time::sleep(PAUSE).await;
        }
        "Done."
    }
    fn test_tool_with_logging(#[context] mcp: &McpRequest) -> &'static str {
        for step in ["Started", "Working", "Finished"] {
            mcp.log(step).await;
            tokio::time::sleep(PAUSE).await;
        }
        "Done."
    }
    fn test_logging_tool(#[context] mcp: &McpRequest) -> &'static str { test_tool_with_logging(mcp).await }
    fn test_sampling(prompt: &str, #[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        let message = json!({ "role": "user", "content": { "type": "text", "text": prompt } });
        ask(mcp, "sampling/createMessage", json!({ "messages": [message], "maxTokens": 100 })).await
    }
    fn test_elicitation(message: &str, #[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        let properties = json!({ "username": { "type": "string" }, "email": { "type": "string" } });
        let schema = json!({ "type": "object", "properties": properties, "required": ["username", "email"] });
        ask(mcp, "elicitation/create", json!({ "message": message, "requestedSchema": schema })).await
    }
    fn test_streaming_elicitation() -> &'static str { "Nothing to ask." }
    fn test_missing_capability() -> Result<(), BoxError> {
        Err(ErrorData::missing_required_client_capability(serde_json::from_value(json!({ "sampling": {} }))?))?
    }
    fn test_trigger_tool_change() -> Result<(), BoxError> {
        SERVER.get().ok_or("no server")?.set_toolbox(Toolbox::registered()?);
        Ok(())
    }
}

async fn ask(mcp: &McpRequest, method: &str, params: Value) -> Result<Value, BoxError> {
    let request = serde_json::from_value(json!({ "method": method, "params": params }))?;
    Ok(json!(mcp.context().peer.send_request(request).await?))
}

async fn serve() -> Result<(), BoxError> {
    let toolbox = Toolbox::registered()?;
    let server = SERVER.get_or_init(|| Server::new(toolbox));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let config = StreamableHttpServerConfig::default().with_allowed_origins([&origin]);
    let service = StreamableHttpService::new(|| Ok(server.clone()), Arc::new(LocalSessionManager::default()), config);
    println!("{origin}/mcp");
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}

/// Makes the calls that the scenario lists, or else one of each tool.
async fn call_tools(url: &str) -> Result<(), BoxError> {
    let remote = Remote::connect(RemoteConfig::http(url)).await?;
    let toolbox = Toolbox::new(remote.tools().await?)?;
    let context: Value = serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;
    let mut calls: Vec<Value> = context["toolCalls"].as_array().cloned().unwrap_or_default();
    if calls.is_empty() {
        for tool in toolbox.tools() {
            let schema = tool.input_schema();
            let keys = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let sample = |key: &str| if schema["properties"][key]["type"] == "string" { json!("a") } else { json!(2) };
            calls.push(
                json!({ "name": tool.name(), "arguments": keys.map(|key| (key, sample(key))).collect::<Value>() }),
            );
        }
    }
    for call in calls {
        eprintln!("{}", toolbox.call(call["name"].as_str().unwrap_or_default(), &call["arguments"]).await.text());
    }
    remote.close().await;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    match std::env::args().nth(1) {
        Some(url) => call_tools(&url).await,
        None => serve().await,
    }
}
