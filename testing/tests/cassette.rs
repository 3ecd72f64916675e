//! Recording and replaying.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use toolwright::{
    Control, Conversation, Event, Feature, McpServer, Profile, Request, Runner, ScriptedTransport, Tool, Toolbox,
    Transport, TransportError,
};
use toolwright_test::Cassette;

const MODEL: &str = "claude-sonnet-5-6";

fn runner(cassette: Cassette) -> Runner<Cassette> {
    let echo = Tool::foreign("echo", "", json!({}), |input, _| async { Ok(input) });
    Runner::new(cassette, Toolbox::new(echo).unwrap(), MODEL).resend_delay(Duration::ZERO)
}

/// The events, the ending and the transcript of each question, as text.
fn chat(runner: Runner<Cassette>, questions: &[&str]) -> String {
    let log = Arc::new(Mutex::new(String::new()));
    let events = log.clone();
    let runner = runner.boundary_events(true).and_on_event(move |event| match event {
        Event::Text(_) | Event::Thinking(_) | Event::Input { .. } | Event::BlockEnd { .. } | Event::Discarded => {
            *events.lock().unwrap() += &format!("{event:?}\n");
        }
        Event::Retry { error, .. } => *events.lock().unwrap() += &format!("retry: {error}\n"),
        _ => {}
    });
    let mut conversation = Conversation::new();
    for question in questions {
        conversation.push_user(*question).unwrap();
        let ending = match block_on(runner.run(&mut conversation)) {
            Ok(outcome) => format!("{:?} {}\n", outcome.stop(), outcome.usage().output_tokens()),
            Err(error) => format!("{}\n", toolwright_core::internal::util::error_text(&error)),
        };
        *log.lock().unwrap() += &ending;
    }
    format!("{}{}", log.lock().unwrap(), json!(conversation.messages()))
}

/// A transport with settings of its own, which a replay must have too.
struct Gateway(ScriptedTransport);

impl Transport for Gateway {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        request.report_retry(&TransportError::api(429, "Slow down."), Duration::from_millis(1500));
        request.report_usage(&json!({ "output_tokens": 1 }));
        self.0.send(request).await
    }

    fn caches_by_default(&self) -> bool {
        true
    }

    fn profile(&self, model: &str) -> Profile {
        Profile::for_model(model).with_context_window(5000).without(Feature::Clearing)
    }
}

const QUESTIONS: [&str; 3] = ["One?", "Two?", "Three?"];

