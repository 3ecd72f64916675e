use serde_json::json;
use toolwright::{Conversation, Decision, Rule, RunError, Runner, ScriptedTransport, Stop, tools};

use crate::api::{Api, Edits, support_agent};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

fn thinking_api(window: u64) -> Api {
    let mut api = Api::new(window, Edits::Ignores).answering(|messages, request| {
        let mut reply = support_agent(messages, request);
        reply["container"] = json!({ "id": "c1" });
        reply
    });
    api.thinks = true;
    api
}

#[test]
fn regenerating_keeps_the_container_and_the_earlier_thinking() {
    let api = thinking_api(200_000);
    let mut chat = Chat::new(&api, MODEL, lookup(10));
    chat.turns(2);
    let before = chat.conversation.clone();
    assert_eq!(chat.conversation.truncate(6).unwrap_err().rule(), Rule::UnansweredCall);
    chat.conversation.truncate(99).unwrap();
    assert_eq!(chat.conversation, before);

    chat.conversation.truncate(5).unwrap();
    assert_eq!((chat.conversation.container(), &json!(chat.conversation)["version"]), (Some("c1"), &json!(1)));
    assert_eq!(chat.run().unwrap().stop(), &Stop::Finished);
    assert_eq!((api.seen().matches("signature").count(), api.stats().refusals.len()), (3, 0));

    chat.conversation.truncate(4).unwrap();
    assert!(matches!(chat.run(), Err(RunError::NothingToAnswer)));
    chat.conversation.truncate(0).unwrap();
    assert_eq!((chat.conversation.messages().len(), chat.conversation.container()), (0, None));
}

#[test]
fn an_edit_drops_only_the_thinking_after_it() {
    let api = thinking_api(200_000);
    let mut chat = Chat::new(&api, MODEL, lookup(10));
    chat.turns(3);
    let before = chat.conversation.clone();
    assert_eq!(chat.conversation.edit(|messages| drop(messages.remove(2))).unwrap_err().rule(), Rule::UnansweredCall);
    assert_eq!(chat.conversation, before);

    chat.conversation.edit(|messages| messages[4]["content"] = json!("Corrected.")).unwrap();
    chat.reload();
    chat.turns(1);
    // Two from the first turn, and one from the new.
    assert_eq!((api.seen().matches("signature").count(), api.stats().refusals.len()), (3, 0));
    assert_has(api.seen(), &["Corrected."]);
}

#[test]
fn a_redacted_secret_is_gone_from_the_summary_too() {
    let api = thinking_api(6000)
        .refusing(|body| crate::api::asks_for_summary(body).then(|| crate::api::bad_request("tool_choice: no")));
    let mut chat = Chat::new(&api, MODEL, lookup(10)).with(|runner| runner.context_window(6000));
    for _ in 0..30 {
        chat.ask("My PIN is 98765.");
    }
    assert_has(&json!(chat.conversation)["context"]["summary"], &["98765"]);
    let redact = |messages: &mut Vec<_>| {
        *messages = serde_json::from_str(&json!(messages).to_string().replace("98765", "*")).unwrap()
    };
    chat.conversation.edit(redact).unwrap();
    chat.turns(1);
    assert!(!json!(chat.conversation).to_string().contains("PIN is 98765") && !api.seen().contains("PIN is 98765"));
    assert!(api.stats().refusals.iter().all(|refusal| refusal.starts_with("tool_choice")));
}

#[test]
fn going_back_to_a_cleared_result_shows_it_again() {
    let api = thinking_api(8000);
    let mut chat = Chat::new(&api, "local", lookup(4000)).with(|runner| runner.context_window(8000));
    chat.turns(12);
    chat.conversation.truncate(7).unwrap();
    chat.run().unwrap();
    assert_has(api.stats().seen.last().unwrap(), &[&"x".repeat(4000)]);
    assert!(api.stats().refusals.is_empty());
}

#[test]
fn a_paused_turn_follows_an_edit() {
    let log = Log::default();
    let script = ScriptedTransport::new().reply(calling(&["read", "refund", "refund"])).text("Done.");
    let toolbox = builder([log.tool("read"), log.tool("refund").approval()]).approval(|_, _| async { Decision::Later });
    let mut chat = Chat {
        runner: Runner::new(script.clone(), toolbox.build().unwrap(), MODEL),
        ..Chat::new(&script, MODEL, tools![])
    };
    chat.conversation.push_user("Go.").unwrap();
    chat.run().unwrap();
    for id in ["2", "3"] {
        chat.conversation.paused_mut().unwrap().decide(id, Decision::Allow).unwrap();
    }
    let mut cut = chat.conversation.clone();
    cut.truncate(1).unwrap();
    assert!(cut.paused().is_none());

    chat.conversation
        .edit(|messages| {
            messages[1]["content"][2]["input"] = json!({ "cents": 1 });
            messages[2]["content"][0]["content"] = json!("[removed]");
            messages[2]["content"].as_array_mut().unwrap().reverse();
            messages[2]["content"].as_array_mut().unwrap().push(text("Hurry."));
        })
        .unwrap();
    assert!(!json!(chat.conversation).to_string().contains("read ran"));
    chat.reload();
    assert_eq!(chat.run().unwrap().stop(), &Stop::AwaitingApproval);
    let pending: Vec<_> = chat.conversation.paused().unwrap().pending().map(|call| call.input().clone()).collect();
    assert_eq!((pending, log.events()), (vec![json!({ "cents": 1 })], vec!["read".to_owned(), "refund".to_owned()]));
    let results = &chat.conversation.messages()[2]["content"];
    assert_eq!(
        [&results[1]["content"], &results[2]["content"], &results[3]["text"]],
        ["refund ran", "[removed]", "Hurry."]
    );
}

#[test]
fn a_history_that_ends_in_an_answer_waits_for_the_user_unless_its_turn_is_paused() {
    let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });
    let found = json!({ "type": "web_search_tool_result", "tool_use_id": "s" });
    for (last, goes_on) in [(json!("Hi."), false), (json!([search]), true)] {
        let script = ScriptedTransport::new().reply(reply("end_turn", [found.clone(), text("Done.")]));
        let mut chat = Chat::new(&script, MODEL, tools![]);
        let messages =
            vec![json!({ "role": "user", "content": "Go." }), json!({ "role": "assistant", "content": last })];
        chat.conversation = Conversation::from_messages(messages).unwrap();
        assert_eq!(chat.run().is_ok(), goes_on);
    }
}

#[test]
fn an_empty_last_reply_gives_way_to_the_next_message() {
    for runs_first in [true, false] {
        let mut chat = Chat::new(&Api::new(200_000, Edits::Ignores), MODEL, lookup(10));
        let messages = vec![json!({ "role": "user", "content": "Go." }), json!({ "role": "assistant", "content": [] })];
        chat.conversation = Conversation::from_messages(messages).unwrap();
        if runs_first {
            chat.run().unwrap();
        }
        chat.turns(1);
        toolwright::check_messages(chat.conversation.messages()).unwrap();
    }
}

#[test]
fn a_user_message_goes_before_a_system_message_that_is_still_unanswered() {
    let mut conversation = Conversation::new();
    conversation.push_user("One.").unwrap();
    conversation.push(json!({ "role": "system", "content": "Be brief." })).unwrap();
    conversation.push_user("Two.").unwrap();
    let contents: Vec<_> = conversation.messages().iter().map(|message| &message["content"]).collect();
    assert_eq!(contents, ["One.", "Two.", "Be brief."]);
}
