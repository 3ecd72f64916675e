use toolwright::{ErrorCause, Image, Output, TrimKind};

use super::*;

fn error(message: &str, code: impl Into<Value>) -> Value {
    json!({ "error": { "message": message, "type": "invalid_request_error", "code": code.into() } })
}

fn too_long(tokens: impl Into<Option<u64>>, window: impl Into<Option<u64>>) -> ErrorCause {
    ErrorCause::TooLong { tokens: tokens.into(), window: window.into() }
}

#[test]
fn each_servers_words_get_their_cause_and_only_a_passing_one_is_retried() {
    let quota = |id: &str| {
        json!([{ "error": { "code": 429, "status": "RESOURCE_EXHAUSTED", "message": "You exceeded your current quota.",
        "details": [{ "violations": [{ "quotaId": id }] }, { "retryDelay": "0.01s" }] } }])
    };
    let cases = [
        (
            400,
            error("Your input exceeds the context window of this model.", "context_length_exceeded"),
            too_long(None, None),
            false,
        ),
        (
            400,
            error(
                "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000 tokens.",
                "context_length_exceeded",
            ),
            too_long(300_000, 272_000),
            false,
        ),
        (
            400,
            error(
                "This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens",
                400,
            ),
            too_long(9000, 8192),
            false,
        ),
        (400, error("Please reduce the length of the messages or completion.", ()), too_long(None, None), false),
        (
            400,
            json!({ "object": "error", "message": "Prompt contains 40000 tokens, too large for model with 32768 maximum context length" }),
            too_long(40_000, 32_768),
            false,
        ),
        (
            400,
            error("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 400),
            too_long(1_200_000, 1_048_576),
            false,
        ),
        (
            413,
            error(
                "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000.",
                "rate_limit_exceeded",
            ),
            too_long(9000, 6000),
            false,
        ),
        (429, error("Please retry after 0 seconds.", "429"), ErrorCause::RateLimited, true),
        (
            429,
            error("Rate limit reached on tokens per day (TPD).", "rate_limit_exceeded"),
            ErrorCause::RateLimited,
            false,
        ),
        (429, error("Please retry after 86400 seconds.", "429"), ErrorCause::RateLimited, false),
        (429, quota("RequestsPerMinute"), ErrorCause::RateLimited, true),
        (429, quota("RequestsPerDayPerProject"), ErrorCause::RateLimited, false),
        (429, error("You exceeded your current quota.", "insufficient_quota"), ErrorCause::Rejected, false),
        (429, error("No credit.", "project_spend_limit_exceeded"), ErrorCause::Rejected, false),
        (429, error("Your prepayment credits are depleted.", 429), ErrorCause::Rejected, false),
        (429, error("Rate limit exceeded: free-models-per-day", 429), ErrorCause::RateLimited, false),
        (400, error("User location is not supported for the API use.", 400), ErrorCause::Rejected, false),
        (400, error("Invalid JSON payload received. Unknown name \"seed\".", 400), ErrorCause::Rejected, false),
        (400, error("gemma3 does not support tools", ()), ErrorCause::Rejected, false),
        (403, error("Your input was flagged for violence.", 403), ErrorCause::Refused, false),
        (
            400,
            json!({ "error": { "message": "Too much.", "n_prompt_tokens": 5000, "n_ctx": 4096 } }),
            too_long(5000, 4096),
            false,
        ),
        (200, json!({ "object": "error", "message": "engine dead", "code": 500 }), ErrorCause::Unavailable, true),
        (402, error("Insufficient Balance", ()), ErrorCause::Rejected, false),
        (200, error("Provider returned error", 502), ErrorCause::Unavailable, true),
        (400, error("The response was filtered.", "content_filter"), ErrorCause::Refused, false),
        (400, error("Tool call validation failed", "tool_use_failed"), ErrorCause::MalformedCall, false),
    ];
    let mock = Mock::new(Dialect::DeepSeek);
    let client = mock.client_with_retries(1);
    for (status, body, cause, is_retried) in cases {
        for _ in 0..=usize::from(is_retried) {
            mock.raw(status, &body);
        }
        let error = send(&client, "m", json!({})).unwrap_err();
        assert_eq!((error.error_cause(), mock.take_requests().len() > 1), (Some(cause), is_retried), "{body}");
    }
}

#[test]
fn an_error_inside_a_stream_has_its_cause_too() {
    let mock = Mock::new(Dialect::Responses);
    let failed = json!({ "type": "response.failed", "response": { "status": "failed", "error": { "code": "context_length_exceeded", "message": "Too much." } } });
    let flat =
        json!({ "type": "error", "code": "insufficient_quota", "message": format!("No credit for {}.", mock::KEY) });
    for (event, cause) in [(failed, too_long(None, None)), (flat, ErrorCause::Rejected)] {
        mock.raw(200, events([event]));
        let error = send(&mock.client(), "m", json!({ "stream": true })).unwrap_err();
        assert_eq!(error.error_cause(), Some(cause));
        assert!(!format!("{error:?}").contains(mock::KEY));
    }
}

#[test]
fn a_filter_or_a_bad_call_ends_the_run_and_sets_nothing_aside() {
    let (mock, mut conversation) = (Mock::new(Dialect::DeepSeek), Conversation::new());
    mock.raw(400, error("Filtered.", "content_filter"));
    let stop = ask(&runner(&mock, weather()), &mut conversation).unwrap().stop().clone();
    assert!(matches!(stop, Stop::Refusal { explanation: Some(words), .. } if words == "Filtered."));
    mock.raw(400, error("Bad call.", "tool_use_failed")).raw(400, error("Bad call.", "tool_use_failed"));
    assert_eq!(ask(&runner(&mock, weather()), &mut conversation).unwrap().stop(), &Stop::SchemaFailed);
    assert_eq!(mock.take_requests().len(), 3);
}

#[test]
fn a_path_in_an_error_leads_to_our_block() {
    let cases = [
        (Dialect::Mistral, "Invalid 'messages[6].content[1].image_url'", ""),
        (Dialect::Mistral, "Invalid image.", "messages.6.content.1.image_url.url"),
        (Dialect::Responses, "Invalid image.", "input[5].output[1].image_url"),
    ];
    for (dialect, message, param) in cases {
        let (mock, log) = (Mock::new(dialect), Log::default());
        let refusal = json!({ "error": { "message": message, "param": param } });
        mock.reply(calling(&["weather", "chart"])).raw(400, &refusal).raw(400, &refusal).reply(says("Done."));
        let tools = toolbox([
            returning("weather", "Sunny."),
            returning("chart", Output::from("Sales.").and(Image::bytes(GIF))),
        ]);
        let seen = log.clone();
        let runner = runner(&mock, tools).system("Be brief.").on_event(move |event| match event {
            Event::Retry { error, .. } => seen.push(error.message()),
            Event::Trimmed(trim) if trim.kind() == TrimKind::SetAside => seen.push(trim.count().to_string()),
            _ => {}
        });
        ask(&runner, &mut Conversation::new()).unwrap();
        assert!(
            log.events()[0].contains("messages.2.content.1.content.1") && log.events()[1] == "1",
            "{:?}",
            log.events()
        );
        assert_has(mock.last_body(), &["Sunny.", "Sales.", "was left out, because the server refused it"]);
    }
}

#[test]
fn a_path_to_the_system_prompt_or_of_another_server_blames_no_message() {
    let mock = Mock::new(Dialect::DeepSeek);
    mock.raw(400, json!({ "error": { "message": "'messages[0].role' is unsupported", "param": "messages[0].role" } }));
    let error = ask(&runner(&mock, weather()).system("Be brief."), &mut Conversation::new()).unwrap_err();
    assert_has(error, &["'the system prompt' is unsupported"]);

    mock.raw(400, json!({ "error": { "message": "messages[9] and contents[0] are bad", "metadata": { "raw": "messages.0.content.0: bad" } } }));
    let error = send(&mock.client(), "m", json!({})).unwrap_err();
    assert!(!format!("{error:?}").contains("messages"), "{error:?}");
}

#[test]
fn reasoning_that_its_own_server_refuses_is_left_out() {
    for (dialect, refusal) in [
        (Dialect::Responses, error("The item could not be verified.", "invalid_encrypted_content")),
        (Dialect::Gemini, error("Corrupted thought signature.", 400)),
    ] {
        let (mock, mut conversation) = (Mock::new(dialect), Conversation::new());
        mock.reply(says("Hi."))
            .reply(calls("a", "weather", json!({})))
            .raw(400, &refusal)
            .raw(400, &refusal)
            .reply(says("Done."));
        for _ in 0..2 {
            ask(&runner(&mock, weather()), &mut conversation).unwrap();
        }
        let sent = mock.last_body().to_string();
        assert!(sent.contains("Sunny.") && sent.contains("Hi.") && !sent.contains(&dialect.mark()), "{sent}");
    }
}

#[test]
fn max_tokens_gives_way_to_a_small_window() {
    let mock = Mock::new(Dialect::DeepSeek);
    let words = "This model's maximum context length is 4096 tokens. However, you requested 8192 output tokens and your prompt contains at least 30 input tokens.";
    mock.raw(400, error(words, 400)).raw(200, completion("Hi.", 30));
    let outcome = ask(&Runner::new(mock.client(), weather(), "qwen3"), &mut Conversation::new()).unwrap();
    assert_eq!(outcome.text(), "Hi.");
    assert!((1024..4000).contains(&mock.last_body()["max_tokens"].as_u64().unwrap()));
}

#[test]
fn a_silent_trim_is_noticed_and_not_repeated() {
    for words_per_turn in [40, 400] {
        let (mock, log, mut conversation) = (Mock::new(Dialect::DeepSeek), Log::default(), Conversation::new());
        let seen = log.clone();
        let runner = Runner::new(Counting(mock.clone(), mock.client()), weather(), "qwen3").on_event(move |event| {
            if let Event::Trimmed(trim) = event {
                seen.push(trim.to_string());
            }
        });
        for _ in 0..6000 / words_per_turn {
            conversation.push_user("Parcel. ".repeat(words_per_turn)).unwrap();
            block_on(runner.run(&mut conversation)).unwrap();
            conversation = reloaded(&conversation);
        }
        let trims = log.events();
        assert!(
            trims[0].contains("seems to have dropped") && trims[1..].iter().all(|trim| trim.starts_with("summarized")),
            "{trims:?}"
        );
        assert_eq!(json!(conversation)["context"]["window"]["tokens"], 4096);
    }
}

#[test]
fn a_silent_trim_is_noticed_beside_reasoning_and_an_image() {
    let (mock, log, mut conversation) = (Mock::new(Dialect::DeepSeek), Log::default(), Conversation::new());
    let seen = log.clone();
    let runner = Runner::new(mock.client(), weather(), "qwen3").on_event(move |event| {
        if let Event::Trimmed(trim) = event {
            seen.push(trim.to_string());
        }
    });
    conversation.push_content(Image::bytes(GIF)).unwrap();
    for turn in 0..18 {
        assert!(log.events().is_empty(), "{turn}");
        let mut reply = completion(&"Done".repeat(250), (100 + 250 * turn).min(4000));
        reply["choices"][0]["message"]["reasoning"] = "Hmm.".repeat(400).into();
        mock.raw(200, reply);
        ask(&runner, &mut conversation).unwrap();
    }
    assert_has(&log.events()[0], &["seems to have dropped"]);
}

#[test]
fn no_count_is_too_low_for_a_window_that_is_set_or_too_high_to_go_on() {
    let (mock, mut conversation) = (Mock::new(Dialect::DeepSeek), Conversation::new());
    let runner = Runner::new(mock.client(), weather(), "qwen3").context_window(131_072);
    conversation.push_user(format!("A{}table", " ".repeat(30_000))).unwrap();
    mock.raw(200, completion("OK.", 1977));
    ask(&runner, &mut conversation).unwrap();
    assert!(json!(conversation)["context"]["window"].is_null());
    for _ in 0..4 {
        mock.raw(200, completion("OK.", u64::MAX));
    }
    ask(&runner, &mut conversation).unwrap();
    conversation = reloaded(&conversation);
    conversation.push_user("Again.").unwrap();
    assert_eq!(block_on(runner.run(&mut conversation)).unwrap().text(), "OK.");
}

#[test]
fn a_fallback_on_another_api_gets_no_field_of_the_first() {
    let mock = Mock::new(Dialect::Responses);
    mock.reply(says("Hi."));
    let down = toolwright::ScriptedTransport::new().error(TransportError::api(529, "Overloaded"));
    let runner = Runner::new(down, weather(), "claude-sonnet-5-6").field("speed", "fast").system("Be brief.");
    ask(&runner.fallback(mock.client(), "gpt-5.6"), &mut Conversation::new()).unwrap();
    assert_eq!(mock.last_body()["instructions"], "Be brief.");
}

/// Has the mock count as Ollama does, with a window of 4,096.
struct Counting(Mock, Client);

impl Transport for Counting {
    async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
        self.0.raw(200, completion("OK.", (request.body().to_string().len() as u64 / 4).min(4090)));
        self.1.send(request).await
    }

    fn profile(&self, model: &str) -> toolwright::Profile {
        self.1.profile(model)
    }
}
