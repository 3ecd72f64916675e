//! What recovery keeps, and what it shares.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{
    Conversation, ErrorCause, Event, Feature, Image, MemoryStore, Request, Store, Transport, TransportError, tools,
};

use crate::api::{Api, Edits, bad_request};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

const THROTTLED: &str = "Too many tokens, please wait before trying again.";

fn api() -> Api {
    Api::new(1_000_000, Edits::Ignores)
}

fn long_chat(turns: usize) -> Conversation {
    let turn = |turn| {
        [
            json!({ "role": "user", "content": format!("Fact {turn}. {}", "q".repeat(400)) }),
            json!({ "role": "assistant", "content": "Noted." }),
        ]
    };
    Conversation::from_messages((0..turns).flat_map(turn).collect()).unwrap()
}

/// Refuses what `rule` finds, until the switch is turned off.
fn switched(rule: fn(&Value) -> Option<TransportError>) -> (Api, Arc<AtomicBool>) {
    let is_on = Arc::new(AtomicBool::new(true));
    let seen = is_on.clone();
    (api().refusing(move |body| rule(body).filter(|_| seen.load(Ordering::Relaxed))), is_on)
}

#[test]
fn one_passing_refusal_costs_one_unchanged_request_and_nothing_else() {
    for words in [
        THROTTLED,
        "Upstream hiccup, please try again.",
        "Input is too long.",
        "messages.2.content.0: no",
        "cache_control: no",
        "prompt is too long: 300000 tokens > 200000 maximum",
    ] {
        let api = api();
        let mut chat = Chat::new(&api, MODEL, lookup(4000));
        chat.turns(3);
        api.fail_next([bad_request(words)]);
        chat.turns(1);
        assert_eq!(
            (api.stats().requests, chat.kinds(), &json!(chat.conversation)["version"]),
            (9, vec![], &json!(1)),
            "{words}"
        );
        chat.conversation = long_chat(100);
        chat.ask("And?");
        assert_eq!((api.stats().requests, api.stats().seen.len()), (11, 203), "{words}");
        assert!(api.stats().last_body["cache_control"].is_object());
    }
}

#[test]
fn a_run_in_which_nothing_was_accepted_changes_nothing() {
    for words in
        [THROTTLED, "Input is too long.", "prompt is too long: 12000 tokens > 9000 maximum", "messages.2: no", "No."]
    {
        let api = api();
        let mut chat = Chat::new(&api, MODEL, lookup(10));
        chat.conversation = long_chat(100);
        chat.conversation.push_user("And?").unwrap();
        let before = json!(chat.conversation);
        api.fail_next(vec![bad_request(words); 100]);
        assert_has(chat.run().unwrap_err(), &[words]);
        assert_eq!((json!(chat.conversation), chat.kinds()), (before, vec![]), "{words}");
        assert!(api.stats().requests <= if words == THROTTLED { 2 } else { 11 }, "{words}: {}", api.stats().requests);
        api.fail_next([]);
        chat.run().unwrap();
        assert_eq!(api.stats().seen.len(), 203, "{words}");
    }
}

#[test]
fn a_guess_stays_with_its_chat_in_a_store_and_ends_when_the_server_is_well() {
    let (api, is_on) = switched(|body| body.to_string().contains("SECRET").then(|| bad_request("Blocked.")));
    let tool = crate::files::numbered(|call| if call == 0 { "SECRET".into() } else { "Fine.".into() });
    let (runner, store) = (Chat::new(&api, MODEL, tool).runner, MemoryStore::new());
    let turns = |count: usize| {
        for _ in 0..count {
            let mut chat = block_on(store.open("chat")).unwrap();
            chat.conversation_mut().push_user("And?").unwrap();
            block_on(runner.run_stored(&mut chat)).unwrap();
            assert_eq!(block_on(store.read("chat")).unwrap().as_ref(), Some(chat.conversation()));
            block_on(chat.close()).unwrap();
        }
    };
    turns(30);
    assert!(!api.seen().contains("SECRET") && api.stats().refusals.len() == 5, "{:?}", api.stats().refusals);
    is_on.store(false, Ordering::Relaxed);
    turns(17);
    assert_has(api.seen(), &["SECRET"]);
}

