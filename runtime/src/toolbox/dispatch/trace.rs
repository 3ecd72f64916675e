//! A `tracing` span for each call.

use tracing::Instrument;
use tracing::field::{Empty, debug, display};

use super::Attempt;
use crate::content::ToolCall;
use crate::util::json::{excerpt, is_deeper_than};

pub(super) async fn in_span(
    tool_call: &ToolCall<'_>,
    with_payloads: bool,
    attempt: impl Future<Output = Attempt>,
) -> Attempt {
    let span = tracing::info_span!(
        target: "toolwright",
        "tool_call",
        tool = excerpt(tool_call.name, 128),
        id = excerpt(tool_call.id, 128),
        is_error = Empty,
        failure = Empty,
        input = Empty,
        output = Empty,
    );
    // The input is not yet checked, and writing it out recurses.
    if with_payloads && !is_deeper_than(tool_call.input, 128) {
        span.record("input", display(tool_call.input));
    }
    let attempt = attempt.instrument(span.clone()).await;
    if let Attempt::Done(result) = &attempt {
        span.record("is_error", result.is_error());
        span.record("failure", result.failure().map(debug));
        span.record("output", with_payloads.then(|| result.text()));
    }
    attempt
}