fn record_a_rough_chat(path: &Path) -> String {
    let thinking = json!({ "type": "thinking", "thinking": "Let me see.", "signature": "abc" });
    let script = ScriptedTransport::new()
        .call("echo", json!({ "text": "Größe" }))
        .reply(json!({ "content": [thinking, { "type": "text", "text": "Done." }], "stop_reason": "end_turn" }))
        .usage(10, 5)
        .error(TransportError::api(400, "Odd."))
        .text("The second try.")
        .error(
            TransportError::api(529, r#"{"error": {"type": "overloaded_error", "message": "Overloaded"}}"#)
                .with_request_id("req_1"),
        )
        .in_pieces(6);
    chat(runner(Cassette::record(Gateway(script), path).unwrap()), &QUESTIONS)
}

#[test]
fn a_replay_has_the_same_pieces_errors_and_profile() {
    let file = NamedTempFile::new().unwrap();
    let recorded = record_a_rough_chat(file.path());
    for part in
        ["Thinking(\"Let me\")", "retry: the API answered 400: Odd.", "overloaded_error: Overloaded (request req_1)"]
    {
        assert!(recorded.contains(part), "{recorded}");
    }
    let cassette = Cassette::replay(file.path()).unwrap();
    assert_eq!(cassette.profile(MODEL), Gateway(ScriptedTransport::new()).profile(MODEL));
    assert_eq!(chat(runner(cassette), &QUESTIONS), recorded);
}

#[test]
fn a_cassette_of_format_1_still_replays() {
    let file = NamedTempFile::new().unwrap();
    let cassette = Cassette::replay(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/cassette-1.jsonl")).unwrap();
    assert_eq!(chat(runner(cassette), &QUESTIONS), record_a_rough_chat(file.path()));
}

#[test]
fn sub_agents_may_ask_in_another_order() {
    let file = NamedTempFile::new().unwrap();
    let run = |cassette: Cassette, at_once: usize| {
        let helper = runner(cassette.clone()).into_tool("helper", "").allow_short_description();
        let toolbox = Toolbox::builder().tools(helper).max_concurrency(at_once).build().unwrap();
        chat(Runner::new(cassette, toolbox, MODEL), &["Go."]).lines().last().unwrap().to_owned()
    };
    let script = ScriptedTransport::new().in_pieces(2).reply_with(|body| {
        let script = ScriptedTransport::new();
        match (body["messages"][0]["content"].as_str().unwrap(), body["messages"].as_array().unwrap().len()) {
            ("Go.", 1) => script.calls(["a", "b"].map(|task| ("helper", json!({ "task": task })))),
            (_, 1) => script.call("echo", json!({})),
            (task, _) => script.text(&format!("Done with {task}")),
        }
    });
    let recorded = run(Cassette::record(script, file.path()).unwrap(), 2);
    assert!(recorded.contains("Done with a") && recorded.contains("Done with b"));
    assert_eq!(run(Cassette::replay(file.path()).unwrap(), 1), recorded);
}

#[test]
fn a_cancelled_request_replays_up_to_its_cancel() {
    let file = NamedTempFile::new().unwrap();
    let run = |cassette: Cassette| {
        let control = Control::new();
        let runner = runner(cassette).control(control.clone());
        chat(
            runner.on_event(move |event| {
                if matches!(event, Event::Text(" two")) {
                    control.cancel()
                }
            }),
            &["Count."],
        )
    };
    let recorded =
        run(Cassette::record(ScriptedTransport::new().text("One, two, three").in_pieces(4), file.path()).unwrap());
    assert!(recorded.contains("Cancelled"));
    assert_eq!(run(Cassette::replay(file.path()).unwrap()), recorded);
}

#[test]
fn a_miss_names_the_first_path_that_differs() {
    let file = NamedTempFile::new().unwrap();
    record_a_rough_chat(file.path());
    let replay = || runner(Cassette::replay(file.path()).unwrap());
    let other_question = chat(replay(), &["One?", "Too?"]);
    assert!(
        other_question.contains(r#"`messages[4].content`, where it has "Two?" and this one has "Too?""#),
        "{other_question}"
    );
    assert!(chat(replay().system("Be brief."), &["One?"]).contains("`system`, where it has nothing"));
    let runner = replay();
    chat(runner.clone(), &["One?"]);
    assert!(chat(runner, &["One?"]).contains("more often than it was recorded"));
}

#[test]
fn the_file_grows_as_the_chat_does() {
    let bytes = |turns: usize| {
        let file = NamedTempFile::new().unwrap();
        let script = ScriptedTransport::new().reply_with(|_| ScriptedTransport::new().text("Yes."));
        let questions: Vec<String> = (0..turns).map(|turn| format!("Question {turn}?")).collect();
        chat(
            runner(Cassette::record(script, file.path()).unwrap()),
            &questions.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        std::fs::read(file.path()).unwrap().len()
    };
    assert!(bytes(120) < bytes(30) * 4);
}

#[test]
fn no_secret_is_written() {
    let file = NamedTempFile::new().unwrap();
    let run = |cassette: Cassette, token: &str, password: &str| {
        let server = McpServer::new("mail", &format!("https://example.com/{token}")).authorization_token(token);
        let toolbox = Toolbox::builder().mcp_server(server).build().unwrap();
        chat(runner(cassette.redact(password)).toolbox(toolbox), &[&format!("Log in with {password}."), "Again."])
    };
    let script = ScriptedTransport::new()
        .text("Is hunter22 or sk-ant-api03-Zz9 yours?")
        .error(TransportError::api(401, "token-12345 has expired"))
        .in_pieces(5);
    run(Cassette::record(script, file.path()).unwrap(), "token-12345", "hunter22");
    let text = std::fs::read_to_string(file.path()).unwrap();
    assert!(["hu", "Zz9", "12345"].iter().all(|part| !text.contains(part)), "{text}");
    let replayed = run(Cassette::replay(file.path()).unwrap(), "x", "stand-in");
    assert!(
        replayed.contains("Is [redacted] or [redacted] yours?") && replayed.contains("401: [redacted] has expired"),
        "{replayed}"
    );
}

#[test]
fn a_secret_is_found_in_json_and_a_word_is_no_key() {
    let file = NamedTempFile::new().unwrap();
    let script = ScriptedTransport::new()
        .call("echo", json!({ "word": "hun\"ter2", "pin": 48151623 }))
        .text("See task-ant-colony.");
    chat(
        runner(Cassette::record(script.in_pieces(3), file.path()).unwrap().redact("hun\"ter2").redact("48151623")),
        &["Go."],
    );
    let text = std::fs::read_to_string(file.path()).unwrap();
    assert!(!text.contains("ter2") && !text.contains("4815") && text.contains("See task-ant-colony."), "{text}");
}

#[test]
fn a_damaged_file_is_refused_with_its_line() {
    let file = NamedTempFile::new().unwrap();
    record_a_rough_chat(file.path());
    let text = std::fs::read_to_string(file.path()).unwrap();
    let replay = |text: String| {
        std::fs::write(file.path(), text).unwrap();
        Cassette::replay(file.path()).map_err(|error| error.to_string())
    };
    assert!(replay(format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).is_ok());
    assert!(replay(text[..text.len() - 9].into()).unwrap_err().contains(&format!("line {}", text.lines().count())));
    assert!(replay(text.replace("\"after\":0", "\"after\":99")).unwrap_err().contains("a line that is missing"));
    assert!(replay(text.replace("\"version\":1", "\"version\":2")).unwrap_err().contains("upgrade"));
    assert!(replay(String::new()).unwrap_err().contains("not that of a cassette"));
}
