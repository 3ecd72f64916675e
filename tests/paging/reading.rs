use toolwright::{Image, SearchResult};

use super::*;

#[test]
fn the_pages_together_are_the_result() {
    let text = "é😀 ".repeat(700);
    let (conversation, _) = chat_with(&text);
    let mut joined = String::new();
    for offset in (0..text.len()).step_by(PAGE) {
        let page = read(&conversation, json!({ "id": "toolu_1", "offset": joined.len() }));
        joined += content(&page).rsplit_once("\n[Bytes").unwrap().0;
        assert_eq!(content(&page).ends_with("That is the end.]"), offset + PAGE >= text.len());
    }
    assert_eq!(joined, text);
    assert!(content(&read(&conversation, json!({ "id": "toolu_1", "offset": "3", "find": "" }))).starts_with('😀'));
    assert_has(read(&conversation, json!({ "id": "toolu_1", "offset": 1e18 })), &["there are 4900 bytes"]);
}

#[test]
fn a_search_shows_the_lines_around_each_match() {
    let (conversation, _) = chat_with(log(20_000));
    let find = |text: &str, offset: usize| {
        content(&read(&conversation, json!({ "id": "toolu_1", "find": text, "offset": offset }))).to_owned()
    };
    let expected = "[Line 777, offset 9204]\nstep 775 é\nstep 776 é\nstep 777 é\nstep 778 é\nstep 779 é\n\
                    [There are no more matches.]";
    assert_eq!((find("step 777 ", 0), find("STEP 777 ", 0)), (expected.to_owned(), expected.to_owned()));
    assert_has(find("step 777 ", 10_000), &["is not in bytes 10000 to 268900"]);

    let first = find("00 é", 0);
    assert!(first.len() <= PAGE + 80, "{}", first.len());
    let next = first.rsplit(' ').next().unwrap().trim_end_matches(".]").parse().unwrap();
    let shown = first.matches("[Line").count();
    assert!(find("00 é", next).starts_with(&format!("[Line {}00,", shown + 1)));
}

#[test]
fn a_match_in_one_endless_line_shows_its_neighbourhood() {
    let (conversation, _) = chat_with(format!("{}needle{}", "😀".repeat(9000), "é".repeat(9000)));
    let found = read(&conversation, json!({ "id": "toolu_1", "find": "needle" }));
    assert!(content(&found).contains("😀needleé") && content(&found).len() < 500, "{found}");
}

#[test]
fn a_pointer_selects_a_part_as_it_was_written() {
    let text = format!(r#"{{"pad": "{}", "a/b": [1, {{"big": 12345678901234567890123.50}}]}}"#, "x".repeat(2000));
    let (conversation, _) = chat_with(text);
    let select = |pointer: &str| read(&conversation, json!({ "id": "toolu_1", "pointer": pointer }));
    assert!(content(&select("/a~1b/1")).starts_with("{\"big\": 12345678901234567890123.50}\n"));
    assert!(content(&select("a~1b/0")).starts_with("1\n"));
    assert_has(select("/a~1b/2"), &["is_error", "[2 like number]"]);
    assert_has(select("/nope"), &["the top level has no", "{pad: string, a/b: array}"]);
    assert_has(read(&chat_with(log(500)).0, json!({ "id": "toolu_1", "pointer": "/a" })), &["is not JSON"]);
}

#[test]
fn files_and_search_results_come_back() {
    let input = json!({ "id": "toolu_1" });
    let shown = read(&chat_with(Output::from("A chart.").and(Image::bytes(GIF))).0, input.clone());
    assert_eq!(shown["content"][1]["type"], "image");
    let (conversation, sent) = chat_with(SearchResult::new("https://example.com", "Title", "Text."));
    assert_eq!(read(&conversation, input)["content"], sent["content"]);
}

#[test]
fn a_chat_reads_only_its_own_results() {
    let script = ScriptedTransport::new().call("build", json!({})).text("Done.");
    let script = script.call("read_result", json!({ "id": "toolu_1" })).text("Done.");
    let runner = runner(script.clone(), toolbox(returning("build", log(500))));
    ask(&runner, &mut Conversation::new());
    ask(&runner, &mut Conversation::new());
    assert_has(last_sent(&script), &["is_error", "no call of this chat has the id", "`toolu_2` (read_result)"]);
}

#[test]
fn a_sub_agent_cannot_read_its_parents_results() {
    let inner = ScriptedTransport::new().call("build", json!({})).text("Done.");
    let reading = ScriptedTransport::new().call("read_result", json!({ "id": "toolu_1" }));
    let reading =
        reading.reply(reply("tool_use", [tool_use("own", "read_result", json!({ "id": "secret" }))])).text("Done.");
    let agents = [
        Runner::new(inner.clone(), toolbox(returning("build", log(20_000))), MODEL).into_tool("plain", ""),
        runner(reading.clone(), Toolbox::builder().build().unwrap()).into_tool("paging", ""),
    ];
    let script =
        ScriptedTransport::new().reply(reply("tool_use", [tool_use("secret", "plain", json!({ "task": "Go." }))]));
    let script = script.call("paging", json!({ "task": "Go." })).text("Done.");
    let tools = toolbox(agents.map(|agent| agent.allow_short_description()));
    ask(&runner(script, tools).extend_to_sub_agents(true), &mut Conversation::new());
    assert_has(last_sent(&reading), &["no call of this chat has the id"]);
    // One that does not page keeps its own cap.
    assert_has(content(&last_sent(&inner)), &["the limit is 100000"]);
}

#[test]
fn near_matches_share_a_passage_with_all_their_context() {
    let (conversation, _) = chat_with("ERR one\nc\nERR two\nd\ne\nf\n");
    let found = read(&conversation, json!({ "id": "toolu_1", "find": "ERR" }));
    assert_eq!(content(&found), "[Line 1, offset 0]\nERR one\nc\nERR two\nd\ne\n[There are no more matches.]");
}

#[test]
fn a_call_of_the_same_reply_has_no_result_yet() {
    let script = ScriptedTransport::new().calls([("read_result", json!({ "id": "toolu_2" })), ("build", json!({}))]);
    ask(&runner(script.clone().text("Done."), toolbox(returning("build", "fine"))), &mut Conversation::new());
    assert_has(last_sent(&script), &["is_error", "this same reply"]);
}
