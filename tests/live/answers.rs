use std::collections::HashMap;

use pollster::block_on;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::{Decision, MemoryStore, RunError, ScriptedTransport, Stop, Store, tools};

use crate::common::*;
use crate::{asked, reloaded, runner};

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Report {
    /// From one to five.
    #[schemars(range(min = 1, max = 5))]
    stars: u8,
    note: Option<String>,
}

#[test]
fn tools_work_on_the_way_and_no_tool_is_forced() {
    let script = ScriptedTransport::new().call("read", json!({})).text(r#"{"stars": 4}"#);
    let runner = runner(&script, returning("read", "Good.")).field("output_config", json!({ "effort": "low" }));
    let answer = block_on(runner.answer::<Report>(&mut asked())).unwrap();
    assert_eq!((answer.value(), answer.outcome().stop()), (&Report { stars: 4, note: None }, &Stop::Finished));

    for request in script.requests() {
        assert!(request.get("tool_choice").is_none());
        let (config, schema) = (&request["output_config"], &request["output_config"]["format"]["schema"]);
        assert_eq!((&config["effort"], &config["format"]["type"]), (&json!("low"), &json!("json_schema")));
        assert_eq!((&schema["required"], &schema["additionalProperties"]), (&json!(["stars"]), &json!(false)));
        assert!(schema["properties"]["stars"].get("maximum").is_none());
        assert_has(&schema["properties"]["stars"]["description"], &["From one to five.", "5"]);
    }
}

#[test]
fn an_invalid_answer_is_asked_for_again_with_its_problems() {
    let script = ScriptedTransport::new().text("Four stars").text(r#"{"stars": 9}"#).text(r#"{"stars": 5}"#);
    let mut conversation = asked();
    assert_eq!(block_on(runner(&script, tools![]).answer::<Report>(&mut conversation)).unwrap().value().stars, 5);
    assert_has(&conversation.messages()[2]["content"], &["expected an object", "Four stars"]);
    assert_has(&conversation.messages()[4]["content"], &["stars", "5", "9"]);
}

#[test]
fn the_third_invalid_answer_is_an_error_and_the_chat_goes_on() {
    let script = (0..4).fold(ScriptedTransport::new(), |script, _| script.text(r#"{"stars": 0}"#));
    let (runner, mut conversation) = (runner(&script, tools![]), asked());
    let error = block_on(runner.answer::<Report>(&mut conversation)).unwrap_err();
    assert!(matches!(error, RunError::InvalidAnswer(_)) && script.requests().len() == 3);
    assert_has(error, &["stars"]);
    conversation.push_user("Never mind.").unwrap();
    crate::run(&runner, &mut conversation);
    assert!(script.requests()[3].get("output_config").is_none());
}

#[test]
fn a_type_that_is_no_struct_stands_under_a_key() {
    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    #[serde(tag = "kind")]
    enum Verdict {
        Accept,
        Refuse { reason: String },
    }
    let script = ScriptedTransport::new().text(r#"{"value": [1, 2]}"#).text(r#"{"value": {"kind": "Accept"}}"#);
    let runner = runner(&script, tools![]);
    assert_eq!(block_on(runner.answer::<Vec<u8>>(&mut asked())).unwrap().into_value(), [1, 2]);
    assert_eq!(block_on(runner.answer::<Verdict>(&mut asked())).unwrap().into_value(), Verdict::Accept);
    assert!(script.requests().iter().all(|request| request["output_config"]["format"]["schema"]["type"] == "object"));
}

#[test]
fn a_type_that_the_api_would_refuse_sends_nothing() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[allow(dead_code)]
    struct Totals {
        by_city: HashMap<String, u32>,
    }
    let script = ScriptedTransport::new();
    assert_has(block_on(runner(&script, tools![]).answer::<Totals>(&mut asked())).unwrap_err(), &["Totals", "by_city"]);
    assert!(script.requests().is_empty());
}

#[test]
fn an_approval_on_the_way_is_decided_and_the_answer_asked_for_again() {
    let script = ScriptedTransport::new().call("read", json!({})).text(r#"{"stars": 2}"#);
    let (runner, mut conversation) = (runner(&script, returning("read", "Bad.").approval()), asked());
    let Err(RunError::NoAnswer(outcome)) = block_on(runner.answer::<Report>(&mut conversation)) else { panic!() };
    assert_eq!(outcome.stop(), &Stop::AwaitingApproval);

    let store = MemoryStore::new();
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = reloaded(&conversation);
    chat.conversation_mut().paused_mut().unwrap().decide("toolu_1", Decision::Allow).unwrap();
    assert_eq!(block_on(runner.answer_stored::<Report>(&mut chat)).unwrap().value().stars, 2);
}
