//! Passing errors leave no trace: chats that met them send what the same chats send that did not.

use fastrand::Rng;
use serde_json::{Value, json};
use toolwright::{Conversation, Image, Output, TransportError, TransportErrorKind};

use crate::api::{ALL_EDITS, Api, blocks};
use crate::common::*;
use crate::{Chat, MODEL};

const STATUSES: [u16; 16] = [200, 400, 400, 400, 400, 401, 403, 404, 408, 410, 413, 422, 429, 500, 503, 529];
const TYPES: [&str; 5] = ["invalid_request_error", "invalid_request_error", "api_error", "request_too_large", "odd"];
/// A window that fits the request, and that nothing before it contradicts, is taken as stated. None here is.
const WORDS: [&str; 18] = [
    "Too many tokens, please wait before trying again.",
    "Upstream hiccup, please try again.",
    "Input is too long for requested model.",
    "prompt is too long: 1300000 tokens > 1000000 maximum",
    "prompt is too long: 900 tokens > 700 maximum",
    "This model's maximum context length is 2048 tokens.",
    "Request Entity Too Large",
    "Too much media in this request",
    "Could not process image",
    "messages.0.content.0: no",
    "messages.2.content.0.content.1: Unable to download https://example.com/async.png",
    "messages.1.content.0: Invalid `signature` in `thinking` block",
    "cache_control: Extra inputs are not permitted",
    "Unexpected value(s) for the `anthropic-beta` header",
    "The container is restarting",
    "This model does not support assistant message prefill.",
    "Your credit balance is too low.",
    "",
];

fn random_error(rng: &mut Rng) -> TransportError {
    let words = match rng.u8(..8) {
        0 => return TransportError::new(TransportErrorKind::Connection, "Lost."),
        1 => (0..6)
            .map(|_| rng.choice(WORDS.join(" ").split(' ').collect::<Vec<_>>()).unwrap().to_owned() + " ")
            .collect(),
        _ => rng.choice(WORDS).unwrap().to_owned(),
    };
    let body = json!({ "error": { "type": rng.choice(TYPES), "message": words } });
    TransportError::api(rng.choice(STATUSES).unwrap(), &if rng.u8(..5) == 0 { words } else { body.to_string() })
}

/// Its replies follow from the last question alone, so that both worlds write the same transcript.
fn world(seed: u64) -> (Api, Chat) {
    let api = Api::new(1_000_000, ALL_EDITS[seed as usize % 3]).answering(|messages, _| {
        let last = blocks(messages.last().unwrap());
        let question = last.last().unwrap()["text"].as_str().and_then(|text| text.strip_prefix("Question "));
        let mut reply = match question.and_then(|text| text.split('.').next()) {
            Some(number) if number.ends_with(['0', '2', '4', '6', '8']) => {
                reply("tool_use", [tool_use(&format!("toolu_{number}"), "lookup", json!({}))])
            }
            _ => reply("end_turn", [text("Done.")]),
        };
        reply["container"] = json!({ "id": "box-1" });
        reply
    });
    let output = Output::from("x".repeat(6000)).and(Image::url("https://example.com/async.png")).and(Image::bytes(GIF));
    let chat = Chat::new(&api, MODEL, [returning("lookup", output), returning("build", ()).background()]);
    (api, chat.with(|runner| runner.max_iterations(1)))
}

/// Makes the chat's next request, and gives the one that the server took.
fn step(api: &Api, chat: &mut Chat, conversation: &mut Conversation) -> Option<Value> {
    let count = conversation.messages().len();
    if conversation.messages().last().is_none_or(|last| last["role"] == "assistant") {
        conversation.push_user(format!("Question {}. {}", count / 2, "q".repeat(10_000))).unwrap();
    }
    std::mem::swap(&mut chat.conversation, conversation);
    let ended = chat.run();
    chat.reload();
    std::mem::swap(&mut chat.conversation, conversation);
    ended.ok().map(|_| Value::clone(&api.stats().last_body))
}

#[test]
fn once_the_server_is_well_each_chat_sends_what_it_would_have_sent() {
    let seeds = std::env::var("TOOLWRIGHT_SEEDS").map_or(20, |count| count.parse().unwrap());
    let mut guessed = 0;
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let ((api, mut chat), (clean_api, mut clean)) = (world(seed), world(seed));
        let mut chats = vec![(Conversation::new(), Conversation::new()); 3];
        for round in 0..10 {
            for (ours, theirs) in &mut chats {
                let expected = step(&clean_api, &mut clean, theirs);
                // A bad spell in every other round: a few errors, often the same one several times.
                let mut errors = Vec::new();
                for _ in 0..if round % 2 == 1 { rng.usize(..3) } else { 0 } {
                    errors.extend(vec![random_error(&mut rng); [1, 2, 2, 3, 5, 30][rng.usize(..6)]]);
                }
                api.fail_next(errors);
                let sent = step(&api, &mut chat, ours);
                api.fail_next([]);
                if round % 2 == 0 || sent.is_none() {
                    let sent = sent.or_else(|| step(&api, &mut chat, ours));
                    assert!(
                        sent == expected,
                        "seed {seed}, round {round}: {:#?}",
                        api.stats().refusals.iter().rev().take(12).collect::<Vec<_>>()
                    );
                } else {
                    guessed += usize::from(sent != expected);
                }
                assert_eq!(ours.messages(), theirs.messages(), "seed {seed}");
            }
        }
    }
    assert!(guessed as u64 > seeds / 2, "{guessed}");
}
