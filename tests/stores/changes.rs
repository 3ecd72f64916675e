//! What a chat asks of its store, seen through one that counts and fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use pollster::block_on;
use serde_json::{Value, json};
use toolwright::store::{Changes, Lease, Listing, MemoryLease, Parts, Query, Status, StoreErrorKind, test_store};
use toolwright::{Conversation, MemoryStore, RunError, Runner, ScriptedTransport, Stop, Store, StoreError};

use crate::common::*;
use crate::{allow, pending, results, runner};

const WORKS: u8 = 0;
const FAILS: u8 = 1;
const WRITES_AND_FAILS: u8 = 2;

#[derive(Clone, Default)]
struct Watched {
    inner: MemoryStore,
    bytes: Arc<AtomicUsize>,
    mode: Arc<AtomicU8>,
}

struct WatchedLease(MemoryLease, Watched);

impl Store for Watched {
    type Lease = WatchedLease;

    async fn list(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        self.inner.list(query).await
    }

    async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        self.inner.delete(id).await
    }

    async fn acquire(&self, id: &str) -> Result<(WatchedLease, Parts), StoreError> {
        self.inner.acquire(id).await.map(|(lease, parts)| (WatchedLease(lease, self.clone()), parts))
    }

    async fn read_parts(&self, id: &str) -> Result<Parts, StoreError> {
        self.inner.read_parts(id).await
    }
}

impl Lease for WatchedLease {
    async fn write(&self, changes: &Changes) -> Result<(), StoreError> {
        self.1.bytes.fetch_add(changes.written().map(|(name, text)| name.len() + text.len()).sum(), Relaxed);
        let mode = self.1.mode.load(Relaxed);
        if mode != FAILS {
            self.0.write(changes).await?;
        }
        if mode == WORKS { Ok(()) } else { Err(StoreError::new(StoreErrorKind::Backend, "the line is down")) }
    }

    async fn confirm(&self) -> Result<(), StoreError> {
        self.0.confirm().await
    }

    async fn release(&self) -> Result<(), StoreError> {
        self.0.release().await
    }
}

/// Gives these parts for any id.
struct Fixed(Parts);

impl Store for Fixed {
    type Lease = MemoryLease;

    async fn list(&self, query: &Query) -> Result<Vec<Listing>, StoreError> {
        MemoryStore::new().list(query).await
    }

    async fn delete(&self, _: &str) -> Result<bool, StoreError> {
        Ok(false)
    }

    async fn acquire(&self, id: &str) -> Result<(MemoryLease, Parts), StoreError> {
        Ok((MemoryStore::new().acquire(id).await?.0, self.0.clone()))
    }

    async fn read_parts(&self, _: &str) -> Result<Parts, StoreError> {
        Ok(self.0.clone())
    }
}

/// Never change these files: they stand for what users have stored.
const SAVED: [(&str, &str); 2] = [
    (include_str!("../fixtures/conversation-format-1.json"), include_str!("../fixtures/parts-format-1-paused.json")),
    (include_str!("../fixtures/conversation-format-2.json"), include_str!("../fixtures/parts-format-1-trimmed.json")),
];

#[test]
fn the_memory_store_passes_the_suite_and_one_that_forgets_does_not() {
    let store = MemoryStore::new();
    block_on(test_store(&store, async |id| store.expire(id))).unwrap();
    assert_has(
        block_on(test_store(&Fixed(Parts::new()), async |_| {})).unwrap_err(),
        &["saving", "`read` gives what was saved"],
    );
}

#[test]
fn stored_parts_open_whole_and_are_written_the_same() {
    for (whole, parts) in SAVED {
        let conversation: Conversation = serde_json::from_str(whole).unwrap();
        let store = MemoryStore::new();
        let mut chat = block_on(store.open("a")).unwrap();
        *chat.conversation_mut() = conversation.clone();
        block_on(chat.close()).unwrap();
        let (written, parts) =
            (block_on(store.read_parts("a")).unwrap(), serde_json::from_str::<Parts>(parts).unwrap());
        assert_eq!(written, parts, "{:#}", json!(written));
        assert_eq!(json!(block_on(Fixed(parts).read("a")).unwrap()), json!(conversation));
    }
}

#[test]
fn the_record_of_a_run_opens_whole() {
    let parts = serde_json::from_str(include_str!("../fixtures/parts-format-1-run.json")).unwrap();
    let whole = include_str!("../fixtures/conversation-format-2-stopped.json");
    let mut conversation: Conversation = serde_json::from_str(whole).unwrap();
    assert_eq!(json!(conversation), serde_json::from_str::<serde_json::Value>(whole).unwrap());
    assert_eq!(json!(block_on(Fixed(parts).read("a")).unwrap()), json!(conversation));
    let script = toolwright::ScriptedTransport::new().text("Done.");
    block_on(toolwright::Runner::new(script.clone(), toolbox(toolwright::tools![]), "m").run(&mut conversation))
        .unwrap();
    assert_has(&script.requests()[0], &["The user stopped you here"]);
}

