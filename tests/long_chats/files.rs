//! The limits on images, pages and bytes.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use toolwright::{Document, Image, Output, ScriptedTransport, Tool, TransportError, TrimKind};

use crate::api::{Api, Edits, bad_request, blocks};
use crate::common::*;
use crate::{Chat, MODEL};

/// A `lookup` that gives the output for the number of its call.
pub fn numbered(output: impl Fn(usize) -> Output + Send + Sync + 'static) -> Tool {
    let calls = AtomicUsize::new(0);
    tool_of("lookup", move |_| std::future::ready(Ok(output(calls.fetch_add(1, Ordering::Relaxed)))))
}

/// The images and documents in the results of these messages, each with its path.
pub fn files(messages: &Value) -> Vec<(String, Value)> {
    let mut files = Vec::new();
    for (index, message) in messages.as_array().unwrap().iter().enumerate() {
        for (place, block) in blocks(message).iter().enumerate() {
            for (inner, file) in block["content"].as_array().into_iter().flatten().enumerate() {
                if file.get("source").is_some() {
                    files.push((format!("messages.{index}.content.{place}.content.{inner}"), file.clone()));
                }
            }
        }
    }
    files
}

fn seen_files(api: &Api) -> usize {
    files(&json!(*api.stats().seen)).len()
}

fn pdf(pages: usize) -> Document {
    Document::pdf(format!("%PDF-1.4\n<< /Type /Pages >>\n{}", "<< /Type /Page /Parent 2 0 R >>\n".repeat(pages)))
}

fn heavy_image(bytes: usize) -> Image {
    Image::bytes([GIF, &vec![0; bytes]].concat())
}

#[test]
fn a_large_image_gives_way_when_there_come_to_be_many() {
    let api = Api::new(1_000_000, Edits::Ignores);
    let mut chat =
        Chat::new(&api, MODEL, numbered(|call| Image::bytes(gif(if call == 0 { 2400 } else { 16 }, 16)).into()));
    chat.turns(20);
    assert_eq!((seen_files(&api), chat.kinds()), (20, vec![]));
    chat.turns(5);
    assert_eq!((seen_files(&api), chat.kinds()), (24, vec![(TrimKind::FilesDropped, false)]));
    assert_has(&api.stats().seen[2], &["An image was left out", "above 2000 pixels"]);
}

#[test]
fn many_large_images_give_way_in_bulk_and_the_newest_stays() {
    let api = Api::new(1_000_000, Edits::Ignores);
    let mut chat = Chat::new(&api, MODEL, returning("lookup", Image::bytes(gif(2400, 16))));
    for _ in 0..45 {
        chat.turns(1);
        assert!(seen_files(&api) <= 20 && api.stats().seen.last().unwrap().to_string().contains("base64"));
    }
    assert_eq!(chat.trims.lock().unwrap().len(), 3);
}

#[test]
fn images_and_pages_share_a_limit_that_depends_on_the_window() {
    for (model, left) in [("claude-haiku-4-5", 32), (MODEL, 33)] {
        let api = Api::new(1_000_000, Edits::Ignores);
        let output = |call| {
            if call == 0 { pdf(70).into() } else { vec![Image::bytes(GIF); if call == 1 { 30 } else { 2 }].into() }
        };
        Chat::new(&api, model, numbered(output)).turns(3);
        assert_eq!(seen_files(&api), left, "{model}");
    }
}

#[test]
fn a_pdf_with_too_many_pages_is_left_out_and_costs_no_other_file() {
    let api = Api::new(200_000, Edits::Ignores);
    let output = |call| if call == 0 { Image::bytes(GIF).into() } else { Output::from("The report:").and(pdf(120)) };
    Chat::new(&api, "claude-haiku-4-5", numbered(output)).turns(2);
    assert_has(api.seen(), &["The report:", "it has 120 pages, and a request holds at most 100"]);
    assert_eq!(seen_files(&api), 1);
}

#[test]
fn the_oldest_files_give_way_to_the_limit_on_bytes() {
    let script = (0..3).fold(ScriptedTransport::new(), |script, _| script.reply(calling(&["lookup"; 3]))).text("Done.");
    Chat::new(&script, MODEL, returning("lookup", heavy_image(3_000_000))).turns(1);
    let paths: Vec<String> = files(&script.requests()[3]["messages"]).into_iter().map(|(path, _)| path).collect();
    assert_eq!(paths, [0, 1, 2].map(|block| format!("messages.6.content.{block}.content.0")));
}

#[test]
fn a_lower_limit_on_bytes_is_learnt_for_files_and_for_text() {
    for output in [Output::from(heavy_image(15_000)), "x".repeat(20_000).into()] {
        let api = Api::new(1_000_000, Edits::Honours).refusing(|body| {
            (body.to_string().len() > 100_000)
                .then(|| TransportError::api(413, "<title>Request Entity Too Large</title>"))
        });
        let mut chat = Chat::new(&api, MODEL, returning("lookup", output));
        for _ in 0..15 {
            chat.turns(1);
            assert!(api.stats().seen.last().unwrap().to_string().len() > 20_000);
        }
        assert_eq!(api.stats().refusals.len(), 4);
    }
}

#[test]
fn a_lower_limit_on_files_is_learnt() {
    let api = Api::new(1_000_000, Edits::Ignores)
        .refusing(|body| (files(&body["messages"]).len() > 8).then(|| bad_request("Too much media in this request")));
    let mut chat = Chat::new(&api, MODEL, returning("lookup", Image::bytes(GIF)));
    for _ in 0..20 {
        chat.turns(1);
        assert_has(api.stats().seen.last().unwrap(), &["base64"]);
    }
    assert_eq!(api.stats().refusals.len(), 4);
}
