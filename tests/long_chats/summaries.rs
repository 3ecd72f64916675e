use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{
    Conversation, Request, RunError, ScriptedTransport, Transport, TransportError, Trim, TrimKind, tools,
};

use crate::api::{ALL_EDITS, Api, Edits, asks_for_summary, bad_request, support_agent};
use crate::common::*;
use crate::{Chat, MODEL, lookup};

/// 100 tokens for each message.
fn history(turns: usize) -> Conversation {
    let mut messages = vec![json!({ "role": "user", "content": "Ship to dock 9." })];
    for _ in 0..turns {
        messages.push(json!({ "role": "assistant", "content": "a".repeat(400) }));
        messages.push(json!({ "role": "user", "content": "q".repeat(400) }));
    }
    Conversation::from_messages(messages).unwrap()
}

/// Runs a chat that needs one summary, for which the model gives these replies.
fn summarized_by(replies: &[Value]) -> (Vec<Value>, Trim) {
    let script = replies.iter().cloned().fold(ScriptedTransport::new(), ScriptedTransport::reply).text("Done.");
    let mut chat = Chat::new(&script, "local", lookup(1)).with(|runner| runner.context_window(10_000));
    chat.conversation = history(30);
    assert_eq!(chat.run().unwrap().text(), "Done.");
    (script.requests(), chat.trims.lock().unwrap()[0].clone())
}

#[test]
fn a_summary_that_is_cut_off_is_asked_for_again_and_never_stands_alone() {
    for cut in [reply("max_tokens", [text("All goes to do")]), reply("end_turn", [text(&"All goes to do".repeat(900))])]
    {
        let (requests, trim) = summarized_by(&[cut.clone(), reply("end_turn", [text("All goes to dock 9.")])]);
        assert_has(&requests[1], &["Use at most"]);
        assert_eq!((&requests[2]["messages"][1]["content"], trim.is_partial()), (&json!("All goes to dock 9."), false));

        let (requests, trim) = summarized_by(&[cut.clone(), cut]);
        assert_has(&requests[2]["messages"][1], &["All goes to do", "was cut off", "Ship to dock 9."]);
        assert!(trim.is_partial() && trim.to_string().contains("cut off"));
    }
}

#[test]
fn calls_are_forbidden_only_once_the_model_has_made_one() {
    let (requests, _) = summarized_by(&[calling(&["lookup"]), reply("end_turn", [text("So far.")])]);
    let choices: Vec<&Value> = requests.iter().map(|request| &request["tool_choice"]["type"]).collect();
    assert_eq!(json!(choices), json!([null, "none", null]));
}

#[test]
fn a_summary_reads_its_history_from_the_cache() {
    #[derive(Clone)]
    struct Watch(Api, Arc<Mutex<Vec<Value>>>);

    impl Transport for Watch {
        async fn send(&self, request: Request<'_>) -> Result<Value, TransportError> {
            let reply = self.0.send(request).await?;
            if asks_for_summary(request.body()) {
                self.1.lock().unwrap().push(reply["usage"].clone());
            }
            Ok(reply)
        }
    }
    for edits in ALL_EDITS {
        let api = Api::new(30_000, edits).answering(|messages, request| {
            let mut reply = support_agent(messages, request);
            reply["content"].as_array_mut().unwrap().insert(0, text(&"y".repeat(800)));
            reply
        });
        let watch = Watch(api, Arc::default());
        Chat::new(&watch, "claude-haiku-4-5", lookup(3000))
            .with(|runner| runner.context_window(30_000).cache(true))
            .turns(45);
        let usages = watch.1.lock().unwrap();
        assert!(!usages.is_empty());
        for usage in usages.iter() {
            assert!(
                usage["cache_creation_input_tokens"].as_u64() < Some(200) && usage["input_tokens"] == 0,
                "{edits:?} {usage}"
            );
        }
    }
}

