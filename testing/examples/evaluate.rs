//! Evaluates a model on loopback, such as llama.cpp's server.
//!
//! `evaluate PORT` shows what swapping two descriptions does. `evaluate PORT FILE` tries the cases of a file in which
//! each case has the definitions of its `tools`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwright::{BoxError, Client, Tool, Toolbox};
use toolwright_test::Evaluation;

const WEATHER: &str = "Get the current weather in a city.";
const POPULATION: &str = "Get the population of a city.";
const CITIES: [&str; 6] = ["Paris", "Tokyo", "Lima", "Cairo", "Oslo", "Denver"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let mut arguments = std::env::args().skip(1);
    let port: u16 = arguments.next().ok_or("usage: evaluate PORT [FILE]")?.parse()?;
    let client = Client::builder().api_key("none").base_url(format!("http://127.0.0.1:{port}")).build()?;
    let evaluation = Evaluation::new(client, "local").runner(|runner| runner.max_tokens(150).field("temperature", 0));
    match arguments.next() {
        Some(file) => println!("{}", evaluation.cases_from(&file)?.run(&tools_in(&file)?).await?),
        None => println!("{}", evaluation.compare(&atlas(WEATHER, POPULATION)?, &atlas(POPULATION, WEATHER)?).await?),
    }
    Ok(())
}

/// The names say little, so that the model must go by the descriptions.
fn atlas(first: &str, second: &str) -> Result<Toolbox, BoxError> {
    let schema =
        json!({ "properties": { "city": { "type": "string", "description": "The city." } }, "required": ["city"] });
    let tool = |name: &str, description: &str, ask: &str| {
        let asks = CITIES.map(|city| format!("{ask} {city}?"));
        Tool::foreign(name, description, schema.clone(), |_, _| async { Ok(()) }).asks(asks)
    };
    Ok(Toolbox::new([
        tool("city_info", first, "What is the weather in"),
        tool("city_data", second, "What is the population of"),
    ])?)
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
