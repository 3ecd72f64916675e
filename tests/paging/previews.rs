use toolwright::{Document, Image, RunError};

use super::*;

#[test]
fn the_model_gets_both_ends_the_size_and_the_way_to_the_rest() {
    let log = log(20_000);
    let (conversation, sent) = chat_with(&log);
    // A change to these bytes costs saved chats their cache.
    let notice = "\n[Bytes 372 to 268520 of 268900 are left out. To see them, call `read_result` with the id `toolu_1`, and \
                  `offset` or `find`.]\n";
    assert_eq!(content(&sent), format!("{}{notice}{}", &log[..372], &log[268_520..]));
    assert_eq!(conversation.messages()[2]["content"][0]["content"], log);
}

#[test]
fn a_preview_fits_its_page_whatever_must_be_escaped() {
    let quotes = json!(vec![json!({ "a": "b" }); 2000]).to_string();
    for text in ["\u{1}".repeat(5000), "😀".repeat(251), "\"\n".repeat(5000), quotes, "[".repeat(100_000)] {
        let (_, sent) = chat_with(text);
        assert!(sent["content"].to_string().len() <= PAGE && content(&sent).contains("are left out"), "{sent}");
    }
    assert_eq!(content(&chat_with("x".repeat(PAGE)).1), "x".repeat(PAGE));
}

#[test]
fn json_shows_its_shape() {
    let items: Vec<Value> = (0..500).map(|id| json!({ "id": id, "tags": [], "paid": true })).collect();
    let page = json!({ "items": items, "next": null });
    for text in [page.to_string(), format!("\u{feff}{page:#}\r\n")] {
        let shape = "Its shape: {items: [500 like {id: number, tags: [], paid: boolean}], next: null}]";
        assert_has(content(&chat_with(text).1), &[shape]);
    }
    assert!(!content(&chat_with(format!("{page}\n{page}")).1).contains("JSON"));
}

#[test]
fn images_stay_and_documents_keep_the_cap() {
    let (_, sent) = chat_with(Output::from(log(500)).and(Image::bytes(GIF)).and("The end."));
    assert!(sent["content"][0]["text"].as_str().unwrap().ends_with("error: linker failed\nThe end."));
    assert_eq!((sent["content"].as_array().unwrap().len(), &sent["content"][1]["type"]), (2, &json!("image")));

    let (_, sent) = chat_with(Document::text(log(20_000)));
    assert_has(&sent["content"][1]["text"], &["the limit is 100000"]);
}

#[test]
fn an_error_is_paged_too() {
    let script = ScriptedTransport::new().call("build", json!({})).text("Done.");
    let failing = tool_of("build", |_| async { Err::<(), _>(log(20_000).into()) });
    ask(&runner(script.clone(), toolbox(failing)), &mut Conversation::new());
    let sent = last_sent(&script);
    assert!(sent["is_error"] == true && content(&sent).len() <= PAGE && content(&sent).ends_with("linker failed"));
}

#[test]
fn code_that_calls_a_tool_gets_no_preview() {
    let mut call = tool_use("toolu_1", "rows", json!({}));
    call["caller"] = json!({ "type": "code_execution_20260120", "tool_id": "srvtoolu_1" });
    let script = ScriptedTransport::new().reply(reply("tool_use", [call])).text("Done.");
    let rows = returning("rows", log(20_000)).allowed_callers(["code_execution_20260120"]);
    ask(&runner(script.clone(), toolbox(rows)), &mut Conversation::new());
    assert!(content(&last_sent(&script)).starts_with(&log(8000)[..90_000]));
    assert_has(content(&last_sent(&script)), &["the limit is 100000"]);
}

#[test]
fn the_tool_is_added_once_and_follows_a_new_toolbox() {
    let script = ScriptedTransport::new().text("Done.");
    let tools = toolbox([returning("alpha", ""), returning("zulu", "")]);
    let paging = runner(script.clone(), toolbox(returning("old", ""))).page_results(2000).toolbox(tools);
    ask(&paging, &mut Conversation::new());
    let sent = script.requests()[0]["tools"].as_array().unwrap().clone();
    assert_eq!(sent.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["alpha", "read_result", "zulu"]);
    assert_api_accepts(&sent[1]);

    let mut conversation = Conversation::new();
    conversation.push_user("Go.").unwrap();
    let clash = paging.toolbox(toolbox(returning("read_result", "")));
    let error = pollster::block_on(clash.run(&mut conversation)).unwrap_err();
    assert!(matches!(&error, RunError::InvalidSettings(fault) if fault.contains("rename yours")), "{error}");
}
