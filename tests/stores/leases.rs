//! A chat is free as soon as its holder is gone, and a holder that stalls holds up no other chat.

use std::task::{Context, Waker};
use std::time::Duration;

use serde_json::json;
use toolwright::store::{Query, Status, StoreErrorKind};
use toolwright::{MemoryStore, Store};
use toolwright::{Runner, ScriptedTransport};
use toolwright_sql::SqlStore;

use crate::common::*;

fn url(folder: &tempfile::TempDir) -> String {
    format!("sqlite://{}/chats.db", folder.path().display())
}

async fn cancelled_opens_and_dropped_chats(store: &SqlStore) {
    for round in 0..40 {
        let _ = tokio::time::timeout(Duration::from_micros(round * 50), store.open("dropped")).await;
        let mut chat = store.open("dropped").await.unwrap();
        chat.conversation_mut().push_user("Hi.").unwrap();
        chat.save().await.unwrap();
    }
}

fn a_main_that_returns_an_error(url: &str) {
    for mut builder in [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()] {
        for _ in 0..4 {
            builder.enable_all().build().unwrap().block_on(async {
                let mut chat = SqlStore::connect(url).await.unwrap().open("main").await.unwrap();
                chat.conversation_mut().push_user("Hi.").unwrap();
                chat.save().await.unwrap();
            });
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_open_or_a_dropped_chat_leaves_it_free() {
    let folder = tempfile::tempdir().unwrap();
    cancelled_opens_and_dropped_chats(&SqlStore::connect(&url(&folder)).await.unwrap()).await;
}

#[test]
fn a_program_that_ends_with_a_chat_open_leaves_it_free() {
    let folder = tempfile::tempdir().unwrap();
    a_main_that_returns_an_error(&url(&folder));
}

#[test]
#[ignore = "needs Postgres"]
fn postgres_frees_a_chat_in_the_same_ways() {
    let url = std::env::var("TOOLWRIGHT_POSTGRES").unwrap();
    a_main_that_returns_an_error(&url);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { cancelled_opens_and_dropped_chats(&SqlStore::connect(&url).await.unwrap()).await });
}

#[tokio::test]
async fn a_close_that_nobody_polls_holds_up_no_other_chat() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqlStore::connect(&url(&folder)).await.unwrap();
    let mut closing = Box::pin(store.open("stalled").await.unwrap().close());
    assert!(closing.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    store.open("other").await.unwrap().close().await.unwrap();
}

#[tokio::test]
async fn open_can_wait_for_a_busy_chat() {
    let store = MemoryStore::new();
    let held = store.open("chat").await.unwrap();
    assert!(store.open_waiting("chat", Duration::from_millis(10)).await.unwrap_err().is_busy());
    let (opened, closed) = tokio::join!(biased; store.open_waiting("chat", Duration::MAX), held.close());
    assert!(opened.is_ok() && closed.is_ok());
}

#[tokio::test]
async fn a_value_that_is_too_deep_to_read_back_is_refused_and_a_bad_row_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqlStore::connect(&url(&folder)).await.unwrap();
    let deep = (0..127).fold(json!(1), |inner, _| json!([inner]));
    for id in ["bad", "good"] {
        let mut chat = store.open(id).await.unwrap();
        chat.conversation_mut().set_metadata("tree", deep.clone());
        assert_eq!(chat.save().await.unwrap_err().kind(), StoreErrorKind::InvalidInput);
        assert!(chat.conversation().save(folder.path().join("chat.json")).is_err());
        chat.conversation_mut().set_metadata("tree", 1);
        chat.close().await.unwrap();
    }
    let connection = rusqlite::Connection::open(folder.path().join("chats.db")).unwrap();
    connection.execute("UPDATE toolwright_conversations SET metadata = '{' WHERE id = 'bad'", ()).unwrap();
    let statuses: Vec<Status> = store.list(&Query::new()).await.unwrap().iter().map(|chat| chat.status()).collect();
    assert_eq!(statuses, [Status::Failed, Status::Idle]);
}

#[tokio::test]
async fn a_call_does_not_start_if_the_lease_is_lost_while_a_hook_waits() {
    let (store, log) = (toolwright::MemoryStore::new(), Log::default());
    let for_hook = store.clone();
    let toolbox = builder(log.tool("pay")).around_call(move |_, input, next| {
        let store = for_hook.clone();
        async move {
            store.expire("chat");
            let _taken = store.open("chat").await.unwrap();
            next.run(input).await
        }
    });
    let mut chat = store.open("chat").await.unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    let runner = Runner::new(ScriptedTransport::new().reply(calling(&["pay"])), toolbox.build().unwrap(), "model");
    assert!(runner.run_stored(&mut chat).await.is_err() && log.events().is_empty());
}

#[tokio::test]
async fn a_chat_that_is_dropped_after_a_cancel_saves_it_first() {
    let (folder, control) = (tempfile::tempdir().unwrap(), toolwright::Control::new());
    let store = SqlStore::connect(&url(&folder)).await.unwrap();
    let mut chat = store.open("chat").await.unwrap();
    chat.conversation_mut().push_user("Go.").unwrap();
    let runner = Runner::new(ScriptedTransport::new().reply(calling(&["hang"])), toolbox(hanging("hang")), "model");
    let mut events = runner.clone().control(control.clone()).events_stored(chat);
    while events.next().await.unwrap().name() != "call" {}
    control.cancel();
    drop(events);
    store.open_waiting("chat", Duration::from_secs(20)).await.unwrap().close().await.unwrap();
    assert!(runner.sweep(&store, 3).await.unwrap().is_empty());
}
