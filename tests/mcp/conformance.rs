//! Our side of MCP's conformance suite: a server with the tools that it asks for or, given a URL, a client.

#[path = "../common/mod.rs"]
mod common;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{BoxError, Call, Document, Image, Output, Tool, Toolbox, tool};
use toolwright_mcp::rmcp::ErrorData;
use toolwright_mcp::rmcp::model::{ContentBlock, ResourceContents};
use toolwright_mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use toolwright_mcp::rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use toolwright_mcp::{McpRequest, OAuth, Remote, RemoteConfig, Server};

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
        ask(mcp, "sample", "sampling/createMessage", json!({ "messages": [message], "maxTokens": 100 })).await
    }
    fn test_elicitation(message: &str, #[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        let properties = json!({ "username": { "type": "string" }, "email": { "type": "string" } });
        let schema = json!({ "type": "object", "properties": properties, "required": ["username", "email"] });
        Ok(json!(mcp.elicit("user", message, schema).await?))
    }
    fn test_elicitation_sep1034_defaults(#[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        let field = |kind: &str, default: Value| json!({ "type": kind, "default": default });
        form(mcp, "defaults", json!({
            "name": field("string", json!("John Doe")),
            "age": field("integer", json!(30)),
            "score": field("number", json!(95.5)),
            "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
            "verified": field("boolean", json!(true)),
        })).await
    }
    fn test_elicitation_sep1330_enums(#[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        let (plain, titled) = (json!({ "type": "string", "enum": ["option1", "option2"] }), json!([{ "const": "value1", "title": "One" }]));
        form(mcp, "enums", json!({
            "untitledSingle": plain,
            "titledSingle": { "type": "string", "oneOf": titled },
            "legacyEnum": { "type": "string", "enum": ["opt1"], "enumNames": ["One"] },
            "untitledMulti": { "type": "array", "items": plain },
            "titledMulti": { "type": "array", "items": { "anyOf": titled } },
        })).await
    }
    fn test_input_required_result_elicitation(#[context] mcp: &McpRequest) -> Result<String, BoxError> {
        Ok(format!("Hello, {}!", word(mcp, "user_name", "name").await?))
    }
    fn test_input_required_result_sampling(#[context] mcp: &McpRequest) -> Result<Value, BoxError> { sample(mcp, "capital_question").await }
    fn test_input_required_result_list_roots(#[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        ask(mcp, "client_roots", "roots/list", json!({})).await
    }
    fn test_input_required_result_request_state(#[context] mcp: &McpRequest) -> Result<String, BoxError> {
        Ok(format!("state-ok: {}", form(mcp, "confirm", json!({ "ok": { "type": "boolean" } })).await?))
    }
    fn test_input_required_result_tampered_state(#[context] mcp: &McpRequest) -> Result<String, BoxError> {
        test_input_required_result_request_state(mcp).await
    }
    fn test_input_required_result_multiple_inputs(#[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        let roots = test_input_required_result_list_roots(mcp);
        Ok(json!(tokio::try_join!(word(mcp, "user_name", "name"), sample(mcp, "greeting"), roots)?))
    }
    fn test_input_required_result_multi_round(#[context] mcp: &McpRequest) -> Result<Value, BoxError> {
        Ok(json!([word(mcp, "step1", "name").await?, word(mcp, "step2", "color").await?]))
    }
    fn test_input_required_result_capabilities(#[context] mcp: &McpRequest) -> Value {
        let (name, greeting) = tokio::join!(word(mcp, "user_name", "name"), sample(mcp, "greeting"));
        json!([name.ok(), greeting.ok()])
    }
    fn test_streaming_elicitation() -> &'static str { "Nothing to ask." }
    fn test_missing_capability() -> Result<(), BoxError> {
        Err(ErrorData::missing_required_client_capability(serde_json::from_value(json!({ "sampling": {} }))?))?
    }
    fn test_trigger_tool_change() -> Result<(), BoxError> {
        SERVER.get().ok_or("no server")?.set_toolbox(toolbox()?);
        Ok(())
    }
}

async fn ask(mcp: &McpRequest, key: &str, method: &str, params: Value) -> Result<Value, BoxError> {
    mcp.ask(key, serde_json::from_value(json!({ "method": method, "params": params }))?).await
}

async fn sample(mcp: &McpRequest, key: &str) -> Result<Value, BoxError> {
    let message = json!({ "role": "user", "content": { "type": "text", "text": "Say something." } });
    ask(mcp, key, "sampling/createMessage", json!({ "messages": [message], "maxTokens": 100 })).await
}

async fn form(mcp: &McpRequest, key: &str, properties: Value) -> Result<Value, BoxError> {
    Ok(json!(mcp.elicit(key, "Fill this in.", json!({ "type": "object", "properties": properties })).await?))
}

async fn word(mcp: &McpRequest, key: &str, field: &str) -> Result<String, BoxError> {
    Ok(form(mcp, key, json!({ field: { "type": "string" } })).await?[field].as_str().unwrap_or_default().to_owned())
}

fn toolbox() -> Result<Toolbox, BoxError> {
    let taking = |name: &str, schema: Value| Tool::foreign(name, "A fixture.", schema, |_, _| async { Ok("Done.") });
    let region =
        json!({ "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } });
    let text = json!({ "type": "string" });
    let rich = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": { "address": { "$anchor": "addressDef", "type": "object", "properties": { "street": text, "city": text } } },
        "properties": { "name": text, "address": { "$ref": "#/$defs/address" }, "contactMethod": text, "phone": text, "email": text },
        "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
        "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    });
    let own = [taking("test_custom_header", region), taking("json_schema_2020_12_tool", rich)];
    Ok(Toolbox::builder().tools(toolwright::registered()).tools(own).build()?)
}

async fn serve() -> Result<(), BoxError> {
    let toolbox = toolbox()?;
    let server = SERVER.get_or_init(|| Server::new(toolbox));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let config = StreamableHttpServerConfig::default().with_allowed_origins([&origin]);
    let service = StreamableHttpService::new(|| Ok(server.clone()), Arc::new(LocalSessionManager::default()), config);
    println!("{origin}/mcp");
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}

/// The suite's sign-in page redirects at once.
fn oauth(context: &Value) -> OAuth {
    let oauth = OAuth::new("http://127.0.0.1:9/callback", |page| async move {
        let browser = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(browser.get(page).send().await?.headers().get("location").ok_or("no redirect")?.to_str()?.to_owned())
    });
    match (context["client_id"].as_str(), context["client_secret"].as_str()) {
        (Some(id), Some(secret)) => oauth.client_id(id).client_secret(secret),
        _ => oauth.client_metadata_url("https://conformance-test.local/client-metadata.json"),
    }
}

/// Makes the calls that the scenario lists, or else one of each tool.
async fn call_tools(url: &str) -> Result<(), BoxError> {
    let context: Value = serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;
    let config = RemoteConfig::http(url).oauth(oauth(&context)).on_input(|_| async { Some(json!({})) });
    let remote = Remote::connect(config).await?;
    let toolbox = Toolbox::new(remote.tools().await?)?;
    let mut calls: Vec<Value> = context["toolCalls"].as_array().cloned().unwrap_or_default();
    if let Some(rich) = toolbox.tools().find(|tool| tool.name() == "json_schema_2020_12_tool") {
        calls.push(json!({ "name": "json_schema_echo", "arguments": { "schema": rich.original_schema() } }));
    }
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