#[test]
fn any_part_that_is_missing_or_cut_short_is_refused() {
    for (_, parts) in SAVED {
        let parts: Parts = serde_json::from_str(parts).unwrap();
        for name in parts.keys() {
            for damage in [None, Some(&parts[name][..parts[name].len() - 1]), Some("7")] {
                let mut damaged = parts.clone();
                damaged.remove(name);
                damaged.extend(damage.map(|text| (name.clone(), text.to_owned())));
                let error = block_on(Fixed(damaged).open("chat-1")).unwrap_err();
                assert_eq!(error.kind(), StoreErrorKind::Damaged, "{name}");
                assert_has(error, &["\"chat-1\" is damaged", "delete it"]);
            }
        }
    }
    let newer = Parts::from([("state".into(), r#"{"version":9}"#.into())]);
    assert_eq!(block_on(Fixed(newer).read("a")).unwrap_err().kind(), StoreErrorKind::NewerFormat);
}

#[test]
fn little_more_than_the_transcript_is_written() {
    for (calls, bytes) in [(1, 10), (1, 3000), (12, 3000)] {
        let store = Watched::default();
        for _ in 0..40 {
            let script =
                ScriptedTransport::new().reply(calling(&vec!["read"; calls])).text("It ships tomorrow, from Rome.");
            let runner = Runner::new(script, toolbox(returning("read", "x".repeat(bytes)).sequential()), "m");
            let mut chat = block_on(store.open("a")).unwrap();
            chat.conversation_mut().push_user("Where is my order?").unwrap();
            block_on(runner.context_window(1_000_000).run_stored(&mut chat)).unwrap();
            block_on(chat.close()).unwrap();
        }
        let transcript = json!(block_on(store.read("a")).unwrap().unwrap().messages()).to_string().len();
        assert!(store.bytes.load(Relaxed) <= 2 * transcript, "{} for {transcript}", store.bytes.load(Relaxed));
    }
}

#[test]
fn after_a_crash_a_started_call_is_never_run_again_and_the_others_are() {
    let (store, log) = (MemoryStore::new(), Log::default());
    let runner = runner(&log, &["read", "hang", "refund", "commit"]);
    let mut chat = block_on(store.open("a")).unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    drop_when_stuck(runner.run_stored(&mut chat));
    drop(chat);
    let waiting = block_on(store.list(&Query::new().with_status(Status::AwaitingApproval))).unwrap();
    assert_eq!(waiting.iter().map(Listing::id).collect::<Vec<_>>(), ["a"]);

    let mut chat = block_on(store.open("a")).unwrap();
    assert_eq!(pending(chat.conversation()), ["3"]);
    allow(chat.conversation_mut(), "3");
    assert_eq!(block_on(runner.run_stored(&mut chat)).unwrap().stop(), &Stop::Finished);
    assert_has(&results(chat.conversation())[1], &["effect is unknown"]);
    assert_eq!(log.events(), ["read", "ask 3", "refund", "commit"]);
}

#[test]
fn a_worker_that_has_lost_its_lease_starts_no_call_and_sends_no_request() {
    let (store, log) = (MemoryStore::new(), Log::default());
    let runner = runner(&log, &["refund"]);
    let mut frozen = block_on(store.open("a")).unwrap();
    frozen.conversation_mut().push_user("Go.").unwrap();
    block_on(runner.run_stored(&mut frozen)).unwrap();
    allow(frozen.conversation_mut(), "1");

    // It freezes just after the save that says the call has started.
    let thief = store.clone();
    let freezing = runner.clone().checkpoint(move |_| {
        let store = thief.clone();
        async move {
            store.expire("a");
            Ok(store.open("a").await?.close().await?)
        }
    });
    for runner in [freezing, runner] {
        let error = block_on(runner.run_stored(&mut frozen)).unwrap_err();
        assert!(matches!(error, RunError::Store(error) if error.kind() == StoreErrorKind::LeaseLost));
    }
    assert_eq!(log.events(), ["ask 1"]);
}

#[test]
fn whatever_happens_a_save_that_succeeds_leaves_the_store_equal_to_the_chat() {
    for seed in 0..60 {
        let (mut rng, store, log) = (Rng::with_seed(seed), Watched::default(), Log::default());
        let mut chat = block_on(store.open("a")).unwrap();
        let mut backup = Conversation::new();
        for step in 0..40 {
            store.mode.store(rng.choice([WORKS, WORKS, WORKS, FAILS, WRITES_AND_FAILS]).unwrap(), Relaxed);
            let conversation = chat.conversation_mut();
            let index = rng.usize(..=conversation.messages().len());
            match rng.u8(..12) {
                0 | 1 => conversation.queue_user("q".repeat(rng.usize(1..900))).unwrap(),
                2 => conversation.push_user("Go.").unwrap(),
                3 => drop(conversation.truncate(index)),
                4 => drop(
                    conversation
                        .edit(|messages| messages.insert(index, json!({ "role": "user", "content": "Added." }))),
                ),
                5 => conversation.set_metadata("owner", rng.choice([json!("ada"), Value::Null]).unwrap()),
                6 if rng.bool() => backup = conversation.clone(),
                6 => *conversation = backup.clone(),
                _ => {
                    for id in pending(conversation).iter().filter(|_| rng.bool()) {
                        allow(conversation, id);
                    }
                    let calls: Vec<&str> =
                        (0..rng.usize(..4)).map(|_| rng.choice(["read", "refund", "commit"]).unwrap()).collect();
                    drop(block_on(runner(&log, &calls).context_window(1200).run_stored(&mut chat)));
                }
            }
            if block_on(chat.save()).is_ok() {
                let stored = block_on(store.read("a")).unwrap().unwrap_or_default();
                assert_eq!(&stored, chat.conversation(), "seed {seed}, step {step}");
            }
            if rng.u8(..8) == 0 {
                drop(chat);
                chat = block_on(store.open("a")).unwrap();
            }
        }
    }
}
