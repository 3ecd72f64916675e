use toolwright::{Control, Decision, Image, MemoryStore, Output, Store, Tool, ToolChoice, TrimKind};

use super::*;

#[test]
fn a_turn_runs_with_its_events_and_claudes_usage() {
    each(weather(), |mock, runner| {
        let mut first = reply(
            "tool_use",
            [text("Looking."), tool_use("a", "weather", json!({ "city": "Rome" })), tool_use("b", "nope", json!({}))],
        );
        first["usage"] = json!({ "input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7 });
        mock.reply(first).reply(says("It is sunny."));
        let (log, mut conversation) = (Log::default(), Conversation::new());
        let shown = log.clone();
        let runner = runner.system("Be brief.").on_event(move |event| match event {
            Event::Text(text) => shown.push(text),
            Event::Result { result, .. } if !result.is_error() => shown.push(result.text()),
            _ => {}
        });
        let outcome = ask(&runner, &mut conversation).unwrap();
        assert_eq!((outcome.stop(), log.events().concat()), (&Stop::Finished, "Looking.Sunny.It is sunny.".into()));
        let usage = outcome.usage();
        assert_eq!((usage.input_tokens(), usage.cache_read_input_tokens(), usage.output_tokens()), (10, 90, 7));
        assert_has(mock.last_body(), &["Be brief.", "Rome", "Sunny.", "There is no tool"]);
    });
}

#[test]
fn reasoning_goes_back_after_a_save_and_each_request_extends_the_last() {
    each(weather(), |mock, runner| {
        let store = MemoryStore::new();
        for turn in 0..3 {
            mock.reply(calls(&format!("functions.weather:{turn}"), "weather", json!({ "n": turn })))
                .reply(says("Done."));
            let mut chat = block_on(store.open("ada")).unwrap();
            chat.conversation_mut().push_user("Go on.").unwrap();
            block_on(runner.run_stored(&mut chat)).unwrap();
        }
        let bodies: Vec<Value> = mock.take_requests().iter().map(|request| request["body"].clone()).collect();
        for pair in bodies.windows(2) {
            assert!(
                json!(history(&pair[1]))
                    .to_string()
                    .starts_with(json!(history(&pair[0])).to_string().trim_end_matches(']'))
            );
            assert_eq!(pair[0]["tools"].to_string(), pair[1]["tools"].to_string());
        }
        for number in 1..=5 {
            assert_eq!(bodies[5].to_string().matches(&format!("{} {number}.", mock.dialect.mark())).count(), 1);
        }
        assert_eq!(bodies[5].to_string().contains("functions.weather:0"), mock.dialect != Dialect::Mistral);
    });
}

#[test]
fn a_cut_off_call_is_asked_for_again_and_a_refusal_ends_the_run() {
    each(weather(), |mock, runner| {
        mock.reply(reply("max_tokens", [tool_use("a", "weather", json!({}))])).reply(reply("refusal", [text("No.")]));
        let mut conversation = Conversation::new();
        assert!(matches!(ask(&runner, &mut conversation).unwrap().stop(), Stop::Refusal { .. }));
        assert_has(mock.last_body(), &["16384"]);
        assert_eq!(conversation.messages().len(), 1);
    });
}

#[test]
fn a_typed_answer_is_checked() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Report {
        #[schemars(range(max = 5))]
        stars: u8,
        #[serde(default)]
        note: String,
    }
    each(weather(), |mock, runner| {
        mock.reply(says(r#"{"stars": 9}"#)).reply(says(r#"{"stars": 4, "note": null}"#));
        let mut conversation = Conversation::new();
        conversation.push_user("Rate it.").unwrap();
        let report = block_on(runner.answer::<Report>(&mut conversation)).unwrap().into_value();
        assert_eq!((report.stars, report.note.as_str()), (4, ""));
        let place = match mock.dialect {
            Dialect::Responses => "/text/format/schema",
            Dialect::Gemini => "/generationConfig/responseJsonSchema",
            _ => "/messages/0/content",
        };
        assert_has(mock.last_body().pointer(place).unwrap(), &["stars"]);
    });
}

#[test]
fn a_search_loads_a_tool_whose_large_result_is_paged() {
    let tools = builder(returning("parcel_log", "x".repeat(50_000) + "lost").defer_loading()).local_search();
    each(tools.build().unwrap(), |mock, runner| {
        mock.reply(calls("a", "search_tools", json!({ "query": "parcel" }))).reply(calls("b", "parcel_log", json!({})));
        mock.reply(calls("c", "read_result", json!({ "id": "b", "find": "lost" }))).reply(says("Done."));
        ask(&runner.page_results(1000), &mut Conversation::new()).unwrap();
        let requests = mock.take_requests();
        let has_tool = |request: &Value| request["body"]["tools"].to_string().contains("parcel_log");
        assert_eq!(requests.iter().map(has_tool).collect::<Vec<_>>(), [false, true, true, true]);
        assert!(requests[3].to_string().len() < 8000 && requests[3].to_string().contains("offset 50000"));
    });
}

#[test]
fn a_sub_agent_waits_for_approval() {
    each(weather(), |mock, _| {
        let refund = builder(returning("refund", "Paid.").approval()).approval(|_, _| async { Decision::Later });
        let clerk: Tool = runner(mock, refund.build().unwrap()).into_tool("clerk", "").allow_short_description();
        let (parent, mut conversation) = (runner(mock, toolbox(clerk)), Conversation::new());
        mock.reply(calls("a", "clerk", json!({ "task": "Refund." }))).reply(calls("b", "refund", json!({})));
        assert_eq!(ask(&parent, &mut conversation).unwrap().stop(), &Stop::AwaitingApproval);
        let mut conversation = reloaded(&conversation);
        conversation.paused_mut().unwrap().decide("a/b", Decision::Allow).unwrap();
        mock.reply(says("Refunded.")).reply(says("Done."));
        assert_eq!(block_on(parent.run(&mut conversation)).unwrap().text(), "Done.");
        assert_has(&mock.take_requests()[2], &["Paid.", &format!("{} 2.", mock.dialect.mark())]);
    });
}

#[test]
fn a_chat_goes_on_after_a_cancel() {
    each(weather(), |mock, runner| {
        let (control, mut conversation) = (Control::new(), Conversation::new());
        mock.reply(calls("a", "weather", json!({})));
        let cancelling = runner.clone().control(control.clone()).on_event(move |_| control.cancel());
        assert_eq!(ask(&cancelling, &mut conversation).unwrap().stop(), &Stop::Cancelled);
        mock.reply(says("Done."));
        assert_eq!(ask(&runner, &mut conversation).unwrap().text(), "Done.");
    });
}

#[test]
fn a_long_chat_is_summarized() {
    each(weather(), |mock, runner| {
        let (log, mut conversation) = (Log::default(), Conversation::new());
        let seen = log.clone();
        let runner = runner.context_window(2000).on_event(move |event| {
            if matches!(event, Event::Trimmed(trim) if trim.kind() == TrimKind::Summarized && !trim.is_partial()) {
                seen.push("summary");
            }
        });
        for _ in 0..40 {
            mock.reply(says(&"Words. ".repeat(40)));
        }
        for _ in 0..20 {
            assert_eq!(ask(&runner, &mut conversation).unwrap().stop(), &Stop::Finished);
        }
        assert!(!log.events().is_empty() && history(&mock.last_body()).len() < 39);
    });
}

#[test]
fn an_image_in_a_result_reaches_a_model_that_can_see_it() {
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";
    each(toolbox(returning("chart", Output::from("Sales.").and(Image::bytes(png)))), |mock, runner| {
        mock.reply(calls("a", "chart", json!({}))).reply(says("Done."));
        ask(&runner, &mut Conversation::new()).unwrap();
        let last = history(&mock.last_body()).last().unwrap().clone();
        match mock.dialect {
            Dialect::DeepSeek => assert_has(last, &["image/png was left out"]),
            Dialect::Mistral => assert_has(last, &["image_url", "not from the user"]),
            Dialect::Responses => assert_eq!(last["output"][1]["type"], "input_image"),
            Dialect::Gemini => {
                assert_eq!(last["parts"][0]["functionResponse"]["parts"][0]["inlineData"]["mimeType"], "image/png")
            }
        }
    });
}

#[test]
fn a_name_that_the_api_refuses_gets_another() {
    let name = format!("3{}", "x".repeat(100));
    each(toolbox(returning(&name, "Found.")), |mock, runner| {
        mock.reply(says("Hi."));
        let mut conversation = Conversation::new();
        ask(&runner, &mut conversation).unwrap();
        let tools = mock.last_body()["tools"].to_string();
        let sent = tools.split('"').find(|word| word.contains("xxx")).unwrap();
        assert!(sent.len() <= 64 && sent.starts_with('_'));
        mock.reply(calls("a", sent, json!({}))).reply(says("Done."));
        ask(&runner, &mut conversation).unwrap();
        assert!(json!(conversation).to_string().contains(&name) && !mock.last_body().to_string().contains(&name));
        assert_has(mock.last_body(), &["Found."]);
    });
}

#[test]
fn gemini_keeps_to_one_call_without_a_switch() {
    let mock = Mock::new(Dialect::Gemini);
    mock.reply(calling(&["weather", "weather"])).reply(says("Done."));
    ask(
        &runner(&mock, weather()).tool_choice(ToolChoice::auto().disable_parallel_tool_use()),
        &mut Conversation::new(),
    )
    .unwrap();
    assert_eq!(mock.last_body().to_string().matches("Sunny.").count(), 1);
}
