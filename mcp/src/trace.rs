//! Carries a trace from one program to the other, in a request's `_meta`.

use std::collections::HashMap;

use opentelemetry::global::get_text_map_propagator;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// Baggage stays behind, since it can hold users' data and the other program may be a stranger's.
const KEYS: [&str; 2] = ["traceparent", "tracestate"];

#[cfg(feature = "client")]
pub(crate) fn pass_on(request: &mut rmcp::model::CallToolRequestParams) {
    let mut fields: HashMap<String, String> = HashMap::new();
    get_text_map_propagator(|propagator| propagator.inject_context(&Span::current().context(), &mut fields));
    for (key, value) in fields {
        if KEYS.contains(&key.as_str()) && !value.is_empty() {
            request.meta.get_or_insert_default().insert(key, value.into());
        }
    }
}

/// A served call's span, under the client's if that has sent one.
pub(crate) fn server_span(context: &RequestContext<RoleServer>, tool: &str) -> Span {
    let span = tracing::info_span!(
        target: "toolwright",
        "mcp_request",
        otel.name = format!("tools/call {tool}"),
        otel.kind = "server",
        mcp.method.name = "tools/call",
        gen_ai.tool.name = tool,
    );
    let mut fields: HashMap<String, String> = HashMap::new();
    for key in KEYS {
        if let Some(value) = context.meta.get(key).and_then(|value| value.as_str()) {
            fields.insert(key.to_owned(), value.to_owned());
        }
    }
    if fields.contains_key("traceparent") {
        // It fails only if nothing exports the span.
        let _ = span.set_parent(get_text_map_propagator(|propagator| propagator.extract(&fields)));
    }
    span
}
