use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use toolwright::{
    Conversation, Document, Event, Image, Output, RunError, Runner, ScriptedTransport, SearchResult, TransportError,
    TrimKind, tools,
};

use crate::api::{Api, Edits, bad_request, support_agent};
use crate::common::*;
use crate::files::{files, numbered};
use crate::{Chat, MODEL, lookup};

const DEAD: &str = "https://example.com/dead.png";

fn api() -> Api {
    Api::new(1_000_000, Edits::Ignores)
}

fn with_details(status: u16, details: Value) -> TransportError {
    TransportError::api(
        status,
        &json!({ "error": { "type": "some_error", "message": "No.", "details": details } }).to_string(),
    )
}

fn dead_paths(body: &Value) -> Vec<String> {
    let dead = files(&body["messages"]).into_iter().filter(|(_, file)| file["source"]["url"] == DEAD);
    dead.map(|(path, _)| path).collect()
}

#[test]
fn a_bad_file_is_set_aside_with_the_rest_intact_however_the_refusal_is_worded() {
    let wordings: [fn(Vec<String>) -> TransportError; 8] = [
        |paths| with_details(400, json!({ "error_code": "media_download_failed", "paths": paths })),
        |paths| bad_request(&format!("{}.image.source.url: Unable to download", paths[0])),
        |paths| bad_request(&format!("{}: no", paths[0].replace(".content.1", ".tool_result.content.1"))),
        |_| bad_request("Bad value at messages[6].content[0].content[1]."),
        |_| bad_request(&format!("Cannot get {DEAD}")),
        |_| bad_request("Could not process image"),
        |_| TransportError::api(400, "Kaputt."),
        |_| with_details(403, json!({ "error_code": "organization_media_urls_disabled" })),
    ];
    for (index, wording) in wordings.into_iter().enumerate() {
        let api = api().refusing(move |body| Some(dead_paths(body)).filter(|paths| !paths.is_empty()).map(wording));
        let tool = numbered(|call| match call {
            1 => Output::from("Charts:").and(Image::url(DEAD)).and(Image::bytes(GIF)),
            call => Output::from(format!("Call {call}.")).and(Image::bytes(GIF)),
        });
        let mut chat = Chat::new(&api, MODEL, tool);
        chat.turns(2);
        let refusals = api.stats().refusals.len();
        chat.reload();
        chat.turns(1);
        assert_eq!((refusals, api.stats().refusals.len()), (2, 3), "{index}");
        assert_has(
            api.seen(),
            &["Call 0.", "Charts:", "An image was left out, because the server refused it", "Call 2."],
        );
        assert_eq!(files(&json!(*api.stats().seen)).len(), 3, "{index}");
        assert_eq!(chat.kinds(), [(TrimKind::SetAside, false)]);
        assert_has(json!(chat.conversation.messages()), &[DEAD]);
    }
}

#[test]
fn a_link_that_expires_turns_later_is_found() {
    let has_expired = Arc::new(AtomicBool::new(false));
    let seen = has_expired.clone();
    let api = api().refusing(move |body| {
        (seen.load(Ordering::Relaxed) && !dead_paths(body).is_empty()).then(|| bad_request("Nope"))
    });
    let tool =
        numbered(|call| if call == 0 { Image::url(DEAD).into() } else { Image::url("https://example.com/a").into() });
    let mut chat = Chat::new(&api, MODEL, tool);
    chat.turns(3);
    has_expired.store(true, Ordering::Relaxed);
    chat.turns(1);
    assert_eq!(files(&json!(*api.stats().seen)).len(), 3);
}

#[test]
fn more_bad_files_than_tries_do_not_stop_a_run() {
    let api =
        api().refusing(|body| dead_paths(body).first().map(|path| bad_request(&format!("{path}: Unable to download"))));
    let mut chat = Chat::new(&api, MODEL, returning("lookup", vec![Document::url(DEAD); 30]));
    chat.turns(1);
    assert!(api.stats().refusals.len() <= 8);
}

