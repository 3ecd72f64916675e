//! Malformed replies and content that a server refuses. Workers, stores and time are in `tests/simulation/`.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use serde_json::{Value, json};
use toolwright::{
    Decision, Document, Fatal, Image, Output, Runner, SearchResult, Stop, Tool, TransportError, check_messages,
};

use crate::api::{ALL_EDITS, Api, bad_request};
use crate::common::*;
use crate::files::files;
use crate::{Chat, MODEL};

const DEAD: &str = "https://example.com/dead.png";
const TOOLS: [&str; 12] =
    ["any", "kept", "ask", "job", "clerk", "outside", "hang", "wait", "fatal", "last", "endless_job", "nobody"];

fn random_reply(rng: &mut Rng) -> Value {
    let mut content = Vec::new();
    for _ in 0..rng.usize(..4) {
        content.push(match rng.u8(..12) {
            0..=5 => {
                let id = rng.choice(["toolu_1", "bad id", "", "call_77"]).unwrap();
                let name = TOOLS[rng.usize(..TOOLS.len()).min(rng.usize(..20))];
                let input = match name {
                    "clerk" => json!({ "task": "Go." }),
                    _ => json!({ "n": rng.u64(..) }),
                };
                tool_use(id, name, input)
            }
            6 | 7 => text(&"y".repeat(rng.usize(..3000))),
            8 => json!({ "type": "web_search_tool_result", "tool_use_id": "nobody" }),
            9 => json!({ "type": "from_the_future", "data": rng.choice(["fine", "POISON"]) }),
            10 => json!({ "type": "fallback" }),
            _ => json!(null),
        });
    }
    let stops = [
        "end_turn",
        "max_tokens",
        "refusal",
        "pause_turn",
        "schema_enforcement_failed",
        "model_context_window_exceeded",
    ];
    reply(if rng.u8(..3) > 0 { "tool_use" } else { rng.choice(stops).unwrap() }, content)
}

fn random_output(rng: &mut Rng) -> Output {
    match rng.u8(..10) {
        0 => "é\"\n".repeat(rng.usize(..15_000)).into(),
        1 => Output::from("Chart:").and(Image::url(DEAD)),
        2 => vec![Image::bytes(gif(2400, 16)); rng.usize(..12)].into(),
        3 => vec![SearchResult::new("a", "b", "z".repeat(rng.usize(..4000))); rng.usize(..20)].into(),
        4 => Document::text("t".repeat(rng.usize(..9000))).into(),
        5 => "POISON".into(),
        _ => "x".repeat(rng.usize(..5000)).into(),
    }
}

/// Content that this server never takes, in wording of the seed's choice.
fn refuse_content(body: &Value, seed: u64) -> Option<TransportError> {
    if let Some((path, _)) = files(&body["messages"]).into_iter().find(|(_, file)| file["source"]["url"] == DEAD) {
        return Some(bad_request(
            &[format!("{path}: no"), "Could not process image".into(), "Hm.".into()][seed as usize % 3],
        ));
    }
    let index = body["messages"].as_array()?.iter().position(|message| message.to_string().contains("POISON"))?;
    Some(bad_request(&if seed.is_multiple_of(2) { format!("messages.{index}: no") } else { "Blocked.".into() }))
}

fn chat(seed: u64, is_wild: &Arc<AtomicBool>, repeats: &Log) -> (Chat, Api, toolwright::Toolbox) {
    let rng = Arc::new(Mutex::new(Rng::with_seed(seed)));
    let (for_rule, for_model, wild_rule, wild_model) = (rng.clone(), rng.clone(), is_wild.clone(), is_wild.clone());
    let mut api = Api::new(8000, ALL_EDITS[seed as usize / 6 % 3])
        .refusing(move |body| {
            let mut rng = for_rule.lock().unwrap();
            let path = format!("messages.{}.content.{}: no", rng.usize(..9), rng.usize(..3));
            let errors =
                [bad_request(&path), bad_request("Hm."), TransportError::api(529, "Busy"), bad_request("model: no")];
            let by_chance = wild_rule.load(Ordering::Relaxed) && rng.u8(..10) == 0;
            if by_chance { rng.choice(errors) } else { refuse_content(body, seed) }
        })
        .answering(move |_, _| match wild_model.load(Ordering::Relaxed) {
            true => random_reply(&mut for_model.lock().unwrap()),
            false => reply("end_turn", [text("Done.")]),
        });
    api.thinks = true;

    let ran = Arc::new(Mutex::new(HashSet::new()));
    let tool = |name: &str| -> Tool {
        let (rng, ran, repeats) = (rng.clone(), ran.clone(), repeats.clone());
        tool_of(name, move |input| {
            if !ran.lock().unwrap().insert(input["n"].as_u64()) {
                repeats.push(input.to_string());
            }
            let output = random_output(&mut rng.lock().unwrap());
            async { Ok(output) }
        })
    };
    let waiting = |tools: Vec<Tool>| builder(tools).approval(|_, _| async { Decision::Later }).build().unwrap();
    let for_clerk = rng.clone();
    let clerks_api = Api::new(8000, ALL_EDITS[0]).answering(move |messages, _| match messages.len() {
        1 => reply("tool_use", [tool_use("1", "ask", json!({ "n": for_clerk.lock().unwrap().u64(..) }))]),
        _ => reply("end_turn", [text("Done.")]),
    });
    let clerk = Runner::new(clerks_api, waiting(vec![tool("ask").approval()]), MODEL).into_tool("clerk", "");
    let (for_job, job_api) = (rng.clone(), api.clone());
    // It outlasts a request or two.
    let job = tool_of("job", move |_| {
        let mut rng = for_job.lock().unwrap();
        let (output, api, mut polls) = (random_output(&mut rng), job_api.clone(), 0);
        let until = api.stats().requests + rng.usize(..3);
        std::future::poll_fn(move |context| {
            polls += 1;
            context.waker().wake_by_ref();
            if api.stats().requests >= until || polls > 8 { Poll::Ready(Ok(output.clone())) } else { Poll::Pending }
        })
    });
    let toolbox = waiting(vec![
        tool("any"),
        tool("kept").keep_results(),
        tool("ask").approval(),
        tool("last").ends_run(),
        tool_of("fatal", |_| async { Err::<(), _>(Fatal::new("offline").into()) }),
        hanging("hang"),
        hanging("endless_job").background(),
        job.background(),
        clerk.allow_short_description(),
        Tool::external("outside", "", json!({ "type": "object" })).allow_short_description(),
    ]);
    let runner = Runner::new(api.clone(), toolbox.clone(), MODEL).max_iterations(4).max_tokens(500);
    let runner = runner.send_tool_changes(seed % 4 == 1).resend_delay(std::time::Duration::ZERO);
    let runner = if seed % 3 == 2 {
        runner.fallback(api.clone(), ["claude-haiku-4-5", MODEL][seed as usize / 3 % 2])
    } else {
        runner
    };
    (Chat { runner, ..Chat::new(&api, MODEL, toolwright::tools![]) }, api, toolbox)
}

