//! A conversation that goes on with another toolbox.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{MemoryStore, Store, Tool, Toolbox};

use crate::api::{ALL_EDITS, Api, Edits, bad_request, blocks};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

/// A thinking server that keeps the last body, and refuses the removal of a tool that is not there.
fn server(window: u64, edits: Edits, takes_changes: bool) -> (Api, Arc<Mutex<Value>>) {
    let last = Arc::new(Mutex::new(Value::Null));
    let seen = last.clone();
    let mut api = Api::new(window, edits).refusing(move |body| {
        *seen.lock().unwrap() = body.clone();
        let place = body["messages"].as_array().unwrap().iter().position(|message| message["role"] == "system")?;
        offered(body);
        (!takes_changes).then(|| bad_request(&format!("messages.{place}: Input should be something else")))
    });
    api.thinks = true;
    (api, last)
}

/// The names of the tools that the model has at the end of a request.
fn offered(body: &Value) -> BTreeSet<String> {
    let name = |tool: &Value| tool["name"].as_str().unwrap_or("toolset").to_owned();
    let mut names: BTreeSet<String> = body["tools"].as_array().unwrap().iter().map(name).collect();
    for block in body["messages"].as_array().unwrap().iter().flat_map(blocks) {
        match block["type"].as_str().unwrap() {
            "tool_addition" => drop(names.insert(name(&block["tool"]["definition"]))),
            "tool_removal" => assert!(names.remove(&name(&block["tool"]))),
            _ => {}
        }
    }
    names
}

fn with_tools(names: &[&str]) -> Toolbox {
    builder(lookup(5000)).tools(names.iter().map(|name| returning(name, "")).collect::<Vec<_>>()).build().unwrap()
}

fn started(api: &Api, model: &str) -> Chat {
    let mut chat = Chat::new(api, model, lookup(0))
        .with(|runner| runner.toolbox(with_tools(&["old"])).send_tool_changes(true).cache(true));
    chat.turns(2);
    chat
}

#[test]
fn a_change_goes_as_a_message_and_keeps_the_cache_and_the_thinking() {
    let (api, last) = server(200_000, Edits::Honours, true);
    let mut chat = started(&api, MODEL);
    let (first, before) = (last.lock().unwrap()["tools"].clone(), api.stats());
    chat.reload();
    let mut chat = chat.with(|runner| runner.toolbox(with_tools(&["new"])));
    chat.turns(1);
    let body = last.lock().unwrap().clone();
    assert_eq!((&body["tools"], &body["thinking"]), (&first, &Value::Null));
    let change = json!([
        { "type": "tool_removal", "tool": { "type": "tool_reference", "name": "old" } },
        { "type": "tool_addition", "tool": { "type": "tool_definition", "definition": definition(returning("new", "")) } },
    ]);
    assert_eq!(body["messages"][9], json!({ "role": "system", "content": change }));
    assert!(api.stats().refusals.is_empty() && api.stats().cache_writes - before.cache_writes < 2000);
    assert_eq!(api.seen().matches("\"signature\"").count(), 5);
    assert!(chat.conversation.messages().iter().all(|message| message["role"] != "system"));

    let stored = pollster::block_on(async {
        let store = MemoryStore::new();
        let mut open = store.open("a").await.unwrap();
        *open.conversation_mut() = chat.conversation.clone();
        open.close().await.unwrap();
        store.open("a").await.unwrap().conversation().clone()
    });
    assert_eq!(stored, chat.conversation);
}

#[test]
fn tools_changes_where_a_message_cannot_do() {
    let browser = builder(lookup(5000)).tools(Tool::browser(|_, _| async { Ok(()) })).build().unwrap();
    for (model, takes_changes, sends, toolbox, refusals) in [
        ("claude-sonnet-5", true, true, with_tools(&["new"]), 0),
        (MODEL, true, false, with_tools(&["new"]), 0),
        (MODEL, true, true, browser, 0),
        (MODEL, false, true, with_tools(&["new"]), 1),
    ] {
        let (api, last) = server(200_000, Edits::Honours, takes_changes);
        let mut chat = started(&api, model).with(|runner| runner.toolbox(toolbox.clone()).send_tool_changes(sends));
        chat.turns(2);
        let body = last.lock().unwrap().clone();
        assert_eq!(body["tools"], json!(toolbox.definitions()));
        assert!(!body.to_string().contains("tool_addition"));
        assert_eq!(api.stats().refusals.len(), refusals, "{:?}", api.stats().refusals);
    }
}

#[test]
fn the_model_has_the_toolboxs_tools_through_summaries_edits_and_reloads() {
    for (seed, edits) in (0..).zip(ALL_EDITS.repeat(3)) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (api, last) = server(8_000, edits, true);
        let mut chat = started(&api, MODEL).with(|runner| runner.context_window(8_000));
        for turn in 0..40 {
            let names: Vec<&str> = ["a", "b", "old"].into_iter().filter(|_| rng.bool()).collect();
            chat = chat.with(|runner| runner.toolbox(with_tools(&names)));
            match rng.u8(..10) {
                0 => chat.conversation.truncate(chat.conversation.messages().len() - 4).unwrap(),
                1 => chat.conversation.edit(|messages| messages[0]["content"] = json!(format!("Edit {turn}"))).unwrap(),
                2 | 3 => chat.reload(),
                _ => {}
            }
            chat.ask(&"Where is it? ".repeat(80));
            let expected: BTreeSet<String> = names.iter().chain(&["lookup"]).map(|name| (*name).to_owned()).collect();
            assert_eq!(offered(&last.lock().unwrap()), expected, "seed {seed}, turn {turn}");
        }
        let stats = api.stats();
        assert!(
            stats.summaries > 0 && stats.refusals.len() <= usize::from(edits == Edits::Refuses),
            "{:?}",
            stats.refusals
        );
    }
}

#[test]
fn a_saved_change_is_sent_in_its_place() {
    let saved: Value = serde_json::from_str(include_str!("../fixtures/conversation-format-2-tools.json")).unwrap();
    let (api, last) = server(200_000, Edits::Honours, true);
    let mut chat = Chat::new(&api, MODEL, lookup(0)).with(|runner| runner.send_tool_changes(true));
    chat.conversation = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(json!(chat.conversation), saved);
    chat.turns(1);
    let body = last.lock().unwrap().clone();
    assert_eq!((&body["tools"], &body["messages"][3]["role"]), (&saved["context"]["tools"]["first"], &json!("system")));
}

#[test]
fn raised_strict_limits_hold_for_a_change_too() {
    let tools = |count: usize| {
        let strict = (0..count).map(|number| {
            toolwright::Tool::new(
                format!("tool_{number}"),
                "",
                json!({ "type": "object", "properties": {} }),
                |_, _| async { Ok(()) },
            )
            .allow_short_description()
            .strict()
        });
        builder(strict.collect::<Vec<_>>()).max_strict_tools(256).build().unwrap()
    };
    let script = toolwright::ScriptedTransport::new().text("A.").text("B.");
    let mut chat =
        Chat::new(&script, MODEL, lookup(1)).with(|runner| runner.toolbox(tools(30)).send_tool_changes(true));
    chat.turns(1);
    chat.with(|runner| runner.toolbox(tools(31))).turns(1);
    assert_has(&script.requests()[1]["messages"], &["tool_addition", "tool_30"]);
}
