//! The local search on OpenAI and Gemini.

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{Adapter, Tools};

use crate::common::*;
use crate::described;
use crate::local::deferred_shop;

fn output(adapter: &Adapter, name: &str, arguments: Value) -> String {
    let call = json!({ "type": "function_call", "call_id": "1", "name": name, "arguments": arguments.to_string() });
    let outputs = block_on(adapter.respond(&json!({ "status": "completed", "output": [call] }))).unwrap();
    outputs[0]["output"].as_str().unwrap().to_owned()
}

#[test]
fn a_search_gives_definitions_and_one_tool_calls_them() {
    let adapter = deferred_shop().local_search().build().unwrap().openai_responses().unwrap();
    assert!(adapter.definitions().iter().map(|tool| &tool["name"]).eq(["greet", "search_tools", "use_tool"]));
    let found = output(&adapter, "search_tools", json!({ "query": "parcel" }));
    assert_has(found, &["`use_tool`", r#""name":"track""#, "Look up the delivery", "input_schema"]);

    for (name, arguments) in [
        ("use_tool", json!({ "name": "track", "input": { "id": 7 } })),
        ("use_tool", json!({ "name": "track", "input": r#"{"id": 7}"# })),
        ("use_tool", json!({ "name": "track", "id": 7 })),
        ("track", json!({ "id": 7 })),
    ] {
        assert_eq!(output(&adapter, name, arguments), r#"track got {"id":7}"#);
    }
    assert_has(output(&adapter, "use_tool", json!({ "input": {} })), &["takes an object with the tool's `name`"]);
    assert_has(output(&adapter, "use_tool", json!({ "name": "trak", "input": {} })), &["Did you mean `track`?"]);
}

#[test]
fn deferred_tools_do_not_count_against_a_limit() {
    let tools: Tools = (0..600).map(|number| described(&format!("tool_{number}"), "")).collect();
    let toolbox = builder(tools.defer_loading()).local_search().build().unwrap();
    assert_eq!(toolbox.openai_chat().unwrap().definitions().len(), 2);
    assert!(!toolbox.gemini().unwrap().definitions()[0].to_string().contains("tool_1"));
}

#[test]
fn a_tool_may_not_have_the_name_of_ours() {
    let toolbox = deferred_shop().tools(described("use_tool", "")).local_search().build().unwrap();
    assert_has(toolbox.gemini().unwrap_err(), &["`use_tool`", "rename the tool"]);
}