fn act(chat: &mut Chat, rng: &mut Rng) {
    let conversation = &mut chat.conversation;
    let index = rng.usize(..=conversation.messages().len());
    match rng.u8(..12) {
        0..=2 => conversation.push_user("q".repeat(rng.usize(1..2000))).unwrap(),
        3 if rng.bool() => drop(conversation.truncate(index)),
        3 => drop(conversation.push(json!({ "role": "system", "content": "Be brief." }))),
        4 => drop(conversation.edit(|messages| match (messages.get_mut(index), rng.u8(..3)) {
            (Some(message), 0) if message["content"].is_string() => message["content"] = json!("Edited."),
            (Some(_), 1) => drop(messages.drain(index..messages.len().min(index + 2))),
            _ => messages.insert(index, json!({ "role": "user", "content": "Added." })),
        })),
        5 => chat.reload(),
        _ => {
            if let Some(paused) = conversation.paused_mut() {
                for id in paused.pending().map(|call| call.id().to_owned()).collect::<Vec<_>>() {
                    match rng.u8(..6) {
                        // Inverted, since the model draws its numbers from the same seed.
                        0 => paused.allow_with(&id, json!({ "n": !rng.u64(..) })).unwrap(),
                        1 => paused.answer(&id, random_output(rng)).unwrap(),
                        2 => {}
                        _ => paused.decide(&id, Decision::Allow).unwrap(),
                    }
                }
            }
            if rng.u8(..4) == 0 {
                return chat.reload();
            }
            // A run that reaches a hanging tool is dropped there.
            let mut run = std::pin::pin!(chat.runner.run(conversation));
            (0..40).any(|_| run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
        }
    }
}

#[test]
fn nothing_leaves_a_conversation_that_cannot_go_on() {
    let seeds = std::env::var("TOOLWRIGHT_SEEDS").map_or(36, |count| count.parse().unwrap());
    let mut formats = HashSet::new();
    for seed in (0..seeds).chain([78, 92, 247, 694]) {
        let (is_wild, repeats) = (Arc::new(AtomicBool::new(true)), Log::default());
        let ((mut chat, api, tools), mut rng) = (chat(seed, &is_wild, &repeats), Rng::with_seed(seed));
        for step in 0..40 {
            is_wild.store(true, Ordering::Relaxed);
            act(&mut chat, &mut rng);
            if seed % 2 == 1 && rng.u8(..4) == 0 {
                chat.runner = chat.runner.toolbox(tools.without(rng.choice(["any", "kept"])).unwrap());
            }
            if seed % 5 == 4 && step == 20 {
                chat.runner = chat.runner.field("model", "claude-haiku-4-5");
            }
            check_messages(chat.conversation.messages()).unwrap();
            if step % 8 == 7 {
                is_wild.store(false, Ordering::Relaxed);
                chat.reload();
                chat.conversation.push_user("Are you there?").unwrap();
                let ended = chat.run().map(|outcome| outcome.stop().clone());
                let refusals: Vec<String> = api.stats().refusals.iter().rev().take(12).cloned().collect();
                assert!(matches!(ended, Ok(Stop::Finished)), "seed {seed}, step {step}: {ended:?} {refusals:#?}");
                assert_has(api.seen(), &["Are you there?"]);
            }
        }
        assert_eq!(repeats.events(), [""; 0], "seed {seed}");
        formats.insert(json!(chat.conversation)["version"].as_u64());
    }
    assert!(formats.contains(&Some(2)));
}
