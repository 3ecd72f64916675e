use serde_json::{Value, json};
use toolwright::{
    CacheTtl, Conversation, Event, Output, RunError, Runner, ScriptedTransport, Tool, Toolbox, TransportError,
};

use crate::api::{Api, Edits, bad_request};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

fn marked(words: &str) -> Value {
    json!([{ "type": "text", "text": words, "cache_control": { "type": "ephemeral" } }])
}

#[test]
fn nearly_all_input_is_read_from_the_cache() {
    let api = Api::new(40_000, Edits::Ignores);
    Chat::new(&api, MODEL, lookup(2000)).with(|runner| runner.context_window(40_000)).turns(100);
    let stats = api.stats();
    assert!(stats.cache_reads * 100 >= stats.input_tokens * 95, "{} of {}", stats.cache_reads, stats.input_tokens);
}

#[test]
fn the_programs_own_choice_stands() {
    let has_field = |change: fn(Runner<Api>) -> Runner<Api>, question: Value| {
        let api = Api::new(200_000, Edits::Ignores)
            .refusing(|body| Some(TransportError::api(418, &body["cache_control"].to_string())));
        let mut chat = Chat::new(&api, MODEL, lookup(10)).with(change);
        chat.conversation.push(json!({ "role": "user", "content": question })).unwrap();
        chat.run().unwrap_err().to_string().contains("ephemeral")
    };
    assert!(has_field(|runner| runner, json!("Hi")));
    assert!(!has_field(|runner| runner.cache(false), json!("Hi")));
    assert!(has_field(|runner| runner.system(marked("Be brief.")), json!("Hi")));
    assert!(!has_field(|runner| runner, marked("Hi")));
    assert!(has_field(|runner| runner.cache(true), marked("Hi")));
}

#[test]
fn other_transports_cache_only_when_asked() {
    let script = ScriptedTransport::new().text("A.").text("B.");
    let mut chat = Chat::new(&script, MODEL, lookup(10));
    chat.turns(1);
    chat.with(|runner| runner.cache(true)).turns(1);
    let fields: Vec<Value> = script.requests().iter().map(|request| request["cache_control"].clone()).collect();
    assert_eq!(json!(fields), json!([null, { "type": "ephemeral" }]));
}

#[test]
fn other_chats_do_not_ask_for_a_field_that_the_server_refuses() {
    // With no name to go by: the request, the same again, and one try without the guess.
    for (message, refusals) in [("cache_control: Extra inputs are not permitted", 1), ("Malformed input request.", 3)] {
        let api = Api::new(200_000, Edits::Ignores)
            .refusing(move |body| body.get("cache_control").map(|_| bad_request(message)));
        let mut chat = Chat::new(&api, MODEL, lookup(10));
        chat.turns(2);
        chat.conversation = Conversation::new();
        chat.with(|runner| runner.clone().context("another user")).turns(1);
        assert_eq!(api.stats().refusals.len(), refusals);
    }
}

#[test]
fn the_oldest_breakpoints_of_the_messages_make_room() {
    let script = (0..5).fold(ScriptedTransport::new(), |script, _| script.text("Hi."));
    let mut chat = Chat::new(&script, MODEL, lookup(10)).with(|runner| runner.system(marked("Be brief.")));
    for _ in 0..5 {
        chat.conversation.push(json!({ "role": "user", "content": marked("Hello") })).unwrap();
        chat.run().unwrap();
    }
    let messages = script.requests()[4]["messages"].as_array().unwrap().clone();
    let marks: Vec<bool> =
        messages.iter().step_by(2).map(|message| message.to_string().contains("ephemeral")).collect();
    assert_eq!(marks, [false, false, true, true, true]);
}

#[test]
fn settings_that_pass_a_limit_together_are_refused_before_a_request() {
    let fault = |toolbox: Toolbox, key: &str, value: Value| {
        let mut conversation = Conversation::new();
        conversation.push_user("Go.").unwrap();
        match pollster::block_on(
            Runner::new(ScriptedTransport::new(), toolbox, MODEL).field(key, value).run(&mut conversation),
        ) {
            Err(RunError::InvalidSettings(fault)) => fault,
            other => panic!("{other:?}"),
        }
    };
    let cached = || builder(lookup(10)).cache_control(CacheTtl::FiveMinutes).build().unwrap();
    assert_has(fault(cached(), "system", json!(vec![marked("A")[0].clone(); 4])), &["5 cache breakpoints"]);
    assert_has(
        fault(cached(), "cache_control", json!({ "type": "ephemeral", "ttl": "1h" })),
        &["1h follows one of 5m"],
    );

    let optional = |count: usize| {
        let properties: serde_json::Map<String, Value> =
            (0..count).map(|key| (format!("k{key}"), json!({ "type": "string" }))).collect();
        json!({ "type": "object", "properties": properties })
    };
    let format = json!({ "format": { "type": "json_schema", "schema": optional(5) } });
    assert_has(
        fault(toolbox(echo(optional(20)).strict()), "output_config", format),
        &["5 optional parameters", "leaves 4"],
    );
}

#[test]
fn only_what_thinking_is_bound_to_counts_as_a_change() {
    let described = |name: &str, words: &str| {
        Tool::new(name, words, json!({}), |_, _| async { Ok(()) }).allow_short_description().defer_loading()
    };
    let tools = |used: &str, unused: &str| {
        builder([
            returning("lookup", Output::tool_references(["used"])),
            described("used", used),
            described("unused", unused),
        ])
    };
    let reordered = json!([{ "text": "Be brief.", "type": "text" }]);
    let changes = [
        (tools("A", "B").cache_control(CacheTtl::OneHour), json!("Be brief."), false),
        (tools("A", "B"), marked("Be brief."), false),
        (tools("A", "B"), reordered, false),
        (tools("A", "Other"), json!("Be brief."), false),
        (tools("Other", "B"), json!("Be brief."), true),
        (tools("A", "B"), json!("Be long."), true),
    ];
    for (index, (changed, system, is_change)) in changes.into_iter().enumerate() {
        let (api, log) = (Api::new(200_000, Edits::Ignores), Log::default());
        let runner = |toolbox: Toolbox, system: Value| {
            let log = log.clone();
            Runner::new(api.clone(), toolbox, MODEL).system(system).on_event(move |event| {
                if let Event::ToolsOrSystemChanged = event {
                    log.push("changed");
                }
            })
        };
        let mut chat = Chat {
            runner: runner(tools("A", "B").build().unwrap(), json!("Be brief.")),
            ..Chat::new(&api, MODEL, lookup(1))
        };
        chat.turns(1);
        chat.runner = runner(changed.build().unwrap(), system);
        chat.turns(2);
        assert_eq!(log.events().len(), usize::from(is_change), "{index}");
    }
}