#[test]
fn refused_text_is_set_aside_wherever_it_stands() {
    let refuses = |names_place: bool| {
        move |body: &Value| {
            let index = body["messages"]
                .as_array()
                .unwrap()
                .iter()
                .position(|message| message.to_string().contains("POISON"))?;
            Some(bad_request(&if names_place {
                format!("messages.{index}.content.0: POISON")
            } else {
                "Blocked.".into()
            }))
        }
    };
    for names_place in [true, false] {
        let outputs = [Output::from("POISON"), vec![SearchResult::new("a", "b", "POISON"); 2].into()];
        for output in outputs {
            let api = api().refusing(refuses(names_place));
            let mut chat =
                Chat::new(&api, MODEL, numbered(move |call| if call == 1 { output.clone() } else { "Fine.".into() }));
            chat.turns(3);
            assert_eq!((api.seen().matches("Fine.").count(), api.seen().matches("The tool ran, but").count()), (2, 1));
        }
        let replies = [
            reply("tool_use", [tool_use("1", "lookup", json!({ "q": "POISON" })), tool_use("2", "lookup", json!({}))]),
            reply("tool_use", [text("POISON"), tool_use("1", "lookup", json!({}))]),
            reply("tool_use", [json!({ "type": "new_kind", "data": "POISON" }), tool_use("1", "lookup", json!({}))]),
        ];
        for first in replies {
            let api = api().refusing(refuses(names_place)).answering(move |messages, request| match request {
                1 => first.clone(),
                _ if messages.len() < 4 => reply("end_turn", [text("Done.")]),
                _ => support_agent(messages, request),
            });
            let log = Log::default();
            let mut chat = Chat::new(&api, MODEL, log.tool("lookup"));
            chat.ask("Go.");
            assert_has(api.seen(), &["Go.", "refused by the server"]);
            assert_eq!(
                log.events().len(),
                json!(chat.conversation.messages()).to_string().matches("\"tool_use\"").count()
            );
        }

        // The user's latest words are theirs to change. Once they have written again, the chat goes on.
        let api = api().refusing(refuses(names_place));
        let mut chat = Chat::new(&api, MODEL, lookup(10));
        chat.conversation.push_user("POISON").unwrap();
        assert!(chat.run().is_err());
        chat.ask("Sorry.");
    }
}

#[test]
fn a_refusal_that_is_not_about_the_history_is_returned_at_once() {
    for error in [
        bad_request("tools.0.custom.name: String should have at most 128 characters"),
        bad_request("max_tokens: 200000 > 64000, which is the maximum allowed number of output tokens"),
        bad_request("Your credit balance is too low to access the Anthropic API."),
        bad_request("`temperature` is not supported by this version."),
        bad_request("The compiled grammar is too large"),
        bad_request("system: text content blocks must be non-empty"),
        bad_request("model: claude-nobody"),
        TransportError::api(401, "invalid x-api-key"),
        TransportError::api(429, "Too many tokens in the last minute"),
        TransportError::api(500, "Internal server error"),
    ] {
        let script = ScriptedTransport::new().call("lookup", json!({})).error(error.clone());
        let mut chat =
            Chat::new(&script, MODEL, returning("lookup", Image::url(DEAD))).with(|runner| runner.max_iterations(1));
        chat.conversation.push_user("Go.").unwrap();
        chat.run().unwrap();
        let before = chat.conversation.clone();
        assert!(
            matches!(chat.run(), Err(RunError::Transport(got)) if got.message() == error.message() && !got.is_too_long())
        );
        assert_eq!((script.requests().len(), &chat.conversation, chat.kinds()), (2, &before, vec![]), "{error}");
    }
}

