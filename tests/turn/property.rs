use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use toolwright::{Decision, Image, Output, SearchResult, Tool};

use crate::common::*;

#[test]
fn the_message_check_accepts_the_answer_to_any_reply() {
    let tools = [
        returning("text", "é".repeat(90)),
        returning("nothing", ()),
        returning("blank", " "),
        returning("image", Image::bytes(GIF)).allowed_callers(["direct", "code_execution_20260120"]),
        returning("hits", vec![SearchResult::new("", "", "é".repeat(40)); 3]).sequential(),
        returning("mix", Output::tool_references(["text"]).and("x")),
        returning("ask", "ok").approval(),
        tool_of("fail", |input| async move { Err::<(), _>(input["text"].as_str().unwrap_or("").into()) }),
        tool_of("panic", |input| async move {
            input["never"].as_str().map(drop).ok_or(()).or_else(|()| std::panic::resume_unwind(Box::new("")))
        }),
        hanging("hang").timeout(Duration::from_millis(1)),
        Tool::computer(|_, _| async { Ok(SearchResult::new("a", "b", "c")) }),
    ];
    let mut names: Vec<_> = tools.iter().map(Tool::name).collect();
    names.extend(["", "nobody"]);
    let mut rng = Rng::with_seed(5);
    let mut failures = std::collections::HashSet::new();
    for _ in 0..300 {
        let builder = builder(tools.clone())
            .max_concurrency(rng.usize(..4))
            .max_result_bytes(rng.usize(..200))
            .citations(rng.bool());
        let toolbox =
            builder.hide_error_details(rng.bool()).approval(|_, _| async { Decision::Later }).build().unwrap();
        let mut content = Vec::new();
        for id in 0..rng.usize(1..8) {
            let input = rng.choice([json!({}), json!({ "text": "why" }), json!({ "text": " " })]).unwrap();
            let mut call = tool_use(&format!("id{id}"), rng.choice(&names).unwrap(), input);
            match rng.u8(..8) {
                0 => call["caller"] = json!({ "type": "code_execution_20260120" }),
                1 => call["toolset_name"] = json!(rng.choice(["computer", "browser"])),
                2 => content.push(text("Next.")),
                3 => content.push(json!({ "type": "server_tool_use", "id": format!("server{id}") })),
                _ => {}
            }
            content.push(call);
        }
        failures.extend(answer(&toolbox, &reply("tool_use", content)).iter().map(|result| result.failure()));
    }
    assert_eq!(failures.len(), 8, "{failures:?}");
}