#[test]
fn a_limit_with_no_number_is_not_shared() {
    let mut api = Api::new(8000, Edits::Ignores);
    api.too_long = |_, _| bad_request("Input is too long for requested model.");
    let mut chat = Chat::new(&api, MODEL, lookup(4000));
    chat.turns(9);
    let mut other = Chat { runner: chat.runner.clone(), ..Chat::new(&api, MODEL, tools![]) };
    other.turns(7);
    assert!(!chat.kinds().is_empty() && !api.seen().contains("Cleared"));
}

#[test]
fn a_lack_that_chats_share_lapses() {
    let (api, is_on) = switched(|body| body.get("cache_control").map(|_| bad_request("cache_control: unknown field")));
    let mut chat = Chat::new(&api, MODEL, lookup(10));
    chat.turns(10);
    is_on.store(false, Ordering::Relaxed);
    assert!(api.stats().last_body["cache_control"].is_null());
    chat.turns(40);
    assert!(api.stats().last_body["cache_control"].is_object());
}

#[test]
fn a_feature_that_is_named_by_chance_stays() {
    for words in ["Cannot get https://example.com/async.png", "Cannot get the image caching.png"] {
        let api = api().refusing(move |body| body.to_string().contains("async.png\"").then(|| bad_request(words)));
        let mut chat = Chat::new(&api, MODEL, [lookup(1), returning("build", ()).background()]);
        let image = json!({ "type": "image", "source": { "type": "url", "url": "https://example.com/async.png" } });
        chat.conversation.push(json!({ "role": "user", "content": [image, text("Look.")] })).unwrap();
        chat.run().unwrap();
        chat.conversation = Conversation::new();
        chat.turns(1);
        assert_has(&api.stats().last_body, &["wait_2026", "cache_control"]);
    }
}

#[test]
fn a_refused_beta_of_the_programs_costs_none_of_the_runners() {
    let api = Api::new(20_000, Edits::Honours);
    let mut chat = Chat::new(&api, MODEL, lookup(4000)).with(|runner| runner.context_window(20_000));
    chat.turns(14);
    api.fail_next([bad_request("Unexpected value(s) `other-2026-01-01` for the `anthropic-beta` header.")]);
    chat.turns(1);
    assert_has(&api.stats().last_body, &["clear_tool_uses"]);
}

#[test]
fn an_optional_field_of_a_tool_is_left_out_when_it_is_refused_by_name() {
    let tool = || echo(holding(json!({ "type": "string" })));
    for (key, feature, toolbox) in [
        ("eager_input_streaming", Feature::EagerInputStreaming, builder(tool().eager_input_streaming())),
        ("input_examples", Feature::InputExamples, builder(tool().example(json!({ "value": "a" })))),
        ("strict", Feature::StrictTools, builder(tool().strict())),
        ("defer_loading", Feature::DeferLoading, builder([tool().defer_loading(), lookup(1)])),
        ("cache_control", Feature::ToolCache, builder(tool()).cache_control(toolwright::CacheTtl::OneHour)),
    ] {
        let api = api().refusing(move |body| {
            let words = json!({ "message": format!("tools.0.custom.{key}: Extra inputs are not permitted") });
            body["tools"].to_string().contains(key).then(|| TransportError::api(400, &words.to_string()))
        });
        let reported = Arc::new(Mutex::new(Vec::new()));
        let seen = reported.clone();
        let mut chat = Chat::new(&api, MODEL, tools![]).with(|runner| {
            runner.toolbox(toolbox.build().unwrap()).on_event(move |event| {
                if let Event::Unsupported { feature, .. } = event {
                    seen.lock().unwrap().push(feature);
                }
            })
        });
        chat.turns(2);
        assert_eq!((api.stats().refusals.len(), &*reported.lock().unwrap()), (1, &vec![feature]), "{key}");
        assert!(api.stats().last_body["cache_control"].is_object());
    }
}

