use serde_json::{Value, json};
use toolwright::TrimKind::{Cleared, Cut, Summarized};
use toolwright::{Conversation, RunError, ScriptedTransport, Stop, TransportError, tools};

use crate::api::{ALL_EDITS, Api, Edits, asks_for_summary, bad_request, support_agent};
use crate::common::*;
use crate::{Chat, MODEL, bare, lookup};

fn thinking(window: u64, edits: Edits) -> Api {
    let mut api = Api::new(window, edits);
    api.thinks = true;
    api
}

fn talkative(api: Api, bytes: usize) -> Api {
    api.answering(move |messages, request| {
        let mut reply = support_agent(messages, request);
        reply["content"].as_array_mut().unwrap().insert(0, text(&"y".repeat(bytes)));
        reply
    })
}

#[test]
fn old_results_are_cleared_seldom_and_the_transcript_stays_whole() {
    for edits in ALL_EDITS {
        let api = thinking(30_000, edits);
        let mut chat = Chat::new(&api, MODEL, lookup(4000)).with(|runner| runner.context_window(30_000));
        chat.turns(45);
        assert_eq!(chat.kinds(), [(Cleared, edits == Edits::Honours)], "{edits:?}");
        assert!(chat.trims.lock().unwrap().len() <= 4, "{edits:?}");
        assert_eq!(api.stats().refusals.len(), usize::from(edits == Edits::Refuses));
        assert_eq!(json!(chat.conversation.messages()).to_string().matches(&"x".repeat(4000)).count(), 45);
        // The API's own clearing keeps all thinking. Ours keeps what came after it.
        let thoughts = api.seen().matches("signature").count();
        if edits == Edits::Honours {
            assert_eq!(thoughts, 89);
        } else {
            assert!((1..89).contains(&thoughts), "{thoughts}");
            assert_has(api.seen(), &["Cleared to save room: 4000 bytes of text from `lookup`", "repeat the call"]);
        }
    }
}

#[test]
fn the_oldest_turns_are_summarized_when_clearing_is_not_enough() {
    for edits in ALL_EDITS {
        let api = talkative(thinking(90_000, edits), 12_000);
        let mut chat =
            Chat::new(&api, MODEL, lookup(100)).with(|runner| runner.context_window(90_000).max_iterations(2));
        for turn in 0..16 {
            chat.ask(&format!("Question {turn}."));
            assert_has(api.seen(), &[&format!("Question {turn}."), &"x".repeat(100)]);
            chat.reload();
        }
        let by_server = edits == Edits::Honours;
        assert_eq!(chat.kinds(), [(Summarized, by_server)], "{edits:?}");
        assert_has(api.seen(), &[if by_server { "The API's summary" } else { "The model's summary" }]);
        assert!(!api.seen().contains("Question 0."));
        assert_eq!(chat.conversation.messages().len(), 16 * 4);
        assert_eq!(api.stats().refusals.len(), usize::from(edits == Edits::Refuses));
    }
}

#[test]
fn a_chat_that_the_api_trimmed_goes_on_behind_a_gateway() {
    for (result, talk) in [(40_000, 1), (100, 12_000)] {
        let api = talkative(thinking(90_000, Edits::Honours), talk);
        let mut chat = Chat::new(&api, MODEL, lookup(result)).with(|runner| runner.context_window(90_000));
        chat.turns(14);
        assert!(matches!(chat.kinds()[..], [(_, true)]));
        for edits in [Edits::Refuses, Edits::Ignores] {
            let gateway = thinking(90_000, edits);
            let mut moved = Chat::new(&gateway, MODEL, lookup(result)).with(|runner| runner.context_window(90_000));
            moved.conversation = chat.conversation.clone();
            moved.turns(3);
            assert_eq!(gateway.stats().refusals.len(), 1, "{edits:?} {:?}", gateway.stats().refusals);
            assert_has(gateway.seen(), &[if talk == 1 { "Cleared to save room" } else { "The API's summary" }]);
        }
    }
}

#[test]
fn a_program_that_manages_the_context_itself_keeps_its_field() {
    let own = json!({ "edits": [] });
    let expected = own.clone();
    let api = Api::new(10_000, Edits::Honours).refusing(move |body| {
        assert_eq!(body["context_management"], expected);
        None
    });
    let mut chat = Chat::new(&api, MODEL, lookup(4000))
        .with(|runner| runner.context_window(10_000).field("context_management", own));
    chat.turns(12);
    assert_eq!(chat.kinds(), [(Cleared, false)]);
}