#[test]
fn guesses_are_bounded_and_taken_back() {
    let is_down = Arc::new(AtomicBool::new(false));
    let seen = is_down.clone();
    let api = api().refusing(move |_| seen.load(Ordering::Relaxed).then(|| bad_request("Computer says no.")));
    let output = Output::from("x".repeat(5000)).and(Image::url(DEAD)).and(Image::bytes(GIF));
    let mut chat = Chat::new(&api, MODEL, returning("lookup", output));
    chat.turns(6);
    chat.conversation.push_user("More.").unwrap();
    let before = chat.conversation.clone();
    is_down.store(true, Ordering::Relaxed);
    assert_has(chat.run().unwrap_err(), &["Computer says no."]);
    assert!(api.stats().refusals.len() <= 10);
    assert_eq!(chat.conversation, before);
    is_down.store(false, Ordering::Relaxed);
    chat.run().unwrap();
    assert_eq!((files(&json!(*api.stats().seen)).len(), chat.kinds()), (14, vec![]));
}

fn in_container(mut reply: Value) -> Value {
    reply["container"] = json!({ "id": "c1" });
    reply
}

#[test]
fn a_container_that_has_gone_is_dropped() {
    for (error, refusals) in [
        (bad_request("Container c1 has expired"), 1),
        (TransportError::api(500, "Internal server error"), 3),
        (bad_request("Nope"), 3),
    ] {
        let api =
            api().refusing(move |body| (body["container"] == "c1").then(|| error.clone())).answering(|messages, _| {
                let done = reply("end_turn", [text("Done.")]);
                if messages.len() == 1 { in_container(done) } else { done }
            });
        let mut chat = Chat::new(&api, MODEL, tools![]);
        chat.turns(5);
        assert_eq!(api.stats().refusals.len(), refusals);
        assert_eq!((chat.conversation.container(), chat.kinds()), (None, vec![(TrimKind::ContainerDropped, false)]));
    }
}

#[test]
fn a_container_stays_while_a_call_waits_in_it_or_if_it_was_not_the_cause() {
    let down = || TransportError::api(500, "Internal server error");
    let mut from_code = in_container(calling(&["lookup"]));
    from_code["content"][0]["caller"] = json!({ "type": "code_execution_20260120" });
    for (first, requests) in [(from_code, 2), (in_container(calling(&["lookup"])), 4)] {
        let script = ScriptedTransport::new().reply(first).error(down()).error(down()).error(down());
        let mut chat = Chat::new(&script, MODEL, lookup(10));
        chat.conversation.push_user("Go.").unwrap();
        assert!(chat.run().is_err());
        assert_eq!((script.requests().len(), chat.conversation.container()), (requests, Some("c1")));
    }
}

#[test]
fn the_program_can_leave_the_container_out() {
    let script = ScriptedTransport::new().reply(in_container(reply("end_turn", [text("Hi.")]))).text("A.");
    let mut chat = Chat::new(&script, MODEL, tools![]).with(|runner| runner.field("container", Value::Null));
    chat.turns(2);
    assert_eq!((&script.requests()[1]["container"], chat.conversation.container()), (&Value::Null, Some("c1")));
    chat.conversation.clear_container();
    assert_eq!(chat.conversation.container(), None);
}

#[test]
fn thinking_that_is_bound_to_an_unknown_past_is_dropped_after_one_refusal() {
    let no_escape = |body: &Value| {
        body["thinking"].get("block_binding").map(|_| bad_request("thinking.block_binding: Extra inputs"))
    };
    for (mode, has_escape, refusals) in [("adaptive", true, 1), ("between_tools", false, 1), ("adaptive", false, 2)] {
        let mut api = if has_escape { api() } else { api().refusing(no_escape) };
        api.thinks = true;
        let mut earlier = Chat::new(&api, MODEL, lookup(10)).with(|runner| runner.system("Old."));
        earlier.turns(2);
        let log = Log::default();
        let seen = log.clone();
        let mut chat = Chat::new(&api, MODEL, lookup(10)).with(|runner| {
            runner.field("thinking", json!({ "type": mode })).on_event(move |event| {
                if let Event::ToolsOrSystemChanged = event {
                    seen.push("changed");
                }
            })
        });
        chat.conversation = Conversation::from_messages(earlier.conversation.messages().to_vec()).unwrap();
        chat.turns(2);
        assert_eq!((api.stats().refusals.len(), log.events().len()), (refusals, 1), "{mode}");
        // What was thought since then is sent.
        assert_eq!(api.seen().matches("signature").count(), 3);
    }
}

