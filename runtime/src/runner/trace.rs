//! `tracing` spans for a run and its requests, after OpenTelemetry's conventions for generative AI. They hold no content.

use serde_json::Value;
use toolwright_core::internal::wire::Reply;
use tracing::field::{Empty, debug};
use tracing::{Instrument, Span};

use super::scope::RunScope;
use super::settings::Settings;
use crate::transport::TransportError;
use crate::wire::anthropic::body::Body;
use crate::wire::anthropic::profile::Profile;
use crate::wire::anthropic::usage::Usage;

pub(super) fn run_span(settings: &Settings, scope: &RunScope) -> Span {
    tracing::info_span!(
        target: "toolwright",
        "invoke_agent",
        otel.name = settings.name.as_ref().map(|name| format!("invoke_agent {name}")),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.provider.name = provider(&settings.targets()[0].profile),
        gen_ai.request.model = settings.body().model(),
        gen_ai.agent.name = settings.name.as_deref(),
        gen_ai.conversation.id = scope.chat_id.as_deref(),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

pub(super) async fn in_request_span(
    body: &Body,
    profile: &Profile,
    scope: &RunScope,
    request: impl Future<Output = Result<Value, TransportError>>,
) -> Result<Value, TransportError> {
    let span = tracing::info_span!(
        target: "toolwright",
        "chat",
        otel.name = format!("chat {}", body.model()),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider(profile),
        gen_ai.conversation.id = scope.chat_id.as_deref(),
        gen_ai.request.model = body.model(),
        gen_ai.request.max_tokens = signed(body.max_tokens()),
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    );
    let sent = request.instrument(span.clone()).await;
    match sent.as_ref().map(Reply::read) {
        Ok(Ok(reply)) => {
            let usage = Usage::of_reply(body.model(), reply.usage());
            record_usage(&span, &usage);
            span.record("gen_ai.usage.cache_read.input_tokens", signed(usage.cache_read_input_tokens()));
            // Back ends know this count by either name.
            for field in ["gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens"] {
                span.record(field, signed(usage.cache_creation_input_tokens()));
            }
            span.record("gen_ai.response.id", reply.id()).record("gen_ai.response.model", reply.model());
            span.record("gen_ai.response.finish_reasons", reply.stop_word().map(|reason| debug([reason])));
        }
        Ok(Err(_)) => record_error(&span, "InvalidReply"),
        Err(error) => record_error(
            &span,
            &error.status().map_or_else(|| format!("{:?}", error.kind()), |status| status.to_string()),
        ),
    }
    sent
}

/// The conventions count cached tokens as input, and the API does not.
pub(super) fn record_usage(span: &Span, usage: &Usage) {
    span.record("gen_ai.usage.input_tokens", signed(usage.total_tokens().saturating_sub(usage.output_tokens())));
    span.record("gen_ai.usage.output_tokens", signed(usage.output_tokens()));
}

pub(super) fn record_error(span: &Span, kind: &str) {
    span.record("error.type", kind).record("otel.status_code", "ERROR");
}

fn provider(profile: &Profile) -> &str {
    profile.provider().unwrap_or("unknown")
}

/// OpenTelemetry has no unsigned integers, so its bridge would export one as a string.
fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
