//! A toolbox in rig's own loop.

use rig_agent::AgentBuilder;
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use toolwright::serde_json::{self, json};
use toolwright::{Decision, Image, Output, Toolbox, tool, tools};

#[tool(allow(short_description, undocumented_arguments))]
fn greet(#[arg(maximum = 3)] times: u8, #[context] user: &String) -> String {
    format!("Hello, {user}! ").repeat(times.into())
}

#[tool(approval, allow(short_description))]
fn refund() -> &'static str {
    "Paid."
}

#[tool(allow(short_description))]
fn chart() -> Output {
    Output::from("Sales:").and(Image::url("https://example.com/sales.png"))
}

#[tokio::test]
async fn the_model_gets_the_schemas_the_results_and_our_errors() {
    let toolbox = Toolbox::builder().tools(tools![greet, refund, chart]).approval(|_, _| async { Decision::Later });
    let tools = toolwright_rig::tools_with(&toolbox.build().unwrap(), |turn| turn.context("Ada".to_owned()));
    let calls = [
        ("greet", json!({ "times": 9 })),
        ("greet", json!({ "times": "2" })),
        ("refund", json!({})),
        ("chart", json!({})),
    ];
    let turns = calls
        .into_iter()
        .enumerate()
        .map(|(index, (name, input))| MockTurn::tool_call(format!("call_{index}"), name, input));
    let model = MockCompletionModel::from_turns(turns.chain([MockTurn::text("Done.")]));
    let agent = AgentBuilder::new(model.clone()).dynamic_tools(tools).build();
    agent.prompt("Go.").max_turns(6).await.unwrap();

    let last = serde_json::to_string(&model.requests()[4]).unwrap();
    for part in
        ["\"maximum\":3", "expected an integer from 0 to 3", "Hello, Ada! Hello, Ada!", "not approved", "sales.png"]
    {
        assert!(last.contains(part), "{part} is not in {last}");
    }
    assert!(!last.contains("Paid."));
}
