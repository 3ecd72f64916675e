use std::time::Duration;

use serde_json::json;
use toolwright::{Document, Failure, Image, Output};

use crate::common::*;

#[test]
fn hooks_log_and_redact_before_the_cap() {
    let log = Log::default();
    let (before, after) = (log.clone(), log.clone());
    let mixed = Output::from("secret").and(Document::text("a secret").title("secret"));
    let toolbox = builder([returning("long", format!("{}secret", "x".repeat(97))), returning("mixed", mixed)])
        .before_call(move |call, input| before.push(format!("before {} {input}", call.name())))
        .after_call(move |call, result, _| after.push(format!("after {} {:?}", call.name(), result.failure())))
        .after_call(|_, result, _| result.map_text(|text| text.replace("secret", "***")))
        .max_result_bytes(100)
        .build()
        .unwrap();
    let results = answer(&toolbox, &calling(&["long", "mixed", "nobody"]));
    assert!(results[0].text().ends_with("x***") && !json!(results).to_string().contains("secret"));
    assert_eq!(
        log.events(),
        ["before long {}", "after long None", "before mixed {}", "after mixed None", "after nobody Some(UnknownTool)"]
    );
}

#[test]
fn a_hook_cannot_leak_by_panicking_or_break_the_message() {
    let log = Log::default();
    let result =
        |builder: toolwright::ToolboxBuilder, name| answer(&builder.build().unwrap(), &calling(&[name])).remove(0);
    assert_eq!(result(builder(log.tool("a")).before_call(|_, _| panic!("no")), "a").failure(), Some(Failure::Panic));
    assert!(log.events().is_empty());

    let withheld =
        result(builder(returning("a", "secret")).after_call(|_, result, _| panic!("{}", result.text())), "a");
    assert!(withheld.is_error() && !withheld.text().contains("secret"));
    let with_image =
        result(builder(log.tool("a")).after_call(|_, result, _| result.set_content(Image::bytes(GIF))), "nobody");
    assert_has(with_image.text(), &["nothing but text"]);
    assert_has(
        result(builder(log.tool("a")).after_call(|_, result, _| result.set_content(())), "nobody").text(),
        &["gave no reason"],
    );
}

#[test]
fn hidden_details_reach_the_program_but_not_the_model() {
    let failing = tool_of("db", |_| async { Err::<(), _>(std::io::Error::other("password rejected").into()) });
    let panicking =
        tool_of("bug", |input| async move { Ok(input["a"].as_str().expect("password missing").to_owned()) });
    let toolbox = builder([failing, panicking]).hide_error_details(true).build().unwrap();
    let results = answer(&toolbox, &calling(&["db", "bug"]));
    assert_eq!([results[0].text(), results[1].text()], ["Tool `db` failed.", "Tool `bug` failed."]);
    assert!(results[0].error().unwrap().is::<std::io::Error>());
    assert_has(results[1].error().unwrap(), &["password missing"]);
    assert_has(call_in(&toolbox, json!([])).text(), &["expected an object"]);
}

#[test]
fn only_a_call_that_ran_has_a_duration() {
    let log = Log::default();
    let seen = log.clone();
    let toolbox = builder(hanging("slow").timeout(Duration::from_millis(1)))
        .max_concurrency(1)
        .after_call(move |call, _, duration| seen.push(format!("{} {}", call.name(), duration.is_zero())));
    answer(&toolbox.build().unwrap(), &calling(&["slow", "nobody"]));
    assert_eq!(log.events(), ["slow false", "nobody true"]);
}

#[cfg(feature = "tracing")]
#[test]
fn a_span_for_each_call_has_payloads_only_on_request() {
    struct Writer(Log);
    impl std::io::Write for Writer {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.push(String::from_utf8_lossy(bytes));
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let log = Log::default();
    let sink = log.clone();
    let closes = tracing_subscriber::fmt::format::FmtSpan::CLOSE;
    // Global, because tracing caches for all threads whether anyone listens to a span.
    tracing::subscriber::set_global_default(
        tracing_subscriber::fmt()
            .with_ansi(false)
            .with_span_events(closes)
            .with_writer(move || Writer(sink.clone()))
            .finish(),
    )
    .unwrap();
    for (id, payloads) in [("span_off", false), ("span_on", true)] {
        let toolbox = builder(returning("traced", "OUT")).trace_payloads(payloads).build().unwrap();
        answer(&toolbox, &reply("tool_use", [tool_use(id, "traced", json!({ "a": "IN" }))]));
        let line = log.events().into_iter().find(|line| line.contains(id)).unwrap();
        assert_has(&line, &["tool_call{tool=\"traced\"", "is_error=false"]);
        assert_eq!([line.contains("\"IN\""), line.contains("OUT")], [payloads; 2]);
    }
}
