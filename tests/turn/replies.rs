use pollster::block_on;
use serde_json::json;
use toolwright::{Failure, RespondError, Rule, TurnOutcome};

use crate::common::*;

#[test]
fn one_result_for_each_client_call_in_order() {
    let toolbox = toolbox([returning("a", "A"), returning("b", "B")]);
    let reply = reply(
        "tool_use",
        [
            json!({ "type": "thinking", "thinking": "", "signature": "s" }),
            tool_use("2", "b", json!({})),
            json!({ "type": "server_tool_use", "id": "s", "name": "a", "input": {} }),
            json!({ "type": "mcp_tool_use", "id": "m", "name": "a", "input": {} }),
            json!({ "type": "from_the_future" }),
            text("And:"),
            tool_use("1", "a", json!({})),
        ],
    );
    assert_eq!(
        json!(block_on(toolbox.respond(&reply)).unwrap()),
        json!({ "role": "user", "content": [
            { "type": "tool_result", "tool_use_id": "2", "content": "B" },
            { "type": "tool_result", "tool_use_id": "1", "content": "A" },
        ] })
    );
}

#[test]
fn nothing_to_answer() {
    let toolbox = toolbox(returning("a", ()));
    for stop in ["end_turn", "max_tokens", "pause_turn", "tool_use"] {
        assert!(block_on(toolbox.respond(&reply(stop, [text("Hi")]))).unwrap().is_none());
    }
    assert!(matches!(block_on(toolbox.turn().respond(&reply("end_turn", []))), Ok(TurnOutcome::Done)));
}

#[test]
fn calls_run_only_on_tool_use() {
    let log = Log::default();
    let toolbox = toolbox(log.tool("a"));
    for stop in
        [json!("max_tokens"), json!("refusal"), json!("end_turn"), json!("schema_enforcement_failed"), json!(null)]
    {
        let mut reply = calling(&["a"]);
        reply["stop_reason"] = stop.clone();
        let error = block_on(toolbox.respond(&reply)).unwrap_err();
        assert!(matches!(&error, RespondError::DiscardReply { stop_reason, .. } if json!(stop_reason) == stop));
        assert_has(error, &["discard the reply"]);
    }
    assert!(log.events().is_empty());
}

#[test]
fn what_is_no_reply_says_why() {
    let toolbox = toolbox(returning("a", ()));
    for (value, reason) in [
        (json!([]), "`content` array"),
        (json!({ "type": "error", "error": { "message": "Overloaded" } }), "API error: Overloaded"),
        (json!({ "role": "user", "content": [] }), "\"user\""),
        (reply("tool_use", [json!(7)]), "content[0]"),
        (reply("tool_use", [json!({ "type": "tool_use", "name": "a" })]), "lacks its `id`"),
        (reply("tool_use", [tool_use("1", "a", json!({})), tool_use("1", "a", json!({}))]), "two `tool_use` blocks"),
    ] {
        let error = block_on(toolbox.respond(&value)).unwrap_err();
        assert!(matches!(error, RespondError::NotAReply { .. }));
        assert_has(error, &[reason]);
    }
}

#[test]
fn a_disabled_tool_does_not_run_and_a_misspelt_one_is_caught() {
    let log = Log::default();
    let toolbox = toolbox([log.tool("refund"), log.tool("search")]);
    let reply = calling(&["refund", "search"]);
    let Ok(TurnOutcome::Answered(message)) = block_on(toolbox.turn().disable("refund").respond(&reply)) else {
        panic!("not answered")
    };
    assert_eq!(message.results()[0].failure(), Some(Failure::Unavailable));
    assert_has(block_on(toolbox.turn().disable("refnud").respond(&reply)).unwrap_err(), &["did you mean `refund`?"]);
    let single = block_on(toolbox.turn().disable("refnud").call("1", "refund", &json!({})));
    assert_eq!(single.failure(), Some(Failure::Unavailable));
    assert_has(single.text(), &["did you mean `refund`?"]);
    assert_eq!(log.events(), ["search"]);
}

#[test]
fn allowed_callers_are_enforced() {
    let toolbox =
        toolbox([returning("direct", "ok"), returning("code", "ok").allowed_callers(["code_execution_20260521"])]);
    let failures = |caller: &str| {
        let mut reply = calling(&["direct", "code"]);
        (0..2).for_each(|index| reply["content"][index]["caller"] = json!({ "type": caller }));
        answer(&toolbox, &reply).iter().map(|result| result.is_error()).collect::<Vec<_>>()
    };
    assert_eq!(
        [failures("direct"), failures("code_execution_20260120"), failures("new")],
        [[false, true], [true, false], [true, true]]
    );
}

#[test]
fn the_users_text_goes_last_unless_a_server_call_is_pending() {
    let toolbox = toolbox(returning("a", "A"));
    let message = |reply| block_on(toolbox.respond(&reply)).unwrap().unwrap();
    let mut plain = message(calling(&["a"]));
    assert_eq!((plain.push_text("Be quick."), plain.push_text(" ")), (Ok(()), Err(Rule::Blank)));
    assert_eq!(json!(plain)["content"][1], text("Be quick."));

    let (server, call) = (json!({ "type": "server_tool_use", "id": "s" }), tool_use("1", "a", json!({})));
    assert_eq!(
        message(reply("tool_use", [server.clone(), call.clone()])).push_text("Hi"),
        Err(Rule::ServerCallPending)
    );
    let finished = json!({ "type": "web_search_tool_result", "tool_use_id": "s" });
    assert_eq!(message(reply("tool_use", [server, finished, call])).push_text("Hi"), Ok(()));

    let mut programmatic = calling(&["a"]);
    programmatic["content"][0]["caller"] = json!({ "type": "code_execution_20260120", "tool_id": "earlier" });
    assert_eq!(message(programmatic).push_text("Hi"), Err(Rule::ServerCallPending));
}