#[test]
fn results_that_are_too_large_by_themselves_are_cut_and_say_so() {
    let api = Api::new(200_000, Edits::Ignores).answering(|messages, request| match messages.len() {
        1 => calling(&["lookup", "lookup", "lookup", "lookup", "small", "lookup", "lookup", "lookup", "lookup"]),
        _ => support_agent(messages, request),
    });
    let mut chat = Chat::new(&api, "claude-haiku-4-5", [lookup(100_000), returning("small", "All of this.")]);
    chat.ask("Look it all up.");
    assert_eq!(api.seen().matches("Cut to fit the context window").count(), 8);
    assert_has(api.seen(), &["All of this.", "Look it all up.", "of 100000 bytes are shown"]);
    assert!(api.seen().len() > 500_000);
    chat.turns(2);
    assert_eq!((chat.kinds(), api.stats().refusals.len()), (vec![(Cut, false), (Cleared, false)], 0));
}

#[test]
fn marked_results_and_system_messages_outlast_clearing_and_summaries() {
    bare! { #[tool(keep_results)] fn rules() -> String { "Never refund twice. ".repeat(40) } }
    for edits in ALL_EDITS {
        let api = talkative(thinking(12_000, edits), 500).answering(|messages, request| match messages.len() {
            2 => calling(&["rules"]),
            _ => {
                let mut reply = support_agent(messages, request);
                reply["content"].as_array_mut().unwrap().insert(0, text(&"y".repeat(500)));
                reply
            }
        });
        let mut tools = tools![rules];
        tools.extend([lookup(3000)]);
        let mut chat = Chat::new(&api, MODEL, tools).with(|runner| runner.context_window(12_000));
        chat.conversation.push_user("Hello.").unwrap();
        chat.conversation.push(json!({ "role": "system", "content": "Speak Italian." })).unwrap();
        chat.run().unwrap();
        for _ in 0..40 {
            chat.turns(1);
            assert_has(api.seen(), &[&"Never refund twice. ".repeat(40), "Speak Italian."]);
        }
        assert!(api.stats().summaries > 1 && chat.kinds().iter().any(|(kind, _)| *kind == Cleared));
        assert_eq!(api.stats().refusals.len(), usize::from(edits == Edits::Refuses));
    }
}

#[test]
fn a_smaller_window_is_learnt_however_it_is_worded() {
    let wordings: [fn(u64, u64) -> TransportError; 5] = [
        |tokens, window| bad_request(&format!("prompt is too long: {tokens} tokens > {window} maximum")),
        |tokens, window| {
            bad_request(&format!("request ({tokens} tokens) exceeds the available context size ({window} tokens)"))
        },
        |tokens, window| {
            bad_request(&format!(
                "This model's maximum context length is {window} tokens. You requested {tokens} tokens."
            ))
        },
        |_, _| bad_request("Input is too long for requested model."),
        |_, _| TransportError::api(400, "Zu viel auf einmal."),
    ];
    for (index, too_long) in wordings.into_iter().enumerate() {
        let mut api = Api::new(12_000, Edits::Ignores);
        api.too_long = too_long;
        let mut chat = Chat::new(&api, "local", lookup(4000));
        for _ in 0..26 {
            chat.turns(1);
            assert_has(api.stats().seen.last().unwrap(), &[&"x".repeat(4000)]);
            // A new runner each time, so that only the saved conversation can remember.
            chat.reload();
            chat.runner = Chat::new(&api, "local", lookup(4000)).runner.cache(false);
        }
        // A window with no number is a guess, which is checked now and then.
        assert!(api.stats().refusals.len() <= if index < 3 { 1 } else { 5 }, "{index}: {:?}", api.stats().refusals);
    }
}

#[test]
fn a_runner_remembers_the_window_for_its_other_conversations() {
    let api = Api::new(8000, Edits::Ignores);
    let mut chat = Chat::new(&api, "local", lookup(4000));
    for _ in 0..3 {
        chat.conversation = Conversation::new();
        chat.turns(12);
    }
    assert_eq!(api.stats().refusals.len(), 1);
}

#[test]
fn the_usage_corrects_the_estimate_also_after_a_save() {
    let mut api = Api::new(20_000, Edits::Ignores);
    api.bytes_per_token = 2;
    let mut chat = Chat::new(&api, "local", lookup(2000)).with(|runner| runner.context_window(20_000));
    for _ in 0..40 {
        chat.turns(1);
        chat.reload();
    }
    assert_eq!((api.stats().refusals.len(), chat.kinds()[0]), (0, (Cleared, false)));
}

#[test]
fn the_last_message_of_the_iterations_is_the_size() {
    let trims_after = |usage: Value| {
        let mut first = reply("end_turn", [text("Done.")]);
        first["usage"] = usage;
        let script = ScriptedTransport::new().call("lookup", json!({})).reply(first).text("Summary.").text("Done.");
        let mut chat = Chat::new(&script, "local", lookup(90_000)).with(|runner| runner.context_window(100_000));
        chat.turns(2);
        chat.kinds().len()
    };
    let rounds = json!([{ "type": "message", "input_tokens": 70_000 }, { "type": "message", "input_tokens": 23_000 }]);
    assert_eq!(trims_after(json!({ "input_tokens": 93_000, "iterations": rounds })), 0);
    assert_eq!(trims_after(json!({ "input_tokens": 3000, "cache_read_input_tokens": 90_000 })), 1);
}

#[test]
fn each_model_has_its_window() {
    let history = || {
        let mut conversation = Conversation::new();
        conversation.push_user("z".repeat(900_000)).unwrap();
        conversation.push(json!({ "role": "assistant", "content": "Read." })).unwrap();
        conversation
    };
    for (model, is_large) in [
        ("claude-opus-4-6", true),
        ("claude-haiku-5-5", true),
        ("claude-fable-5", true),
        ("eu.anthropic.claude-sonnet-4-6-v1:0", true),
        ("claude-sonnet-4-5-20250929", false),
        ("claude-sonnet-4-20250514", false),
        ("claude-3-5-haiku-20241022", false),
        ("gpt-9", false),
    ] {
        let mut chat = Chat::new(&ScriptedTransport::new().text("Done."), model, tools![]);
        chat.conversation = history();
        chat.ask("And?");
        assert_eq!(chat.kinds().is_empty(), is_large, "{model}");
    }
}

#[test]
fn a_loaded_history_of_many_windows_is_summarized_in_parts() {
    let mut messages = Vec::new();
    for turn in 0..200 {
        messages.push(json!({ "role": "user", "content": format!("Question {turn}: {}", "q".repeat(400)) }));
        messages.push(json!({ "role": "assistant", "content": "a".repeat(400) }));
    }
    let api = Api::new(10_000, Edits::Ignores);
    let mut chat = Chat::new(&api, "local", lookup(10));
    chat.conversation = Conversation::from_messages(messages).unwrap();
    chat.ask("And now?");
    assert_eq!(api.stats().refusals.len(), 1);
    assert!(api.stats().summaries >= 5);
    assert_has(api.seen(), &["The model's summary", "Question 199", "And now?"]);
    assert!(chat.conversation.last_run_usage().total_tokens() > 40_000);
}

#[test]
fn excerpts_stand_in_for_a_summary_that_the_server_refuses() {
    let api = talkative(Api::new(8000, Edits::Ignores), 1500)
        .refusing(|body| asks_for_summary(body).then(|| bad_request("tool_choice: not supported")));
    let mut chat = Chat::new(&api, "local", returning("lookup", "SECRET")).with(|runner| runner.context_window(8000));
    chat.turns(12);
    let summary = api.stats().seen[1].to_string();
    assert_has(&summary, &["could not write a summary", "The user wrote", "I called"]);
    assert!(!summary.contains("SECRET"));
}

#[test]
fn a_user_message_that_cannot_fit_is_an_error_and_the_next_one_goes_on() {
    let api = Api::new(10_000, Edits::Ignores);
    let mut chat = Chat::new(&api, "local", lookup(10));
    chat.turns(1);
    chat.conversation.push_user("z".repeat(100_000)).unwrap();
    let before = chat.conversation.clone();
    assert!(matches!(chat.run(), Err(RunError::Transport(error)) if error.is_too_long()));
    assert_eq!(chat.conversation, before);
    chat.ask("Sorry, never mind.");
    assert_has(api.seen(), &["Sorry, never mind."]);
}

#[test]
fn a_reply_that_fills_the_window_teaches_it_and_can_be_continued() {
    let mut cut = reply("model_context_window_exceeded", [text("It begins")]);
    cut["usage"] = json!({ "input_tokens": 7900, "output_tokens": 100 });
    let script = ScriptedTransport::new().call("lookup", json!({})).reply(cut).text(" and ends.");
    let mut chat = Chat::new(&script, "local", lookup(30_000));
    chat.conversation.push_user("Go.").unwrap();
    assert_eq!(chat.run().unwrap().stop(), &Stop::ContextWindowExceeded);
    chat.reload();
    assert_eq!(chat.run().unwrap().text(), " and ends.");
    assert_has(&script.requests()[2], &["Cleared to save room", "Go on from where it stopped"]);
}

#[test]
fn a_signed_compaction_block_replaces_the_history() {
    let block = json!({ "type": "compaction", "content": "So far.", "signature": "s" });
    let spy = Spy::new(ScriptedTransport::new().reply(reply("compaction", [block.clone()])).text("Done."));
    let mut chat = Chat::new(&spy, MODEL, tools![]);
    chat.ask("Go.");
    assert_eq!(spy.sent()[1]["body"]["messages"], json!([{ "role": "assistant", "content": [block] }]));
    assert_eq!(spy.sent()[1]["betas"], json!(["compact-2026-09-04"]));
    assert_eq!(chat.conversation.messages().len(), 3);
    chat.conversation.push_user("Again.").unwrap();
    let reserved = chat.with(|runner| runner.field("compaction", json!({ "type": "summarize" }))).run();
    assert!(matches!(reserved, Err(RunError::ReservedField(_))));
}
