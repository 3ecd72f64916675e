use toolwright::{ClientError, Gemini, OpenAi, OpenAiServer, Profile, Tool, ToolChoice};

use super::*;
use crate::mock::KEY;

fn strict_tool() -> Tool {
    let properties = json!({ "city": { "type": "string" }, "days": { "type": "integer" } });
    echo(json!({ "type": "object", "properties": properties, "required": ["city"] })).strict()
}

#[test]
fn each_api_has_its_address_and_its_header() {
    let sent = |dialect: Dialect, build: &dyn Fn(&Mock) -> Client, is_stream: bool| {
        let mock = Mock::new(dialect);
        mock.raw(500, "");
        send(&build(&mock), "a/b", json!({ "stream": is_stream })).unwrap_err();
        let request = mock.take_requests().remove(0);
        let keys = ["authorization", "api-key", "x-goog-api-key"]
            .into_iter()
            .filter(|name| request["headers"][name].as_str().is_some_and(|value| value.ends_with(KEY)));
        format!("{} {} {}", request["path"].as_str().unwrap(), keys.collect::<String>(), request["body"]["model"])
    };
    let once = || Client::builder().max_retries(0);
    assert_eq!(sent(Dialect::Responses, &Mock::client, false), "/v1/responses authorization \"a/b\"");
    assert_eq!(sent(Dialect::Gemini, &Mock::client, false), "/v1beta/models/a%2Fb:generateContent x-goog-api-key null");
    assert_eq!(
        sent(Dialect::Gemini, &Mock::client, true),
        "/v1beta/models/a%2Fb:streamGenerateContent?alt=sse x-goog-api-key null"
    );
    let keyless = |mock: &Mock| {
        OpenAi::new()
            .base_url(format!("{}/v1/chat/completions/", mock.url))
            .chat_completions(true)
            .settings(once())
            .build()
            .unwrap()
    };
    assert_eq!(sent(Dialect::Mistral, &keyless, false), "/v1/chat/completions  \"a/b\"");
    let azure = |mock: &Mock| {
        mock.openai()
            .base_url(format!("{}?api-version=1", mock.url))
            .server(OpenAiServer::Azure)
            .deployment("bot")
            .settings(once())
    };
    assert_eq!(
        sent(Dialect::Responses, &|mock| azure(mock).build().unwrap(), false),
        "/openai/v1/responses?api-version=1 api-key \"bot\""
    );
    let with_token = |mock: &Mock| azure(mock).token_provider(|| async { Ok(KEY.to_owned()) }).build().unwrap();
    assert_has(sent(Dialect::Responses, &with_token, false), &[" authorization "]);

    assert!(
        matches!(OpenAi::new().build(), Err(ClientError::InvalidSetting(words)) if words.contains("OPENAI_API_KEY"))
    );
    assert_has(Gemini::new().build().unwrap_err(), &["GEMINI_API_KEY"]);
    assert!(!format!("{:?} {:?}", OpenAi::new().api_key(KEY), Gemini::new().api_key(KEY)).contains(KEY));
}

#[test]
fn settings_get_each_apis_names_and_its_own_fields_pass() {
    let expected = [
        (Dialect::Mistral, "/tool_choice/function/name", "/reasoning_effort", "/temperature"),
        (Dialect::Responses, "/tool_choice/name", "/reasoning/effort", "/temperature"),
        (
            Dialect::Gemini,
            "/toolConfig/functionCallingConfig/allowedFunctionNames/0",
            "/generationConfig/thinkingConfig/thinkingLevel",
            "/generationConfig/temperature",
        ),
    ];
    for (dialect, choice, effort, temperature) in expected {
        let mock = Mock::new(dialect);
        mock.reply(says("Hi."));
        let runner = runner(&mock, weather()).tool_choice(ToolChoice::tool("weather")).field("temperature", 0.5);
        let runner =
            runner.field("output_config", json!({ "effort": "low" })).field("generationConfig", json!({ "seed": 7 }));
        // A profile of the program's own cannot turn on what the API lacks.
        ask(&runner.profile(dialect.model(), Profile::for_model(dialect.model())), &mut Conversation::new()).unwrap();
        let body = mock.last_body();
        let at = |pointer: &str| body.pointer(pointer).unwrap().to_string().to_lowercase();
        assert_eq!(
            [choice, effort, temperature, "/generationConfig/seed"].map(at),
            ["\"weather\"", "\"low\"", "0.5", "7"]
        );
    }
}

