use toolwright_builtins::{editor, find_files, memory, search_files, shell};

use super::*;

#[test]
fn claude_gets_its_types_and_every_other_api_a_schema() {
    let root = folder(&[("a", "text")]);
    let others = [memory(&root), shell(&root), find_files(&root), search_files(&root)].map(Result::unwrap);
    let tools = builder(editor(&root).unwrap()).tools(others).build().unwrap();
    let types: Vec<&str> = tools.definitions().iter().filter_map(|entry| entry["type"].as_str()).collect();
    assert_eq!(types, ["bash_20250124", "memory_20250818", "text_editor_20250728"]);
    assert_eq!(tools.tools().filter(|tool| tool.input_schema()["properties"].is_object()).count(), 5);
    assert_eq!(tools.tools().filter(|tool| tool.is_read_only()).count(), 2);
    assert_eq!(tools.gemini().unwrap().definitions()[0]["functionDeclarations"].as_array().unwrap().len(), 5);

    let arguments = json!({ "command": "view", "path": "a", "view_range": null, "file_text": "" }).to_string();
    let call = json!({ "id": "1", "type": "function", "function": { "name": "str_replace_based_edit_tool", "arguments": arguments } });
    let response = json!({ "choices": [{ "finish_reason": "tool_calls", "message": { "role": "assistant", "tool_calls": [call] } }] });
    let answers = pollster::block_on(tools.openai_chat().unwrap().respond(&response)).unwrap();
    assert_eq!(answers[0]["content"], "     1\ttext\n");
}
