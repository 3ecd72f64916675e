//! A `tracing` span for each call, with the fields of OpenTelemetry's conventions for generative AI.

use tracing::Instrument;
use tracing::field::{Empty, debug, display};

use crate::content::{ToolCall, ToolResult};
use crate::util::json::{excerpt, is_deeper_than};

pub(super) async fn in_span(
    tool_call: &ToolCall<'_>,
    with_payloads: bool,
    future: impl Future<Output = ToolResult>,
) -> ToolResult {
    let span = tracing::info_span!(
        target: "toolwright",
        "tool_call",
        tool = excerpt(&tool_call.name, 128),
        id = excerpt(&tool_call.id, 128),
        otel.name = format!("execute_tool {}", excerpt(&tool_call.name, 128)),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = excerpt(&tool_call.name, 128),
        gen_ai.tool.call.id = excerpt(&tool_call.id, 128),
        "gen_ai.tool.type" = "function",
        "error.type" = Empty,
        otel.status_code = Empty,
        is_error = Empty,
        failure = Empty,
        input = Empty,
        output = Empty,
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
    );
    // The input is not yet checked, and writing it out recurses.
    if with_payloads && !is_deeper_than(&tool_call.input, 128) {
        span.record("input", display(&tool_call.input));
        span.record("gen_ai.tool.call.arguments", display(&tool_call.input));
    }
    let result = future.instrument(span.clone()).await;
    span.record("is_error", result.is_error());
    span.record("failure", result.failure().map(debug));
    if let Some(failure) = result.failure() {
        span.record("error.type", debug(failure)).record("otel.status_code", "ERROR");
    }
    if with_payloads {
        span.record("output", result.text());
        if !result.is_error() {
            span.record("gen_ai.tool.call.result", result.text());
        }
    }
    result
}