#[test]
fn what_cannot_work_is_refused_by_name_before_anything_is_sent() {
    each(weather(), |mock, runner| {
        let search = Toolbox::builder().server_tool(json!({ "type": "web_search_20250305", "name": "web_search" }));
        let cases = [
            (runner.clone().toolbox(search.build().unwrap()), "`web_search`"),
            (runner.clone().toolbox(toolbox(Tool::bash(|_, _| async { Ok(()) }))), "`bash`"),
            (runner.clone().field("speed", "fast"), "`speed`"),
            (runner.clone().field("context_management", json!({})), "`context_management`"),
            (runner.field("thinking", json!({ "type": "enabled", "budget_tokens": 2000 })), "budget_tokens"),
        ];
        for (runner, name) in cases {
            assert_has(ask(&runner, &mut Conversation::new()).unwrap_err(), &[name, " lacks "]);
        }
        assert!(mock.take_requests().is_empty());
    });
    let mock = Mock::new(Dialect::DeepSeek);
    let forced = runner(&mock, weather()).tool_choice(ToolChoice::any());
    assert!(matches!(ask(&forced, &mut Conversation::new()), Err(RunError::ToolChoice(_))));
}

#[test]
fn a_strict_tool_takes_openais_form_and_gets_its_own_input() {
    let mock = Mock::new(Dialect::Responses);
    mock.reply(calls("a", "echo", json!({ "city": "Rome", "days": null }))).reply(says("Done."));
    let tools = builder(strict_tool()).repair_input(false).build().unwrap();
    ask(&runner(&mock, tools), &mut Conversation::new()).unwrap();
    let body = mock.last_body();
    assert_eq!(
        (&body["tools"][0]["strict"], &body["tools"][0]["parameters"]["required"]),
        (&json!(true), &json!(["city", "days"]))
    );
    assert_eq!(history(&body).last().unwrap()["output"], r#"{"city":"Rome"}"#);
}

#[test]
fn a_servers_quirks_shape_its_request() {
    let sent = |server: OpenAiServer, model: &str| {
        let mock = Mock::new(Dialect::DeepSeek);
        let call = json!({ "id": "a", "function": { "name": "echo", "arguments": "{" } });
        mock.raw(200, json!({ "choices": [{ "message": { "reasoning": "Hm.", "tool_calls": [call] } }] }))
            .raw(200, completion("Hi.", 1));
        let client = mock.openai().chat_completions(true).server(server).build().unwrap();
        ask(&Runner::new(client, toolbox(strict_tool()), model), &mut Conversation::new()).unwrap();
        mock.last_body()
    };
    let (groq, ollama, openai) =
        (sent(OpenAiServer::Groq, "m"), sent(OpenAiServer::Ollama, "m"), sent(OpenAiServer::OpenAi, "gpt-5.6"));
    assert_eq!((groq["messages"][1].get("reasoning"), &ollama["messages"][1]["reasoning"]), (None, &json!("Hm.")));
    assert!(ollama["max_tokens"] == 8192 && ollama["tools"][0]["function"].get("strict").is_none());
    assert!(
        openai["max_completion_tokens"] == 8192
            && openai["tools"][0]["function"]["strict"] == true
            && openai["reasoning_effort"] == "none"
    );
    // Broken arguments go back as an object, and the model is told.
    assert_has(&ollama["messages"][1]["tool_calls"][0]["function"]["arguments"], &["INVALID_JSON"]);
    assert!(ollama["messages"][2]["content"].as_str().unwrap().starts_with("Error: "));
}
