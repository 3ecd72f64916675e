use serde_json::{Value, json};
use toolwright::{Document, Failure, Image, Output, SearchResult, Tool, ToolResult};

use crate::common::*;

/// The results of two calls of `member`, which each return `output`.
fn results(toolset: &str, member: &str, output: impl Into<Output>) -> Vec<ToolResult> {
    let output = output.into();
    let entry = json!({ "type": format!("{toolset}_toolset_20260801") });
    let tool = Tool::anthropic(entry, move |_, _| std::future::ready(Ok(output.clone())));
    let mut reply = calling(&[member, member]);
    for index in 0..2 {
        reply["content"][index]["toolset_name"] = json!(toolset);
    }
    answer(&toolbox(tool), &reply)
}

fn tab(id: &str, active: bool) -> Value {
    json!({ "tab_id": id, "title": "Home", "url": "https://example.com", "active": active })
}

#[test]
fn a_screenshot_that_the_api_would_refuse_is_an_error_and_halts_the_rest() {
    assert!(!results("computer", "screenshot", Image::bytes(gif(2576, 1449)))[0].is_error());
    assert!(!call(returning("photo", Image::bytes(gif(3840, 2160))), json!({})).is_error());
    for (width, height) in [(3840, 2160), (2577, 10), (2000, 2000)] {
        let results = results("computer", "screenshot", Image::bytes(gif(width, height)));
        assert_has(results[0].text(), &[&format!("{width}x{height}"), "2576", "4784"]);
        assert_eq!(results[1].text(), "Not executed: an earlier computer action in this turn failed.");
    }
}

#[test]
fn a_browser_state_keeps_the_apis_rules() {
    let state = |tabs: &[Value]| Output::browser_state(tabs.to_vec(), Vec::new());
    let opened =
        |id: &str| Output::browser_state(vec![tab("1", true)], vec![json!({ "type": "tab_opened", "tab_id": id })]);
    assert!(!results("browser", "new_tab", opened("1"))[0].is_error());
    assert!(!results("browser", "close_tab", state(&[]))[0].is_error());
    for (member, output, reason) in [
        ("list_tabs", "Two tabs.".into(), "one `browser_state`, and nothing else"),
        ("switch_tab", state(&[tab("1", true)]).and("Done."), "one `browser_state`, and nothing else"),
        ("new_tab", opened("2"), "one `tab_opened`"),
        ("click", state(&[tab("1", true), tab("1", false)]), "one `tab_id`"),
        ("click", state(&[tab("1", false)]), "exactly one tab"),
        ("click", state(&[json!({ "tab_id": "1" })]), "a `title` and a `url`"),
        ("click", state(&vec![tab("1", true); 101]), "at most 100 tabs"),
    ] {
        let results = results("browser", member, output);
        assert_eq!(results[0].failure(), Some(Failure::InvalidOutput));
        assert_has(results[0].text(), &[reason]);
        assert_eq!(results[1].text(), "Not executed: an earlier action in this turn failed.");
    }
}

#[test]
fn a_title_that_a_site_chose_is_cleaned() {
    let mut hostile = tab("1", true);
    hostile["title"] = json!(format!("a\nb\u{0}c\u{2028}{}", "é".repeat(5000)));
    let content = results("browser", "list_tabs", Output::browser_state(vec![hostile], Vec::new()))[0].content();
    assert_eq!(content[0]["tabs"][0]["title"], format!("a b c {}", "é".repeat(4090)));
}

#[test]
fn a_path_is_not_taken_for_a_file_id() {
    let result = |output: Output| call(returning("a", output), json!({}));
    assert_has(result(Image::file("chart.png").into()).text(), &["looks like a path", "`Image::bytes`"]);
    assert_has(result(Document::file("/tmp/report").into()).text(), &["looks like a path", "`Document::pdf`"]);
    let by_id = result(Output::from(Image::file_id("a.b")).and(Document::file_id("file_1"))).content();
    assert_eq!([&by_id[0]["source"]["file_id"], &by_id[1]["source"]["file_id"]], ["a.b", "file_1"]);
}

#[test]
fn search_results_are_citable_beside_web_search() {
    let toolbox = builder(returning("a", SearchResult::new("wiki/1", "Page", "Text.")))
        .server_tool(json!({ "type": "web_search_20250305", "name": "web_search" }));
    assert_eq!(call_in(&toolbox.build().unwrap(), json!({})).content()[0]["citations"]["enabled"], true);
}

#[test]
fn redaction_and_the_cap_reach_a_browser_state() {
    let list = |title: &str| {
        let mut tab = tab("secret", true);
        (tab["title"], tab["url"]) = (json!(title), json!("https://example.com/?key=secret"));
        let output = Output::browser_state(vec![tab], vec![json!({ "type": "download_started", "url": "secret" })]);
        let toolbox = builder(Tool::browser(move |_, _| std::future::ready(Ok(output.clone()))))
            .after_call(|_, result, _| result.map_text(|text| text.replace("secret", "\n")))
            .max_result_bytes(200);
        let mut reply = calling(&["list_tabs"]);
        reply["content"][0]["toolset_name"] = json!("browser");
        Value::from(answer(&toolbox.build().unwrap(), &reply)[0].content())
    };
    let state = &list("a secret")[0];
    assert_eq!(
        state["tabs"][0],
        json!({ "tab_id": "secret", "title": "a  ", "url": "https://example.com/?key= ", "active": true })
    );
    assert_eq!(state["state_changes"][0]["url"], " ");
    let cut = list(&"x".repeat(4000));
    assert!(cut[1].is_null() && cut.to_string().len() < 400);
    assert_has(&cut[0]["tabs"][0]["title"], &["[Cut: "]);
}

#[test]
fn a_toolset_defers_all_of_its_members_or_none() {
    let build = |configs: Value| {
        let entry = json!({ "type": "computer_toolset_20260801", "configs": configs });
        builder(Tool::anthropic(entry, |_, _| async { Ok(()) }))
    };
    let members = "cursor_position double_click hold_key key left_click left_click_drag left_mouse_down left_mouse_up \
                   middle_click mouse_move right_click screenshot scroll triple_click type wait zoom";
    let mut all: Value = members.split(' ').map(|member| (member, json!({ "defer_loading": true }))).collect();
    all["zoom"] = json!({ "enabled": false });
    build(all.clone()).tool_search(toolwright::ToolSearch::Bm25).build().unwrap();
    assert_has(build(all.clone()).build().unwrap_err(), &["every tool is deferred"]);
    all["zoom"] = json!({});
    for mixed in [all, json!({ "zoom": { "defer_loading": true } })] {
        assert_has(build(mixed).build().unwrap_err(), &["one `defer_loading` for all enabled members"]);
    }
}
