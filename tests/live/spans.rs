use std::sync::Arc;

use serde_json::json;
use toolwright::ScriptedTransport;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::common::*;
use crate::{asked, run, runner};

struct Lines(Log);

impl std::io::Write for &Lines {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.push(String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_run_holds_its_requests_and_calls_with_the_conventional_fields_and_no_content() {
    let log = Log::default();
    // Global, because tracing caches for all threads whether anyone listens to a span.
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(Arc::new(Lines(log.clone())));
    tracing::subscriber::set_global_default(subscriber.finish()).unwrap();

    let mut first = reply("tool_use", [tool_use("span_1", "traced", json!({ "a": "SECRET" }))]);
    first["id"] = json!("msg_span");
    first["usage"] = json!({ "input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": 7 });
    let script = ScriptedTransport::new().reply(first).text("SECRET");
    run(&runner(&script, tool_of("traced", |_| async { Err::<(), _>("SECRET".into()) })), &mut asked());

    let line = |part: &str| log.events().into_iter().rfind(|line| line.contains(part)).unwrap();
    assert_has(
        line("msg_span"),
        &[
            "invoke_agent{",
            "otel.name=\"chat claude-sonnet-5-6\"",
            "gen_ai.provider.name=\"anthropic\"",
            "gen_ai.usage.cache_read.input_tokens=100",
            "gen_ai.response.finish_reasons=[\"tool_use\"]",
        ],
    );
    assert_has(
        line("span_1"),
        &["invoke_agent{", "execute_tool traced", "gen_ai.tool.call.id=\"span_1\"", "error.type=Error"],
    );
    let whole = line("gen_ai.usage.input_tokens=105");
    assert!(whole.contains("gen_ai.usage.output_tokens=7") && !whole.contains("chat{"), "{whole}");
    assert!(!log.events().concat().contains("SECRET"));
}
