//! The status after each way that a run can end, and the sweep.

use pollster::block_on;
use serde_json::{Value, json};
use toolwright::store::{Query, Status};
use toolwright::{Chat, Conversation, Decision, Fatal, MemoryStore, Runner, ScriptedTransport, Store, TransportError};

use crate::common::*;

fn runner(script: ScriptedTransport) -> Runner<ScriptedTransport> {
    let tools = [
        returning("read", ()),
        returning("hand_off", ()).ends_run(),
        returning("refund", ()).approval(),
        tool_of("fatal", |_| async { Err::<(), _>(Fatal::new("offline").into()) }),
        hanging("hang").sequential(),
        hanging("build").background(),
    ];
    Runner::new(script, builder(tools).approval(|_, _| async { Decision::Later }).build().unwrap(), "claude-sonnet-5-6")
}

fn replying(replies: &[Value]) -> Runner<ScriptedTransport> {
    runner(replies.iter().cloned().fold(ScriptedTransport::new(), ScriptedTransport::reply))
}

fn asked(store: &MemoryStore) -> Chat {
    let mut chat = block_on(store.open("chat")).unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    chat
}

fn status(store: &MemoryStore) -> Status {
    block_on(store.list(&Query::new())).unwrap()[0].status()
}

#[test]
fn a_run_that_stops_on_purpose_leaves_its_chat_idle_until_the_next_message() {
    let mut costly = calling(&["read"]);
    costly["usage"] = json!({ "input_tokens": 9 });
    for (runner, expected) in [
        (replying(&[reply("end_turn", [text("Done.")])]), Status::Idle),
        (replying(&[reply("end_turn", [])]), Status::Idle),
        (replying(&[calling(&["read"]), reply("end_turn", [text(" ")])]), Status::Idle),
        (replying(&[reply("refusal", [])]), Status::Idle),
        (replying(&[reply("max_tokens", [text("It begins")])]), Status::Idle),
        (replying(&[reply("something_new", [])]), Status::Idle),
        (replying(&vec![reply("schema_enforcement_failed", []); 2]), Status::Idle),
        (replying(&[calling(&["hand_off"])]), Status::Idle),
        (replying(&[calling(&["fatal"])]), Status::Idle),
        (replying(&[calling(&["read"])]).max_iterations(1), Status::Idle),
        (replying(&[costly]).token_budget(1), Status::Idle),
        (replying(&[calling(&["nobody"])]).max_repeated_failures(1), Status::Idle),
        (replying(&[calling(&["refund"])]), Status::AwaitingApproval),
        (runner(ScriptedTransport::new().error(TransportError::api(529, "Busy"))), Status::Unfinished),
    ] {
        let store = MemoryStore::new();
        let ended = block_on(runner.run_stored(&mut asked(&store)));
        assert_eq!(status(&store), expected, "{ended:?}");
        block_on(asked(&store).close()).unwrap();
        assert_eq!(status(&store), Status::Unfinished, "{ended:?}");
    }
}

#[test]
fn a_dropped_run_is_swept_unless_its_calls_are_abandoned() {
    let waiting = [calling(&["build"]), reply("end_turn", [text("I will tell you.")])];
    for (replies, abandons) in
        [(&waiting[..], false), (&[calling(&["hang", "read"])], false), (&[calling(&["hang", "read"])], true)]
    {
        let store = MemoryStore::new();
        let mut chat = asked(&store);
        drop_when_stuck(replying(replies).run_stored(&mut chat));
        if abandons {
            chat.conversation_mut().abandon_paused();
        }
        block_on(chat.close()).unwrap();
        let swept = block_on(runner(ScriptedTransport::new().text("Done.")).sweep(&store, 3)).unwrap();
        assert_eq!((swept.len(), status(&store)), (usize::from(!abandons), Status::Idle));
    }
}

#[test]
fn the_sweep_gives_up_after_its_tries_and_leaves_a_held_chat_alone() {
    let (store, script) = (MemoryStore::new(), ScriptedTransport::new());
    let (runner, mut chat) = (runner(script.clone()), asked(&store));
    block_on(chat.save()).unwrap();
    assert!(block_on(runner.sweep(&store, 3)).unwrap().is_empty());
    drop(chat);
    for _ in 0..10 {
        block_on(runner.sweep(&store, 3)).unwrap();
    }
    assert_eq!((script.requests().len(), status(&store)), (3, Status::Failed));
    block_on(asked(&store).close()).unwrap();
    assert_eq!(status(&store), Status::Unfinished);
}

#[test]
fn the_sweep_can_be_spawned() {
    fn assert_send(_: impl Send) {}
    let (store, runner) = (MemoryStore::new(), replying(&[]));
    assert_send(runner.sweep(&store, 3));
    assert_send(runner.sweep_with(&store, 3, |mut chat| {
        let runner = runner.clone().context("ada");
        async move { runner.run_stored(&mut chat).await }
    }));
}

#[test]
fn a_hand_off_with_no_recorded_end_is_not_run_again() {
    let (mut conversation, store) = (Conversation::new(), MemoryStore::new());
    conversation.push_user("Go.").unwrap();
    block_on(replying(&[calling(&["hand_off"])]).run(&mut conversation)).unwrap();
    let mut chat = block_on(store.open("chat")).unwrap();
    *chat.conversation_mut() = serde_json::from_value(json!(conversation)).unwrap();
    block_on(chat.close()).unwrap();
    assert!(block_on(replying(&[]).sweep(&store, 3)).unwrap().is_empty());
    assert_eq!(status(&store), Status::Idle);
}

#[test]
fn a_typed_answer_that_was_saved_and_never_given_is_taken_up() {
    for saved in [r#"{"value": 4}"#, "Four."] {
        let store = MemoryStore::new();
        let dying = runner(ScriptedTransport::new().text(saved)).checkpoint(|_| std::future::pending());
        drop_when_stuck(dying.answer_stored::<u8>(&mut asked(&store)));
        assert_eq!(status(&store), Status::Unfinished);
        let runner = runner(ScriptedTransport::new().text(r#"{"value": 4}"#));
        assert_has(block_on(runner.sweep(&store, 3)).unwrap().remove(0).1.unwrap_err(), &["sweep_with"]);
        let swept =
            block_on(runner.sweep_with(&store, 3, async |mut chat| runner.answer_stored::<u8>(&mut chat).await));
        assert_eq!((swept.unwrap().remove(0).1.unwrap().into_value(), status(&store)), (4, Status::Idle));
    }
}

#[test]
fn a_background_call_that_kills_each_worker_is_given_up_too() {
    let store = MemoryStore::new();
    block_on(asked(&store).close()).unwrap();
    for _ in 0..2 {
        let runner = replying(&[calling(&["build"]), reply("end_turn", [text("It is running.")])]);
        drop_when_stuck(runner.sweep(&store, 2));
    }
    assert!(block_on(replying(&[]).sweep(&store, 2)).unwrap().is_empty());
    assert_eq!(status(&store), Status::Failed);
}

#[test]
fn a_cancelled_sweep_leaves_the_other_chats_for_the_next() {
    let (store, control) = (MemoryStore::new(), toolwright::Control::new());
    block_on(asked(&store).close()).unwrap();
    control.cancel();
    assert!(block_on(replying(&[]).control(control).sweep(&store, 2)).unwrap().is_empty());
    assert_eq!(status(&store), Status::Unfinished);
}
