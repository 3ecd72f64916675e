use serde_json::json;
use toolwright::{CacheTtl, Decision, Document, McpServer, Output, Tool, ToolSearch, check_messages};

use crate::common::*;

#[test]
fn a_tools_info_gives_what_was_declared() {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer", "maximum": 3 } } });
    let marked = Tool::new("marked", "Marked.", schema.clone(), |_, _| async { Ok(()) })
        .allow_short_description()
        .allow_undocumented_arguments()
        .strict()
        .read_only()
        .sequential()
        .approval();
    let from_code = returning("plain", ()).allowed_callers(["code_execution_20260120"]);
    let toolbox = builder([marked, from_code]).approval(|_, _| async { Decision::Allow }).build().unwrap();
    let flags: Vec<[bool; 4]> = toolbox
        .tools()
        .map(|tool| [tool.is_read_only(), tool.is_sequential(), tool.needs_approval(), tool.allows_direct_calls()])
        .collect();
    assert_eq!(flags, [[true; 4], [false; 4]]);
    let marked = toolbox.tools().next().unwrap();
    assert_eq!((marked.description(), marked.input_schema()), ("Marked.", &schema));
    assert_ne!(toolbox.definitions()[0]["input_schema"], schema);
}

#[test]
fn options_reach_the_definitions() {
    let toolbox = builder(returning("a", ()).example(json!({ "n": 1 })).eager_input_streaming())
        .tool_search(ToolSearch::Regex)
        .mcp_server(McpServer::new("wiki", "https://example.com").toolset_field("tools", json!([{ "name": "read" }])))
        .cache_control(CacheTtl::FiveMinutes)
        .build()
        .unwrap();
    let [tool, search, wiki] = toolbox.definitions() else { panic!("not three definitions") };
    assert_eq!((&tool["input_examples"], &tool["eager_input_streaming"]), (&json!([{ "n": 1 }]), &json!(true)));
    assert_eq!(*search, json!({ "type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex" }));
    assert_eq!(wiki["tools"], json!([{ "name": "read" }]));
    assert_eq!(wiki["cache_control"], json!({ "type": "ephemeral" }));
}

#[test]
fn documents_by_reference_and_json() {
    let result = |output: Output| call(returning("a", output), json!({}));
    assert_eq!(
        result(Output::from(Document::url("https://example.com/a.pdf")).and(Document::file("file_1"))).content(),
        [
            json!({ "type": "document", "source": { "type": "url", "url": "https://example.com/a.pdf" } }),
            json!({ "type": "document", "source": { "type": "file", "file_id": "file_1" } }),
        ]
    );
    assert_has(result(Document::url("a.pdf").into()).text(), &["not an http or https URL"]);
    assert_has(result(Document::file(" ").into()).text(), &["file id is blank"]);
    assert_eq!(result(Output::json(&("a", 1))).text(), r#"["a",1]"#);
    let keyed_by_pair = std::collections::BTreeMap::from([((1, 2), 3)]);
    assert_has(result(Output::json(&keyed_by_pair)).text(), &["could not be written as JSON"]);
}

#[test]
fn a_message_error_names_its_block_if_it_has_one() {
    let block_of =
        |content| check_messages(&[json!({ "role": "user", "content": content })]).unwrap_err().block_index();
    assert_eq!((block_of(json!([text("Hi"), text(" ")])), block_of(json!(" "))), (Some(1), None));
}
