use serde_json::{Value, json};
use toolwright::{Conversation, Decision, ScriptedTransport};

use crate::api::{Api, Edits};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

/// Never change these files: they stand for what users have stored.
const FORMAT_1: &str = include_str!("../fixtures/conversation-format-1.json");
const FORMAT_2: &str = include_str!("../fixtures/conversation-format-2.json");
const FORMAT_2_REQUEST: &str = include_str!("../fixtures/conversation-format-2-request.json");

fn damaged(saved: &str, damage: impl FnOnce(&mut Value)) -> String {
    let mut saved: Value = serde_json::from_str(saved).unwrap();
    damage(&mut saved);
    serde_json::from_str::<Conversation>(&saved.to_string()).unwrap_err().to_string()
}

fn remove(saved: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    saved.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key).unwrap();
}

#[test]
fn format_1_is_written_until_there_is_a_trim() {
    let mut chat =
        Chat::new(&Api::new(8000, Edits::Ignores), "local", lookup(4000)).with(|runner| runner.context_window(8000));
    for _ in 0..8 {
        chat.turns(1);
        assert_eq!(json!(chat.conversation)["version"], if chat.kinds().is_empty() { 1 } else { 2 });
    }
    assert!(!chat.kinds().is_empty());
}

#[test]
fn format_2_opens_whole_and_gives_the_same_request() {
    let spy = Spy::new(ScriptedTransport::new().text("Done."));
    let mut chat = Chat::new(&spy, MODEL, lookup(10));
    chat.conversation = serde_json::from_str(FORMAT_2).unwrap();
    assert_eq!(json!(chat.conversation), serde_json::from_str::<Value>(FORMAT_2).unwrap());
    assert_eq!((chat.conversation.queued().len(), &chat.conversation.metadata()["owner"]), (1, &json!("ada")));
    // The queued message would take the place of the note that asks the model to go on.
    let mut saved = json!(chat.conversation);
    saved["queued"] = json!([]);
    chat.conversation = serde_json::from_value(saved).unwrap();
    chat.run().unwrap();
    let mut sent = spy.sent().remove(0);
    sent["body"]["tools"] = Value::Null;
    assert_eq!(sent, serde_json::from_str::<Value>(FORMAT_2_REQUEST).unwrap(), "{sent:#}");
}

#[test]
fn a_missing_key_is_refused_with_its_place() {
    for (pointer, words) in [
        ("/container", "missing field `container`"),
        ("/prefix_hash", "missing field `prefix_hash`"),
        ("/answered", "missing field `answered`"),
        ("/paused/calls/1/state", "paused.calls[1]: missing field `state`"),
        ("/paused/calls/0/state/done/result/tool_use_id", "paused.calls[0].state.done.result"),
        ("/messages/0/role", "messages[0]: a message needs a `role`"),
        ("/messages/1/content/2/id", "messages[1].content[2]"),
        ("/messages/2/content", "messages[2]"),
    ] {
        assert_has(damaged(FORMAT_1, |saved| remove(saved, pointer)), &[words]);
    }
    assert_has(damaged(FORMAT_2, |saved| remove(saved, "/context")), &["missing field `context`"]);
}

#[test]
fn parts_that_do_not_agree_are_refused() {
    type Damage = fn(&mut Value);
    let cases: [(&str, Damage, &str); 7] = [
        (FORMAT_1, |saved| saved["paused"]["calls"][3]["id"] = json!("9"), "paused.calls[3]: the call \"9\""),
        (FORMAT_1, |saved| saved["paused"]["calls"][4]["name"] = json!("read"), "is not a call of the last reply"),
        (FORMAT_1, |saved| saved["paused"]["calls"][4] = saved["paused"]["calls"][3].clone(), "listed twice"),
        (FORMAT_1, |saved| saved["messages"].as_array_mut().unwrap().truncate(1), "paused.calls[0]"),
        (FORMAT_2, |saved| saved["context"]["edits"][0]["message"] = json!(99), "there is no messages[99]"),
        (FORMAT_2, |saved| saved["context"]["summary"]["end"] = json!(99), "context.summary"),
        (FORMAT_2, |saved| saved["context"]["stale"] = json!([[5, 2]]), "context: "),
    ];
    for (saved, damage, words) in cases {
        assert_has(damaged(saved, damage), &["damaged", words]);
    }
}

#[test]
fn a_store_that_leaves_nulls_out_is_no_damage() {
    let saved = json!({ "version": 1, "messages": [], "drop_stale_thinking": false, "answered": false });
    assert_eq!(serde_json::from_value::<Conversation>(saved).unwrap(), Conversation::new());
}

#[test]
fn what_the_first_release_stored_against_todays_rules_opens_and_goes_on() {
    let id = "functions.lookup:0";
    let orphan = json!({ "type": "advisor_tool_result", "tool_use_id": "srvtoolu_1" });
    let messages = json!([
        { "role": "user", "content": "Go." },
        { "role": "assistant", "content": [] },
        { "role": "assistant", "content": [tool_use(id, "lookup", json!({}))] },
        { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": "Found." }] },
        { "role": "assistant", "content": [orphan, text("Hi.")] },
    ]);
    let saved = json!({
        "version": 1, "messages": messages, "container": null, "paused": null, "prefix_hash": null,
        "drop_stale_thinking": false, "answered": true,
    });
    let api = Api::new(200_000, Edits::Ignores);
    let mut chat = Chat::new(&api, MODEL, lookup(10));
    chat.conversation = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(json!(chat.conversation), saved);
    chat.turns(1);
    assert_has(api.seen(), &["Found.", "Hi."]);
    chat.conversation.truncate(6).unwrap();
    chat.run().unwrap();
}

#[test]
fn a_result_finds_its_place_in_a_chat_that_was_edited_in_storage() {
    let mut saved: Value = serde_json::from_str(FORMAT_1).unwrap();
    saved["messages"][2]["content"].as_array_mut().unwrap().reverse();
    saved["messages"].as_array_mut().unwrap().push(json!({ "role": "user", "content": [text("Any news?")] }));
    let (script, log) = (ScriptedTransport::new().text("Done."), Log::default());
    let mut chat = Chat::new(&script, MODEL, [log.tool("refund"), log.tool("commit")]);
    chat.conversation = serde_json::from_value(saved).unwrap();
    chat.conversation.paused_mut().unwrap().decide("5", Decision::Allow).unwrap();
    chat.run().unwrap();
    let messages = &script.requests()[0]["messages"];
    assert_eq!(
        [&messages[2]["content"][0]["content"], &messages[3]["content"][0]["text"]],
        ["commit ran", "Any news?"]
    );
}

const ADDED_KEYS: &str = include_str!("../fixtures/conversation-format-2-added-keys.json");

#[test]
fn a_guess_a_fallbacks_trims_and_the_usage_open_whole() {
    let api = Api::new(200_000, Edits::Ignores);
    let mut chat = Chat::new(&api, MODEL, lookup(10));
    chat.conversation = serde_json::from_str(ADDED_KEYS).unwrap();
    assert_eq!(json!(chat.conversation), serde_json::from_str::<Value>(ADDED_KEYS).unwrap());
    assert_eq!(chat.conversation.usage().by_model().count(), 2);
    chat.turns(1);
    assert!(!api.seen().contains("refused by the server"));
    let words = damaged(ADDED_KEYS, |saved| saved["fallbacks"]["small"]["context"]["edits"][0]["message"] = json!(99));
    assert_has(words, &["fallbacks[\"small\"].context.edits"]);
}
