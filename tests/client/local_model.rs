//! A round trip against another implementation of the API. `.ci/local-model` starts one and runs this.

use serde_json::json;
use toolwright::{Client, Conversation, Event, Runner, Stop, ToolChoice, tool, tools};

use crate::common::*;

/// Get the current weather for a city. Use it for conditions right now. It has no forecasts.
#[tool]
fn get_weather(
    /** The city. */
    city: &str,
) -> String {
    format!("It is sunny in {city}.")
}

#[tokio::test]
#[ignore = "needs a local model"]
async fn a_call_its_result_and_the_next_request() {
    let url = std::env::var("TOOLWRIGHT_LOCAL_MODEL").expect("set TOOLWRIGHT_LOCAL_MODEL to the server's URL");
    for stream in [false, true] {
        let mut conversation = after_a_worked_example();
        let log = Log::default();
        let seen = log.clone();
        let client = Client::builder().api_key("unused").base_url(&url).build().unwrap();
        let runner =
            Runner::new(client, toolbox(tools![get_weather]), "local").stream(stream).max_tokens(100).max_iterations(2);
        let runner = runner
            .field("temperature", 0)
            .tool_choice(ToolChoice::any().disable_parallel_tool_use())
            .on_event(move |event| match event {
                Event::Reply(_) => seen.push("reply"),
                Event::Result { result, .. } => seen.push(result.text()),
                _ => {}
            });
        let outcome = runner.run(&mut conversation).await.unwrap();
        assert_eq!(log.events()[..3], ["reply", "It is sunny in Rome.", "reply"]);
        assert!(matches!(outcome.stop(), Stop::Finished | Stop::IterationLimit) && outcome.usage().output_tokens() > 0);
    }
}

/// The server's window is 4,096 tokens. The runner is not told so, and the refusal is in llama.cpp's own words.
#[tokio::test]
#[ignore = "needs a local model"]
async fn a_chat_goes_on_past_the_real_window() {
    let url = std::env::var("TOOLWRIGHT_LOCAL_MODEL").expect("set TOOLWRIGHT_LOCAL_MODEL to the server's URL");
    let log = Log::default();
    let seen = log.clone();
    let client = Client::builder().api_key("unused").base_url(&url).build().unwrap();
    let runner =
        Runner::new(client, toolbox(tools![]), "local").max_tokens(30).field("temperature", 0).on_event(move |event| {
            if let Event::Trimmed(trim) = event {
                seen.push(trim.to_string());
            }
        });
    let mut messages = Vec::new();
    for turn in 0..8 {
        let notes: String = (0..40).map(|line| format!("Parcel {turn}-{line} left the depot on time. ")).collect();
        messages
            .extend([json!({ "role": "user", "content": notes }), json!({ "role": "assistant", "content": "OK." })]);
    }
    let mut conversation = Conversation::from_messages(messages).unwrap();
    for _ in 0..2 {
        conversation.push_user("Say OK.").unwrap();
        let outcome = runner.run(&mut conversation).await.unwrap();
        assert!(matches!(outcome.stop(), Stop::Finished | Stop::MaxTokens), "{outcome:?}");
    }
    assert_eq!(json!(conversation)["context"]["window"]["tokens"], 4096);
    assert!(log.events().iter().any(|trim| trim.starts_with("summarized")), "{:?}", log.events());
}
