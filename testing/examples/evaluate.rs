//! Evaluates a model on loopback, such as llama.cpp's server.
//!
//! `evaluate PORT` shows what swapping two descriptions does. `evaluate PORT FILE` tries the cases of a file in which
//! each case has the definitions of its `tools`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwright::{BoxError, BoxTransport, Client, Runner, Tool, ToolChoice, Toolbox};
use toolwright_test::Evaluation;

const TRACK: &str = "Find out where the parcel of an order is, and when it will arrive.";
const REFUND: &str = "Pay the money for an order back to the customer.";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let mut arguments = std::env::args().skip(1);
    let port: u16 = arguments.next().ok_or("usage: evaluate PORT [FILE]")?.parse()?;
    let client = Client::builder().api_key("none").base_url(format!("http://127.0.0.1:{port}")).build()?;
    let evaluation = Evaluation::new(client, "local");
    if let Some(file) = arguments.next() {
        println!("{}", evaluation.runner(briefly).cases_from(&file)?.run(&tools_in(&file)?).await?);
    } else {
        // A small model often calls nothing, which would hide which tool it prefers.
        let evaluation = evaluation.runner(|runner| briefly(runner).tool_choice(ToolChoice::any()));
        println!("{}", evaluation.compare(&shop(TRACK, REFUND)?, &shop(REFUND, TRACK)?).await?);
    }
    Ok(())
}

fn briefly(runner: Runner<BoxTransport>) -> Runner<BoxTransport> {
    runner.max_tokens(150).field("temperature", 0)
}

/// The names say little, so that the model must go by the descriptions.
fn shop(first: &str, second: &str) -> Result<Toolbox, BoxError> {
    let schema =
        json!({ "properties": { "order": { "type": "integer", "description": "The order." } }, "required": ["order"] });
    let desk = Tool::foreign("order_desk", first, schema.clone(), |_, _| async { Ok(()) }).asks([
        "Where is the parcel of order 11?",
        "When will order 12 arrive?",
        "Has order 13 been shipped yet?",
        "Order 14 is late. Where is it?",
        "Track order 15 for me.",
        "Will order 16 be delivered today?",
    ]);
    let office = Tool::foreign("order_office", second, schema, |_, _| async { Ok(()) }).asks([
        "I want my money back for order 21.",
        "Please refund order 22.",
        "Order 23 was broken, so pay me back.",
        "Return what I paid for order 24.",
        "Reimburse me for order 25.",
        "I was charged twice for order 26. Give the money back.",
    ]);
    Ok(Toolbox::new([desk, office])?)
}

/// Of two tools with one name, the first stands.
fn tools_in(file: &str) -> Result<Toolbox, BoxError> {
    let mut tools = BTreeMap::new();
    for line in std::fs::read_to_string(file)?.lines() {
        let case: Value = line.parse()?;
        for tool in case["tools"].as_array().ok_or("a case has no `tools`")? {
            let text = |key: &str| tool[key].as_str().unwrap_or_default();
            let (name, schema) = (text("name").replace('.', "_"), tool["input_schema"].clone());
            tools
                .entry(name.clone())
                .or_insert_with(|| Tool::foreign(name, text("description"), schema, |_, _| async { Ok(()) }));
        }
    }
    Ok(Toolbox::new(Vec::from_iter(tools.into_values()))?)
}
