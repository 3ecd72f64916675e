use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{Decision, PausedTurn, RespondError, TurnOutcome, tools};

use crate::common::*;
use crate::{APIS, Api, media};

struct User(&'static str);

crate::bare! {
    fn add(#[arg(maximum = 9)] a: u8, b: Option<u8>) -> u8 { a + b.unwrap_or(1) }
    fn whoami(#[context] user: &User) -> &'static str { user.0 }
}

#[test]
fn each_api_gets_its_own_form() {
    let toolbox = toolbox(tools![add]);
    let outputs = |api: Api| json!(api.outputs(&api.adapt(&toolbox).unwrap(), &[("add", json!({ "a": 1 }))]));
    assert_eq!(outputs(Api::Responses), json!([{ "type": "function_call_output", "call_id": "id_0", "output": "2" }]));
    assert_eq!(outputs(Api::Chat), json!([{ "role": "tool", "tool_call_id": "id_0", "content": "2" }]));
    let part = json!({ "functionResponse": { "name": "add", "response": { "output": "2" } } });
    assert_eq!(outputs(Api::Gemini), json!([{ "role": "user", "parts": [part] }]));
    assert_eq!(
        outputs(Api::Interactions),
        json!([{ "type": "function_result", "call_id": "id_0", "name": "add", "result": "2" }])
    );
}

#[test]
fn every_call_gets_its_answer_under_the_toolboxs_rules() {
    let others = [
        hanging("hang").timeout(Duration::from_millis(10)),
        returning("long", "x".repeat(5000)),
        returning("pay", "Paid.").approval(),
    ];
    let builder = builder(tools![add, whoami]).tools(others).max_result_bytes(1000);
    let toolbox = builder.approval(|_, _| async { Decision::Later }).build().unwrap();
    let cases = [
        ("add", json!({ "a": "2", "b": 3 }), "5"),
        ("add", json!({ "a": 10 }), "Error: Tool `add` did not run"),
        ("add", json!("{\"a\": 1, \"b"), "Error: Tool `add` did not run"),
        ("add", json!("{\"a\": 1, \"a\": 2}"), "Error: Tool `add` did not run"),
        ("ad", json!({}), "Error: There is no tool named \"ad\""),
        ("whoami", json!(""), "ada"),
        ("hang", json!({}), "Error: Tool `hang` timed out"),
        ("pay", json!({}), "Error: Tool `pay` did not run, because the call was not approved"),
        ("long", json!({}), "xxx"),
    ];
    let calls: Vec<(&str, Value)> = cases.iter().map(|(name, input, _)| (*name, input.clone())).collect();
    for api in APIS {
        let adapter = api.adapt(&toolbox).unwrap().context(User("ada"));
        let texts = api.texts(&api.outputs(&adapter, &calls));
        assert_eq!(texts.len(), cases.len());
        for (text, (.., start)) in texts.iter().zip(&cases) {
            assert!(text.starts_with(start) && text.len() <= 1100, "{api:?}: {text}");
        }
        assert_has(&api.texts(&api.outputs(&adapter.disable("add"), &calls))[0], &["switched off"]);
    }
}

#[test]
fn a_turn_can_pause_be_saved_and_go_on() {
    for api in APIS {
        let log = Log::default();
        let toolbox = builder(log.tool("pay").approval()).approval(|_, _| async { Decision::Later }).build().unwrap();
        let (adapter, response) =
            (api.adapt(&toolbox).unwrap(), api.response(&[("pay", json!({})), ("pay", json!({}))]));
        let Ok(TurnOutcome::Paused(paused)) = block_on(adapter.respond_or_pause(&response)) else { panic!() };
        let ids: Vec<String> = paused.pending().map(|call| call.id().to_owned()).collect();
        let mut paused: PausedTurn = serde_json::from_value(json!(paused)).unwrap();
        paused.decide(&ids[0], Decision::Deny("No.".into())).unwrap();
        paused.decide(&ids[1], Decision::Allow).unwrap();

        let Ok(TurnOutcome::Answered(message)) = block_on(toolbox.turn().resume(paused)) else { panic!() };
        let texts = api.texts(&adapter.outputs(&response, &message).unwrap());
        assert!(texts[0].ends_with("No.") && texts[1] == "pay ran" && log.events().len() == 1);
        assert!(adapter.outputs(&api.response(&[("pay", json!({}))]), &message).is_err());
    }
}

#[test]
fn nothing_runs_for_a_response_that_was_cut_off_or_is_another_apis() {
    let log = Log::default();
    let marks = [
        ("completed", "incomplete"),
        (":\"tool_calls\"", ":\"length\""),
        ("STOP", "MAX_TOKENS"),
        ("requires_action", "incomplete"),
    ];
    for (api, (whole, cut)) in APIS.into_iter().zip(marks) {
        let adapter = api.adapt(&toolbox(log.tool("pay"))).unwrap();
        let response = api.response(&[("pay", json!({}))]).to_string().replace(whole, cut);
        let refused = block_on(adapter.respond(&serde_json::from_str(&response).unwrap()));
        assert!(matches!(refused, Err(RespondError::DiscardReply { .. })), "{api:?}");
        for other in [calling(&["pay"]), json!({ "error": { "message": "No." } }), json!([]), Value::Null] {
            assert!(matches!(block_on(adapter.respond(&other)), Err(RespondError::NotAResponse { .. })));
        }
        assert!(api.outputs(&adapter, &[]).is_empty() && log.events().is_empty());
    }
}

#[test]
fn responses_as_they_really_come_are_answered() {
    let toolbox = toolbox(returning("a", "A"));
    let respond = |api: Api, response: Value| block_on(api.adapt(&toolbox).unwrap().respond(&response)).unwrap();
    let call = json!({ "id": "same", "function": { "name": "a", "arguments": {} } });
    let forced = json!({ "choices": [{ "finish_reason": "stop", "message": { "tool_calls": [call, call] } }] });
    assert_eq!(respond(Api::Chat, forced), vec![json!({ "role": "tool", "tool_call_id": "same", "content": "A" }); 2]);

    let parts = json!([{ "text": "Hm.", "function_call": null }, { "function_call": { "id": "7", "name": "a" } }]);
    let dumped = respond(Api::Gemini, json!({ "candidates": [{ "content": { "parts": parts } }] }));
    assert_eq!(
        dumped[0]["parts"],
        json!([{ "functionResponse": { "name": "a", "response": { "output": "A" }, "id": "7" } }])
    );

    let mut stored = Api::Interactions.response(&[("a", json!({})), ("a", json!({}))]);
    stored["steps"].as_array_mut().unwrap().insert(1, json!({ "type": "function_result", "call_id": "id_0" }));
    assert_eq!(respond(Api::Interactions, stored).iter().map(|step| &step["call_id"]).collect::<Vec<_>>(), ["id_1"]);
}

#[test]
fn files_go_where_the_api_takes_them_and_leave_a_note_elsewhere() {
    let toolbox = toolbox(returning("chart", media()));
    let output = |api: Api| api.outputs(&api.adapt(&toolbox).unwrap(), &[("chart", json!({}))]).remove(0);
    let types = |items: &Value| items.as_array().unwrap().iter().map(|item| item["type"].clone()).collect::<Vec<_>>();
    let parts = output(Api::Responses)["output"].take();
    assert_eq!(types(&parts), ["input_text", "input_image", "input_image", "input_image", "input_text", "input_file"]);
    assert_has(&parts[1]["image_url"], &["data:image/png;base64,"]);
    assert_has(&output(Api::Chat)["content"], &["Chart:", "image/png was left out", "example.com/a.png", "Report"]);

    let response = output(Api::Gemini)["parts"][0]["functionResponse"].take();
    assert_eq!(
        [0, 1].map(|index| &response["parts"][index]["inlineData"]["mimeType"]),
        ["image/png", "application/pdf"]
    );
    assert_has(&response["response"], &["image/gif was left out"]);
    assert_eq!(types(&output(Api::Interactions)["result"]), ["text", "image", "text", "text", "text", "text"]);
}