#[test]
fn a_typed_answer_does_without_the_output_format() {
    let api = api()
        .refusing(|body| {
            body.get("output_config").map(|_| bad_request("output_config.format: Extra inputs are not permitted"))
        })
        .answering(|_, _| reply("end_turn", [text("```json\n{\"value\": 4}\n```")]));
    let mut chat = Chat::new(&api, MODEL, tools![]).with(|runner| runner.system("Be brief."));
    chat.conversation.push_user("How many?").unwrap();
    assert_eq!(block_on(chat.runner.answer::<u8>(&mut chat.conversation)).unwrap().into_value(), 4);
    assert_has(&api.stats().last_body["system"], &["Be brief.", "follows this schema", "integer"]);
}

#[test]
fn a_length_refusal_is_mended_under_any_status_and_by_its_typed_cause() {
    let wordings: [fn(u64, u64) -> TransportError; 4] = [
        |_, _| {
            TransportError::api(413, r#"{"error": {"type": "invalid_request_error", "message": "Prompt is too long"}}"#)
        },
        |_, _| {
            TransportError::api(
                200,
                r#"{"error": {"type": "api_error", "message": "Input is too long for requested model."}}"#,
            )
        },
        |tokens, window| TransportError::api(500, &format!("prompt is too long: {tokens} tokens > {window} maximum")),
        |tokens, window| {
            TransportError::other("?").with_cause(ErrorCause::TooLong { tokens: Some(tokens), window: Some(window) })
        },
    ];
    for too_long in wordings {
        let mut api = Api::new(8000, Edits::Ignores);
        api.too_long = too_long;
        let mut chat = Chat::new(&api, MODEL, lookup(4000));
        chat.turns(14);
        // No limit on bytes has been learnt.
        chat.runner = chat.runner.toolbox(toolbox(returning("lookup", Image::bytes([GIF, &[0; 90_000]].concat()))));
        chat.turns(1);
        assert_has(api.seen(), &["base64"]);
    }
}

#[test]
fn large_images_that_are_called_too_long_cost_no_history() {
    let api = api().refusing(|body| {
        (body.to_string().len() > 2_000_000).then(|| bad_request("Input is too long for requested model."))
    });
    let mut chat = Chat::new(&api, MODEL, returning("lookup", Image::bytes([GIF, &vec![0; 400_000]].concat())));
    chat.conversation = long_chat(40);
    chat.turns(4);
    assert_eq!((api.stats().summaries, chat.kinds()), (0, vec![(toolwright::TrimKind::FilesDropped, false)]));
}

#[test]
fn what_a_wrapper_hears_from_another_model_is_not_taken_for_this_one() {
    #[derive(Clone)]
    struct Wrapper(Api, Api);

    impl Transport for Wrapper {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            let Err(_) = self.0.send(request).await.map(drop) else { return self.0.send(request).await };
            let mut body = request.body().clone();
            body["model"] = "claude-haiku-4-5".into();
            self.1.send(request.with_body(&body)).await
        }
    }
    let first = api();
    let mut chat = Chat::new(&Wrapper(first.clone(), Api::new(10_000, Edits::Ignores)), MODEL, lookup(10));
    first.fail_next(vec![TransportError::api(529, "Overloaded"); 100]);
    chat.conversation = long_chat(100);
    chat.ask("And?");
    first.fail_next([]);
    chat.conversation = long_chat(100);
    chat.ask("And?");
    assert_eq!(first.stats().seen.len(), 203);
}

#[test]
fn a_window_that_the_second_release_guessed_is_forgotten_and_its_trims_can_be_reset() {
    let api = api();
    let mut chat = Chat::new(&api, MODEL, lookup(4000));
    chat.conversation = serde_json::from_str(include_str!("../fixtures/released-2/saved-guessed-window.json")).unwrap();
    chat.turns(10);
    assert_eq!((chat.kinds(), &json!(chat.conversation)["context"]["window"]), (vec![], &Value::Null));
    assert!(api.stats().seen.len() < chat.conversation.messages().len() - 1);
    chat.conversation.reset_trims();
    chat.turns(1);
    assert_eq!(api.stats().seen.len(), chat.conversation.messages().len() - 1);

    chat.conversation = serde_json::from_str(include_str!("../fixtures/released-2/saved-set-aside.json")).unwrap();
    chat.conversation.reset_trims();
    chat.turns(1);
    assert_has(api.seen(), &["In Rome."]);
}

