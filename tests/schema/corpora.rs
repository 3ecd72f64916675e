//! Public data in the folder that `TOOLWRIGHT_CORPORA` names.

use serde_json::{Value, json};
use toolwright::{AdviceKind, Failure, Tool, Toolbox};

use crate::common::*;
use crate::generate::instance;

fn lines(name: &str) -> Vec<Value> {
    let folder = std::env::var("TOOLWRIGHT_CORPORA").expect("set TOOLWRIGHT_CORPORA");
    let text = std::fs::read_to_string(format!("{folder}/{name}.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs the corpora"]
fn every_real_tool_builds_and_judges_input_as_the_oracle_does() {
    let tools = ["tools-docker", "tools-github", "tools-toucan"].map(lines).concat();
    let mut rng = fastrand::Rng::with_seed(5);
    for real in &tools {
        let (name, schema) = (real["name"].as_str().unwrap(), &real["input_schema"]);
        let description = real["description"].as_str().unwrap_or_default();
        let tool = Tool::foreign(name, description, schema.clone(), |input, _| async { Ok(input) });
        let toolbox = toolbox(tool);
        assert_api_accepts(&toolbox.definitions()[0]);
        let Ok(oracle) = jsonschema::options().should_validate_formats(false).build(schema) else { continue };
        for _ in 0..10 {
            let input = instance(&mut rng, schema, schema, 10, 6);
            let result = call_in(&toolbox, input.clone());
            let seen: Option<Value> = serde_json::from_str(result.text()).ok();
            if input.is_object() && oracle.is_valid(&input) {
                assert_eq!(seen.as_ref(), Some(&input), "{name}: {}", result.text());
            }
            assert!(seen.is_none_or(|seen| oracle.is_valid(&seen)), "{name}: {input}");
        }
    }
    println!("{} of {} tools build", tools.len(), tools.len());
}

#[test]
#[ignore = "needs the corpora"]
fn the_test_suite_gets_no_wrong_verdict_but_from_an_unchecked_pattern() {
    for draft in ["suite-2020-12", "suite-draft-7"] {
        let (mut cases, mut right) = (0, 0);
        for group in lines(draft) {
            let toolbox = builder(foreign(group["input_schema"].clone())).repair_input(false).build().unwrap();
            assert_api_accepts(&toolbox.definitions()[0]);
            let has_unchecked_pattern = (toolbox.advice().iter())
                .any(|advice| advice.kind() == AdviceKind::Unchecked && advice.to_string().contains("pattern"));
            for test in group["tests"].as_array().unwrap() {
                let failure = call_in(&toolbox, json!({ "value": test["data"] })).failure();
                assert!(matches!(failure, None | Some(Failure::InvalidInput)));
                let is_right = test["valid"] == failure.is_none();
                let is_excused = group["remote"] == true || has_unchecked_pattern && failure.is_none();
                assert!(is_right || is_excused, "{draft}: {}: {test}", group["description"]);
                cases += usize::from(group["remote"] != true);
                right += usize::from(group["remote"] != true && is_right);
            }
        }
        println!("{draft}: {right} of {cases} right");
        assert!(right * 100 >= cases * 97);
    }
}

#[test]
#[ignore = "needs the corpora"]
fn a_tool_of_our_own_fails_to_build_or_gets_every_verdict_right() {
    for draft in ["suite-2020-12", "suite-draft-7"] {
        let (mut cases, mut right) = (0, 0);
        for group in lines(draft).into_iter().filter(|group| group["remote"] != true) {
            let tests = group["tests"].as_array().unwrap();
            cases += tests.len();
            let tools = Toolbox::builder().tools(echo(group["input_schema"].clone()));
            let Ok(toolbox) = tools.repair_input(false).allow_unknown_keys(true).build() else { continue };
            assert_api_accepts(&toolbox.definitions()[0]);
            for test in tests {
                let result = call_in(&toolbox, json!({ "value": test["data"] }));
                assert_eq!(test["valid"], !result.is_error(), "{draft}: {}: {test}", group["description"]);
            }
            right += tests.len();
        }
        println!("{draft}, through `Tool::new`: {right} of {cases} right");
        assert!(right * 100 >= cases * 97);
    }
}
