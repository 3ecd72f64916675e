//! `check_tools` on tools with planted faults, on sound ones, and on real schemas.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pollster::block_on;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Tool, Toolbox, Tools, tool, toolbox, tools};
use toolwright_test::check_tools;

macro_rules! bare {
    ($($(#[tool($($keys:tt)*)])? fn $name:ident $arguments:tt $(-> $returned:ty)? $body:block)*) => {$(
        #[tool(read_only, allow(short_description, undocumented_arguments), $($($keys)*)?)]
        async fn $name $arguments $(-> $returned)? $body
    )*};
}

#[track_caller]
fn assert_reports(tools: Tools, parts: &[&str]) {
    let toolbox = Toolbox::builder().tools(tools).hide_error_details(true).build().unwrap();
    let report = block_on(check_tools(&toolbox).timeout(Duration::from_millis(500))).unwrap_err().to_string();
    for part in parts {
        assert!(report.contains(part), "{part:?} is not in:\n{report}");
    }
}

#[test]
fn a_panic_is_found_and_shrunk() {
    bare! {
        fn initial(name: &str, _title: Option<&str>) -> String { name.get(..1).map_or_else(|| name[..name.len().min(1)].into(), Into::into) }
        fn mean(numbers: Vec<u8>) -> usize { 100 / numbers.len() }
        fn large(count: u32, _note: Option<&str>) { assert!(count <= 1000, "too many") }
        fn rare(words: Vec<String>) { assert!(!words.iter().any(|word| word.contains('q'))) }
        fn pair(a: i32, b: i32) -> i32 { if b == 0 { 0 } else { a / b } }
    }
    assert_reports(tools![initial], &["tool `initial`: it panicked", "char boundary", r#"input: {"name":"é"}"#]);
    assert_reports(tools![mean], &[r#"input: {"numbers":[]}"#]);
    assert_reports(tools![large], &["too many", r#"input: {"count":1001}"#]);
    assert_reports(tools![rare], &[r#"input: {"words":["q"]}"#]);
    assert_reports(tools![pair], &[r#"input: {"a":-2147483648,"b":-1}"#]);
}

#[test]
fn each_other_kind_of_fault_is_found() {
    #[derive(Serialize, JsonSchema)]
    struct Ratio {
        value: f64,
    }
    bare! {
        fn hangs(wait: bool) { if wait { std::future::pending::<()>().await } }
        #[tool(timeout = "5ms")]
        fn slow() { std::future::pending::<()>().await }
        fn sleeps() { std::thread::sleep(Duration::from_millis(550)) }
        fn repeat(times: u16) -> String { "ab".repeat(times.into()) }
        #[tool(output_schema)]
        fn divide(by: u8) -> Ratio { Ratio { value: 1.0 / f64::from(by) } }
        fn parses(#[arg(with = |text: String| text.parse::<u8>())] _number: u8) {}
        fn needs(#[context] _user: &String) {}
    }
    assert_reports(tools![hangs], &["`hangs`: it gave no result within 500ms", r#"{"wait":true}"#]);
    assert_reports(tools![sleeps], &["`sleeps`: it gave no result within 500ms"]);
    assert_reports(tools![slow], &["`slow`: it passed its own timeout"]);
    assert_reports(tools![repeat], &["oversized, with 100002 bytes", r#"{"times":50001}"#]);
    assert_reports(tools![divide], &["outside its output schema (value:", r#"{"by":0}"#]);
    assert_reports(tools![parses], &["its schema allows input that its type refuses"]);
    assert_reports(tools![needs], &["give the check a `context`"]);
}

#[test]
fn sound_tools_pass() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Tree {
        Leaf { address: std::net::IpAddr, pair: (u8, char), counts: std::collections::BTreeMap<String, f32> },
        Node { children: Vec<Tree>, tags: std::collections::BTreeSet<String>, any: Value },
    }
    bare! {
        fn walk(_tree: Tree, #[arg(pattern = r"^[A-Z]{2}-\d+$")] _code: &str, #[context] _user: &String) {}
        fn fails(_sizes: std::collections::BTreeMap<u16, u32>, _offset: Option<isize>) -> Result<(), String> { Err("no".into()) }
    }
    let toolbox = Toolbox::new(tools![walk, fails]).unwrap();
    assert_eq!(block_on(check_tools(&toolbox).context(String::from("ada"))).unwrap().tools(), 2);
}

#[test]
fn only_what_is_read_only_or_included_is_called() {
    struct Counter(Arc<AtomicUsize>);
    #[toolbox(as_tool = "counter", allow(short_description))]
    impl Counter {
        #[tool(read_only)]
        fn get(&self) {}
        #[tool]
        fn add(&self) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }
    let count = Arc::new(AtomicUsize::new(0));
    let toolbox = Toolbox::new(Counter(count.clone()).into_tools()).unwrap();
    let checked = block_on(check_tools(&toolbox)).unwrap();
    assert_eq!((checked.tools(), count.load(Ordering::Relaxed)), (1, 0));
    assert!(checked.to_string().contains("left out: `counter` (action `add`), since it is not `read_only`"));

    assert_eq!(block_on(check_tools(&toolbox).include("counter")).unwrap().tools(), 2);
    assert_eq!(count.load(Ordering::Relaxed), 1);
    assert!(block_on(check_tools(&toolbox).include("count")).unwrap_err().to_string().contains("no tool"));
}

/// What a tool with this schema is called with.
fn inputs_for(schema: &Value, seed: u64, cases: usize) -> Vec<Value> {
    let inputs = Arc::new(Mutex::new(Vec::new()));
    let seen = inputs.clone();
    let tool = Tool::foreign("tool", "", schema.clone(), move |input, _| {
        seen.lock().unwrap().push(input);
        async { Ok(()) }
    });
    block_on(check_tools(&Toolbox::new(tool).unwrap()).include_all().seed(seed).cases(cases)).unwrap();
    inputs.lock().unwrap().clone()
}

#[test]
fn the_edges_come_first_and_the_seed_sets_the_rest() {
    let schema = json!({ "properties": { "n": { "type": "integer", "minimum": 3, "exclusiveMaximum": 100 } } });
    assert_eq!(inputs_for(&schema, 0, 0), [json!({}), json!({ "n": 3 }), json!({ "n": 99 })]);
    assert_eq!(inputs_for(&schema, 1, 20), inputs_for(&schema, 1, 20));
    assert_ne!(inputs_for(&schema, 1, 20), inputs_for(&schema, 2, 20));
}

#[test]
fn lists_deep_in_lists_stay_small() {
    let lists =
        (0..12).fold(json!({ "type": "boolean" }), |item, _| json!({ "type": "array", "items": item, "minItems": 1 }));
    let inputs = inputs_for(&json!({ "properties": { "lists": lists } }), 0, 10);
    assert!(inputs.len() > 10 && json!(inputs).to_string().len() < 2_000_000);
}

#[test]
#[ignore = "needs TOOLWRIGHT_CORPORA"]
fn real_tools_get_valid_input() {
    let folder = std::env::var("TOOLWRIGHT_CORPORA").unwrap();
    let (mut tools, mut served, mut calls) = (0, 0, 0);
    for file in ["github", "docker", "toucan"] {
        for line in std::fs::read_to_string(format!("{folder}/tools-{file}.jsonl")).unwrap().lines() {
            let row: Value = line.parse().unwrap();
            let inputs = inputs_for(&row["input_schema"], 0, 10);
            let judge = jsonschema::options().should_validate_formats(true).build(&row["input_schema"]);
            if !inputs.is_empty() && judge.is_ok_and(|judge| inputs.iter().all(|input| judge.is_valid(input))) {
                served += 1;
            } else {
                println!("{} of {}: {} inputs", row["name"], row["server"], inputs.len());
            }
            (tools, calls) = (tools + 1, calls + inputs.len());
        }
    }
    println!("{served} of {tools} tools get input, and only valid input, in {calls} calls");
    assert!(served * 100 >= tools * 99);
}
