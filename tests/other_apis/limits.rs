//! Nothing is sent that an API is known to refuse.

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::{Tool, Toolbox};

use crate::common::*;
use crate::{APIS, Api, media};

fn taking(name: &str, property: Value) -> Tool {
    let schema = json!({ "type": "object", "properties": { "a": property } });
    Tool::foreign(name, "Takes it.", schema, |_, _| async { Ok("Taken.") })
}

#[test]
fn broken_arguments_stay_out_of_the_history_and_the_rest_is_unchanged() {
    let calls = [("a", json!("{\"b\": ")), ("a", json!("")), ("a", json!("{\"b\":  1}"))];
    let mended = [("a", json!("{}")), ("a", json!("{}")), calls[2].clone()];
    let history = |api: Api| api.adapt(&toolbox(returning("a", "A"))).unwrap().history(&api.response(&calls));
    assert_eq!(history(Api::Chat), [Api::Chat.response(&mended)["choices"][0]["message"].take()]);
    assert_eq!(json!(history(Api::Responses)), Api::Responses.response(&mended)["output"]);
    assert_eq!(json!(history(Api::Interactions)), Api::Interactions.response(&mended)["steps"]);
    assert_eq!(history(Api::Gemini), [Api::Gemini.response(&calls)["candidates"][0]["content"].take()]);
}

#[test]
fn an_older_gemini_gets_a_note_for_a_file() {
    for (api, key) in [(Api::Gemini, "modelVersion"), (Api::Interactions, "model")] {
        let adapter = api.adapt(&toolbox(returning("chart", media()))).unwrap();
        let mut response = api.response(&[("chart", json!({}))]);
        for (model, gets_note) in [("gemini-2.5-flash", true), ("gemini-3-pro", false)] {
            response[key] = model.into();
            let sent = json!(block_on(adapter.respond(&response)).unwrap()).to_string();
            assert_eq!((sent.contains("image/png was left out"), sent.contains("iVBOR")), (gets_note, !gets_note));
        }
    }
}

#[test]
fn too_many_tools_fail_the_build() {
    let of =
        |count: usize| -> Toolbox { toolbox((0..count).map(|n| returning(&format!("t{n}"), "")).collect::<Vec<_>>()) };
    for (api, limit) in [(Api::Chat, 128), (Api::Gemini, 512), (Api::Interactions, 512)] {
        assert!(api.adapt(&of(limit)).is_ok());
        assert_has(api.adapt(&of(limit + 1)).unwrap_err(), &[&format!("takes {limit}"), "`only`"]);
    }
    assert_eq!(of(129).openai_compatible().unwrap().definitions().len(), 129);
}

#[test]
fn gemini_gets_large_bounds_on_lists_in_words() {
    let list =
        |name, most: u64| taking(name, json!({ "type": "array", "items": { "type": "string" }, "maxItems": most }));
    let toolbox = toolbox([list("a", 5), list("b", 500), list("c", 600)]);
    for api in [Api::Gemini, Api::Interactions] {
        let sent = json!(api.adapt(&toolbox).unwrap().definitions());
        assert_has(sent, &["\"maxItems\":500", "{maxItems: 600}"]);
    }
}

#[test]
fn openai_gets_only_patterns_that_are_sure_to_compile() {
    let moved =
        ["^(?!main$)[a-z-]+$", r"(a)\1", "(?<n>a)", r"[\w-.]", r"[+-\d]", "[^]", "[[a]", "a{", "a{,2}", "a{2000}"];
    let kept = [r"^[\w.-]+$", r"^\d{4}-\d{1,}$", r"^(?:a|b)\.c$", r"[-\w]"];
    for pattern in moved.iter().chain(&kept) {
        let toolbox =
            toolbox(taking("a", json!({ "type": "array", "items": { "type": "string", "pattern": pattern } })));
        for api in [Api::Responses, Api::Chat] {
            let items = api.first_tool(&api.adapt(&toolbox).unwrap()).1["properties"]["a"]["items"].take();
            assert_eq!(items["pattern"] == *pattern, kept.contains(pattern), "{pattern}");
            assert_eq!(items["description"].is_string(), moved.contains(pattern), "{pattern}");
        }
    }
    let map = json!({ "type": "object", "patternProperties": { "^(?!x)": {} }, "additionalProperties": false });
    let toolbox = toolbox(taking("a", map));
    let sent = Api::Chat.first_tool(&toolbox.openai_chat().unwrap()).1["properties"]["a"].take();
    assert!(sent.get("patternProperties").is_none() && sent.get("additionalProperties").is_none(), "{sent}");
    for api in APIS {
        assert_eq!(api.answer(&toolbox, &[("a", json!({ "a": { "y": 1 } }))]), ["Taken."]);
    }
}