#[test]
fn a_change_of_system_needs_no_refusal_in_any_mode_and_no_escape_on_an_older_model() {
    let mut api = api().refusing(|body| body["thinking"].get("block_binding").map(|_| bad_request("No.")));
    api.thinks = true;
    let mut chat = Chat::new(&api, "claude-sonnet-5-5", lookup(10))
        .with(|runner| runner.field("thinking", json!({ "type": "between_tools" })));
    chat.turns(1);
    let mut chat = chat.with(|runner| runner.system("New."));
    chat.turns(2);
    assert_eq!((api.stats().refusals.len(), api.seen().matches("signature").count()), (0, 3));

    let script = ScriptedTransport::new().text("Hi.");
    let runner = Runner::new(script.clone(), toolbox(lookup(10)), "claude-haiku-4-5");
    Chat { runner, ..Chat { conversation: chat.conversation, ..Chat::new(&script, MODEL, tools![]) } }.turns(1);
    assert_eq!(script.requests()[0].get("thinking"), None);
}

#[test]
fn a_reference_to_a_tool_that_has_gone_is_set_aside() {
    let loader = || returning("lookup", Output::tool_references(["rare"]));
    let api = api();
    let mut chat = Chat::new(&api, MODEL, [loader(), returning("rare", ()).defer_loading()]);
    chat.turns(1);
    chat.runner = Chat::new(&api, MODEL, lookup(10)).runner;
    chat.turns(1);
    assert!(!api.seen().contains("tool_reference") && api.seen().contains("Search again"));
}

#[test]
fn removing_a_server_tool_while_its_call_waits_fails_clearly() {
    let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });
    let script = ScriptedTransport::new().reply(reply("pause_turn", [search])).error(bad_request("No such tool."));
    let mut chat = Chat::new(&script, MODEL, lookup(10)).with(|runner| runner.max_iterations(1));
    chat.conversation.push_user("Go.").unwrap();
    chat.run().unwrap();
    chat.runner = Chat::new(&script, MODEL, tools![]).runner;
    assert_has(chat.run().unwrap_err(), &["No such tool; the tools have changed while a server tool's call waits"]);
}

#[test]
fn a_prefill_that_the_model_refuses_becomes_a_request_to_go_on() {
    let api = api().answering(|_, _| reply("end_turn", [text("}")]));
    let mut chat = Chat::new(&api, MODEL, tools![]);
    chat.conversation.push_user("JSON, please.").unwrap();
    chat.conversation.push(json!({ "role": "assistant", "content": "{" })).unwrap();
    assert_eq!(chat.run().unwrap().text(), "}");
}

#[test]
fn citations_agree_throughout_a_request() {
    let cited = json!({ "type": "document", "source": { "type": "text", "media_type": "text/plain", "data": "D" }, "citations": { "enabled": true } });
    let enabled = |api: &Api| api.seen().matches(r#""enabled":true"#).count();
    let api = api();
    let mut chat = Chat::new(&api, MODEL, returning("lookup", Document::text("Terms")));
    chat.conversation.push(json!({ "role": "user", "content": [cited] })).unwrap();
    chat.run().unwrap();
    assert_eq!(enabled(&api), 2);
    let format = json!({ "format": { "type": "json_schema", "schema": { "type": "object" } } });
    chat.with(|runner| runner.field("output_config", format)).turns(1);
    assert_eq!((enabled(&api), api.stats().refusals.len()), (0, 0));

    let mut chat = Chat::new(&api, MODEL, returning("lookup", SearchResult::new("a", "b", "c")));
    chat.turns(1);
    let with_search = builder(lookup(10)).server_tool(json!({ "type": "web_search_20250305", "name": "web_search" }));
    chat.runner = Runner::new(api.clone(), with_search.build().unwrap(), MODEL);
    chat.turns(1);
    assert_eq!(enabled(&api), 1);
}