#[test]
fn a_message_that_cannot_fit_buys_no_summary_and_costs_no_history() {
    let wordings: [fn(u64, u64) -> TransportError; 2] =
        [Api::new(0, Edits::Ignores).too_long, |_, _| bad_request("Input is too long.")];
    for too_long in wordings {
        // The second paste seems to fit, until the server has counted it.
        for (bytes, bytes_per_token) in [(140_000, 4), (26_000, 2)] {
            let mut api = Api::new(10_000, Edits::Ignores);
            (api.too_long, api.bytes_per_token) = (too_long, bytes_per_token);
            let mut chat = Chat::new(&api, "local", tools![]).with(|runner| runner.context_window(10_000));
            chat.conversation = history(10);
            chat.conversation.push_user("z".repeat(bytes)).unwrap();
            assert!(matches!(chat.run(), Err(RunError::Transport(error)) if error.is_too_long()));
            assert!(api.stats().summaries == 0 || bytes_per_token == 2);
            chat.conversation.truncate(21).unwrap();
            chat.run().unwrap();
            assert_eq!(api.stats().seen.len(), 23);
        }
    }
}

#[test]
fn a_run_buys_only_so_many_summaries() {
    let api = Api::new(5000, Edits::Ignores);
    let mut chat = Chat::new(&api, "local", lookup(1)).with(|runner| runner.context_window(5000));
    chat.conversation = history(400);
    chat.run().unwrap();
    assert_eq!(api.stats().summaries, 8);
    assert!(chat.trims.lock().unwrap().last().unwrap().is_partial());
}

#[test]
fn an_error_of_the_account_is_returned_and_a_passing_one_costs_no_summary() {
    let api = Api::new(10_000, Edits::Ignores);
    let mut chat = Chat::new(&api, "local", lookup(1)).with(|runner| runner.context_window(10_000));
    chat.conversation = history(30);
    api.fail_next([bad_request("Your credit balance is too low.")]);
    assert_has(chat.run().unwrap_err(), &["credit balance"]);
    assert_eq!(chat.conversation, history(30));
    api.fail_next(vec![bad_request("Hiccup."); 2]);
    chat.run().unwrap();
    assert!(api.seen().contains("The model's summary") && !api.seen().contains("excerpts"));
}

#[test]
fn a_blocked_compaction_leads_to_the_runners_own_summary() {
    let blocked = reply("refusal", [json!({ "type": "compaction", "content": null })]);
    let script = ScriptedTransport::new().reply(blocked).text("So far.").text("Done.");
    let mut chat = Chat::new(&script, MODEL, tools![]).with(|runner| runner.context_window(90_000));
    chat.conversation = history(320);
    assert_eq!((chat.run().unwrap().text(), chat.kinds()), ("Done.", vec![(TrimKind::Summarized, false)]));
}

#[test]
fn the_results_of_background_calls_are_cleared_here() {
    let mut messages = vec![json!({ "role": "user", "content": "Build." })];
    for id in (0..12).map(|number| format!("call_{number}")) {
        messages.push(json!({ "role": "assistant", "content": [tool_use(&id, "build", json!({}))] }));
        for (status, content) in [("running", "Started.".to_owned()), ("completed", "x".repeat(5500))] {
            let result = json!({ "type": "tool_result", "tool_use_id": id, "status": status, "content": content });
            messages.push(json!({ "role": "user", "content": [result] }));
            messages.push(json!({ "role": "assistant", "content": "Good." }));
        }
        messages.push(json!({ "role": "user", "content": "Again." }));
    }
    let mut chat = Chat::new(&ScriptedTransport::new().text("Done."), MODEL, returning("build", ()).background())
        .with(|runner| runner.context_window(22_000).max_tokens(100));
    chat.conversation = Conversation::from_messages(messages).unwrap();
    chat.run().unwrap();
    assert_eq!(chat.kinds(), [(TrimKind::Cleared, false)]);
}
