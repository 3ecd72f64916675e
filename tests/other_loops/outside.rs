//! Checks against other people's programs. `.ci/full` sets them up.

use std::io::Write;
use std::process::{Command, Stdio};

use toolwright::{Document, Image, OpenAi, OpenAiServer, Output, ToolChoice, tool, tools};

use super::*;

/// Get the current weather for a city. Use it for conditions right now. It has no forecasts.
#[tool(strict)]
fn get_weather(
    /** The city. */
    city: &str,
    /** Whether to give Fahrenheit. */
    fahrenheit: Option<bool>,
) -> String {
    format!("It is sunny in {city}, at {}.", if fahrenheit == Some(true) { "64 °F" } else { "18 °C" })
}

#[test]
#[ignore = "needs the Python SDKs"]
fn the_sdks_take_every_kind_of_request() {
    let png = Image::bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0");
    let files =
        Output::from("Files.").and(png).and(Image::url("https://example.com/a.png")).and(Document::pdf(b"%PDF-1.4"));
    let files = files.and(Document::text("Words.")).and(Document::url("https://example.com/a.pdf"));
    let tools = builder(tools![get_weather]).tools(returning("files", files)).build().unwrap();
    let mut items = Vec::new();
    for (dialect, model) in [
        (Dialect::DeepSeek, "gpt-5.5"),
        (Dialect::DeepSeek, "qwen3"),
        (Dialect::Responses, "gpt-5.6"),
        (Dialect::Gemini, "gemini-3.5-flash"),
        (Dialect::Gemini, "gemini-2.5-pro"),
    ] {
        for (is_stream, choice) in
            [(false, ToolChoice::any().disable_parallel_tool_use()), (true, ToolChoice::tool("files"))]
        {
            // Claude's turn, with every kind of block, and then one of this API's.
            let (script, mut conversation) = (
                toolwright::ScriptedTransport::new().reply(calling(&["files", "nope"])).text("Done."),
                Conversation::new(),
            );
            ask(&Runner::new(script, tools.clone(), "claude-sonnet-5-6"), &mut conversation).unwrap();
            conversation
                .push(json!({ "role": "user", "content": conversation.messages()[2]["content"][0]["content"] }))
                .unwrap();
            conversation.push(json!({ "role": "system", "content": "Be kind." })).unwrap();

            let mock = Mock::new(dialect);
            if dialect == Dialect::DeepSeek {
                let call = json!({ "id": "a", "function": { "name": "get_weather", "arguments": "{}" } });
                mock.raw(200, json!({ "choices": [{ "message": { "tool_calls": [call] } }] }))
                    .raw(200, completion(r#"{"value": 1}"#, 1));
            } else {
                mock.reply(calls("a", "get_weather", json!({ "city": "Rome" }))).reply(says(r#"{"value": 1}"#));
            }
            let mut runner = Runner::new(mock.client(), tools.clone(), model)
                .system("Be brief.")
                .stream(is_stream)
                .tool_choice(choice);
            runner = runner.field("temperature", 0.5).field("thinking", json!({ "type": "adaptive" }));
            if model != "gemini-2.5-pro" {
                runner = runner.field("output_config", json!({ "effort": "high" }));
            }
            block_on(runner.answer::<u8>(&mut conversation)).unwrap();
            let api = if dialect == Dialect::DeepSeek { "Chat".to_owned() } else { format!("{dialect:?}") };
            for request in mock.take_requests() {
                // A signature is bytes to the SDK.
                let body: Value =
                    request["body"].to_string().replace("reasoning-of-Gemini 1.", "AAAA").parse().unwrap();
                items.push(json!([api, "request", body]));
            }
        }
    }
    let python = std::env::var("TOOLWRIGHT_PYTHON").expect("set TOOLWRIGHT_PYTHON to a Python that has the SDKs");
    let mut child = Command::new(python).arg("tests/other_apis/sdk_types.py").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(json!(items).to_string().as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
}

fn local_runner(tools: Toolbox, log: &Log) -> Runner<Client> {
    let url = std::env::var("TOOLWRIGHT_LOCAL_MODEL").expect("set TOOLWRIGHT_LOCAL_MODEL to the server's URL");
    let client = OpenAi::new().base_url(format!("{url}/v1")).chat_completions(true).server(OpenAiServer::LlamaCpp);
    let log = log.clone();
    Runner::new(client.build().unwrap(), tools, "local").field("temperature", 0).on_event(move |event| match event {
        Event::Result { result, .. } => log.push(result.text()),
        Event::Trimmed(trim) => log.push(trim.to_string()),
        _ => {}
    })
}

#[test]
#[ignore = "needs a local model"]
fn local_model_makes_a_call_and_takes_its_result() {
    for is_stream in [false, true] {
        let mut conversation = after_a_worked_example();
        let log = Log::default();
        let runner =
            local_runner(toolbox(tools![get_weather]), &log).stream(is_stream).max_tokens(100).max_iterations(2);
        let outcome = block_on(
            runner.tool_choice(ToolChoice::tool("get_weather").disable_parallel_tool_use()).run(&mut conversation),
        )
        .unwrap();
        assert!(
            log.events()[0].starts_with("It is sunny in Rome") && outcome.usage().replies().len() == 2,
            "{:?}",
            log.events()
        );
    }
}

/// The server's window is 4,096 tokens, and the runner is not told so.
#[test]
#[ignore = "needs a local model"]
fn local_model_goes_on_past_its_window() {
    let (log, mut messages) = (Log::default(), Vec::new());
    for turn in 0..8 {
        let notes: String = (0..40).map(|line| format!("Parcel {turn}-{line} left the depot on time. ")).collect();
        messages
            .extend([json!({ "role": "user", "content": notes }), json!({ "role": "assistant", "content": "OK." })]);
    }
    let mut conversation = Conversation::from_messages(messages).unwrap();
    for is_stream in [true, false] {
        let outcome =
            ask(&local_runner(toolbox(tools![]), &log).max_tokens(30).stream(is_stream), &mut conversation).unwrap();
        assert!(matches!(outcome.stop(), Stop::Finished | Stop::MaxTokens), "{outcome:?}");
    }
    assert_eq!(json!(conversation)["context"]["window"]["tokens"], 4096);
    assert!(log.events().iter().any(|trim| trim.starts_with("summarized")), "{:?}", log.events());
}

/// For a trial by hand, with a model that can choose.
#[test]
#[ignore = "needs a larger local model"]
fn a_larger_model_chooses_a_tool() {
    let (log, mut conversation) = (Log::default(), Conversation::new());
    conversation.push_user("What is the weather in Rome?").unwrap();
    let runner = local_runner(toolbox(tools![get_weather]), &log).stream(true).max_tokens(60).max_iterations(3);
    let outcome = block_on(runner.run(&mut conversation)).unwrap();
    println!("{:?}: {}", outcome.stop(), json!(conversation.messages()));
    assert!(log.events()[0].starts_with("It is sunny in Rome"));
}
