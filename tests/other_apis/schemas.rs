use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Tool, ToolSearch, tools};

use crate::common::*;
use crate::{APIS, Api};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Stop {
    Walk {
        #[serde(default)]
        minutes: u8,
    },
    Ride {
        minutes: Option<u8>,
        line: String,
    },
}

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)]
struct Node {
    children: Vec<Node>,
}

crate::bare! {
    #[tool(strict)]
    fn plan(#[arg(min_length = 3)] city: &str, #[arg(default = 2, maximum = 9)] days: u8, stops: Vec<Stop>) -> Value {
        json!([city, days, stops])
    }
    fn walk(tree: Node) -> usize { tree.children.len() }
}

/// Calls `check` with a schema and all those inside it.
fn visit(schema: &Value, check: &dyn Fn(&Value)) {
    check(schema);
    let maps =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(|map| map.values());
    let lists = ["anyOf", "prefixItems"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let single =
        ["items", "additionalProperties"].map(|key| &schema[key]).into_iter().filter(|child| child.is_object());
    maps.chain(lists).chain(single).for_each(|child| visit(child, check));
}

#[track_caller]
fn assert_keywords(root: &Value, allowed: &str) {
    visit(root, &|schema| {
        let keywords = schema.as_object().unwrap_or_else(|| panic!("{root}"));
        assert!(keywords.keys().all(|key| allowed.split(' ').any(|word| word == key)), "{schema}");
        if let Some(reference) = schema["$ref"].as_str() {
            assert!(keywords.len() == 1 && root.pointer(&reference[1..]).is_some(), "{root}");
        }
    });
}

#[track_caller]
pub fn assert_gemini_accepts(root: &Value) {
    let keywords = "$defs $ref type format title description enum items prefixItems minItems maxItems minimum maximum \
                    anyOf properties additionalProperties required";
    assert_keywords(root, keywords);
}

#[track_caller]
pub fn assert_openai_strict_accepts(root: &Value) {
    let keywords = "type description enum const anyOf pattern format minimum maximum exclusiveMinimum exclusiveMaximum \
                    multipleOf minItems maxItems items properties additionalProperties required";
    assert_keywords(root, keywords);
    visit(root, &|schema| {
        if let Some(properties) = schema["properties"].as_object() {
            assert_eq!(schema["required"], json!(properties.keys().collect::<Vec<_>>()));
            assert_eq!(schema["additionalProperties"], false);
        }
    });
}

#[test]
fn openais_strict_requires_every_key_and_null_means_left_out() {
    let toolbox = builder(tools![plan]).repair_input(false).build().unwrap();
    let stops = json!([{ "kind": "Walk", "minutes": null }, { "kind": "Ride", "minutes": null, "line": "A" }]);
    let input = json!({ "city": "Rome", "days": null, "stops": stops });
    for api in [Api::Responses, Api::Chat] {
        let adapter = api.adapt(&toolbox).unwrap();
        let (_, schema) = api.first_tool(&adapter);
        assert_has(&adapter.definitions()[0], &["\"strict\":true"]);
        assert_openai_strict_accepts(&schema);
        assert!(jsonschema::is_valid(&schema, &input));
        assert_eq!(schema["properties"]["days"]["anyOf"][0]["maximum"], 9);
        assert_has(&schema["properties"]["city"]["description"], &["minLength: 3"]);

        let short = json!({ "city": "Ro", "days": 1, "stops": [] });
        let missing = json!({ "city": null, "days": 1, "stops": [] });
        let texts = api.answer(&toolbox, &[("plan", input.clone()), ("plan", short), ("plan", missing)]);
        assert_eq!(texts[0], r#"["Rome",2,[{"kind":"Walk","minutes":0},{"kind":"Ride","minutes":null,"line":"A"}]]"#);
        assert!(texts[1..].iter().all(|text| text.contains("- city:")), "{texts:?}");
    }
}

#[test]
fn without_strict_openai_is_told_so_and_null_stays() {
    let toolbox = toolbox(foreign(json!({ "properties": { "list": { "type": ["array", "null"] } } })));
    let tool = toolbox.openai_responses().unwrap().definitions()[0].clone();
    assert_eq!((&tool["strict"], &tool["parameters"]["properties"]["list"]["items"]), (&json!(false), &json!({})));
    assert_eq!(Api::Responses.answer(&toolbox, &[("echo", json!({ "list": null }))]), [r#"{"list":null}"#]);
}

#[test]
fn gemini_gets_its_keywords_and_the_rest_in_words() {
    for api in [Api::Gemini, Api::Interactions] {
        let (_, schema) = api.first_tool(&api.adapt(&toolbox(tools![plan])).unwrap());
        assert_gemini_accepts(&schema);
        assert_eq!(schema["properties"]["stops"]["items"]["anyOf"][0]["properties"]["kind"]["enum"], json!(["Walk"]));
        assert_has(&schema["properties"]["city"]["description"], &["minLength: 3"]);
        assert_has(
            &api.answer(&toolbox(tools![plan]), &[("plan", json!({ "city": "Ro", "stops": [] }))])[0],
            &["- city:"],
        );
    }
}

#[test]
fn a_cycle_goes_through_an_optional_key_for_gemini_and_is_still_enforced() {
    let (_, schema) = Api::Gemini.first_tool(&toolbox(tools![walk]).gemini().unwrap());
    assert_gemini_accepts(&schema);
    assert_eq!(schema["$defs"]["Node"]["required"], json!([]));
    assert_has(&schema["$defs"]["Node"]["description"], &["also required", "children"]);
    assert_has(&Api::Gemini.answer(&toolbox(tools![walk]), &[("walk", json!({ "tree": {} }))])[0], &["tree.children"]);

    let list = json!({ "$ref": "#/$defs/List" });
    let lists = json!({ "properties": { "a": list }, "$defs": { "List": { "type": "array", "items": list } } });
    assert_has(toolbox(foreign(lists)).gemini().unwrap_err(), &["tool `echo`", "holds itself"]);
}

#[test]
fn a_name_that_is_refused_is_an_error_or_for_a_foreign_tool_is_adapted() {
    let name = format!("2{}", "x".repeat(80));
    let strangers = Tool::foreign(&name, "", holding(json!({ "type": "integer" })), |_, _| async { Ok("Ran.") });
    let (own, strangers) = (toolbox(returning(&name, ())), toolbox(strangers));
    for api in APIS {
        assert_has(api.adapt(&own).unwrap_err(), &[&name, "rename"]);
        let (alias, _) = api.first_tool(&api.adapt(&strangers).unwrap());
        assert!(if matches!(api, Api::Responses | Api::Chat) { alias.len() <= 64 } else { alias.starts_with('_') });
        let texts = api.answer(&strangers, &[(&alias, json!({ "value": 1 })), (&alias, json!({}))]);
        assert!(texts[0] == "Ran." && texts[1].contains(&format!("`{alias}`")), "{texts:?}");
    }
}

#[test]
fn what_cannot_work_there_is_an_error_that_names_the_tool() {
    let tools = [
        Tool::bash(|_, _| async { Ok(()) }),
        returning("scripted", ()).allowed_callers(["code_execution_20260120"]),
        returning("later", ()).defer_loading().example(json!({})),
    ];
    let builder = builder(tools).server_tool(json!({ "type": "code_execution_20260120", "name": "code_execution" }));
    let all = builder.tool_search(ToolSearch::Bm25).build().unwrap();
    for api in APIS {
        assert_has(api.adapt(&all).unwrap_err(), &["`bash`", "`scripted`", "`code_execution`", "`without`"]);
        let rest = api.adapt(&all.without(["bash", "scripted", "code_execution"]).unwrap()).unwrap();
        assert_has(json!(rest.definitions()), &["later", "Example input: {}"]);
    }

    let deep = (0..11).fold(json!({ "type": "string" }), |inner, _| holding(inner));
    assert_has(
        toolbox(echo(deep).strict()).openai_chat().unwrap_err(),
        &["tool `echo`", "11 levels", "remove `strict`"],
    );
}
