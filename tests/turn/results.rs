use serde_json::{Value, json};
use toolwright::{Document, Failure, Image, Output, SearchResult, ToolResult, tools};

use crate::bare;
use crate::common::*;

fn result(output: impl Into<Output>) -> ToolResult {
    answer(&toolbox(returning("a", output)), &calling(&["a"])).remove(0)
}

fn content(output: impl Into<Output>) -> Value {
    json!(result(output))["content"].clone()
}

fn hit(text: &str) -> SearchResult {
    SearchResult::new("wiki/1", "Page", text)
}

#[test]
fn every_kind_of_content() {
    bare! { fn photo() -> std::io::Result<Image> { Ok(Image::bytes(GIF)) } }
    assert_eq!(call(tools![photo], json!({})).content()[0]["source"]["media_type"], "image/gif");
    let mixed = Output::from("A")
        .and(Image::url("https://example.com/a.png"))
        .and(Document::pdf(b"%PDF-").title("T").context("C"))
        .and(Image::file("f"))
        .and(json!([1]));
    assert_eq!(result(mixed.clone()).text(), "A\n[1]");
    assert_eq!(
        content(mixed),
        json!([
            { "type": "text", "text": "A" },
            { "type": "image", "source": { "type": "url", "url": "https://example.com/a.png" } },
            { "type": "document", "source": { "type": "base64", "media_type": "application/pdf", "data": "JVBERi0=" }, "title": "T", "context": "C" },
            { "type": "image", "source": { "type": "file", "file_id": "f" } },
            { "type": "text", "text": "[1]" },
        ])
    );
    assert_eq!(
        content(vec![hit("x")]),
        json!([{ "type": "search_result", "source": "wiki/1", "title": "Page", "content": [text("x")] }])
    );
    assert_eq!(content(Output::tool_references(["a"])), json!([{ "type": "tool_reference", "tool_name": "a" }]));
    let cited = builder(returning("a", hit("x"))).citations(true).build().unwrap();
    assert_eq!(call_in(&cited, json!({})).content()[0]["citations"], json!({ "enabled": true }));
}

#[test]
fn blank_content_is_left_out() {
    for blank in [
        Output::from(" \n"),
        Output::from("").and(" "),
        Document::text(" ").into(),
        hit("").into(),
        Vec::<Image>::new().into(),
    ] {
        assert_eq!(json!(result(blank)), json!({ "type": "tool_result", "tool_use_id": "1" }));
    }
    let silent = toolbox(tool_of("a", |_| async { Err::<(), _>(" ".into()) }));
    assert_has(answer(&silent, &calling(&["a"]))[0].text(), &["gave no reason"]);
}

#[test]
fn what_the_api_would_refuse_becomes_a_clear_error() {
    let wide = [&GIF[..6], &[0x41, 0x1F], &GIF[8..]].concat();
    for (output, reason) in [
        (Output::from("text").and(hit("x")), "return them alone"),
        (Output::tool_references(["a"]).and("text"), "return them alone"),
        (Output::tool_references(["nobody"]), "not among the tools"),
        (Output::from("text").and(Image::bytes(b"<svg xmlns=\"http://www.w3.org/2000/svg\"/>")), "not a JPEG"),
        (Image::bytes([]).into(), "not a JPEG"),
        (Image::bytes(wide).into(), "8001x1 pixels"),
        (Image::bytes([GIF, &vec![0; 4 << 20]].concat()).into(), "the limits are"),
        (vec![Image::bytes([GIF, &vec![0; 3_500_000]].concat()); 6].into(), "21000210 bytes together"),
        (Image::url("file:///a.png").into(), "not an http"),
        (Document::pdf("text").into(), "not a PDF"),
        (Output::browser_state(Vec::new(), Vec::new()), "browser"),
    ] {
        let result = result(output);
        assert_eq!(result.failure(), Some(Failure::InvalidOutput));
        assert_has(result.text(), &[reason]);
    }
    let mut from_code = calling(&["a"]);
    from_code["content"][0]["caller"] = json!({ "type": "code_execution_20260120" });
    let toolbox = toolbox(returning("a", Image::bytes(GIF)).allowed_callers(["code_execution_20260120"]));
    assert_has(answer(&toolbox, &from_code)[0].text(), &["only text"]);
}

#[test]
fn text_is_capped_on_a_character_boundary() {
    assert_eq!(result("x".repeat(100_000)).text().len(), 100_000);
    for lead in ["", "a", "aa", "aaa"] {
        let cut = result(format!("{lead}{}", "😀".repeat(50_000)));
        assert!((99_996..=100_000).contains(&cut.text().len()) && !cut.is_error());
        assert!(cut.text().ends_with(&format!(
            "😀\n[Cut: the result was {} bytes long, and the limit is 100000.]",
            200_000 + lead.len()
        )));
    }
    let failing = builder(tool_of("a", |_| async { Err::<(), _>("e".repeat(500).into()) }));
    for limit in [0, 100] {
        let error = answer(&failing.clone().max_result_bytes(limit).build().unwrap(), &calling(&["a"])).remove(0);
        assert!(error.is_error() && error.text().len() <= 100 && error.text().contains("500 bytes"));
    }
}

#[test]
fn the_cap_covers_all_the_blocks_together() {
    let long = "x".repeat(60_000);
    let mixed = content(Output::from(&long).and(Document::text(&long)).and(&long).and(Image::bytes(GIF)));
    assert_eq!(
        mixed.as_array().unwrap().iter().map(|block| &block["type"]).collect::<Vec<_>>(),
        ["text", "document", "image", "text"]
    );
    let hits = content(vec![hit(&long), hit(&long), hit(&long)]);
    assert_has(hits[1]["content"][0]["text"].as_str().unwrap(), &["[Cut: the result was 180030 bytes"]);
    assert!(mixed.to_string().len() < 100_500 && hits.to_string().len() < 100_500);
}

#[test]
fn the_cap_can_keep_both_ends() {
    let log = format!("Compiling\n{}error: linker failed", "é😀\n".repeat(30_000));
    let parts: Output = log.split_inclusive('\n').take(40).chain(["error: linker failed"]).collect();
    for output in [Output::from(&log), parts.and(Image::bytes(GIF))] {
        let tool = || returning("build", output.clone());
        for limit in 200..208 {
            for builder in [builder(tool()).keep_both_ends(true), builder(tool().keep_both_ends())] {
                let result = answer(&builder.max_result_bytes(limit).build().unwrap(), &calling(&["build"])).remove(0);
                let text = result.text();
                assert!(text.starts_with("Compiling") && text.ends_with("error: linker failed"), "{text}");
                assert_eq!(text.matches("[Cut here: the result was").count(), 1);
                let sent: usize =
                    result.content().iter().filter_map(|block| block["text"].as_str()).map(str::len).sum();
                assert!((limit - 10..=limit).contains(&sent), "{sent}");
            }
        }
    }
}
