//! Replies that the API would refuse to take back.

use serde_json::{Value, json};
use toolwright::{Conversation, ScriptedTransport, Stop};

use crate::common::*;
use crate::{asked, run, runner};

/// The conversation after this reply and a final answer, and the tools that ran.
fn after(first: Value) -> (Conversation, Vec<String>) {
    let (script, log) = (ScriptedTransport::new().reply(first).text("Done."), Log::default());
    let mut conversation = asked("Go.");
    assert_eq!(run(&runner(&script, [log.tool("a"), log.tool("b")]), &mut conversation).stop(), &Stop::Finished);
    (conversation, log.events())
}

fn field_of_blocks(message: &Value, key: &str) -> Vec<String> {
    message["content"].as_array().unwrap().iter().map(|block| block[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_call_gets_an_id_that_the_api_accepts_and_its_own_result() {
    let mut calls =
        ["functions.a:0", "functions:a.0", "", "same", "same", "none", "number"].map(|id| tool_use(id, "a", json!({})));
    calls[5].as_object_mut().unwrap().remove("id");
    calls[6]["id"] = json!(7);
    let (conversation, ran) = after(reply("tool_use", calls));
    let ids = field_of_blocks(&conversation.messages()[1], "id");
    assert_eq!((ran.len(), &ids[3..5]), (7, &["same".to_owned(), "same_2".to_owned()][..]));
    assert_eq!(field_of_blocks(&conversation.messages()[2], "tool_use_id"), ids);
}

#[test]
fn an_id_is_never_used_twice_in_a_conversation() {
    let mut conversation = Conversation::new();
    for _ in 0..6 {
        conversation.push_user("Go.").unwrap();
        run(
            &runner(&ScriptedTransport::new().call("a", json!({})).text("Done."), returning("a", ())),
            &mut conversation,
        );
    }
    let ids: Vec<String> = conversation.messages().chunks(4).flat_map(|turn| field_of_blocks(&turn[1], "id")).collect();
    assert_eq!(ids, ["toolu_1", "toolu_1_2", "toolu_1_3", "toolu_1_4", "toolu_1_5", "toolu_1_6"]);
}

#[test]
fn a_name_that_the_api_refuses_is_answered_and_runs_nothing() {
    let (conversation, ran) = after(calling(&["a b", ""]));
    assert_eq!(field_of_blocks(&conversation.messages()[1], "name"), ["invalid_tool_name"; 2]);
    assert_has(&field_of_blocks(&conversation.messages()[2], "content")[0], &["no tool named \"a b\""]);
    assert!(ran.is_empty());
}

#[test]
fn a_block_that_the_api_refuses_is_left_out_and_the_text_stays() {
    for block in [
        json!({ "type": "advisor_tool_result", "tool_use_id": "srvtoolu_1" }),
        json!({ "type": "tool_result", "tool_use_id": "1" }),
        json!({ "type": "server_tool_use", "name": "web_search" }),
        json!({ "type": "thinking", "thinking": "Hm" }),
        json!({ "type": "redacted_thinking" }),
        json!({ "type": "image", "source": {} }),
        json!({ "type": "text", "text": null }),
        text(""),
        json!(7),
    ] {
        let (conversation, _) = after(reply("end_turn", [block.clone(), text("Hi.")]));
        assert_eq!(conversation.messages()[1]["content"], json!([text("Hi.")]), "{block}");
    }
}

#[test]
fn a_space_between_texts_is_kept() {
    let content = [text("One."), text(" "), text("Two.")];
    assert_eq!(after(reply("end_turn", content.clone())).0.messages()[1]["content"], json!(content));
}

#[test]
fn what_came_before_a_fallback_is_dropped_and_does_not_run() {
    let thinking = json!({ "type": "thinking", "thinking": "", "signature": "s" });
    let (fallback, search) = (json!({ "type": "fallback" }), json!({ "type": "server_tool_use", "id": "s" }));
    let after_it = [fallback, thinking.clone(), tool_use("2", "b", json!({}))];
    let first =
        reply("tool_use", [&[thinking, text("So:"), search, tool_use("1", "a", json!({}))], &after_it[..]].concat());
    let (conversation, ran) = after(first.clone());
    assert_eq!(conversation.messages()[1]["content"], json!([&[text("So:")], &after_it[..]].concat()));
    assert_eq!(ran, ["b"]);

    let log = Log::default();
    pollster::block_on(toolbox([log.tool("a"), log.tool("b")]).respond(&first)).unwrap();
    assert_eq!(log.events(), ["b"]);
}
