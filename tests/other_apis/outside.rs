//! Checks against other people's data and programs. `.ci/run` sets them up.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use toolwright::{Tool, Toolbox};

use crate::common::*;
use crate::schemas::{assert_gemini_accepts, assert_openai_strict_accepts};
use crate::{APIS, Api, media};

/// Has the official SDKs validate each `[api, kind, value]`.
fn validate(items: &[Value]) {
    let python = std::env::var("TOOLWRIGHT_PYTHON").expect("set TOOLWRIGHT_PYTHON to a Python that has the SDKs");
    let mut child = Command::new(python).arg("tests/other_apis/sdk_types.py").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(json!(items).to_string().as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
}

fn definitions(api: Api, toolbox: &Toolbox) -> Vec<Value> {
    let adapter = api.adapt(toolbox).unwrap();
    adapter.definitions().iter().map(|tool| json!([format!("{api:?}"), "tool", tool])).collect()
}

#[test]
#[ignore = "needs the Python SDKs"]
fn the_sdks_take_every_kind_of_result() {
    let found = vec![toolwright::SearchResult::new("a", "b", "c")];
    let toolbox = toolbox([
        returning("text", "A"),
        returning("empty", ()),
        returning("media", media()),
        returning("found", found),
    ]);
    let calls = ["text", "empty", "media", "found", "nobody"].map(|name| (name, json!({})));
    let mut items = Vec::new();
    for api in APIS {
        let outputs = api.outputs(&api.adapt(&toolbox).unwrap(), &calls);
        items.extend(outputs.iter().map(|output| json!([format!("{api:?}"), "result", output])));
        items.extend(definitions(api, &toolbox));
    }
    validate(&items);
}

#[test]
#[ignore = "needs the corpora and the Python SDKs"]
fn every_real_tool_is_in_each_apis_subset() {
    let folder = std::env::var("TOOLWRIGHT_CORPORA").expect("set TOOLWRIGHT_CORPORA");
    let files = ["docker", "github", "toucan"]
        .map(|name| std::fs::read_to_string(format!("{folder}/tools-{name}.jsonl")).unwrap());
    let (mut items, mut count, mut strict_count) = (Vec::new(), 0, 0);
    for line in files.iter().flat_map(|file| file.lines()) {
        let real: Value = serde_json::from_str(line).unwrap();
        let (name, description) = (real["name"].as_str().unwrap(), real["description"].as_str().unwrap_or_default());
        let tool = || Tool::foreign(name, description, real["input_schema"].clone(), |_, _| async { Ok(()) });
        let plain = toolbox(tool());
        items.extend(APIS.into_iter().flat_map(|api| definitions(api, &plain)));
        assert_gemini_accepts(&Api::Gemini.first_tool(&plain.gemini().unwrap()).1);
        assert!(Api::Chat.first_tool(&plain.openai_chat().unwrap()).0.len() <= 64);
        count += 1;
        if let Ok(strict) = Toolbox::new(tool().strict()) {
            assert_openai_strict_accepts(&Api::Chat.first_tool(&strict.openai_chat().unwrap()).1);
            items.extend(definitions(Api::Responses, &strict));
            strict_count += 1;
        }
    }
    validate(&items);
    println!("{count} tools on all four APIs, and {strict_count} of them as strict");
}

#[tokio::test]
#[ignore = "needs a local model"]
async fn a_round_trip_through_a_local_models_chat_completions() {
    /// Get the current weather for a city. Use it for conditions right now. It has no forecasts.
    #[toolwright::tool(strict)]
    fn get_weather(
        /** The city. */
        city: &str,
    ) -> String {
        format!("It is sunny in {city}.")
    }
    let url = std::env::var("TOOLWRIGHT_LOCAL_MODEL").expect("set TOOLWRIGHT_LOCAL_MODEL to the server's URL");
    let adapter = toolbox(toolwright::tools![get_weather]).openai_chat().unwrap();
    let complete = async |messages: &[Value], choice: &str| -> Value {
        let body = json!({
            "messages": messages, "tools": adapter.definitions(), "tool_choice": choice,
            "parallel_tool_calls": false, "temperature": 0, "max_tokens": 100,
        });
        let post = reqwest::Client::new().post(format!("{url}/v1/chat/completions")).body(body.to_string());
        serde_json::from_str(&post.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()).unwrap()
    };
    // A small model makes a call only when forced to, and after a worked example.
    let example = Api::Chat.response(&[("get_weather", json!({ "city": "Paris" }))]);
    let mut messages = vec![
        json!({ "role": "user", "content": "What is the weather in Paris?" }),
        json!({ "role": "assistant", "tool_calls": example["choices"][0]["message"]["tool_calls"] }),
        adapter.respond(&example).await.unwrap().remove(0),
        json!({ "role": "assistant", "content": "It is sunny in Paris." }),
        json!({ "role": "user", "content": "What is the weather in Rome?" }),
    ];
    let response = complete(&messages, "required").await;
    let outputs = adapter.respond(&response).await.unwrap();
    assert_eq!(Api::Chat.texts(&outputs), ["It is sunny in Rome."]);
    messages.push(response["choices"][0]["message"].clone());
    messages.extend(outputs);
    assert_eq!(complete(&messages, "auto").await["choices"][0]["message"]["role"], "assistant");
}
