//! What `tracing-opentelemetry` exports. It needs a process of its own, for the global subscriber.

mod common;

use std::sync::LazyLock;

use opentelemetry::Value;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use serde_json::json;
use toolwright::{Conversation, MemoryStore, Profile, Runner, ScriptedTransport, Store};
use tracing_subscriber::layer::SubscriberExt;

use crate::common::*;

static EXPORTED: LazyLock<InMemorySpanExporter> = LazyLock::new(|| {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("tests"));
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).unwrap();
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    exporter
});

fn span(name: &str) -> SpanData {
    EXPORTED.get_finished_spans().unwrap().into_iter().find(|span| span.name == name).expect(name)
}

fn field(span: &SpanData, key: &str) -> Value {
    span.attributes.iter().rfind(|pair| pair.key.as_str() == key).expect(key).value.clone()
}

#[tokio::test]
async fn counts_are_integers_and_a_run_names_its_agent_and_chat() {
    LazyLock::force(&EXPORTED);
    let inner = Runner::new(ScriptedTransport::new().text("Found."), toolbox(returning("a", "A")), "claude-haiku-4-5");
    let research = inner.into_tool("research", "Research a question. Use it for long searches. It changes nothing.");
    let mut first = reply("tool_use", [tool_use("id_1", "research", json!({ "task": "Look." }))]);
    first["usage"] = json!({ "input_tokens": 5, "cache_creation_input_tokens": 100, "output_tokens": 7 });
    let toolbox = builder(research).trace_payloads(true).build().unwrap();
    let runner = Runner::new(ScriptedTransport::new().reply(first).text("Done."), toolbox, "claude-opus-5-6");
    let mut chat = MemoryStore::new().open("chat-7").await.unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    runner.name("desk").run_stored(&mut chat).await.unwrap();

    let request = span("chat claude-opus-5-6");
    for (key, count) in [("input_tokens", 105), ("output_tokens", 7), ("cache_write.input_tokens", 100)] {
        assert_eq!(field(&request, &format!("gen_ai.usage.{key}")), Value::I64(count));
    }
    assert!(matches!(field(&request, "gen_ai.request.max_tokens"), Value::I64(_)));
    for agent in ["desk", "research"] {
        let run = span(&format!("invoke_agent {agent}"));
        assert_eq!(field(&run, "gen_ai.agent.name"), agent.into());
        assert_eq!(field(&run, "gen_ai.conversation.id"), "chat-7".into());
        assert!(matches!(field(&run, "gen_ai.usage.output_tokens"), Value::I64(_)));
    }
    let call = span("execute_tool research");
    assert_eq!(field(&call, "gen_ai.tool.call.arguments"), r#"{"task":"Look."}"#.into());
    assert_eq!([field(&call, "gen_ai.tool.call.result"), field(&call, "output")], ["Found.".into(), "Found.".into()]);
    assert_eq!(span("invoke_agent research").parent_span_id, call.span_context.span_id());
}

#[tokio::test]
async fn the_provider_is_the_true_one() {
    LazyLock::force(&EXPORTED);
    for (model, provider) in [("claude-sonnet-5-6", "anthropic"), ("qwen3", "unknown"), ("llama", "ollama")] {
        let runner = Runner::new(ScriptedTransport::new().text("Hi."), toolbox(returning("a", "A")), model);
        let runner = runner.profile("llama", Profile::for_model("llama").with_provider("ollama"));
        let mut conversation = Conversation::new();
        conversation.push_user("Go.").unwrap();
        runner.run(&mut conversation).await.unwrap();
        assert_eq!(field(&span(&format!("chat {model}")), "gen_ai.provider.name"), provider.into());
    }
}

#[tokio::test]
async fn a_trace_goes_on_over_mcp() {
    use toolwright_mcp::rmcp::transport::streamable_http_server::StreamableHttpService;
    use toolwright_mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
    use toolwright_mcp::{Remote, RemoteConfig, Server};

    LazyLock::force(&EXPORTED);
    let server = Server::new(toolbox(returning("greet", "Hello.")));
    let sessions = std::sync::Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, Default::default());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = RemoteConfig::http(format!("http://{}/mcp", listener.local_addr().unwrap()));
    tokio::spawn(async { axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await });

    let remote = Remote::connect(config.token(|| async { Ok("secret-token".into()) })).await.unwrap();
    let toolbox = toolbox(remote.tools().await.unwrap().prefix("far_"));
    assert_eq!(toolbox.call("far_greet", &json!({})).await.text(), "Hello.");
    let (ours, theirs) = (span("execute_tool far_greet").span_context, span("execute_tool greet").span_context);
    assert_eq!((theirs.trace_id(), span("tools/call greet").parent_span_id), (ours.trace_id(), ours.span_id()));
    assert!(!format!("{:?}", EXPORTED.get_finished_spans()).contains("secret-token"));
}