#[test]
fn thinking_stays_valid_after_a_reset_and_after_a_guess_is_undone() {
    let mut api = Api::new(1_000_000, Edits::Ignores);
    api.thinks = true;
    let mut chat = Chat::new(&api, MODEL, lookup(4000)).with(|runner| runner.context_window(8000));
    chat.turns(10);
    chat.conversation.reset_trims();
    let mut chat = chat.with(|runner| runner.context_window(1_000_000));
    chat.turns(1);
    api.fail_next(vec![bad_request("messages.2.content.0: no"); 2]);
    chat.turns(2);
    assert_eq!(api.stats().refusals.len(), 2);
    assert_eq!(api.seen().matches(&"x".repeat(4000)).count(), 13);
}

#[test]
fn a_guess_is_undone_after_a_regenerated_answer_and_after_one_more_hiccup() {
    for regenerates in [true, false] {
        let api = api().answering(|_, _| reply("end_turn", [text("Done.")]));
        let mut chat = Chat::new(&api, MODEL, tools![]).with(|runner| runner.cache(false));
        chat.conversation = long_chat(100);
        api.fail_next(vec![bad_request("Upstream hiccup."); 2]);
        chat.ask("And?");
        assert_has(api.seen(), &["The model's summary"]);
        if regenerates {
            chat.conversation.truncate(201).unwrap();
        } else {
            api.fail_next([bad_request("Upstream hiccup.")]);
        }
        chat.turns(10);
        assert_has(api.seen(), &["Fact 0."]);
    }
}

#[test]
fn summaries_under_a_guessed_window_outlast_the_run_that_bought_them() {
    let mut api = Api::new(6000, Edits::Ignores);
    api.too_long = |_, _| bad_request("Input is too long for requested model.");
    let mut chat = Chat::new(&api, "local", lookup(1)).with(|runner| runner.token_budget(4000));
    chat.conversation = long_chat(200);
    chat.conversation.push_user("And?").unwrap();
    assert!((0..20).any(|_| chat.run().unwrap().stop() == &toolwright::Stop::Finished));
}

#[test]
fn a_chat_of_many_windows_recovers_from_a_refusal_in_unknown_words() {
    let mut api = Api::new(6000, Edits::Ignores);
    api.too_long = |_, _| bad_request("Nein.");
    let mut chat = Chat::new(&api, "local", lookup(1));
    chat.conversation = long_chat(500);
    chat.ask("And?");
    assert_has(api.seen(), &["Fact 499."]);
}

#[test]
fn a_window_below_what_a_loaded_chat_has_sent_is_not_believed_at_once() {
    let api = api();
    let mut chat = Chat::new(&api, MODEL, lookup(1));
    chat.conversation = long_chat(100);
    chat.ask("And?");
    chat.reload();
    chat.runner = Chat::new(&api, MODEL, lookup(1)).runner;
    api.fail_next([bad_request("prompt is too long: 12000 tokens > 8000 maximum")]);
    chat.ask("And?");
    assert_has(api.seen(), &["Fact 0."]);
}

#[test]
fn a_container_returns_after_passing_failures() {
    let api = api().answering(|messages, _| {
        let mut done = reply("end_turn", [text("Done.")]);
        done["container"] = json!({ "id": format!("box-{}", messages.len()) });
        done
    });
    let mut chat = Chat::new(&api, MODEL, tools![]);
    chat.turns(1);
    api.fail_next(vec![TransportError::api(500, "Oops."); 2]);
    chat.turns(2);
    assert_eq!(api.stats().last_body["container"], "box-1");
}
